"""What `run` returns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from negent.core.arrays import Ints
from negent.core.results import Listing, counted
from negent.teams._solve.result import Solution
from negent.teams.display import LazyRows

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Episode(NamedTuple):
    """The state after an episode, and what it took. `cost` is None if infeasible."""

    problem: int
    round: int
    cost: float | None
    traffic: int
    handovers: int


class Network(NamedTuple):
    """The variables of each agent in an episode, and the messages by (sender, recipient)."""

    loads: Sequence[int]
    messages: Mapping[tuple[int, int], int]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TeamRun(Solution):
    """The decision that a team kept for its last problem, and how the team worked.

    Attributes
    ----------
    agents, dropped
        The names of all agents, and of those that dropped out.
    owner_indices
        `owners` as an index in `agents` for each variable.
    messages
        The traffic by kind: beliefs, values, fusion and handovers.
    reorganizations, handovers
        How often the agents changed owners, and how many variables changed hands.
    episodes, costs
        A record of each episode, and the objective of the decision at hand after each round.
    networks
        Who talked to whom in the first episode and in the last.
    """

    agents: Sequence[str]
    dropped: Sequence[str]
    owner_indices: Ints
    messages: Mapping[str, int]
    reorganizations: int
    handovers: int
    episodes: Sequence[Episode]
    costs: Sequence[float | None]
    networks: Sequence[Network]

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "owner_indices", self.owner_indices[: self.problem.shown])

    @property
    def traffic(self) -> int:
        """All messages between agents, hand-overs included."""
        return sum(self.messages.values())

    @cached_property
    def owners(self) -> dict[Hashable, str]:
        """{variable: agent}."""
        names = [self.agents[agent] for agent in self.owner_indices.tolist()]
        return dict(zip(self.problem.names, names, strict=False))

    def summary(self) -> str:
        if self.infeasible:
            return super().summary()
        return (
            f"{self._found() if self.feasible else 'no feasible decision found'}; a team of "
            f"{len(self.agents):,} sent {counted(self.traffic, 'message')} and handed over "
            f"{counted(self.handovers, 'variable')} in {counted(len(self.costs), 'round')}"
        )

    def to_dict(self) -> dict[str, Any]:
        names = "owners", "traffic", "messages", "reorganizations", "handovers", "agents", "dropped"
        episodes = [episode._asdict() for episode in self.episodes]
        own = {name: getattr(self, name) for name in names}
        return super().to_dict() | own | {"episodes": episodes, "costs": self.costs}

    def to_frame(self) -> pd.DataFrame:
        return super().to_frame().assign(agent=list(self.owners.values()))

    def listings(self) -> list[Listing]:
        first, *others = super().listings()
        if self.infeasible:
            return [first, *others]
        owners = self.owner_indices
        rows = LazyRows(len(owners), lambda k: (*first.rows[k], self.agents[owners[k]]))
        loads = np.bincount(self.owner_indices, minlength=len(self.agents)).tolist()
        agents = [
            (name, load, name in self.dropped)
            for name, load in zip(self.agents, loads, strict=True)
        ]
        return [
            Listing(first.title, [*first.columns, "agent"], rows),
            Listing("Agents", ["agent", "variables", "dropped out"], agents),
            Listing("Episodes", Episode._fields, self.episodes),
            *others,
        ]

    def figures(self) -> dict[str, Figure]:
        from negent.teams._run.plots import episodes_figure

        name = self.problem.objective_name
        return {
            "The agent network, before and after": self.plot(),
            "Cost and traffic by round": episodes_figure(self.episodes, self.costs, name),
        } | self._pictures()

    def plot(self) -> Figure:
        """The agent network, before and after."""
        from negent.teams._run.plots import networks_figure

        return networks_figure(self.agents, self.networks)
