"""Whether a planing study can be trusted: closure, effective sample, convergence, and the region that it covers."""

from collections.abc import Iterator, Mapping, Sequence

from planing.results.document import Aside, Block, Cell, Part, Section, Styled, Table
from planing.results.rounding import with_error
from planing.results.rows import COVERED_SHARE, Closure, Coverage, Row
from planing.results.summary import is_notable, row_title, spoken
from planing.runtime.errors import listing

FEW_EVENTS = 200
"""Below this many effective events, errors cover the truth less often than they should."""
CLOSURE_ASIDE = Aside("Closure: after planing, the planed variables must give AUC 0.5, and agree in every region.")


def closure_cell(closure: Closure) -> Cell:
    auc = with_error(closure.auc, closure.error)
    return f"passed {auc}" if closure.passed else Styled(f"FAILED {'in a region, ' * bool(closure.region)}{auc}", "bad")


def failures(rows: Sequence[Row]) -> list[str]:
    """The checks that failed, with where."""
    tests = {
        "closure failed": lambda row: row.closure and not row.closure.passed,
        "too few effective events are left": _has_few_events,
        "the trainings did not converge alike": lambda row: row.convergence and not row.convergence.passed,
        "the saturation check failed": lambda row: is_notable(row.saturation_gain) and not row.reason,
    }
    failed = {words: [row_title(row) for row in rows if test(row)] for words, test in tests.items()}
    return [f"{words} ({listing(titles, 2)})" for words, titles in failed.items() if titles]


def checks(rows: Sequence[Row]) -> Section:
    failed = failures(rows)
    planed = [row for row in rows if row.closure]
    converges = any(row.convergence for row in rows)
    made = [
        *["closure", "effective sample"] * bool(planed),
        *["convergence"] * converges,
        *["saturation"] * any(row.saturation_gain and not row.reason for row in rows),
    ]
    blocks: list[Block] = []
    if failed:
        blocks.append(Styled(f"Take care: {'; '.join(failed)}.", "bad"))
    elif made:
        blocks.append(Styled(f"Every check passed: {spoken(made)}.", "good"))
    if planed:
        lines = [_line(row) for row in planed]
        blocks += [Table(["planed in", "closure", "fewest effective events", "convergence"], lines), CLOSURE_ASIDE]
    if converges:
        blocks.append(
            Aside("Convergence: separate trainings of a probe must agree as well as their test events allow.")
        )
    return Section(Part.TRUST, "Can it be trusted?", blocks)


def region(steps: Sequence[Mapping[str, Coverage]]) -> Section:
    lines = [line for step in steps for line in _covered(step)]
    headers = ["planed in", "variable", f"{COVERED_SHARE:.0%} of the weight", "which before planing held"]
    blocks: list[Block] = [
        Table(headers, lines),
        Aside("The answer is about this region, and says little of the events outside it."),
    ]
    return Section(Part.TRUST, "Which region do the weights cover?", blocks if lines else [], on_terminal=False)


def _has_few_events(row: Row) -> bool:
    return min(row.effective_events.values(), default=FEW_EVENTS) < FEW_EVENTS


def _line(row: Row) -> list[Cell]:
    assert row.closure
    fewest = min(row.effective_events, key=row.effective_events.__getitem__)
    left = f"{row.effective_events[fewest]:,.0f} ({row.effective_fraction[fewest]:.1%}) in class {fewest}"
    convergence: Cell = "not checked"
    if found := row.convergence:
        convergence = (
            "passed" if found.passed else Styled(f"FAILED: {found.probe} scatters by {found.spread:.2g}", "bad")
        )
    events = Styled(f"TOO FEW: {left}", "bad") if _has_few_events(row) else left
    return [", ".join(row.variables), closure_cell(row.closure), events, convergence]


def _covered(step: Mapping[str, Coverage]) -> Iterator[list[Cell]]:
    for place, (name, found) in enumerate(step.items()):
        extent = [] if found.low is None or found.high is None else [_range(found.low, found.high)]
        least_first = sorted(found.shares, key=found.shares.__getitem__)
        shares = listing((f"{found.shares[each]:.0%} of class {each}" for each in least_first), 3)
        yield ["" if place else ", ".join(step), name, listing([*extent, *found.categories]), shares]


def _range(low: float, high: float) -> str:
    """With as many digits as tell the ends apart."""
    digits = next((count for count in range(4, 17) if f"{low:.{count - 1}g}" != f"{high:.{count - 1}g}"), 4)
    return f"{low:.{digits}g}" if low == high else f"{low:.{digits}g} to {high:.{digits}g}"
