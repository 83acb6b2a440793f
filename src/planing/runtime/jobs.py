"""The one job runner: a graph of pure functions, spread over the cores."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from planing.runtime.progress import progress_bar


class Job:
    """A call to make later. An argument that is a job, or a list or dict of jobs, stands for its results."""

    def __init__(self, function: Callable[..., Any], *arguments: Any, title: str = "") -> None:
        self.function = function
        self.arguments = arguments
        self.title = title
        self.needs = list(dict.fromkeys(_jobs_in(list(arguments))))


def run(goals: Sequence[Job], *, progress: bool | None = None, most_workers: int | None = None) -> list[Any]:
    """Run the goals and all that they need.

    Jobs start in depth-first order and a result is dropped after its last use, so memory holds only the
    part of the graph that is being worked on.
    """
    jobs = _depth_first(goals)
    rank = {job: position for position, job in enumerate(jobs)}
    users: dict[Job, list[Job]] = defaultdict(list)
    for job in jobs:
        for need in job.needs:
            users[need].append(job)
    unmet = {job: len(job.needs) for job in jobs}
    uses_left = {job: len(users[job]) + (job in goals) for job in jobs}
    ready = [rank[job] for job in jobs if not job.needs]
    results: dict[Job, Any] = {}
    running: dict[Future[Any], Job] = {}
    # joblib's count respects affinity masks and container quotas, which batch systems set.
    workers = min(cpu_count(), most_workers or cpu_count())
    libraries = ThreadpoolController()
    # One thread for each job keeps the cores from being oversubscribed, and sums in a fixed order.
    with (
        libraries.limit(limits=1),
        # OpenMP's limit belongs to each thread.
        ThreadPoolExecutor(workers, initializer=lambda: libraries.limit(limits=1, user_api="openmp")) as pool,
        progress_bar(len(jobs), progress) as advance,
    ):
        while ready or running:
            while ready and len(running) < workers:
                job = jobs[heapq.heappop(ready)]
                running[pool.submit(job.function, *_filled(list(job.arguments), results))] = job
                for need in job.needs:
                    uses_left[need] -= 1
                    if not uses_left[need]:
                        del results[need]
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                results[job] = future.result()
                advance(job.title)
                for user in users[job]:
                    unmet[user] -= 1
                    if not unmet[user]:
                        heapq.heappush(ready, rank[user])
    return [results[goal] for goal in goals]


def _depth_first(goals: Sequence[Job]) -> list[Job]:
    seen: dict[Job, None] = {}

    def visit(job: Job) -> None:
        if job not in seen:
            for need in job.needs:
                visit(need)
            seen[job] = None

    for goal in goals:
        visit(goal)
    return list(seen)


def _jobs_in(value: Any) -> Iterator[Job]:
    if isinstance(value, Job):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _jobs_in(item)


def _filled(value: Any, results: dict[Job, Any]) -> Any:
    if isinstance(value, Job):
        return results[value]
    if isinstance(value, list):
        return [_filled(item, results) for item in value]
    if isinstance(value, dict):
        return {key: _filled(item, results) for key, item in value.items()}
    return value
