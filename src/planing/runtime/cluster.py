"""Running a graph of jobs on a Dask cluster."""

import functools
import uuid
import warnings
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker, as_completed

from planing.runtime.errors import InputError, first_line
from planing.runtime.graph import Job, mapped
from planing.runtime.shipping import Held, Needed, Stock, execute, packed, unpacked

_CONNECT_SECONDS = 10
_in_use: set[Cluster] = set()


@contextmanager
def connected(scheduler: Any) -> Iterator[Cluster]:
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, Client):
            if not (isinstance(scheduler, str) and scheduler.strip()):
                raise InputError(
                    f"--scheduler takes an address such as tcp://HOST:8786, or a Client, not {scheduler!r}"
                )
            try:
                client = stack.enter_context(Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"no Dask scheduler answers at {scheduler} ({first_line(error)}); check the address, or start one"
                ) from None
        cluster = Cluster(client)
        _in_use.add(cluster)
        stack.callback(cluster.leave)
        yield cluster


def leave_all() -> None:
    """For a process that is about to end without unwinding."""
    for cluster in list(_in_use):
        cluster.leave()


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client, self.name = client, f"planing-{uuid.uuid4().hex}"
        self._arrays: dict[str, Any] = {}
        """All that the workers have been sent. Holding them keeps their ids, which name them, from being reused."""
        self._stocks: list[str] = []

    def run(
        self,
        jobs: Sequence[Job],
        goals: Sequence[Job],
        *,
        here: Container[Job],
        wanted: Container[Job],
        keep: Callable[[Job, Any], None],
        advance: Callable[[str], None],
    ) -> list[Any]:
        """The jobs in `here` are run on this machine, and the results of those in `wanted` are passed to `keep`."""
        results = {job: job.function() for job in jobs if job in here}
        remote = [job for job in jobs if job not in here]
        try:
            pending = self._submitted(remote, results) if remote else {}
            for future in as_completed(list(pending), loop=self.client.loop):
                job = pending.pop(future)
                if future.status != "finished" or job in wanted or job in goals:
                    result = unpacked(future.result(), self._arrays.__getitem__)
                    keep(job, result)
                    results |= {job: result} if job in goals else {}
                future.release()
                advance(job.title)
        except KilledWorker:
            raise InputError(
                "one job killed several workers in turn; give them more memory, or fewer threads"
            ) from None
        except (OSError, ImportError, CancelledError) as error:
            raise InputError(
                f"the cluster failed: {first_line(error)}. Check that it is running, and that its workers have planing "
                "and can read the files; finished jobs are kept"
            ) from None
        return [results[goal] for goal in goals]

    def leave(self) -> None:
        """Free the workers' memory. A cluster that has gone needs no tidying."""
        _in_use.discard(self)
        while self._stocks and self.client.status == "running":
            with suppress(Exception):
                self.client.unregister_worker_plugin(self._stocks.pop())

    def _submitted(self, jobs: Sequence[Job], known: dict[Job, Any]) -> dict[Any, Job]:
        stock = Stock(self.name, {}, {})
        stock_name = f"{self.name}-{len(self._stocks)}"

        def name_of(array: Any) -> str:
            if (name := str(id(array))) not in self._arrays:
                self._arrays[name] = stock.arrays[name] = array
            return name

        def sent(value: Any, needs: list[Job]) -> Any:
            if isinstance(value, Job) and value not in known:
                return Needed(needs.index(value))
            value = known[value] if isinstance(value, Job) else value
            if value is None or isinstance(value, str | int | float):
                return value
            if (key := f"{stock_name}-{id(value)}") not in stock.arguments:
                try:
                    stock.arguments[key] = packed(value, name_of)
                except Exception as error:  # Each library has its own way to refuse.
                    raise InputError(
                        f"your model cannot be sent to the workers ({first_line(error)}); leave out --scheduler"
                    ) from None
            return Held(key)

        needs = {job: [need for need in job.needs if need not in known] for job in jobs}
        arguments = {job: mapped(job.arguments, functools.partial(sent, needs=needs[job])) for job in jobs}
        self._stocks.append(stock_name)
        self.client.register_plugin(stock, name=stock_name)
        futures: dict[Job, Any] = {}
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for rank, job in enumerate(jobs):
                task = functools.partial(execute, self.name, job.function, arguments[job])
                key = f"{job.function.__name__.strip('_')}-{uuid.uuid4().hex}"
                futures[job] = self.client.submit(task, *map(futures.get, needs[job]), key=key, priority=-rank)
        return {future: job for job, future in futures.items()}
