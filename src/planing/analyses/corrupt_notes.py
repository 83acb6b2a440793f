"""What the reader of a corruption study must be warned of."""

from collections.abc import Iterator, Sequence

import numpy as np

from planing.corruption.realism import NOTABLE
from planing.corruption.testbed import Testbed
from planing.data.sample import Note
from planing.results.corruption import CorruptRow
from planing.results.corruption_summary import has_lead
from planing.runtime.errors import listing
from planing.stats.weights import effective_size

_FEW_EVENTS = 30


def corruption_notes(testbed: Testbed, rows: Sequence[CorruptRow], classes: Sequence[str], mode: str) -> Iterator[Note]:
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
    if unlike := [row for row in rows if (row.unrealistic or 0) > NOTABLE]:
        shares = listing(
            (f"{'all but ' * (row.role == 'keep')}{row.title} ({row.unrealistic:.0%})" for row in unlike), 5
        )
        remedy = "corrupt related inputs jointly" + ("" if mode == "conditional" else ", or use --mode conditional")
        yield Note(
            "unrealistic-rows",
            f"Corrupting {shares} makes that share of the rows unlike any in the data. The drop then includes what "
            f"the model does where it was never trained. To stay among real rows, {remedy}.",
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
