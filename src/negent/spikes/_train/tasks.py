"""What the network is trained and tested on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from negent.core.arrays import Floats, Ints
from negent.core.errors import InputError, check_limits
from negent.core.progress import note
from negent.spikes.network.raster import Raster, join, raster_of
from negent.spikes.network.settings import STEP
from negent.spikes.recording.recording import Recording, Unit

MAX_CONTEXTS = 16
MAX_DELAY = 5.0

_MAX_TRIAL_SPIKES = 1e6
_MEMORY_INPUTS = 200
_SEGMENT_STEPS = 100
_TEST_EVERY = 3


class Trials(NamedTuple):
    """Trial i has the context ``contexts[i]`` and the steps ``bounds[i]:bounds[i + 1]``."""

    inputs: Raster
    bounds: Ints
    contexts: Ints


class Task(ABC):
    """A supply of trials, each in one context. The network never sees the context's name.

    Attributes
    ----------
    inputs, contexts
        The ids of the input units and the names of the contexts.
    readout
        The seconds of a trial, (start, stop), from which the context is decoded.
    phases
        Names for stretches of a trial, with their starts in seconds; for figures.
    steps
        The length of a typical trial.
    """

    inputs: tuple[Unit, ...]
    contexts: tuple[Unit, ...]
    readout: tuple[float, float]
    phases: Mapping[str, float]
    steps: int

    @abstractmethod
    def training_trial(self, index: int, seed: int) -> Raster:
        """The same for the same index and seed, so that training can stop and go on."""

    @abstractmethod
    def test_trials(self, count: int, seed: int) -> Trials:
        """About `count` trials that training never sees."""

    def readout_trials(self, count: int, seed: int) -> Trials | None:
        """Trials to fit the readout on. With None, each half of the test serves the other."""
        return None

    def _read_out(self, readout: tuple[float, float] | None) -> None:
        self.readout = readout or (0.0, np.inf)
        if not 0 <= self.readout[0] < min(self.readout[1], self.steps * STEP):
            raise InputError(
                f"the readout must be a (start, stop) within the {self.steps * STEP:g} s of a "
                f"trial, not {readout}"
            )


class RateTask(Task):
    """Fresh Poisson spikes in every trial.

    Parameters
    ----------
    rates
        Spikes per second, as [context, input, millisecond].
    readout, phases
        As in `Task`; the whole trial by default.
    """

    def __init__(
        self,
        rates: ArrayLike,
        readout: tuple[float, float] | None = None,
        phases: Mapping[str, float] | None = None,
    ) -> None:
        rates = np.asarray(rates, dtype=np.float64)
        if rates.ndim != 3 or not rates.size:
            raise InputError(f"rates must be [context, input, millisecond], not {rates.shape}")
        if not (rates >= 0).all() or rates.sum((1, 2)).max() * STEP > _MAX_TRIAL_SPIKES:
            raise InputError(
                f"rates must not be negative, nor give over {_MAX_TRIAL_SPIKES:,.0f} spikes a trial"
            )
        self.contexts, self.inputs = tuple(range(len(rates))), tuple(range(rates.shape[1]))
        self.steps, self.phases = rates.shape[2], dict(phases or {})
        self._read_out(readout)
        self._expected = np.cumsum(rates.transpose(0, 2, 1).reshape(len(rates), -1) * STEP, axis=1)

    def _draw(self, context: int, generator: np.random.Generator) -> Raster:
        expected = self._expected[context]
        marks = np.sort(generator.random(generator.poisson(expected[-1]))) * expected[-1]
        steps, units = np.divmod(np.searchsorted(expected, marks), len(self.inputs))
        return Raster(steps, units, self.steps)

    def training_trial(self, index: int, seed: int) -> Raster:
        generator = np.random.default_rng([seed, 2, index])
        return self._draw(int(generator.integers(len(self.contexts))), generator)

    def test_trials(self, count: int, seed: int) -> Trials:
        generator = np.random.default_rng([seed, 3, count])
        count = max(count, 4 * len(self.contexts))
        contexts = generator.permutation(count) % len(self.contexts)
        return Trials(*join([self._draw(context, generator) for context in contexts]), contexts)


class RecordedTask(Task):
    """The trials of a recording. Every third one of each context is kept for testing.

    Parameters
    ----------
    recording
        What `read` gave. Without trials, it is cut into seconds. Only the time in which all
        units were seen is used.
    contexts
        The context of each trial or epoch, in the order of time. Without them there is no accuracy.
    readout
        As in `Task`; the whole trial by default.
    """

    def __init__(
        self,
        recording: Recording,
        contexts: Iterable[Unit] | None = None,
        readout: tuple[float, float] | None = None,
    ) -> None:
        recording = seen_by_all(recording)
        self._raster, bounds = raster_of(recording)
        # An invalid time or a pause may have split a trial, or taken all of it.
        trials = recording.epochs if recording.trials is None else recording.trials
        owners = trials[:, 0].searchsorted(recording.epochs[:, 0], "right") - 1
        kept, firsts = np.unique(owners, return_index=True)
        self._spans = list(pairwise(np.append(bounds[firsts], bounds[-1]).tolist()))
        if contexts is None and (recording.trials is None or len(kept) < _TEST_EVERY):
            second = round(1 / STEP)
            starts = [range(start, stop - second + 1, second) for start, stop in pairwise(bounds)]
            self._spans = [(start, start + second) for start in chain(*starts)]
        names = [0] * len(self._spans) if contexts is None else np.asarray(list(contexts)).tolist()
        if contexts is not None:
            if len(names) not in (len(trials), len(owners)):
                cause = f"there are {len(names)} contexts for {len(trials)} trials"
                raise InputError(cause, recording.file)
            names = [names[at] for at in (kept if len(names) == len(trials) else firsts)]
        self._split = Split(names, recording.file)
        self.inputs, self.contexts, self.phases = recording.units, self._split.contexts, {}
        self.steps = int(np.median(np.diff(self._spans)))
        self._read_out(readout)

    def training_trial(self, index: int, seed: int) -> Raster:
        return self._raster.cut(*self._spans[self._split.training_trial(index, seed)])

    def test_trials(self, count: int, seed: int) -> Trials:
        # Shuffled, or what lingers from the trial before would give the context away.
        held = np.random.default_rng([seed, 3]).permutation(self._split.held_out)
        labels = self._split.labels
        chosen = held[rank_within(labels[held]) < max(count // len(self.contexts), 4)]
        rasters = [self._raster.cut(*self._spans[trial]) for trial in chosen]
        return Trials(*join(rasters), labels[chosen])


class Split:
    """Recorded trials by context, with every third one of each held out of training."""

    def __init__(self, names: Sequence[Unit], file: str | None) -> None:
        self.contexts = tuple(sorted(set(names)))
        self.labels = np.searchsorted(self.contexts, names)
        counts = np.bincount(self.labels, minlength=1)
        if len(self.contexts) <= 1 and counts[0] < _TEST_EVERY:
            raise InputError("training needs at least 3 trials, or 3 seconds of spikes", file)
        if len(self.contexts) > 1 and counts.min() < 2 * _TEST_EVERY:
            rarest = self.contexts[counts.argmin()]
            cause = f"each context needs at least 6 trials, but {rarest!r} has {counts.min()}"
            raise InputError(cause, file)
        is_held = rank_within(self.labels) % _TEST_EVERY == _TEST_EVERY - 1
        self.training, self.held_out = np.flatnonzero(~is_held), np.flatnonzero(is_held)

    def training_trial(self, index: int, seed: int) -> int:
        """Round after round through the training trials, each in an order of its own."""
        round_, place = divmod(index, len(self.training))
        return int(np.random.default_rng([seed, 2, round_]).permutation(self.training)[place])


def seen_by_all(recording: Recording) -> Recording:
    """The network would take an input that was not observed for one that is silent."""
    if recording.observed is None:
        return recording
    shared = recording.together(range(len(recording.units)))
    if shared is None:
        cause = "the units were never all observed at once; choose some with --units"
        raise InputError(cause, recording.file)
    note(f"All units were observed for {shared.duration:,.6g} s; only that time is used.")
    return shared


def rank_within(labels: Ints) -> Ints:
    """How many earlier entries have the same label."""
    order = np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels), np.int64)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def memory_task(contexts: int = 2, delay: float = 0.3, seed: int = 0) -> RateTask:
    """The sequence memory task: a cue, a delay that is alike in all contexts, a go signal, a gap.

    The context is read from the last 100 ms of the delay, where only memory can tell it.

    Returns
    -------
    RateTask
        Rates of 200 Poisson inputs for each context.

    Examples
    --------
    >>> memory_task(delay=0.6).readout
    (0.6, 0.7)
    """
    if not 2 <= contexts <= MAX_CONTEXTS:
        raise InputError(f"contexts must be from 2 to {MAX_CONTEXTS}, not {contexts}")
    if not 0.1 <= delay <= MAX_DELAY:
        raise InputError(f"the delay must be from 0.1 to {MAX_DELAY:g} s, not {delay}")
    check_limits(seed=seed)
    generator, steps = np.random.default_rng([seed, 4]), round(delay / STEP)
    shared, gap = _bumps(steps, generator), np.zeros((_MEMORY_INPUTS, _SEGMENT_STEPS))
    rates = [
        np.hstack(
            [_bumps(_SEGMENT_STEPS, generator), shared, _bumps(_SEGMENT_STEPS, generator), gap]
        )
        for _ in range(contexts)
    ]
    go = round((_SEGMENT_STEPS + steps) * STEP, 3)
    phases = {"cue": 0.0, "delay": 0.1, "go": go, "gap": go + 0.1}
    return RateTask(np.array(rates) + 2.0, (round(go - 0.1, 3), go), phases)


def _bumps(steps: int, generator: np.random.Generator) -> Floats:
    """One bump of 60 Hz per 2 ms, on inputs that repeat only when all have been used."""
    count = steps // 2
    rounds = [generator.permutation(_MEMORY_INPUTS) for _ in range(count // _MEMORY_INPUTS + 1)]
    offsets = np.arange(steps) - generator.uniform(0, steps, (count, 1))
    rates = np.zeros((_MEMORY_INPUTS, steps))
    np.add.at(rates, np.concatenate(rounds)[:count], 60 * np.exp(-0.5 * (offsets / 15) ** 2))
    return rates
