"""What training gives back."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from negent.core.arrays import Floats
from negent.core.results import Listing, Result, counted
from negent.dreams._ideas import Ideas
from negent.dreams.agent.history import Cycle, Episode, Trace
from negent.dreams.agent.trained import Agent
from negent.dreams.phases import PHASES
from negent.dreams.regimes.orbit import Orbit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_EPISODE_COLUMNS = ["step", "return", "length"]


@dataclass(frozen=True, repr=False, eq=False)
class Training(Result):
    """An agent and the record of its training, earlier sittings included."""

    env: str
    agent: Agent
    seconds: float
    episodes: list[Episode]
    cycles: list[Cycle]
    trace: Trace
    windows: Floats
    """What the first world's model gets wrong, in each `window` of decisions."""
    window: int
    interrupted: bool = False

    @property
    def steps(self) -> int:
        return self.agent.steps

    @property
    def phases(self) -> dict[str, int]:
        """How many imagined steps fell in each phase."""
        return {name: sum(getattr(cycle, name) for cycle in self.cycles) for name in PHASES}

    @cached_property
    def orbit(self) -> Orbit:
        """The regime of each decision, from an autoencoder's partition of `windows`."""
        from negent.dreams.regimes.symbols import Partition

        if len(self.windows) < 8:
            return Orbit.of(0 * self.windows[:, 0], self.window)
        return Orbit.of(Partition.fit(self.windows).symbols(self.windows), self.window)

    def summary(self) -> str:
        text = f"{self.env}: {counted(self.steps, 'real step')} in {self.seconds:.1f} s"
        if self.episodes:
            text += f"; episode {len(self.episodes)} returned {self.episodes[-1].total:.4g}"
        worlds = len({cycle.world for cycle in self.cycles})
        return text + (f"; met {worlds} worlds" if worlds > 1 else "")

    def to_dict(self) -> dict[str, Any]:
        return {
            "env": self.env,
            "steps": self.steps,
            "seconds": self.seconds,
            "repeat": self.agent.repeat,
            "memory": self.agent.encoder.window._asdict(),
            "world_model": self.agent.meta["world_model"],
            "episodes": [dict(zip(_EPISODE_COLUMNS, row, strict=True)) for row in self.episodes],
            "phases": self.phases,
            "ideas": Ideas(self.agent).to_dict()["ideas"],
            "cycles": [cycle._asdict() for cycle in self.cycles],
            "orbit": self.orbit.to_dict(),
            "interrupted": self.interrupted,
        }

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.episodes, columns=_EPISODE_COLUMNS)

    def listings(self) -> list[Listing]:
        return [
            Listing("Training episodes, latest first", _EPISODE_COLUMNS, self.episodes[::-1]),
            Listing("Imagined steps", ["phase", "steps"], list(self.phases.items())),
        ]

    def figures(self) -> dict[str, Figure]:
        from negent.dreams._train import plots

        figures = {"Learning": plots.plot_learning(self.episodes, self.cycles, self.steps)}
        if len(self.trace.steps):
            figures["The two energies and the three phases"] = plots.plot_energies(self.trace)
        if self.agent.ideas:
            figures |= Ideas(self.agent).figures()
        if len(self.windows):
            figures["Symbolic orbit"] = plots.plot_orbit(self.orbit)
        return figures
