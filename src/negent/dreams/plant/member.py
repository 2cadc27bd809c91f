"""One member of the ensemble: a model of one output, in standard units. See `_kernels.py`."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Array, Floats, Floats32, Ints
from negent.dreams.plant import _kernels

_WEIGHTS = 4


class Windows(NamedTuple):
    """Stretches of a log, laid end to end."""

    controls: Floats
    """As they arrive, after their dead times."""
    readings: Floats
    """Those that correct the state. Where there is NaN, the model runs freely."""
    targets: Floats
    """The readings by which it is judged, or NaN."""
    edges: Ints
    """Each window's first row, and then the number of rows."""


class Run(NamedTuple):
    z: Floats
    """For each row: the load, the states, the controls and 1."""
    units: Floats
    outputs: Floats
    errors: Floats
    """The targets less the outputs, or 0."""


class Member(NamedTuple):
    """A neural state-space model with its observer. The fields' names are a file format."""

    linear: Floats
    readout: Floats
    hidden: Floats
    gain: Floats
    bounds: Floats
    """The lowest and highest value of the load and of each state."""
    delays: Ints
    """Each control's dead time: the steps until it first shows in the output."""

    @property
    def size(self) -> int:
        """The states, and one for the load."""
        return len(self.gain)

    def flat(self) -> Floats:
        """The weights that are fitted by gradient."""
        return np.concatenate([part.ravel() for part in self[:_WEIGHTS]])

    def with_weights(self, flat: Array) -> "Member":
        parts, start = [], 0
        for part in self[:_WEIGHTS]:
            parts.append(flat[start : (start := start + part.size)].reshape(part.shape))
        return Member._make([*parts, *self[_WEIGHTS:]])

    def run(self, windows: Windows, initial: Floats) -> Run:
        """Predict each row from the readings before it, each window from its `initial` state."""
        z, units, outputs = self._advance(windows, initial.copy(), shocks=False)
        errors = np.where(np.isnan(windows.targets), 0.0, windows.targets - outputs)
        return Run(z, units, outputs, errors)

    def step(self, states: Floats, controls: Floats, innovations: Floats) -> Floats:
        """The readings of many dreams, whose `states` then move on by one step."""
        windows = Windows(controls, innovations, innovations, np.arange(len(states) + 1))
        return self._advance(windows, states, shocks=True)[2] + innovations

    def _advance(self, windows: Windows, states: Floats, shocks: bool) -> tuple[Floats, ...]:
        rows = len(windows.controls)
        z, units = (np.empty((rows, part.shape[1])) for part in (self.linear, self.readout))
        outputs, edges = np.empty(rows), np.ascontiguousarray(windows.edges)
        controls, readings = map(np.ascontiguousarray, windows[:2])
        _kernels.run(*self[:5], controls, readings, edges, states, z, units, outputs, shocks)
        return z, units, outputs

    def jacobian(self, windows: Windows, run: Run, out: Floats32 | None = None) -> Floats32:
        """Each judged output's derivatives by the weights, and then by its window's first state.

        An `out` with a column for each weight gets those alone.
        """
        if out is None:
            out = np.empty((len(run.z), len(self.flat()) + self.size), np.float32)
        readings, scored = np.ascontiguousarray(windows.readings), np.isfinite(windows.targets)
        _kernels.sensitivities(*self[:5], readings, windows.edges, scored, *run[:3], out)
        return out

    def step_responses(self, z: Floats, steps: int) -> Floats:
        """The response to a small step of each control at each `z`, as (z, controls, steps).

        It begins when the dead time is over.
        """
        slopes = (1 + (z[:, 1:] @ self.hidden) ** 2) ** -1.5
        local = self.linear[1:, 1:-1] + (self.readout * slopes[:, None]) @ self.hidden[:-1].T
        order = self.size - 1
        moved = np.zeros((len(z), order + 1, len(self.delays)))
        responses = np.empty((len(z), len(self.delays), steps))
        for step in range(steps):
            moved = np.clip(local[..., :order] @ moved[:, :order] + local[..., order:], -1e9, 1e9)
            responses[..., step] = moved[:, order]
        return responses
