"""Jobs: calls to pure functions, whose arguments may be other jobs' results."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any


class Job:
    """A call to make later. An argument that is a job, or a list or dict of jobs, stands for its results.

    `kept` asks for the result to be cached.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any, title: str = "", kept: bool = False) -> None:
        self.function = function
        self.arguments = list(arguments)
        self.title = title
        self.kept = kept

    @property
    def needs(self) -> list[Job]:
        return list(dict.fromkeys(_jobs_in(self.arguments)))


def depth_first(goals: Sequence[Job], prepare: Callable[[Job], None] = lambda _: None) -> list[Job]:
    """Each job after all that it needs. `prepare` may change a job before its needs are looked at."""
    seen: dict[Job, None] = {}

    def visit(job: Job) -> None:
        if job not in seen:
            prepare(job)
            for need in job.needs:
                visit(need)
            seen[job] = None

    for goal in goals:
        visit(goal)
    return list(seen)


def mapped(value: Any, function: Callable[[Any], Any]) -> Any:
    """Lists and dicts of the same shape, with the function applied to all else."""
    if isinstance(value, list):
        return [mapped(item, function) for item in value]
    if isinstance(value, dict):
        return {key: mapped(item, function) for key, item in value.items()}
    return function(value)


def _jobs_in(value: Any) -> Iterator[Job]:
    if isinstance(value, Job):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _jobs_in(item)
