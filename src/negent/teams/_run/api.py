"""The `run` job: agents share a problem, and reorganise while it changes."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import pairwise

import numpy as np

from negent.core.arrays import Ints32
from negent.core.errors import InputError, check_limits
from negent.core.parallel import workers
from negent.core.progress import Progress, note, silent
from negent.teams._run.hosts import HostLost, Hosts
from negent.teams._run.ownership import agent_names
from negent.teams._run.result import Episode, Network, TeamRun
from negent.teams._run.settings import Settings
from negent.teams._run.team import Team
from negent.teams._solve.api import solve
from negent.teams._solve.result import Solution
from negent.teams.clock import Clock
from negent.teams.formats.evidence import Evidence
from negent.teams.formats.reading import ProblemLike, load
from negent.teams.model.limits import within_memory
from negent.teams.model.problem import Problem, Staffing

MAX_ROUNDS = 10**12


@within_memory()
def run(
    problem: ProblemLike,
    *,
    agents: int | None = None,
    rounds: int = 300,
    then: Sequence[ProblemLike] = (),
    fixed: bool = False,
    budget: int | None = None,
    beliefs: bool = True,
    drop: Mapping[str, int] | None = None,
    ignore_owners: bool = False,
    evidence: Evidence = None,
    colors: int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> TeamRun:
    """Let agents decide together, each holding only its own part. Ctrl-C keeps their decision.

    The same seed gives the same result on any number of threads or workers.

    Parameters
    ----------
    problem
        A model, a problem, or files.
    agents
        How many. By default those that the problem names, or else 8.
    rounds
        Rounds of messages for each problem.
    then
        Changed versions of the problem, which take over one after another.
    fixed
        Keep the first division of the variables.
    budget
        The most messages of beliefs or values that an agent may send in a round.
    beliefs
        False leaves out perception, so that the agents only search locally.
    drop
        {agent: round}: agents that drop out. Rounds count from 0, over all the problems.
    ignore_owners
        Disregard the agents, owners and capacities that the problem names.
    evidence, colors, format, encoding
        As in `read`, for every problem.
    cluster
        The address of a Dask scheduler. The agents then live in actors on its workers.

    Returns
    -------
    TeamRun
        The team's decision for the last problem, its owners, and the traffic.

    References
    ----------
    Levchuk, Pattipati, Serfaty, Fouse and McCormack, "Active inference in multiagent systems",
    2019. Farinelli, Rogers, Petcu and Jennings, "Decentralised coordination of low-power embedded
    devices using the max-sum algorithm", 2008.
    """
    check_limits(seed=seed, budget=budget)
    if not 1 <= rounds <= MAX_ROUNDS:
        raise InputError(f"rounds must be from 1 to {MAX_ROUNDS:,}, not {rounds}")
    versions = [problem, *(then if isinstance(then, list | tuple) else [then])]
    problems = [load(version, evidence, colors, format, encoding) for version in versions]
    if ignore_owners:
        problems = [replace(version, staffing=Staffing()) for version in problems]
    names = agent_names(problems, agents)
    for name in set(drop or {}).difference(names):
        raise InputError(f"there is no agent {name!r} to drop; the first is {names[0]!r}")
    for name, when in (drop or {}).items():
        if when >= rounds * len(problems):
            note(f"{name} stays: the run ends before round {when:,}")
    leaving = {names.index(name): when for name, when in (drop or {}).items()}

    with workers(threads, cluster) as pool, pool.actors() as hosts:
        team = Team(names, Hosts(hosts[: len(names)]), Settings(), seed, budget, beliefs)
        return play(team, problems, rounds, leaving, fixed, progress)


def play(
    team: Team,
    problems: list[Problem],
    rounds: int,
    leaving: dict[int, int],
    fixed: bool,
    progress: Progress = silent,
) -> TeamRun:
    """For each problem, episodes of perception, control and fusion, each then reorganised."""
    record = _Record(team, progress, rounds, len(problems))
    episodes = -(-rounds // team.settings.episode_rounds)
    try:
        for number, version in enumerate(problems):
            ends = (round(episode * (rounds / episodes)) for episode in range(episodes + 1))
            for begin, end in pairwise(ends):
                last = number == len(problems) - 1 and end == rounds
                new = None if begin else version
                record.play(number, new, end - begin, leaving, reorganize=not (fixed or last))
    except KeyboardInterrupt:
        if not record.episodes:
            raise
        return record.result(interrupted=True)
    return record.result(interrupted=False)


class _Record:
    """An observer of the team."""

    def __init__(self, team: Team, progress: Progress, rounds: int, problems: int) -> None:
        self.team, self.clock = team, Clock()
        self.progress, self.rounds, self.total_rounds = progress, rounds, rounds * problems
        self.episodes: list[Episode] = []
        self.costs: list[float | None] = []
        self.networks: list[Network] = []
        self.history: list[tuple[float, float | None]] = []

    def play(
        self,
        number: int,
        problem: Problem | None,
        rounds: int,
        leaving: dict[int, int],
        reorganize: bool,
    ) -> None:
        """One episode, which counts whole or not at all. A lost worker means playing it again."""
        before, begun = self.team.copy(), len(self.costs)
        if problem is not None:
            before.take_up(problem, self.rounds)
        if gone := [
            k for k, when in leaving.items() if when < begun + rounds and before.present[k]
        ]:
            note(f"{', '.join(before.names[k] for k in gone[:8])} dropped out; the rest take over")
            before.lose(gone)
        loads = np.bincount(before.owners, minlength=len(before.names)).tolist()

        def watch(decision: Ints32) -> None:
            lowered, cost = before.lowered, before.lowered.cost(decision)
            total = cost + lowered.constant if cost < lowered.graph.forbidden else math.inf
            costs.append(_objective(before.problem, total))
            self.progress("playing rounds", begun + len(costs), self.total_rounds)

        while True:
            team, costs = before.copy(), list[float | None]()
            with suppress(HostLost):
                network = Network(loads, team.play(rounds, watch))
                if reorganize:
                    team.reorganize()
                break
        cost = _objective(team.problem, team.problem.total(team.decision()))
        traffic = sum(team.traffic.values()) - sum(self.team.traffic.values())
        episode = Episode(
            number, begun + rounds, cost, traffic, team.handovers - self.team.handovers
        )
        self.history = [] if problem is not None else self.history
        self.history.append((self.clock.seconds(), cost))
        self.team, self.networks = team, [*self.networks[:1], network]
        self.costs += costs
        self.episodes.append(episode)

    def result(self, interrupted: bool) -> TeamRun:
        team, problem, decision = self.team, self.team.problem, self.team.decision()
        total, floor = problem.total(decision), team.lowered.constant
        if floor >= problem.upper_bound:  # lowering has shown it; `solve` names the cause
            solution = solve(problem, threads=1)
        else:
            history = [(when, cost) for when, cost in self.history if cost is not None]
            bound, seconds = problem.objective(min(floor, total)), self.history[-1][0]
            cost, optimal = _objective(problem, total), total <= floor
            solution = Solution(problem, decision, cost, bound, optimal, seconds, history)
        solution = replace(solution, interrupted=interrupted or solution.interrupted)
        return TeamRun(
            **{field.name: getattr(solution, field.name) for field in fields(solution)},
            agents=team.names,
            dropped=[name for name, here in zip(team.names, team.present, strict=True) if not here],
            owner_indices=team.owners,
            messages=dict(team.traffic),
            reorganizations=team.reorganizations,
            handovers=team.handovers,
            episodes=self.episodes,
            costs=self.costs,
            networks=self.networks,
        )


def _objective(problem: Problem, total: float) -> float | None:
    return problem.objective(total) if total < problem.upper_bound else None
