"""The lags of a cross-correlogram, and the responses that a synapse may leave on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.core.errors import InputError
from negent.core.progress import note
from negent.spikes._connectivity.settings import Settings
from negent.spikes._connectivity.stats import gaussian
from negent.spikes.recording.binned import DEFAULT_BIN
from negent.spikes.recording.recording import Recording

DEFAULT_DELAY = 0.02
MAX_COUNTS = 2**29
MAX_DELAY_BINS = 200
MIN_BIN = 0.0002
MIN_EPOCH_STEPS = 9
_FEWEST_DEFAULT_BINS = 5


class Responses(NamedTuple):
    """Candidate responses as [lag, response], and shares of the error rate as [sign, response]."""

    shapes: Floats
    starts: Ints
    ends: Ints
    weights: Floats
    norms: Floats


@dataclass(frozen=True)
class Lags:
    """Lags from -reach to reach, in bins of `width` seconds. A response starts by `longest`."""

    width: float
    longest: int
    settings: Settings

    @property
    def step(self) -> int:
        return max(round(DEFAULT_BIN / self.width), 1)

    @property
    def reach(self) -> int:
        return self.longest + self.settings.flank * self.step

    @property
    def dead(self) -> int:
        """The lags of a sorter's dead time: none if the bins are too wide to show it."""
        return int(self.settings.dead_time / self.width + 1e-6)

    @cached_property
    def axis(self) -> Ints:
        return np.arange(-self.reach, self.reach + 1)

    def within(self, first: int, last: int) -> Bools:
        return np.asarray((self.axis >= first) & (self.axis <= last))

    @cached_property
    def smoother(self) -> Floats:
        """Curves times this matrix are their local means."""
        apart = np.subtract.outer(self.axis, self.axis)
        weights = gaussian(apart, self.settings.smoothing * self.step)
        return np.asarray(weights / weights.sum(axis=0))

    @cached_property
    def responses(self) -> Responses:
        settings, rows = self.settings, []
        for start in range(self.step // 2 + 1, self.longest + 1):
            since = np.abs(self.axis - start) / self.step
            forms = [(1.0 * (since < steps), 1.0 * steps) for steps in settings.boxes]
            forms += [(np.exp(-since / steps), 2 * steps) for steps in settings.decays]
            forms += [(gaussian(since, steps), 1.5 * steps) for steps in settings.plateaus]
            rows += [
                (form * (self.axis >= start), start, start + round(steps * self.step) - 1)
                for form, steps in forms
            ]
        shapes, starts, ends = map(np.array, zip(*rows, strict=True))
        delay, length = np.multiply(settings.usual_response, self.step)
        weights = 1 / (1 + (starts / delay) ** 2) / (1 + (ends - starts) / length)
        weights = np.tile(weights / weights.sum() / 2, (2, 1))
        return Responses(shapes.T, starts, ends, weights, np.linalg.norm(shapes, axis=1))


def choose_lags(
    recording: Recording, width: float | None, max_delay: float | None, settings: Settings
) -> Lags:
    """The user's bins and delays, checked, or those that suit the recording."""
    tick = recording.time_step()
    if width is None:
        width = DEFAULT_BIN
        if tick > DEFAULT_BIN * (1 + 1e-3):
            width = tick
            note(f"The times come in steps of {width:g} s, so the bins are that wide.")
    elif not MIN_BIN <= width < np.inf:
        raise InputError(f"the bin width must be at least {MIN_BIN:g} s, not {width:g}")
    elif width < tick * (1 - 1e-3):
        raise InputError(
            f"bins of {width:g} s are narrower than the step of the times, {tick:g} s",
            recording.file,
        )
    step = Lags(width, 0, settings).step * width
    room = _room_for_delays(recording, step)
    if max_delay is None:
        max_delay = min(max(DEFAULT_DELAY, _FEWEST_DEFAULT_BINS * width), room)
    longest = min(MAX_DELAY_BINS * width, room)
    if not step * (1 - 1e-6) <= max_delay <= longest * (1 + 1e-6):
        raise InputError(
            f"the longest delay must be from {step:g} to {longest:g} s "
            f"with these epochs and bins of {width:g} s, not {max_delay:g}"
        )
    return Lags(width, int(max_delay / width + 1e-6), settings)


def check_units(sizes: list[int], lags: Lags, file: str | None) -> None:
    """Refuse groups of these sizes if their correlograms would not fit."""
    if sum(size**2 for size in sizes) > (most := int((MAX_COUNTS / (lags.reach + 1)) ** 0.5)) ** 2:
        raise InputError(
            f"{sum(sizes):,} units are past the limit of {most:,} for these delays; "
            "choose some with --units or --labels, or split them with --by",
            file,
        )


def _room_for_delays(recording: Recording, step: float) -> float:
    """The longest delay that epochs allow: correlograms end at their length, in a kink."""
    if len(recording.epochs) == 1:
        return np.inf
    lengths = np.diff(recording.epochs)[:, 0]
    typical = float(np.quantile(lengths, 0.5, weights=lengths, method="inverted_cdf"))
    if typical < (MIN_EPOCH_STEPS - 0.5) * step:
        raise InputError(
            f"epochs of {typical:g} s are too short; they need {MIN_EPOCH_STEPS * step:g} s",
            recording.file,
        )
    return max(typical / 3, typical - (MIN_EPOCH_STEPS + 1) * step)
