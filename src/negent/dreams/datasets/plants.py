"""A plant whose equations are known, and its log under a PI controller."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Heater:
    """A valve heats a jacket, which heats the product. Times are in rows.

    The valve is curved, its effect is late, and a load that nobody measures comes and goes.
    `read()` gives the noisy `temperature` and `jacket`, and `step(valve)` moves on by one row.

    Parameters
    ----------
    gain
        Degrees from a shut valve to an open one. With a negative gain, the valve cools.
    lags
        The time constants of the jacket and the product. If the second is infinite, the product
        integrates, like the level of a tank.
    curve
        The valve's effect is its opening to this power.
    load, noise
        Their standard deviations, in degrees.
    """

    gain: float = 80.0
    lags: tuple[float, float] = (8.0, 30.0)
    dead_time: int = 12
    curve: float = 1.5
    load: float = 1.5
    noise: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.seed)
        self._pipe = [self._heat(50.0)] * (self.dead_time + 1)
        self._jacket = self._product = self._rest = self._pipe[0]
        self._load = 0.0

    def _heat(self, valve: float) -> float:
        opening = min(max(valve, 0.0), 100.0) / 100
        return 20 + max(-self.gain, 0) + self.gain * float(opening**self.curve)

    def read(self) -> dict[str, float]:
        """The sensors' readings."""
        first, second = self._rng.normal(0, self.noise, 2).tolist()
        return {"temperature": self._product + first, "jacket": self._jacket + 10 + second}

    def step(self, valve: float) -> None:
        """Hold the valve at 0 to 100 for one row."""
        chance, size = self._rng.random(), self._rng.normal(0, self.load)
        self._load = size if chance < 1 / 300 else self._load
        self._pipe = [*self._pipe[1:], self._heat(valve)]
        self._jacket += (self._pipe[0] + self._load - self._jacket) / self.lags[0]
        if np.isinf(self.lags[1]):
            self._product += (self._jacket - self._rest) / 100
        else:
            self._product += (self._jacket - self._product) / self.lags[1]

    def log(self, rows: int = 4000, *, dither: float = 1.0, steps: float = 15.0) -> pd.DataFrame:
        """Run under a cautious PI controller, with a row each second.

        Parameters
        ----------
        dither
            The standard deviation of what is added to the valve, anew every 5 rows.
        steps
            How far the set point strays from the first temperature, anew every 250 rows or so.

        Returns
        -------
        pandas.DataFrame
            The columns `time`, `setpoint`, `valve`, `temperature` and `jacket`.
        """
        import pandas as pd

        late = self.dead_time + 1 + self.lags[0] / 2  # Skogestad's (2003) rules, at half speed
        lag = self.lags[1] + self.lags[0] / 2
        proportional = (100 if np.isinf(lag) else lag) / (self.gain / 100 * 4 * late)
        reset, rng = min(lag, 16 * late), np.random.default_rng([self.seed, 1])
        integral, setpoint, added, records = 50.0, self._rest, 0.0, []
        for row in range(rows):
            if row % 125 == 124 and rng.random() < 0.5:
                setpoint = round(self._rest + rng.uniform(-steps, steps), 1)
            added = rng.normal(0, dither) if row % 5 == 0 else added
            readings = self.read()
            push = proportional * (setpoint - readings["temperature"])
            integral = min(max(integral + push / reset, 0), 100)
            valve = min(max(integral + push + added, 0), 100)
            records.append({"time": row, "setpoint": setpoint, "valve": valve, **readings})
            self.step(valve)
        return pd.DataFrame(records).round(3)
