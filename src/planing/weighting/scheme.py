"""The options that say how weights are made."""

from collections.abc import Sequence
from dataclasses import dataclass

from planing.runtime.errors import InputError, require_choice, require_count, suggestion

METHODS = ("learned", "histogram", "kernel")
MAX_VARIABLES = 64
MAX_CELLS = 2**22


@dataclass(frozen=True)
class Scheme:
    method: str
    reference: str
    """`overlap`, `flat` or `class`."""
    reference_class: int | None = None
    bins: int | None = None


def make_scheme(method: str | None, reference: str, bins: int | None, classes: Sequence[str], variables: int) -> Scheme:
    method = method or ("learned" if bins is None else "histogram")
    require_choice("--method", method, METHODS)
    if variables > MAX_VARIABLES:
        raise InputError(f"{variables} variables are planed at once and the limit is {MAX_VARIABLES}; plane fewer")
    if bins is not None:
        require_count("--bins", bins, 1, MAX_CELLS)
        if method == "learned":
            raise InputError("learned weights have no bins; leave out --bins, or use --method histogram")
    if method != "learned":
        check_cells((bins or 2) ** variables)
    kind, colon, name = str(reference).partition(":")
    if kind == "class" and colon:
        if name not in classes:
            raise InputError(f"--reference: there is no class {name!r}; {suggestion(name, classes)}")
        return Scheme(method, kind, classes.index(name), bins)
    require_choice("--reference", reference, ("overlap", "flat", "class:NAME"))
    return Scheme(method, reference, None, bins)


def check_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"these variables need a grid of {cells:,} cells and the limit is {MAX_CELLS:,}; "
            "use fewer --bins, or --method learned"
        )
