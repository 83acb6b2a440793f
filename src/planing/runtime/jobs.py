"""The one job runner: a graph of jobs, less those in the cache, on this machine's cores or on a cluster."""

import copy
import functools
import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from planing.runtime.cache import Cache, MissingError, open_cache
from planing.runtime.digests import Digests
from planing.runtime.extras import require
from planing.runtime.graph import Job, depth_first, mapped
from planing.runtime.progress import progress_bar

if TYPE_CHECKING:
    from planing.runtime.cluster import Cluster


@dataclass(frozen=True)
class _Workplace:
    cache: Cache | None = None
    cluster: Cluster | None = None


_HERE = _Workplace()
# A job's thread does not inherit this, so whatever a job itself runs stays where it is.
_workplace = ContextVar("workplace", default=_HERE)


@contextmanager
def working(*, cache: bool, scheduler: Any) -> Iterator[None]:
    """While this lasts, `run` uses the cache and the cluster."""
    with ExitStack() as stack:
        cluster = None
        if scheduler is not None:
            require("distributed", "dask", "--scheduler")
            from planing.runtime.cluster import connected

            cluster = stack.enter_context(connected(scheduler))
        stack.callback(_workplace.reset, _workplace.set(_Workplace(open_cache() if cache else None, cluster)))
        yield


def on_cluster() -> bool:
    return _workplace.get().cluster is not None


def shares_of(count: int, beside: int = 1) -> list[range]:
    """Like tasks that can share their set-up, in as few jobs as keep the cores busy `beside` that many such sets."""
    jobs = count if on_cluster() else min(math.ceil(cpu_count() / beside), count)
    return [range(math.ceil(job * count / jobs), math.ceil((job + 1) * count / jobs)) for job in range(jobs)]


def run(
    goals: Sequence[Job],
    *,
    progress: bool | Callable[[str], None] | None = None,
    most_workers: int | None = None,
    local: bool = False,
) -> list[Any]:
    """Run the goals and all that they need. `progress` may be a function, to be given each finished job's title."""
    place = _HERE if local else _workplace.get()
    cache, digests = place.cache, Digests()
    keys: dict[Job, str] = {}
    found: set[Job] = set()

    def look_up(job: Job) -> None:
        if cache and job.kept and (key := digests.of_job(job)):
            if cache.has(key):
                job.function, job.arguments = functools.partial(_recalled, cache, key, copy.copy(job)), []
                found.add(job)
            else:
                keys[job] = key

    def keep(job: Job, result: Any) -> None:
        if cache and job in keys:
            cache.put(keys[job], result)

    jobs = depth_first(goals, look_up)
    with nullcontext(progress) if callable(progress) else progress_bar(len(jobs), progress) as advance:
        if place.cluster:
            return place.cluster.run(jobs, goals, here=found, wanted=keys, keep=keep, advance=advance)
        # joblib's count respects affinity masks and container quotas, which batch systems set.
        return _on_threads(jobs, goals, keep, advance, min(cpu_count(), most_workers or cpu_count()))


def _recalled(cache: Cache, key: str, job: Job) -> Any:
    try:
        return cache.get(key)
    except MissingError:
        # Another study made room with it, or it is damaged.
        return run([job], progress=False, local=True)[0]


def _on_threads(
    jobs: Sequence[Job],
    goals: Sequence[Job],
    keep: Callable[[Job, Any], None],
    advance: Callable[[str], None],
    workers: int,
) -> list[Any]:
    """Jobs start in their order and a result is dropped after its last use, so memory holds little of the graph."""
    rank = {job: position for position, job in enumerate(jobs)}
    users: dict[Job, list[Job]] = defaultdict(list)
    for job in jobs:
        for need in job.needs:
            users[need].append(job)
    unmet = {job: len(job.needs) for job in jobs}
    uses_left = {job: len(users[job]) + (job in goals) for job in jobs}
    ready = [rank[job] for job in jobs if not unmet[job]]
    results: dict[Job, Any] = {}
    running: dict[Future[Any], Job] = {}

    def call(job: Job, arguments: list[Any]) -> Any:
        result = job.function(*arguments)
        keep(job, result)
        return result

    libraries = ThreadpoolController()
    # One thread for each job keeps the cores from being oversubscribed, and sums in a fixed order.
    with (
        libraries.limit(limits=1),
        # OpenMP's limit belongs to each thread.
        ThreadPoolExecutor(workers, initializer=lambda: libraries.limit(limits=1, user_api="openmp")) as pool,
    ):
        while ready or running:
            while ready and len(running) < workers:
                job = jobs[heapq.heappop(ready)]
                arguments = mapped(job.arguments, lambda value: results[value] if isinstance(value, Job) else value)
                running[pool.submit(call, job, arguments)] = job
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
