"""Printing a study's figures as Markdown, ready for the docs."""

from collections.abc import Iterable, Sequence


def print_table(headers: Sequence[str], lines: Iterable[Sequence[object]]) -> None:
    print("\n| " + " | ".join(headers) + " |\n" + "|---" * len(headers) + "|", flush=True)
    for line in lines:
        print("| " + " | ".join(map(str, line)) + " |", flush=True)
