"""A recording's trials as cues to remember: stretched, denoised, and followed by silence.

Raw trials teach the network nothing. They last seconds against its traces of milliseconds, and
one fast unit drowns the others.
"""

from __future__ import annotations

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.core.errors import InputError
from negent.spikes._train.settings import Settings
from negent.spikes._train.tasks import MAX_DELAY, Split, Task, Trials, seen_by_all
from negent.spikes.network.raster import Raster, join
from negent.spikes.network.settings import STEP
from negent.spikes.recording import trials as labelled
from negent.spikes.recording.recording import Recording

MAX_CELLS = 50_000_000


class RecallTask(Task):
    """Each presentation draws fresh spikes from one trial's rates, and then nothing for `delay`."""

    def __init__(
        self, recording: Recording, trials: labelled.Trials, delay: float, settings: Settings
    ) -> None:
        if not 0 <= delay <= MAX_DELAY:
            raise InputError(f"the delay must be from 0 to {MAX_DELAY:g} s, not {delay}")
        recording = seen_by_all(recording)
        trials = trials.observed_in(recording.epochs)
        if len(trials.conditions) < 2:
            raise InputError("the trials need at least two conditions to tell apart")
        if len(trials) * settings.cue_bins * len(recording.units) > MAX_CELLS:
            cause = f"trials times units are past the limit of {MAX_CELLS // settings.cue_bins:,}"
            raise InputError(cause, recording.file)
        self._split = Split(trials.labels, recording.file)
        self._settings, self.contexts = settings, self._split.contexts
        self._copies = max(round(settings.cue_inputs / len(recording.units)), 1)
        self.inputs = tuple(
            f"{unit}/{at}" for unit in recording.units for at in range(self._copies)
        )
        self.steps = settings.cue_steps + round(delay / STEP)
        self.phases = {"trial": 0.0} | ({"silence": settings.cue_steps * STEP} if delay else {})
        start = max(self.steps - settings.readout_steps, settings.cue_steps) if delay else 0
        self._read_out((round(start * STEP, 3), round(self.steps * STEP, 3)))
        drive, training = _stretched(recording, trials, settings.cue_bins), self._split.training
        if settings.standardised:
            drive = _standardised(drive, training)
        if settings.components_per_context:
            drive = _denoised(drive, training, settings.components_per_context * len(self.contexts))
        drive = drive.clip(0) ** settings.contrast
        spikes = settings.cue_rate * settings.cue_steps * STEP / settings.cue_bins
        drive *= spikes / drive.sum(axis=2, keepdims=True).clip(1e-300)
        self._expected = np.cumsum(drive.reshape(len(drive), -1), axis=1)

    def _draw(self, trial: int, generator: np.random.Generator) -> Raster:
        expected, settings = self._expected[trial], self._settings
        marks = generator.random(generator.poisson(expected[-1])) * expected[-1]
        bins, units = np.divmod(expected.searchsorted(marks), len(expected) // settings.cue_bins)
        moments = (bins + generator.random(len(bins))) * (settings.cue_steps / settings.cue_bins)
        inputs = units * self._copies + generator.integers(self._copies, size=len(bins))
        order = np.argsort(moments)
        return Raster(moments[order].astype(np.int64), inputs[order], self.steps)

    def training_trial(self, index: int, seed: int) -> Raster:
        trial = self._split.training_trial(index, seed)
        return self._draw(trial, np.random.default_rng([seed, 5, index]))

    def test_trials(self, count: int, seed: int) -> Trials:
        return self._presented(self._split.held_out, count, np.random.default_rng([seed, 3]))

    def readout_trials(self, count: int, seed: int) -> Trials:
        return self._presented(self._split.training, count, np.random.default_rng([seed, 6]))

    def _presented(self, among: Ints, count: int, generator: np.random.Generator) -> Trials:
        """As many of each context, which go through its trials in turn; in a shuffled order."""
        labels, each = self._split.labels, max(count // len(self.contexts), 4)
        owns = [
            generator.permutation(among[labels[among] == at]) for at in range(len(self.contexts))
        ]
        chosen = generator.permutation(np.concatenate([np.resize(own, each) for own in owns]))
        return Trials(*join([self._draw(trial, generator) for trial in chosen]), labels[chosen])


def _stretched(recording: Recording, trials: labelled.Trials, bins: int) -> Floats:
    """Spikes as [trial, bin, unit], with each trial cut into `bins` equal parts."""
    owners, units = trials.at(recording.times), len(recording.units)
    starts, stops = trials.spans[owners].T
    places = ((recording.times - starts) / (stops - starts) * bins).astype(np.int64)
    cells = (owners * bins + places.clip(0, bins - 1)) * units
    cells += np.repeat(np.arange(units), np.diff(recording.offsets))
    sizes = None if recording.values is None else recording.values[owners >= 0]
    counts = np.bincount(cells[owners >= 0], sizes, len(trials) * bins * units)
    return counts.reshape(len(trials), bins, units).astype(np.float64)


def _standardised(counts: Floats, training: Ints) -> Floats:
    """Standard deviations by which each root count passes what is usual in that part of a trial.

    What all trials share would only draw the network into one sequence for all.
    """
    roots = np.sign(counts) * np.sqrt(np.abs(counts))  # calcium traces may be negative
    usual, spread = roots[training].mean(axis=0), roots[training].std(axis=(0, 1))
    varies = spread > 1e-9 * np.abs(usual).max(axis=0)
    scores = (roots - usual) / np.where(varies, spread, np.inf)
    # A long trial raises all counts alike.
    return np.asarray(
        scores - varies * scores.mean(axis=(1, 2), keepdims=True) / max(varies.mean(), 1e-9)
    )


def _denoised(scores: Floats, training: Ints, count: int) -> Floats:
    """Each trial within the first principal components of the training trials.

    A few noisy spikes a unit are too faint for the network to find what recurs among them.
    """
    from scipy.sparse.linalg import svds

    flat = scores.reshape(len(scores), -1)
    known = flat[training]
    if count >= min(known.shape) or not known.any():
        return scores
    axes = svds(known, count, rng=0, return_singular_vectors="vh")[2]
    return np.asarray(flat @ axes.T @ axes).reshape(scores.shape)
