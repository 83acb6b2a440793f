"""What the reader of a corruption study must be warned of."""

from collections.abc import Iterator, Sequence

import numpy as np

from planing.corruption.testbed import Testbed
from planing.data.sample import Note
from planing.results.corruption import CorruptRow, QuickProbe
from planing.results.corruption_summary import Rounder, far_above_a_probe, has_lead, rounder
from planing.runtime.errors import counted
from planing.stats.weights import effective_size

_FEW_EVENTS = 30
_MOST_UNREAL = 4


def corruption_notes(
    testbed: Testbed, rows: Sequence[CorruptRow], classes: Sequence[str], mode: str, quick: QuickProbe | None
) -> Iterator[Note]:
    judge, weights, runner = testbed.judge, testbed.rows.weights, testbed.runner
    if not has_lead(rows[1]):
        checks = "that it gets its inputs in the order and units of its training"
        checks += ", and that its classes are in the right order (--classes)" if classes else ""
        how = "worse than" if rows[1].drop < -2 * rows[1].drop_error else "not clearly better than"
        yield Note("no-better-than-trivial", f"The model is {how} the trivial predictor here. Check {checks}.")
    elif runner.model.names is None and runner.inputs.kind == "file":
        yield Note("unnamed-inputs", "The model does not name its inputs. It was given them in the order listed above.")
    if judge.is_assumed and judge.metric.name == "auc":
        yield Note("assumed-logits", "The outputs are ranked as logits. If each stands alone, pass --outputs scores.")
    if quick and not quick.passed:
        yield Note(
            "training-rows",
            f"{far_above_a_probe(quick)} Either it learned from far more rows than these, or it was trained on these. "
            "In that case inputs that hold only noise seem to be used: run this on rows that it has not seen.",
        )
    if unlike := [row for row in rows if row.rests_on_unreal_rows]:
        described = "; ".join(_unreal(row, rounder(rows)) for row in unlike[:_MOST_UNREAL])
        more = f"; and {len(unlike) - _MOST_UNREAL} more" * (len(unlike) > _MOST_UNREAL)
        remedy = "corrupt related inputs jointly" + ("" if mode == "conditional" else ", or use --mode conditional")
        yield Note(
            "unrealistic-rows",
            f"{counted(len(unlike), 'drop')} in the table include{'s' * (len(unlike) == 1)} what the model does on "
            f"rows unlike any in the data: {described}{more}. To stay among real rows, {remedy}.",
        )
    sides = [weights] if not classes else [weights * (judge.classes == label) for label in range(len(classes))]
    sizes = [effective_size(np.bincount(testbed.rows.units, side)) for side in sides]
    if min(sizes) < _FEW_EVENTS:
        subject = f"Class {classes[int(np.argmin(sizes))]} has" if classes else "There are"
        yield Note(
            "few-effective-events",
            f"{subject} only {min(sizes):.0f} effective independent events, so the errors themselves are uncertain "
            "and may be too small.",
        )


def _unreal(row: CorruptRow, with_error: Rounder) -> str:
    text = f"{row.corrupted} ({row.unrealistic:.0%} of the rows"
    if row.realistic_drop is None or row.realistic_error is None:
        return f"{text})"
    own, whole = with_error(row.realistic_drop, row.realistic_error), with_error(row.drop, row.drop_error)
    return f"{text}, and on the others the drop is {own} and not {whole})"
