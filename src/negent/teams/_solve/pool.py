"""A parallel portfolio: workers search side by side, and trade their best decisions."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future

from negent.core.actors import Actor
from negent.teams._solve.fusion import Scored
from negent.teams._solve.horizon import Horizon
from negent.teams._solve.portfolio import PortfolioWorker, Report, Task

# One unit of the work that users see is about a microsecond of one core.
WORK_UNIT = 1000


def rounds(
    task: Task, actors: Sequence[Actor], horizon: Horizon
) -> Iterator[tuple[int, list[Report]]]:
    """After each round, the work of all so far and their reports. It ends if all are lost.

    Workers hear of each other a few rounds late: none waits for another, yet a run repeats.
    """

    def orders(work: int, news: Sequence[Scored]) -> tuple[float, Sequence[Scored], float]:
        return work * WORK_UNIT, news, horizon.at(work, len(actors)) * WORK_UNIT

    if len(actors) == 1 and not actors[0].remote:
        alone = PortfolioWorker(task, 0)
        yield from ((work, [alone.advance(*orders(work, ()))]) for work in _milestones(task))
    started = [actor.submit(PortfolioWorker, task, index) for index, actor in enumerate(actors)]
    pending: deque[tuple[int, list[Future[Report | None]]]] = deque()
    inboxes: list[list[Scored]] = [[] for _ in actors]
    told, period = float("inf"), task.settings.exchange_period
    for future in started:
        future.result()
    for turn, work in enumerate(_milestones(task)):
        calls = zip(actors, inboxes, strict=True)
        pending.append((work, [to.submit("advance", *orders(work, news)) for to, news in calls]))
        if len(pending) < task.settings.rounds_ahead:
            continue
        done, futures = pending.popleft()
        reports = [future.result() for future in futures]
        if not (living := [report for report in reports if report]):
            return
        yield done * len(actors), living
        leader = min(living, key=lambda report: report.cost)
        record, told = leader.cost < told, leader.cost
        for index, own in enumerate(reports):
            other = leader if record else living[(index + turn // period) % len(living)]
            wanted = other is not own and (record or turn % period == 0)
            inboxes[index] = [(other.cost, other.decision)] if wanted else []


def _milestones(task: Task) -> Iterator[int]:
    """Each worker's work at the end of each round."""
    work, (least, part, most) = 0, task.settings.rounds
    while True:
        yield (work := work + min(max(work // part, least), most))
