"""What `simulate` dreamed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.core.results import Listing, Result, counted
from negent.dreams.phases import PHASES

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """A free run, with a value for each row of the inputs."""

    predicted: dict[str, Floats]
    bands: dict[str, tuple[Floats, Floats]]
    """The low and high edge of each output's 90% band."""
    phase_codes: Ints
    controls: dict[str, Floats]
    actual: dict[str, Floats]
    """The table's own readings, or NaN. After the warm-up they serve only for comparison."""
    warm_up: int
    stamps: Any = None

    @property
    def phases(self) -> dict[str, int]:
        """The number of rows in each phase."""
        return dict(zip(PHASES, np.bincount(self.phase_codes, minlength=3).tolist(), strict=True))

    @property
    def error(self) -> dict[str, float]:
        """The RMSE of each output that has readings after the warm-up."""
        misses = {n: (own - self.actual[n])[self.warm_up :] for n, own in self.predicted.items()}
        known = {name: own for name, own in misses.items() if np.isfinite(own).any()}
        return {name: float(np.sqrt(np.nanmean(own**2))) for name, own in known.items()}

    def summary(self) -> str:
        """The rows in each phase."""
        counts = ", ".join(f"{count:,} {phase}" for phase, count in self.phases.items())
        beyond = " (beyond the data)" * bool(self.phases["lucid"])
        return f"{counted(len(self.phase_codes), 'row')}: {counts}{beyond}"

    def to_dict(self) -> dict[str, Any]:
        """The rows in each phase, each output's last and extreme values, and its error."""
        outputs = {
            name: {"last": own[-1], "lowest": own.min(), "highest": own.max()}
            for name, own in self.predicted.items()
        }
        sizes = {"rows": len(self.phase_codes), "warm_up": self.warm_up}
        return sizes | {"phases": self.phases, "outputs": outputs, "error": self.error}

    def to_frame(self) -> pd.DataFrame:
        """Each row's `time`, controls, `NAME`, `NAME_low` and `NAME_high`, and `phase`."""
        import pandas as pd

        columns: dict[str, Any] = {} if self.stamps is None else {"time": self.stamps.to_pandas()}
        columns |= self.controls
        for name, (low, high) in self.bands.items():
            columns |= {name: self.predicted[name], f"{name}_low": low, f"{name}_high": high}
        # A three-phase plant may have a column of that name.
        columns[f"phase{'_' * ('phase' in columns)}"] = pd.array(PHASES, dtype="str").take(
            self.phase_codes
        )
        return pd.DataFrame(columns)

    def listings(self) -> list[Listing]:
        """Each output's course."""
        rows, errors = [], self.error
        for name, own in self.predicted.items():
            figures = (
                own.min(),
                own.max(),
                own[-1],
                *(e[-1] for e in self.bands[name]),
                errors.get(name),
            )
            rows.append([name, *(x and float(f"{x:.5g}") for x in figures)])
        heads = ["output", "lowest", "highest", "last", "its low", "its high", "error"]
        return [Listing("Outputs", heads, rows)]

    def figures(self) -> dict[str, Figure]:
        """The run with its bands and phases."""
        from negent.dreams.plant.plots import MAX_PANELS, plot_traces

        outputs = list(self.predicted.items())[:MAX_PANELS]
        panels = {name: {"logged": self.actual[name], "free run": own} for name, own in outputs}
        panels |= {name: {"given": own} for name, own in self.controls.items()}
        rows = np.arange(len(self.phase_codes))
        return {"Free run": plot_traces(rows, panels, self.bands, self.phase_codes)}
