"""The closing sentences of a corruption study."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

from planing.results.corruption import Confirmation, CorruptRow, QuickProbe
from planing.results.rounding import in_scale
from planing.results.summary import spoken
from planing.runtime.errors import listing

Rounder = Callable[[float, float], str]

BELOW_A_PROBE = "below-a-probe"
"""The code of the warning that a model may have been fed wrongly."""

_MOST_DESCRIBED = 8
_METRIC_WORDS = {"auc": "AUC", "r2": "R²", "mse": "MSE", "rmse": "RMSE", "mae": "MAE"}


def metric_words(metric: str) -> str:
    return _METRIC_WORDS.get(metric, metric.replace("_", " "))


def rounder(rows: Sequence[CorruptRow]) -> Rounder:
    return in_scale(max(abs(row.score) for row in rows[:2]))


def has_lead(trivial: CorruptRow) -> bool:
    """Whether the model is clearly better than the trivial predictor."""
    return trivial.drop > 2.5 * trivial.drop_error


def far_above_a_probe(quick: QuickProbe) -> str:
    return (
        f"The model's {metric_words(quick.metric)} of {quick.model:.3f} is far above the {quick.probe:.3f} that a "
        "quick probe can learn from these rows."
    )


def summarise(
    rows: Sequence[CorruptRow],
    metric: str,
    confirmation: Confirmation | None,
    quick: QuickProbe | None,
    *,
    is_ranking: bool,
) -> list[str]:
    clean, trivial, *experiments = rows
    with_error = rounder(rows)
    if metric in ("agreement", "concordance"):
        opening = f"The model is scored by {metric} with its own clean predictions, where a constant gets "
    else:
        opening = (
            f"The model's {metric_words(metric)} is {with_error(clean.score, clean.error)}, where a constant gets "
        )
    sentences = [f"{opening}{with_error(trivial.score, trivial.error)}."]
    if quick and not quick.passed:
        sentences.insert(0, f"{far_above_a_probe(quick)} If it was trained on these rows, do not trust what follows.")
    if not is_ranking:
        return sentences + [_experiment(row, trivial, with_error) for row in experiments[:_MOST_DESCRIBED]]
    sentences.append(_ranking([row for row in experiments if row.role == "scramble"]))
    if confirmation:
        sentences.append(_minimal_set(experiments[-1], len(experiments) - 1, confirmation, with_error))
    else:
        cause = "there are too few rows to check one on" if has_lead(trivial) else "there is no performance to keep"
        sentences.append(f"No minimal set is given: {cause}.")
    return sentences


def _experiment(row: CorruptRow, trivial: CorruptRow, with_error: Rounder) -> str:
    action = f"Corrupting {row.corrupted}"
    if row.agreement == 1 and not row.drop and not row.drop_error:
        return f"{action} changes neither the score nor the agreement."
    size = with_error(abs(row.drop), row.drop_error)
    if abs(row.drop) <= 2 * row.drop_error:
        limit = max(row.drop, 0) + 1.645 * row.drop_error
        return f"{action} costs nothing measurable: under {limit:.2g} at 95% confidence."
    if row.drop < 0:
        return f"{action} improves the score by {size}."
    if not has_lead(trivial):
        return f"{action} costs {size}."
    if row.drop - trivial.drop > 2 * (row.error**2 + trivial.error**2) ** 0.5:
        return f"{action} costs {size}, which leaves the model worse than the trivial predictor."
    share = row.drop / trivial.drop
    amount = "about all" if share > 0.995 else "under 1%" if share < 0.01 else f"{share:.0%}"
    return f"{action} costs {size}, {amount} of the lead over the trivial predictor."


def _ranking(rows: Sequence[CorruptRow]) -> str:
    threshold = NormalDist().inv_cdf(1 - 0.025 / len(rows))
    used = [row.title for row in rows if row.drop > threshold * row.drop_error]
    if not used:
        return "No input's corruption on its own costs anything measurable."
    idle = len(rows) - len(used)
    rest = f"; {idle:,} of the {len(rows):,} cost{'s' * (idle == 1)} nothing measurable alone" if idle else ""
    return f"It loses most without {spoken(used[:3])}{rest}."


def _minimal_set(row: CorruptRow, inputs: int, check: Confirmation, with_error: Rounder) -> str:
    if len(row.variables) == inputs:
        return (
            f"The search found no set smaller than all {inputs:,} inputs that keeps that within {check.tolerance:.2g}."
        )
    members = f"{listing(row.variables, 20)} ({len(row.variables):,} of {inputs:,})" if row.variables else "empty"
    drop = with_error(check.drop, check.drop_error)
    loss = f"On {check.held_out_events:,} rows that the search did not use it loses {drop}"
    ending = (
        f"so it is confirmed to be within the tolerance, {check.tolerance:.2g}"
        if check.confirmed
        else f"which is not confirmed to be within the tolerance, {check.tolerance:.2g}: it could be {check.limit:.2g}"
    )
    enlarged = " A smaller set failed on those rows, and inputs were added back." if check.enlarged else ""
    return f"The minimal set is {members}. {loss}, {ending}.{enlarged}"
