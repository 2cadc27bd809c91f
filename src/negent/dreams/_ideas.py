"""`ideas`: list what an agent thought of, and re-enact it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from negent.core.errors import InputError
from negent.core.io.files import PathLike
from negent.core.results import Listing, Result, counted
from negent.dreams.agent.environment import Task, open_own_task
from negent.dreams.agent.history_window import recall
from negent.dreams.agent.ideas import Idea
from negent.dreams.agent.portable import write_action
from negent.dreams.agent.spaces import reading_names
from negent.dreams.agent.trained import Agent, as_agent

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_COLUMNS = ["id", "kind", "step", "decisions", "gain", "e_world", "e_dream", "error"]


@dataclass(frozen=True, repr=False, eq=False)
class Ideas(Result):
    """An agent's stored ideas, or the one that was replayed."""

    agent: Agent
    replayed: tuple[int, Idea] | None = None
    interrupted: bool = False

    @property
    def ideas(self) -> dict[int, Idea]:
        return dict(enumerate(self.agent.ideas) if self.replayed is None else [self.replayed])

    def error(self, idea: Idea) -> float | None:
        """How far reality strayed from the dream, as a root mean square in deviations."""
        if len(idea.happened) < 2:
            return None
        gaps = (idea.happened - idea.dreamed[: len(idea.happened)])[1:]
        return float(np.sqrt(np.mean((gaps / self.agent.arrays["policy.unit"]) ** 2)))

    def _rows(self) -> list[list[Any]]:
        return [
            [number, i.kind, i.step, len(i.actions), i.gain, i.e_world, i.e_dream, self.error(i)]
            for number, i in self.ideas.items()
        ]

    def summary(self) -> str:
        if self.replayed is None:
            return counted(len(self.ideas), "stored idea")
        number, idea = self.replayed
        return f"idea {number}, replayed: {self.error(idea):.3g} deviations from its dream"

    def to_dict(self) -> dict[str, Any]:
        rows = [dict(zip(_COLUMNS, row, strict=True)) for row in self._rows()]
        for row, idea in zip(rows, self.ideas.values(), strict=True):
            row["actions"] = [write_action(self.agent.spaces.actions, a) for a in idea.actions]
            if self.replayed is not None:
                row |= {"dreamed": idea.dreamed, "happened": idea.happened}
        return {"ideas": rows, "interrupted": self.interrupted}

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self._rows(), columns=_COLUMNS)

    def listings(self) -> list[Listing]:
        return [Listing("Ideas, latest first", _COLUMNS, self._rows()[::-1])]

    def figures(self) -> dict[str, Figure]:
        from negent.dreams.agent.plots import plot_idea, plot_no_idea

        if not self.ideas:
            return {"Ideas": plot_no_idea()}
        number, idea = max(self.ideas.items(), key=lambda item: (len(item[1].happened), item[0]))
        figure = plot_idea(idea, reading_names(self.agent.encoder))
        return {f"Idea {number}: the dream beside what happened": figure}


def ideas(
    model: Agent | PathLike,
    replay: int | None = None,
    *,
    env: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
) -> Ideas:
    """List an agent's ideas, or `replay` the one with that id in `env` (by default, its own).

    A replay takes real steps: it repeats the idea's episode from the same seed up to the idea.

    Returns
    -------
    Ideas
        The stored `ideas` by id, or the one that was replayed, with what `happened` this time.

    References
    ----------
    Pereira, Energy-Based Dynamics in Consciousness.
    """
    agent = as_agent(model)
    if replay is None:
        return Ideas(agent)
    if not 0 <= replay < len(agent.ideas):
        raise InputError(f"there is no idea {replay}; the agent has {len(agent.ideas)}, from id 0")
    with open_own_task(agent.meta.get("environment"), env, env_kwargs) as task:
        task.check_fit(agent.spaces)
        idea, interrupted = _re_enact(agent.ideas[replay], task, agent)
    return Ideas(agent, (replay, idea), interrupted)


def _re_enact(idea: Idea, task: Task, agent: Agent) -> tuple[Idea, bool]:
    """The idea with what happened, and whether Ctrl-C cut that short."""
    states, interrupted, repeat = [task.reset(idea.episode_seed)], False, agent.repeat
    codes = np.concatenate([idea.approach, np.repeat(idea.actions, repeat, 0)])
    try:
        for code in codes:
            state, _, terminated, truncated = task.step(write_action(task.spaces.actions, code))
            states.append(state)
            if terminated or truncated:
                break
    except KeyboardInterrupt:
        if len(states) <= len(idea.approach) + 1:
            raise
        interrupted = True
    if len(states) <= len(idea.approach) + 1:
        raise InputError(f"{task.name} ended the episode before the idea's start was reached")
    start, last = len(idea.approach), len(states) - 1
    steps = [*range(start % repeat, last, repeat), last]
    happened = recall(agent.encoder, [(codes[step - 1], states[step]) for step in steps])
    return idea._replace(happened=np.array(happened[start // repeat :])), interrupted
