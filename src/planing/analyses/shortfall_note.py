"""What a study says first, when its model may have been fed wrongly."""

from collections.abc import Sequence

from planing.corruption.shortfall import Shortfall
from planing.data.sample import Note
from planing.results.corruption_summary import BELOW_A_PROBE, metric_words


def leading_with(
    found: Shortfall | None, option: str, notes: Sequence[Note], summary: Sequence[str]
) -> tuple[list[Note], list[str]]:
    """The warnings and the summary. `option` is the flag that lists the model's inputs."""
    if found is None:
        return list(notes), list(summary)
    opening = (
        f"The model's {metric_words(found.metric)} of {found.model:.3f} is {'well' if found.exchange else 'far'} below "
        f"the {found.probe:.3f} that a probe learns from the same inputs"
    )
    if found.exchange:
        opening += f", and gains {found.exchange.gain:.3f} if {' and '.join(found.exchange.names)} change places"
    note = Note(
        BELOW_A_PROBE,
        f"{opening}. Either it makes that much less of them, or it is not getting them in the order, units or coding "
        f"of its training. Compare its score with the one that you know; {option} lists its columns in order.",
    )
    return [note, *notes], [
        f"{opening}. If it does better on such events elsewhere, it is fed wrongly here: do not trust what follows.",
        *summary,
    ]
