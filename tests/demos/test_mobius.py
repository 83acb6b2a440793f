import flint
import numpy as np

from planing.demos import mobius
from planing.demos.number_theory import LARGEST
from planing.demos.number_theory import mobius as mu


def test_the_function_agrees_with_flint(rng):
    # Strong pseudoprimes, a prime's square and cube, and a product of two large primes.
    awkward = [3215031751, 2152302898747, 3474749660383, 9999991**2, 21529**3, 9999991 * 9999973, LARGEST]
    for numbers in (np.arange(1, 3000), np.r_[awkward, rng.integers(1, 10**13, 3000)]):
        assert mu(numbers).tolist() == [int(flint.fmpz(int(n)).moebius_mu()) for n in numbers]


def test_the_network_gives_the_posts_findings(rng):
    (seen, seen_mu), (unseen, labels) = mobius.generate(40_000, rng), mobius.generate(40_000, rng)
    network = mobius.train(seen, seen_mu + 1, seed=0)
    result = mobius.corrupt(network, unseen, label=labels, classes=[-1, 0, 1], repeats=1, **mobius.EXPERIMENTS)
    clean, trivial, two, three, both, only = (row.score for row in result.rows)
    assert clean > 0.505 and clean - only < 0.01
    assert both < trivial and two < three < clean
