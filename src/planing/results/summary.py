"""The closing sentences: what explains the separation, what is left, and what to try next."""

import math
from collections.abc import Sequence

from planing.results.rounding import with_error
from planing.results.rows import Estimate, Row
from planing.stats.verdict import EXPLAINED, NO_OVERLAP, REMAINS, SMALLEST_EFFECT, UNRESOLVED, Cause

NOTABLE_GAIN = 0.005
_STRONG_CORRELATION = 0.5


def is_notable(gain: Estimate | None) -> bool:
    return gain is not None and gain.value > max(NOTABLE_GAIN, 3 * gain.error)


def spoken(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def row_title(row: Row) -> str:
    names = ", ".join(row.variables)
    titles = {"baseline": "all inputs", "saturation": f"inputs plus {names}", "alone": f"{names} alone"}
    return titles.get(row.role, f"planed in {names}")


def summarise(rows: Sequence[Row]) -> list[str]:
    baseline = rows[0]
    steps = [row for row in rows if row.role == "planed"]
    candidates = [row for row in rows if row.role == "each"]
    is_separable = is_above_chance(baseline.best.auc, baseline.best.error)
    if not is_separable:
        ending = (
            "but there are few effective events"
            if (baseline.best.error or 0) > 0.02
            else "so there may be nothing to explain"
        )
        sentences = [f"No probe tells the classes apart (AUC {_best(baseline)}), {ending}."]
    else:
        sentences = [f"The classes are told apart with AUC {_best(baseline)}{_linearity(baseline, 'that')}."]
    for before, row in zip([baseline, *steps], steps, strict=False):
        if is_separable or row.verdict != EXPLAINED or row.caveat:
            sentences.append(_step(before, row))
    last = steps[-1] if steps else baseline
    sentences += used_and_unused([baseline, *steps])
    if candidates:
        sentences += filter(None, [_ranking(candidates, last), share_sentence(candidates[0])])
        if all(row.verdict == REMAINS for row in candidates):
            sentences.append("Something remains after each of them; planing discover searches for it.")
    elif last is baseline and is_separable:
        sentences.append(
            "Next, name a variable that you suspect with --by, rank several with --each, or run planing discover."
        )
    elif last.verdict == REMAINS:
        sentences.append(_next_variable(last))
    elif last.verdict == NO_OVERLAP:
        sentences.append("Next, look at those variables' distributions, or plane fewer or coarser ones.")
    elif last.verdict == UNRESOLVED and last.limit is None:
        sentences.append("Next, try fewer variables at once, more events, or --method learned if you chose another.")
    if last.verdict == EXPLAINED and any(is_notable(row.saturation_gain) for row in rows):
        sentences.append("Take that with care: the probes failed the saturation check, so they can miss things.")
    return sentences


def used_and_unused(rows: Sequence[Row], *, explain: bool = True) -> list[str]:
    sentences = []
    for row in rows:
        if (own := row.frozen) is None or own.auc is None:
            continue
        auc, names = with_error(own.auc, own.error), spoken(row.variables)
        if not row.variables:
            sentence = f"Your model reaches {auc}."
        elif own.verdict == EXPLAINED:
            sentence = f"Planed in {names}, your model falls to {auc}: that explains its separation."
        elif own.cause == Cause.HELD:
            sentence = f"Planed in {names}, your model falls to {auc}, but it uses something else too."
        elif own.verdict == REMAINS and own.auc > SMALLEST_EFFECT:
            sentence = f"Planed in {names}, your model keeps {auc}, so it uses something else too."
        else:
            sentence = f"Planed in {names}, your model has AUC {auc}." + f" {own.reason}" * explain
        if own.held and (
            own.cause == Cause.HELD or is_notable(Estimate(own.held.value - max(own.auc, 0.5), own.held.error))
        ):
            held = with_error(own.held.value, own.held.error)
            sentence += f" Its score holds more than that shows: {held}, once its dependence on {names} is taken out."
        if row.unused and is_notable(row.unused):
            gap = with_error(row.unused.value, row.unused.error)
            sentence += (
                f" A retrained probe does better by {gap}: information that is there, and that it leaves unused."
            )
        sentences.append(sentence)
    return sentences


def _best(row: Row) -> str:
    return with_error(row.best.auc, row.best.error)


def is_above_chance(auc: float | None, error: float | None) -> bool:
    return auc is not None and auc > max(SMALLEST_EFFECT, 0.5 + 2.5 * (error or 0))


def _linearity(row: Row, subject: str) -> str:
    if row.nonlinear_gain is None:
        return ""
    linear = next(pair for pair in row.probes["linear"].pairs if pair.classes == row.best.pair)
    is_linear = is_above_chance(linear.auc, linear.error)
    if is_notable(row.nonlinear_gain) and row.best is not row.probes["linear"]:
        how_much = "only part" if is_linear else "none"
        return (
            f"; {how_much} of {subject} is linear in the inputs (linear probe: {with_error(linear.auc, linear.error)})"
        )
    return f"; a linear probe does as well, so {subject} is linear in the inputs, within errors" if is_linear else ""


def _step(before: Row, row: Row) -> str:
    added = spoken([name for name in row.variables if name not in before.variables] or row.variables)
    action = f"Planing {added}{' as well' if before.variables else ''}"
    if row.verdict == NO_OVERLAP:
        return f"{action}: {row.reason}"
    if row.limit is None:
        return f"{action} gives no clear answer. {row.reason}"
    return " ".join(filter(None, [share_sentence(row), _rest(before, row, action)]))


def share_sentence(row: Row) -> str | None:
    if row.share is None or row.limit is None:
        return None
    # Rounded outwards, so that nothing seems certain.
    digits = 1 if row.share.low > 0.98 or row.share.high < 0.02 else 0
    low, high = (
        f(x * 10 ** (digits + 2)) / 10**digits for f, x in ((math.floor, row.share.low), (math.ceil, row.share.high))
    )
    value = min(100 * row.share.value, 100 - 0.1**digits * (row.verdict == REMAINS))
    verb = "explains" if len(row.variables) == 1 else "together explain"
    return (
        f"{spoken(row.variables)} {verb} {value:.{digits}f}% of the information that the probes find "
        f"(95% interval: {low:.{digits}f}% to {high:.{digits}f}%)."
    )


def _rest(before: Row, row: Row, action: str) -> str:
    if row.verdict == EXPLAINED:
        caveat = f"; {row.caveat}" if row.caveat else ""
        return (
            f"{action} leaves nothing that these probes can find, where the classes overlap (AUC below "
            f"{row.limit:.3f} at 95% confidence){caveat}."
        )
    if row.cause == Cause.AUC:
        return f"{action} {_change(before, row)}, so something else remains{_linearity(row, 'it')}."
    if row.verdict == REMAINS:
        return f"{action} leaves something. {row.reason}"
    return f"{action} {_change(before, row)}. {row.reason}"


def _change(before: Row, row: Row) -> str:
    start, end = before.best, row.best
    if start.auc is None or end.auc is None:
        return f"leaves AUC {_best(row)}"
    if abs(start.auc - end.auc) < 2 * max(start.error or 0, end.error or 0):
        return f"leaves the AUC at {_best(row)}"
    return f"{'lowers' if end.auc < start.auc else 'raises'} the AUC to {_best(row)}"


def hint(row: Row) -> tuple[str, float] | None:
    """The unplaned variable that the linear logit follows most closely, if that logit has found anything."""
    linear = row.probes.get("linear")
    options = [(name, value) for name, value in row.correlations.items() if value and name not in row.variables]
    if linear is None or not options or not is_above_chance(linear.auc, linear.error):
        return None
    return max(options, key=lambda option: abs(option[1]))


def _next_variable(row: Row) -> str:
    found = hint(row)
    if found and abs(found[1]) >= _STRONG_CORRELATION:
        return (
            f"Next, plane {found[0]} too: the linear probe's output follows it (|correlation| {abs(found[1]):.2f}). "
            "Or run planing discover with the same files and --by."
        )
    return "Next, run planing discover with the same files and --by, to search for what is left."


def _ranking(candidates: Sequence[Row], last: Row) -> str:
    measured = [row for row in candidates if row.limit is not None]
    if not measured:
        return "None of the candidates could be planed; the reasons are under the table."
    best = measured[0]
    name = spoken([name for name in best.variables if name not in last.variables] or best.variables)
    if best.cause == Cause.UNSEEN:
        return f"Of the candidates, planing {name} leaves the least. {best.reason}"
    ending = "which explains the rest" if best.verdict == EXPLAINED else "so add it as a --by step next"
    ending += f"; {best.caveat}" if best.caveat else ""
    if last.best.auc is None or last.best.auc - (best.best.auc or 1) < 2 * (best.best.error or 0):
        return f"No candidate lowers the AUC by more than its error; the lowest is {name}, at {_best(best)}."
    return f"Of the candidates, planing {name} leaves the least, AUC {_best(best)}, {ending}."
