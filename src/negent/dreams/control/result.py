"""What `train` learned for a plant."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from negent.core.arrays import Array, Floats
from negent.core.results import Listing, Result
from negent.dreams.control.controller import Controller
from negent.dreams.control.replay import Replay

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MEASURES = {"error": "mean error", "travel": "travel in a row", "beyond": "share beyond a limit"}


@dataclass(frozen=True, repr=False, eq=False)
class Control(Result):
    """A plant's controller, as `agent`, and how it does in the model against what the log did."""

    agent: Controller
    replay: Replay
    limits: dict[str, tuple[float, float]]
    """The lowest and highest of each output that has a limit."""
    stride: int
    """The rows in a step of the replay."""
    over_best_pi: dict[str, float]
    """Its `error` and `travel` over those of the best PI, in the dreams that tuned both."""

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Where it keeps each control, and the set points or settled values of limited outputs."""
        design = self.agent.design
        names = design.moved + design.measured + design.tracked + design.limited
        ends = dict(zip(design.moved, design.levels[:, [0, -1]], strict=True))
        inner = design.limits.T + np.outer(design.margins, [1, -1])
        inner = np.where(np.abs(inner) < 1e8, inner, [-np.inf, np.inf])
        ends |= dict(zip(design.tracked + design.limited, inner, strict=True))
        return {
            name: tuple((design.centres[i] + design.scales[i] * ends[name]).round(12).tolist())
            for i, name in enumerate(names)
            if name in design.moved or name in self.limits
        }

    def scores(self, columns: dict[str, Floats]) -> dict[str, dict[str, float]]:
        """The mean absolute `error`, the `travel` in a row, and the share of rows `beyond` limits.

        Each is the median of the dreams. The error leaves out set points that a limit forbids, and
        rows in which the log held another output beyond its range.
        """
        errors, logged, ranges = {}, self.replay.logged, self.ranges
        allowed = np.ones(len(next(iter(logged.values()))), np.bool_)
        for name in self.agent.design.limited:
            allowed &= ~((logged[name] < ranges[name][0]) | (logged[name] > ranges[name][1]))
        for name, wanted in self.replay.setpoints.items():
            low, high = ranges.get(name, (-np.inf, np.inf))
            judged = allowed & (low <= wanted) & (wanted <= high) & np.isfinite(logged[name])
            errors[name] = _usual(np.abs(columns[name] - wanted)[..., judged])
        beyond = {
            name: _usual((columns[name] < low) | (columns[name] > high))
            for name, (low, high) in self.limits.items()
        }
        moved = self.agent.design.moved
        travel = {name: _usual(np.abs(np.diff(columns[name]))) / self.stride for name in moved}
        return {"error": errors, "travel": travel, "beyond": beyond}

    def summary(self) -> str:
        """What it moves, and its error beside the log's."""
        ours, logged = (
            self.scores(own)["error"] for own in (self.replay.dreamed, self.replay.logged)
        )
        errors = [
            f"{name} is {error:.3g} from its set point, where the log was {logged[name]:.3g}"
            for name, error in ours.items()
            if np.isfinite(error)
        ]
        what = f"a controller that moves {', '.join(self.agent.design.moved)}"
        return "; in the model, ".join([what, *errors])

    def to_dict(self) -> dict[str, Any]:
        """Its columns and ranges, and the scores of the `controller` and the `log`."""
        design = self.agent.design
        return {
            "controls": design.moved,
            "measured": design.measured,
            "track": design.tracked,
            "limits": self.limits,
            "ranges": self.ranges,
            "rows_in_a_decision": design.every,
            "controller": self.scores(self.replay.dreamed),
            "log": self.scores(self.replay.logged),
            "setpoints_guessed": self.replay.guessed,
            "over_best_pi": self.over_best_pi,
        }

    def to_frame(self) -> pd.DataFrame:
        """Each replayed step's `NAME_setpoint`, `NAME_logged`, and `NAME` in the best member."""
        import pandas as pd

        columns = {f"{name}_setpoint": own for name, own in self.replay.setpoints.items()}
        for name, logged in self.replay.logged.items():
            columns |= {f"{name}_logged": logged, name: self.replay.dreamed[name][0]}
        return pd.DataFrame(columns)

    def listings(self) -> list[Listing]:
        """The comparison with the log, and the ranges that it keeps."""
        ours, logged = self.scores(self.replay.dreamed), self.scores(self.replay.logged)
        rows = [
            [name, title, float(f"{value:.3g}"), float(f"{logged[measure][name]:.3g}")]
            for measure, title in _MEASURES.items()
            for name, value in ours[measure].items()
        ]
        ranges = [
            [name, *(float(f"{end:.4g}") if np.isfinite(end) else None for end in ends)]
            for name, ends in self.ranges.items()
        ]
        guessed = ", with set points guessed from its readings" * self.replay.guessed
        return [
            Listing(
                f"The log, dreamed again{guessed}", ["column", "measure", "controller", "log"], rows
            ),
            Listing("It stays within", ["column", "lowest", "highest"], ranges),
        ]

    def figures(self) -> dict[str, Figure]:
        """The log beside its replay."""
        from negent.dreams.plant.plots import plot_traces

        design, panels = self.agent.design, {}
        for name in design.tracked + design.limited + design.moved:
            logged = self.replay.logged[name]
            panels[name] = {
                "logged": logged,
                "controller, in the model": self.replay.dreamed[name][0],
            }
            if name in self.replay.setpoints:
                panels[name]["set point"] = self.replay.setpoints[name]
            for label, end in zip(
                ("lower limit", "upper limit"), self.limits.get(name, ()), strict=False
            ):
                if np.isfinite(end):
                    panels[name][label] = np.full(len(logged), end)
        return {"The log, dreamed again": plot_traces(np.arange(len(logged)) * self.stride, panels)}


def _usual(values: Array) -> float:
    """The mean over the steps, in the median dream: a member may stray beyond its data."""
    return float(np.median(values.mean(-1))) if values.size else np.nan
