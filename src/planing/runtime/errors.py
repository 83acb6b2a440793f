"""The exceptions for bad input, and the phrases that its messages share."""

import difflib
import numbers
from collections.abc import Iterable, Sequence
from typing import SupportsInt


class InputError(ValueError):
    """The data or the options cannot be used. The message gives the cause, the value and the remedy."""


class TransferError(InputError):
    """A remote file did not arrive. That says nothing of the file, so no study may go on without the column."""


class GiveawayError(InputError):
    """Some default inputs are the label in disguise. The command words the remedy in its own way."""

    def __init__(self, cause: str, columns: list[str]) -> None:
        super().__init__(cause, columns)
        self.cause = cause
        self.columns = columns

    def __str__(self) -> str:
        return f"{self.cause}. Leave out with exclude={self.columns!r}, or keep with inputs='*'"


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    if len(texts) > most:
        return f"{', '.join(texts[:most])} and {len(texts) - most} more"
    return ", ".join(texts)


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.55)
    if nearest:
        return f"did you mean {by_lower_case[nearest[0]]!r}?"
    return f"choose from {listing(names, 20)}" if names else "there are none"


def require_choice(option: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{option} cannot be {value!r}; choose from {listing(choices)}")


def require_count(option: str, value: object, lowest: int, highest: int) -> None:
    if not isinstance(value, numbers.Integral) or not lowest <= int(value) <= highest:
        raise InputError(f"{option} must be a whole number from {lowest} to {highest:,}, not {value!r}")


def first_line(error: BaseException) -> str:
    """A library's complaint, without the pages of advice that some of them append."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:300]


def printable(text: str) -> str:
    """Names come from users' files, so control characters in them must not reach a terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)
