"""The Möbius corruption study on a small PyTorch transformer. It needs torch, and takes a few minutes on two cores.

The data holds residues; the model reads tokens. Corruption works on the residues, and `encode` turns them into
tokens afterwards, so every corrupted sequence is one that the model could have been trained on.
"""

import numpy as np
import torch
from torch import nn

import planing
from planing.demos.number_theory import mobius, primes_up_to

PRIMES = primes_up_to(541)
WIDTH, BATCH, STEPS = 32, 128, 800


def sample(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each row is a start marker, then n modulo each prime."""
    numbers = rng.integers(2, 10**13, rows, endpoint=True)
    return np.column_stack([np.full(rows, -1), numbers[:, None] % PRIMES]), mobius(numbers)


def encode(rows: np.ndarray) -> np.ndarray:
    return rows + 1


class Transformer(nn.Module):
    """Three outputs for μ = -1, 0 and 1, read from the start marker."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(PRIMES[-1] + 1, WIDTH)
        self.positions = nn.Parameter(torch.randn(len(PRIMES) + 1, WIDTH))
        self.layer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, dropout=0.0, batch_first=True)
        self.head = nn.Linear(WIDTH, 3)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.head(self.layer(self.tokens(tokens) + self.positions)[:, 0])


def train(rows: np.ndarray, mu: np.ndarray) -> Transformer:
    model = Transformer()
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=STEPS)
    for tokens, classes in zip(torch.tensor(encode(rows)).split(BATCH), torch.tensor(mu + 1).split(BATCH), strict=True):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(tokens), classes.long()).backward()
        optimiser.step()
        schedule.step()
    return model


class Squarefree(nn.Module):
    """μ² from the same network: the odds of ±1 against 0."""

    def __init__(self, model: Transformer) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        logits = self.model(tokens)
        return logits[:, [0, 2]].logsumexp(dim=1) - logits[:, 1]


def main() -> None:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    model = train(*sample(BATCH * STEPS, rng))
    rows, mu = sample(20_000, rng)
    experiments = {
        "block": {"mod 2": 1, "mod 3": 2},
        "scramble": ["mod 2", "mod 3", ("mod 2", "mod 3")],
        "keep": [("mod 2", "mod 3")],
        "fixed": 0,
        "encode": encode,
        "mode": "uniform",
        "metric": "accuracy",
        "outputs": "logits",
        "repeats": 2,
    }
    print(planing.corrupt(model, rows, label=mu, classes=[-1, 0, 1], **experiments))
    print(planing.corrupt(Squarefree(model), rows, label=mu**2, **experiments))
    # Here the tokens are the table. Columns 1 and 2 are the residues modulo 2 and 3.
    print(planing.plane(encode(rows), label=mu**2, by=[(1, 2)], model=Squarefree(model)))


if __name__ == "__main__":
    main()
