"""Lanes side by side, on threads or on Dask workers, trading their best decisions."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from typing import Any

from negent.core.arrays import Ints32
from negent.core.errors import NegentError
from negent.core.progress import note
from negent.core.workers import connect, thread_count
from negent.teams.control.incumbent import Scored
from negent.teams.control.landscape import Goal, Landscape
from negent.teams.control.lane import Lane, Report

# One unit of the work that users see is about a microsecond of one core.
WORK_UNIT = 1000
_SHORTEST_ROUND, _LONGEST_ROUND = 200, 40_000
_POLL_SECONDS = 0.2

Advance = Callable[[float, Sequence[Scored]], Report | None]
Round = tuple[int, list[Report]]


@contextmanager
def crew(
    landscape: Landscape,
    goal: Goal,
    start: Ints32,
    seed: int,
    threads: int | None,
    cluster: str | None,
) -> Iterator[Iterator[Round]]:
    """Rounds without end: the work done so far by all lanes, and their reports."""
    task = landscape, goal, start, seed
    with ExitStack() as stack:
        leaving = threading.Event()
        if cluster is None:
            lanes = [_local_lane(task, index) for index in range(thread_count(threads))]
        else:
            client = stack.enter_context(connect(cluster))
            workers = enumerate(sorted(client.nthreads()))
            lanes = [_remote_lane(client, worker, task, k, leaving) for k, worker in workers]
        alone = cluster is None and len(lanes) == 1
        rounds = stack.enter_context(closing(_alone(lanes[0]) if alone else _together(lanes)))
        stack.callback(leaving.set)
        yield rounds


def _milestones() -> Iterator[int]:
    """Each lane's work at the end of each round. Early rounds are short, for a quick answer."""
    work = 0
    while True:
        work += min(max(work // 8, _SHORTEST_ROUND), _LONGEST_ROUND)
        yield work


def _alone(lane: Advance) -> Any:
    for work in _milestones():
        yield work, [lane(work * WORK_UNIT, ())]


def _together(lanes: Sequence[Advance]) -> Any:
    """Lanes hear of each other two rounds late: none waits for another, and a run repeats."""
    threads = [ThreadPoolExecutor(1) for _ in lanes]
    pending: deque[tuple[int, list[Future[Report | None]]]] = deque()
    inboxes: list[list[Scored]] = [[] for _ in lanes]
    sent = [float("inf")] * len(lanes)
    try:
        for work, turn in zip(_milestones(), count(), strict=False):
            calls = zip(threads, lanes, inboxes, strict=True)
            futures = [
                thread.submit(lane, work * WORK_UNIT, inbox) for thread, lane, inbox in calls
            ]
            pending.append((work, futures))
            if len(pending) < 3:
                continue
            done, futures = pending.popleft()
            reports = [report for future in futures if (report := future.result()) is not None]
            if not reports:
                raise LostCrew("every worker of the cluster was lost")
            yield done * len(lanes), reports
            leader = min(reports, key=lambda report: report.cost)
            inboxes = [[] for _ in lanes]
            for index, future in enumerate(futures):
                # News travels at once; equals are swapped now and then, for fusion to mix.
                own, other = future.result(), reports[(index + turn) % len(reports)]
                if own is not None and leader.cost < min(own.cost, sent[index]):
                    inboxes[index], sent[index] = [(leader.cost, leader.decision)], leader.cost
                elif own is not other and turn % 9 == 0:
                    inboxes[index] = [(other.cost, other.decision)]
    finally:
        for thread in threads:
            thread.shutdown(wait=False, cancel_futures=True)
        for thread in threads:
            thread.shutdown()


class LostCrew(NegentError):
    """No lane is left to go on."""


def _local_lane(task: tuple[Landscape, Goal, Ints32, int], index: int) -> Advance:
    lane: Lane | None = None

    def advance(until: float, inbox: Sequence[Scored]) -> Report:
        nonlocal lane
        lane = lane or Lane(*task, index)
        return lane.advance(until, inbox)._replace(compiling=0.0)

    return advance


def _remote_lane(
    client: Any, worker: str, task: tuple[Any, ...], index: int, leaving: threading.Event
) -> Advance:
    """A lane as an actor. Once its worker is lost it reports None, and the others go on."""
    from distributed import KilledWorker

    parts = client.scatter([task], workers=[worker], hash=False, direct=False)[0]
    future = client.submit(_remote, parts, index, actor=True, workers=[worker], pure=False)
    actor, lost = None, False

    def wait(pending: Any) -> Any:
        while not leaving.is_set() and worker in client.nthreads():
            try:
                return pending.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                continue
        raise ConnectionError(worker)

    def advance(until: float, inbox: Sequence[Scored]) -> Report | None:
        nonlocal actor, lost
        if lost:
            return None
        try:
            actor = actor or wait(future)
            return Report(*wait(actor.advance(until, inbox)))
        except (OSError, KilledWorker):
            lost = True
            if not leaving.is_set():
                note(f"the worker at {worker} was lost; the others go on")
            return None

    return advance


class _remote(Lane):
    def __init__(self, task: tuple[Landscape, Goal, Ints32, int], index: int) -> None:
        super().__init__(*task, index)
