"""What `fit` learned."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from negent.core.arrays import Floats
from negent.core.results import Listing, Result, counted
from negent.dreams.plant.grid import Grid
from negent.dreams.plant.model import Plant
from negent.dreams.plant.responses import settling_steps, step_responses

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class PlantFit(Result):
    """A plant's `model`, and how well it runs freely on rows that it has not seen."""

    model: Plant
    log: Grid
    """At the model's steps, in the columns' own units."""
    held_back: Floats
    """The free run of the members that never saw each step, as (steps, outputs); or NaN."""
    feedback: bool
    """Whether a controller seems to have been at work during the log."""

    @property
    def free_run_error(self) -> dict[str, float]:
        """Each output's RMSE on held-back rows, in its own units."""
        pairs = enumerate(zip(self.model.outputs, self.model.ensembles, strict=True))
        return {name: own.error * self.model.units(index)[1] for index, (name, own) in pairs}

    @property
    def unexcited(self) -> dict[str, str]:
        """The controls that the log does not excite enough to learn from, and why."""
        return self.model.unexcited

    @property
    def dead_time(self) -> dict[str, dict[str, int]]:
        """For each output and control, the rows until a move first shows."""
        plant = self.model
        return {
            name: dict(zip(plant.controls, (own.dead_times() * plant.stride).tolist(), strict=True))
            for name, own in zip(plant.outputs, plant.ensembles, strict=True)
        }

    def summary(self) -> str:
        """The size of the model, its error, and any control that it could not learn."""
        plant, errors = self.model, [100 * own.error for own in self.model.ensembles]
        span = " to ".join(
            dict.fromkeys(f"{float(f'{e:.2g}'):g}%" for e in (min(errors), max(errors)))
        )
        weak = f"; the log does not excite {', '.join(self.unexcited)} enough"
        size = f"{counted(len(errors), 'output')} from {counted(len(plant.controls), 'control')}"
        error = f"a held-back free-run error of {span} of the standard deviation"
        return f"{size}, with {error}{weak if self.unexcited else ''}"

    def to_dict(self) -> dict[str, Any]:
        """The errors, the dead times, and what the log lacks."""
        return {
            "free_run_error": self.free_run_error,
            "controls": self.model.controls,
            "outputs": self.model.outputs,
            "dead_time": self.dead_time,
            "unexcited": self.unexcited,
            "feedback": self.feedback,
            "interval": self.model.interval,
            "rows_in_a_step": self.model.stride,
            "steps": len(self.held_back),
        }

    def to_frame(self) -> pd.DataFrame:
        """Each step's controls, and `NAME_actual` and `NAME_expected` of each output."""
        import pandas as pd

        columns = dict(zip(self.model.controls, self.log.controls.T, strict=True))
        for index, name in enumerate(self.model.outputs):
            columns[f"{name}_actual"] = self.log.outputs[:, index]
            columns[f"{name}_expected"] = self.held_back[:, index]
        return pd.DataFrame(columns)

    def listings(self) -> list[Listing]:
        """The outputs, and the controls that were not excited."""
        rows = [
            [
                name,
                float(f"{error:.3g}"),
                float(f"{self.model.units(index)[1]:.3g}"),
                [f"{control}: {rows}" for control, rows in self.dead_time[name].items()],
                "single steps, with a load" if own.dreamers[0].member.gain.any() else "free runs",
            ]
            for index, ((name, error), own) in enumerate(
                zip(self.free_run_error.items(), self.model.ensembles, strict=True)
            )
        ]
        heads = ["output", "free-run error", "deviation", "dead time, rows", "fitted to"]
        weak = Listing("Not excited enough", ["control", "why"], list(self.unexcited.items()))
        return [Listing("Outputs", heads, rows), weak]

    def figures(self) -> dict[str, Figure]:
        """The held-back free run beside the log, and the step responses."""
        from negent.dreams.plant.plots import MAX_PANELS, plot_responses, plot_traces

        plant, outputs = self.model, self.model.outputs[:MAX_PANELS]
        panels = {
            name: {"logged": self.log.outputs[:, i], "held-back free run": self.held_back[:, i]}
            for i, name in enumerate(outputs)
        }
        panels |= {
            n: {"given": u} for n, u in zip(plant.controls, self.log.controls.T, strict=True)
        }
        controls = plant.controls[: MAX_PANELS // 2]
        responses = [
            [self._response(i, j) for j in range(len(controls))] for i in range(len(outputs))
        ]
        return {
            "Free runs on held-back rows": plot_traces(
                np.arange(len(self.held_back)) * plant.stride, panels
            ),
            "Step responses": plot_responses(controls, outputs, responses, plant.stride),
        }

    def _response(self, output: int, control: int) -> Floats:
        plant = self.model
        steps = min(len(plant.log.starts) // 2, 400 + plant.ensembles[output].dead_times()[control])
        members = step_responses(plant, output, control, np.zeros(1), steps)[:, 0]
        shown = max(settling_steps(np.median(members, 0), 0.01) * 5 // 4, 10)
        return np.asarray(members[:, :shown] * plant.units(output)[1] / plant.scales[control])
