"""Parallel work: threads by default, or a Dask cluster at an address that the user gave."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, TypeVar, cast

from negent.core.actors import Actor, DaskActor
from negent.core.cluster import connect, keep_on_cluster
from negent.core.errors import InputError
from negent.core.progress import Progress, silent

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

MAX_THREADS = 1024

_worker = threading.local()


def thread_count(threads: int | None = None) -> int:
    """`threads`, or by default the number of cores that this process may use."""
    if threads is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    return threads


class Pool(Executor):
    """Runs independent tasks on `size` threads, or on as many of a cluster's."""

    def __init__(self, executor: Executor, size: int) -> None:
        self._executor = executor
        self.size = size

    def submit(
        self, function: Callable[..., Outcome], /, *args: Any, **kwargs: Any
    ) -> Future[Outcome]:
        return self._executor.submit(function, *args, **kwargs)

    def share(self, value: Shared) -> Shared:
        """A stand-in for a large argument of many tasks, which a cluster is sent only once."""
        return value

    def each(
        self,
        stage: str,
        function: Callable[[Shared, Task], Outcome],
        shared: Shared,
        tasks: Sequence[Task],
        progress: Progress = silent,
    ) -> Iterator[Outcome]:
        """`function(shared, task)` for each task, in order."""
        progress(stage, 0, len(tasks))
        sent = self.share(shared)
        waiting = [self.submit(function, sent, task) for task in tasks][::-1]
        for done in range(1, len(tasks) + 1):
            yield waiting.pop().result()
            progress(stage, done, len(tasks))

    @contextmanager
    def actors(self) -> Iterator[list[Actor]]:
        """For work that keeps state: an actor for each thread, or each process of a cluster."""
        with ExitStack() as stack:
            for actor in (made := self._new_actors()):
                stack.callback(actor.close)
            yield made

    def _new_actors(self) -> list[Actor]:
        return [Actor() for _ in range(self.size)]


class _ClusterPool(Pool):
    def __init__(self, client: Any) -> None:
        super().__init__(client.get_executor(pure=False), sum(client.nthreads().values()))
        self._client = client

    def share(self, value: Shared) -> Shared:
        return cast(Shared, keep_on_cluster(self._client, value))

    def _new_actors(self) -> list[Actor]:
        return [DaskActor(self._client, worker) for worker in sorted(self._client.nthreads())]


@contextmanager
def workers(threads: int | None = None, cluster: str | None = None) -> Iterator[Pool]:
    """A pool for independent tasks. Those not yet started are dropped on leaving."""
    if cluster is not None:
        with connect(cluster) as client:
            yield _ClusterPool(client)
        return
    size = thread_count(threads)
    left = threading.Event()
    executor = ThreadPoolExecutor(size, initializer=setattr, initargs=(_worker, "left", left))
    with serial_algebra():
        try:
            yield Pool(executor, size)
        finally:
            left.set()
            executor.shutdown(cancel_futures=True)


def stop_if_unwanted() -> None:
    """For a long task to call now and then, so that Ctrl-C need not wait for its end."""
    if hasattr(_worker, "left") and _worker.left.is_set():
        raise CancelledError


def serial_algebra() -> AbstractContextManager[Any]:
    """Hold linear algebra to one thread for a while: its own would only compete with a job's."""
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":
        return nullcontext()
    from threadpoolctl import ThreadpoolController

    # One that is held already is another job's to restore.
    threaded = ThreadpoolController().select(user_api="blas")
    held = all(library["num_threads"] == 1 for library in threaded.info())
    return nullcontext() if held else cast(AbstractContextManager[Any], threaded.limit(limits=1))
