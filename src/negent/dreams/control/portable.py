"""A predictive controller learned by negent. It needs NumPy alone.

Call `policy.reset()`, and then `policy.act({column: reading, "setpoint": value})` once in each of
the log's intervals. This is dynamic matrix control with a Kalman filter (Lee, Morari and Garcia
1994), under a steady-state target (Muske and Badgwell 2002).
"""

from typing import Any, NamedTuple

import numpy as np

_ROUNDS = 12
_CHECKS = 24
_STIFF = 1e3
_WILD = 3.0
"""Standard deviations. A reading this far from its forecast is believed only if it repeats."""
_APPROACH = 0.75
"""The share of the way to a limit that a target or a plan may go, as the gain may rise there."""


class Design(NamedTuple):
    """Arrays are in standard units, and ahead means in decisions. The names are a file format."""

    moved: list[str]
    measured: list[str]
    tracked: list[str]
    limited: list[str]
    """The other outputs that are read."""
    every: int
    """The rows from one decision to the next."""
    centres: Any
    scales: Any
    """Of the four kinds of column, in that order."""
    start: Any
    """The likely controls, as a linear function of the outputs and 1."""
    levels: Any
    effects: Any
    """Each moved control's curve. The plant is linear in the effect, and trusted on the curve."""
    responses: Any
    """To a step of each effect or measured input, as (outputs, ahead, inputs)."""
    tails: Any
    """The factor by which each output's speed decays beyond those."""
    limits: Any
    """The lowest and highest of each output."""
    margins: Any
    gains: Any
    """What a surprise in a reading adds to its forecast, as (dreams, outputs, ahead)."""
    calm: Any
    """The price of a move, in each dream."""


def minimise(curvature: Any, slope: Any, rows: Any, room: Any) -> Any:
    """The x with the least x curvature x - 2 slope x + |max(rows x - room, 0)|^2, in each dream."""
    x = np.linalg.solve(curvature, slope[..., None])[..., 0]
    best, least, over = x, np.full(len(x), np.inf), np.zeros(room.shape, bool)
    for _ in range(_ROUNDS):
        excess = np.maximum(x @ rows.T - room, 0)
        cost = (x * ((curvature @ x[..., None])[..., 0] - 2 * slope)).sum(1) + (excess**2).sum(1)
        best, least = np.where((cost < least)[:, None], x, best), np.minimum(cost, least)
        if not (again := ((excess > 0) != over).any(1)).any():
            break
        over, x = excess > 0, x.copy()
        stiffer = curvature[again] + (rows.T * over[again, None]) @ rows
        pulled = slope[again] + (over * room)[again] @ rows
        x[again] = np.linalg.solve(stiffer, pulled[..., None])[..., 0]
    return best


class Policy:
    """Maps readings and set points to controls. `target` is the set point that it can pursue."""

    def __init__(self, design: Design) -> None:
        self.design, moved, tracked = design, len(design.moved), len(design.tracked)
        steps = design.responses[..., :moved]
        ahead = np.arange(steps.shape[1])
        # A plan is one ramp for each control and block of time, and the blocks double in length.
        edges = 2 ** np.arange(len(ahead).bit_length()) - 1
        widths, since = np.diff(edges), ahead[:, None] - ahead
        ramps = (edges[:-1] <= ahead[:, None]) * (ahead[:, None] < edges[1:]) / widths
        late = np.where(since[..., None] < 0, 0, steps[:, since])
        planned = np.einsum("oatm,tb->oabm", late, ramps).reshape(*steps.shape[:2], -1)
        self._pull = planned[:tracked].reshape(tracked * len(ahead), -1) / len(ahead)
        self._size = np.abs(steps[:tracked]).max() ** 2
        prices = np.diag(self._size / widths.repeat(moved)) * design.calm[:, None, None]
        self._curvature = len(ahead) * self._pull.T @ self._pull + prices
        # What a move can barely reach is barely enforced, or noise would slam the valve.
        self._checked = np.unique(np.linspace(0, ahead[-1], _CHECKS).astype(int))
        reach = np.abs(steps).max(2)
        grip = (reach[:, self._checked] / (reach.max(1, keepdims=True) + 1e-12)) ** 2
        sums = np.kron(np.tri(len(widths)), np.eye(moved))
        self._plan_rows = np.vstack([sums, *planned[:, self._checked]])
        self._plan_weights = np.append(np.full(len(sums), _STIFF * self._size**0.5), 10 * grip)
        self.reset()

    def reset(self) -> None:
        """Forget the past. The plant is taken to be at rest when `act` is next called."""
        self.target: dict[str, float] = {}
        self._rows: list[Any] = []
        self._held: dict[str, float] = {}

    def act(self, observation: Any) -> dict[str, float]:
        """The controls for one row of readings, in which NaN or None is a missing one.

        `setpoint` is a number, or a dict if several columns are tracked. A control that is given
        in the first row says where it stands, for a start without a bump.
        """
        design, moved, tracked = self.design, len(self.design.moved), len(self.design.tracked)
        inputs = moved + len(design.measured)
        names = *design.measured, *design.tracked, *design.limited
        values = [observation.get(name) for name in design.moved] + [observation[n] for n in names]
        row = (np.array(values, float) - design.centres) / design.scales
        row[~np.isfinite(row)] = np.nan
        own, wanted = slice(inputs, inputs + tracked), observation["setpoint"]
        wanted = [wanted[n] for n in design.tracked] if hasattr(wanted, "keys") else [wanted]
        if len(wanted) != tracked or not np.isfinite(wanted := np.array(wanted, float)).all():
            raise ValueError(f"the setpoint needs a number for each of {design.tracked}")
        if not self._held:
            if np.isnan(row[moved:]).any():
                raise ValueError("the first row needs every reading")
            guess = np.append(row[inputs:], 1) @ design.start
            controls = np.where(np.isnan(row[:moved]), guess, row[:moved])
            self.begin(controls[None], row[None, moved:inputs], row[None, inputs:])
        self._rows.append(row)
        if not self._held or len(self._rows) == design.every:
            rows, self._rows = np.array(self._rows), []
            counts = np.isfinite(rows).sum(0)
            mean = np.nansum(rows, 0)[None] / np.where(counts, counts, np.nan)
            wanted = (wanted - design.centres[own]) / design.scales[own]
            controls = self.decide(mean[:, moved:inputs], mean[:, inputs:], wanted[None])[0]
            controls = design.centres[:moved] + design.scales[:moved] * controls
            target = design.centres[own] + design.scales[own] * self._target[0]
            self._held = dict(zip(design.moved, controls.round(12).tolist(), strict=True))
            self.target = dict(zip(design.tracked, target.tolist(), strict=True))
        return dict(self._held)

    def begin(self, controls: Any, measured: Any, readings: Any) -> None:
        """Start each dream at rest. Here and in `decide`, arrays are (dreams, columns)."""
        design = self.design
        self._effects = np.transpose(
            list(map(np.interp, controls.T, design.levels, design.effects))
        )
        self._measured, self._doubted = measured, np.zeros(readings.shape, bool)
        self._forecast = readings[..., None].repeat(design.responses.shape[1], 2)

    def decide(self, measured: Any, readings: Any, setpoints: Any) -> Any:
        """The controls until the next decision."""
        design, moved = self.design, len(self.design.moved)
        self._observe(measured, readings)
        ends = design.effects[:, 0], design.effects[:, -1]
        slack = np.array(ends)[:, None] - self._effects
        self._target = self._reachable(setpoints, slack)
        effects = np.clip(self._effects + self._plan(slack)[:, :moved], *ends)
        self._forecast += np.tensordot(
            effects - self._effects, design.responses[..., :moved], (1, 2)
        )
        self._effects = effects
        return np.transpose(list(map(np.interp, effects.T, design.effects, design.levels)))

    def _observe(self, measured: Any, readings: Any) -> None:
        """Move the forecast on by one decision, and correct it. A lone wild reading is ignored."""
        design, forecast = self.design, self._forecast
        surprise = np.nan_to_num(readings - forecast[..., 0])
        wild = np.abs(surprise) > _WILD
        surprise = np.where(wild & ~self._doubted, 0, np.clip(surprise, -_WILD, _WILD))
        last = forecast[..., -1] + design.tails * (forecast[..., -1] - forecast[..., -2])
        self._forecast, self._doubted = design.gains * surprise[..., None], wild
        self._forecast[..., :-1] += forecast[..., 1:]
        self._forecast[..., -1] += last
        if design.measured:
            change = np.nan_to_num(measured - self._measured)
            self._forecast += np.tensordot(
                change, design.responses[..., len(design.moved) :], (1, 2)
            )
            self._measured = self._measured + change

    def _edges(self, margins: Any) -> Any:
        """The lowest and highest that each output may be led to from here, in each dream."""
        now = self._forecast[..., 0]
        low, high = (self.design.limits + np.outer([1, -1], margins))[:, None] - now
        return now + np.array(
            [np.maximum(low, _APPROACH * low), np.minimum(high, _APPROACH * high)]
        )

    def _reachable(self, setpoints: Any, slack: Any) -> Any:
        """The nearest values to the set points at which the plant can settle within its limits."""
        design, moved, tracked = self.design, len(self.design.moved), len(self.design.tracked)
        gain, ends = design.responses[:, -1, :moved], self._forecast[..., -1]
        low, high = self._edges(design.margins) - ends
        curvature = gain[:tracked].T @ gain[:tracked] + 1e-6 * self._size * np.eye(moved)
        wanted = np.clip(setpoints - ends[:, :tracked], low[:, :tracked], high[:, :tracked])
        rows, firm = np.vstack([np.eye(moved), gain]), 10 * self._size**0.5
        weights = _STIFF * np.append(np.full(moved, firm), np.full(len(gain), 0.1))
        move = minimise(
            np.broadcast_to(curvature, (len(ends), moved, moved)),
            wanted @ gain[:tracked],
            *_between(rows, np.hstack([slack[0], low]), np.hstack([slack[1], high]), weights),
        )
        return ends[:, :tracked] + move @ gain[:tracked].T

    def _plan(self, slack: Any) -> Any:
        """The ramps that follow the target best, for their price, within the limits."""
        design, forecast, dreams = self.design, self._forecast, len(self._forecast)
        misses = self._target[..., None] - forecast[:, : len(design.tracked)]
        edges = self._edges(design.margins / 2)
        room = (edges[..., None] - forecast[..., self._checked]).reshape(2, dreams, -1)
        blocks = self._pull.shape[1] // len(design.moved)
        low, high = np.concatenate([np.tile(slack, blocks), room], 2)
        bounds = _between(self._plan_rows, low, high, self._plan_weights)
        return minimise(self._curvature, misses.reshape(dreams, -1) @ self._pull, *bounds)


def _between(rows: Any, low: Any, high: Any, weights: Any) -> tuple[Any, Any]:
    """The rows and the room for `minimise`, so that rows x lies between low and high."""
    rows = rows * weights[:, None]
    return np.vstack([rows, -rows]), np.hstack([high * weights, -low * weights])
