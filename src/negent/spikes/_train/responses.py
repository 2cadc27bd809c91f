"""The frozen network's spikes on test trials, and what can be read from them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.spikes._train.tasks import Task, Trials, rank_within
from negent.spikes.network.network import Network
from negent.spikes.network.raster import Raster
from negent.spikes.network.settings import STEP


@dataclass(frozen=True, repr=False, eq=False)
class Responses:
    """Spike i of `raster` falls in trial ``trials[i]``, ``steps[i]`` after its start.

    `examples` are the responses that the readout is fitted on, if the task has such trials.
    """

    task: Task
    test: Trials
    raster: Raster
    neurons: int
    trials: Ints
    steps: Ints
    examples: Responses | None

    def counts(self) -> Ints:
        """Spikes in the readout window, as [trial, neuron]."""
        start, stop = np.round(np.array(self.task.readout) / STEP)
        inside = (self.steps >= start) & (self.steps < stop)
        cells = self.trials[inside] * self.neurons + self.raster.units[inside]
        size = len(self.test.contexts) * self.neurons
        return np.bincount(cells, minlength=size).reshape(-1, self.neurons)

    def accuracy(self) -> float | None:
        """The share of trials whose root counts lie nearest their context's mean in others."""
        if len(self.task.contexts) < 2:
            return None
        points, contexts = np.sqrt(self.counts()), self.test.contexts
        if self.examples is not None:
            known = np.sqrt(self.examples.counts()), self.examples.test.contexts
            return float(np.mean(self._nearest(points, *known) == contexts))
        first = rank_within(contexts) % 2 == 0
        guesses = np.empty_like(contexts)
        for fold in (first, ~first):
            guesses[fold] = self._nearest(points[fold], points[~fold], contexts[~fold])
        return float(np.mean(guesses == contexts))

    def _nearest(self, points: Floats, examples: Floats, contexts: Ints) -> Ints:
        means = self._means(examples, contexts)
        return np.asarray((points @ means.T - np.square(means).sum(axis=1) / 2).argmax(axis=1))

    def selectivity(self) -> float | None:
        """Of neurons active in the readout, the share with thrice the spikes in one context."""
        if len(self.task.contexts) < 2:
            return None
        means = np.sort(self._means(self.counts(), self.test.contexts), axis=0)
        active = means[:, means[-1] > 0.5]
        return float(np.mean(active[-1] > 3 * active[-2])) if active.size else 0.0

    def rates(self, bin_steps: int, fold: int | None = None) -> Floats:
        """Spikes per second as [context, neuron, time bin], over a typical trial's length.

        A `fold` of 0 or 1 takes every other trial of each context.
        """
        contexts = self.test.contexts
        taken = rank_within(contexts) % 2 == fold if fold is not None else contexts >= 0
        shape = (len(self.task.contexts), self.neurons, -(-self.task.steps // bin_steps))
        inside = (self.steps < self.task.steps) & taken[self.trials]
        where = (contexts[self.trials], self.raster.units, self.steps // bin_steps)
        cells = np.ravel_multi_index([index[inside] for index in where], shape)
        counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        trials = np.maximum(np.bincount(contexts[taken], minlength=shape[0]), 1)
        return np.asarray(counts / (trials[:, None, None] * bin_steps * STEP))

    def time_information(self) -> float:
        """Bits per spike about the time in a trial, to 50 ms. It tells sequences from plateaus."""
        rates = self.rates(50).mean(axis=0)
        means = np.broadcast_to(rates.mean(axis=1, keepdims=True), rates.shape)
        fires = rates > 0
        bits = rates[fires] @ np.log2(rates[fires] / means[fires])
        return float(bits / max(rates.sum(), 1e-12))

    def _means(self, points: Floats | Ints, contexts: Ints) -> Floats:
        return np.array(
            [points[contexts == c].mean(axis=0) for c in range(len(self.task.contexts))]
        )


def respond(network: Network, task: Task, count: int) -> Responses:
    """Run a frozen copy on about `count` test trials, so that the network stays as it was."""

    def to(test: Trials, examples: Responses | None) -> Responses:
        raster = network.copy().advance(test.inputs, plasticity=0)
        trials = np.searchsorted(test.bounds, raster.steps, side="right") - 1
        steps = raster.steps - test.bounds[trials]
        return Responses(task, test, raster, network.neurons, trials, steps, examples)

    shown = task.readout_trials(count, network.seed)
    return to(task.test_trials(count, network.seed), shown and to(shown, None))
