"""A progress bar on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from planing.runtime.errors import printable


@contextmanager
def progress_bar(total: int, show: bool | None) -> Iterator[Callable[[str], None]]:
    """Yield a function to call after each job. With `show=None` the bar appears only on a terminal."""
    console = Console(stderr=True)
    with Progress(
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=console.is_terminal,
        disable=not (console.is_terminal if show is None else show),
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("starting", total=total)
        yield lambda title: bar.update(task, advance=1, description=printable(title)[:40])
        bar.update(task, completed=total, description="done")
