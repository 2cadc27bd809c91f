"""Figures of a trained network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from negent.core.arrays import Floats, Ints
from negent.core.figures import PALETTE, new_figure
from negent.spikes._train.responses import Responses
from negent.spikes.network.settings import STEP

_MOST_CONTEXTS = 4
_COLUMNS = 60


def assembly_sequences(responses: Responses) -> Figure:
    """Mean activity in each context, with the neurons in one order: by context, then by time.

    The order comes from other trials than those shown, as even noise has a diagonal once sorted.
    """
    task, examples = responses.task, responses.examples
    rates = _rates(responses, None if examples else 0)
    order, preferred = _order(_rates(examples, None) if examples else _rates(responses, 1))
    shares = rates[:, order] / np.maximum(rates.max(axis=(0, 2))[order, None], 1e-12)
    count = min(len(rates), _MOST_CONTEXTS)
    figure, grid = new_figure(1, count, height=4.6, sharey=True, squeeze=False)
    extent = (0, task.steps * STEP, len(order), 0)
    for context, axes in enumerate(grid.flat):
        image = axes.imshow(shares[context], aspect="auto", cmap="Greys", extent=extent, vmax=1)
        for border in np.flatnonzero(np.diff(preferred[order])):
            axes.axhline(border + 1, color=PALETTE[0], linewidth=0.6)
        _mark_trial(axes, responses, context)
    grid[0, 0].set_ylabel("neuron, sorted on other trials")
    figure.colorbar(image, label="rate, as a share of the neuron's peak")
    return figure


def single_trials(responses: Responses) -> Figure:
    """The input and the network's spikes in one test trial of each context."""
    test, count = responses.test, min(len(responses.task.contexts), _MOST_CONTEXTS)
    order, preferred = _order(_rates(responses, None))
    places, colours = np.argsort(order), np.array(PALETTE)[preferred % len(PALETTE)]
    layout: dict[str, Any] = {
        "sharex": True,
        "sharey": "row",
        "height_ratios": [1, 2],
        "squeeze": False,
    }
    figure, grid = new_figure(2, count, height=5.4, **layout)
    for context, (upper, lower) in enumerate(grid.T):
        trial = int(np.argmax(test.contexts == context))
        span = test.bounds[trial : trial + 2]
        inputs, outputs = test.inputs.cut(*span), responses.raster.cut(*span)
        upper.plot(inputs.steps * STEP, inputs.units, ".", color="0.35", markersize=1.5)
        lower.scatter(outputs.steps * STEP, places[outputs.units], 5, colours[outputs.units])
        _mark_trial(upper, responses, context)
        upper.set_xlabel("")
        lower.set(xlabel="time in the trial (s)", ylim=(len(order), 0))
    grid[0, 0].set_ylabel("input")
    grid[1, 0].set_ylabel("neuron, coloured by preferred context")
    return figure


def learning_curves(
    trials: Sequence[int],
    accuracy: Sequence[float | None],
    free_energy: Sequence[float],
    shared_free_energy: Sequence[float],
    transfer_entropy: Sequence[float],
) -> Figure:
    """Free energy, transfer entropy and accuracy over training."""
    has_accuracy = accuracy[0] is not None
    figure, grid = new_figure(1, 2 + has_accuracy, height=2.9)
    grid[0].plot(trials, free_energy, ".-", label="network")
    grid[0].plot(trials, shared_free_energy, ".--", color="0.5", label="best shared weight")
    grid[0].legend(frameon=False, fontsize=8)
    grid[0].set(title="Free energy", ylabel="nats per synapse and spike")
    microbits = np.multiply(transfer_entropy, 1e6)
    grid[1].plot(trials, microbits, ".-", color=PALETTE[1])
    grid[1].set(title="Transfer entropy", ylabel="microbits, neuron to input")
    if has_accuracy:
        grid[2].plot(trials, accuracy, ".-", color=PALETTE[2])
        grid[2].set(title="Accuracy", ylabel="context decoded", ylim=(0, 1.03))
    for axes in grid:
        axes.set_xlabel("trials")
    return figure


def _rates(responses: Responses, fold: int | None) -> Floats:
    return responses.rates(-(-responses.task.steps // _COLUMNS), fold)


def _order(rates: Floats) -> tuple[Ints, Ints]:
    """The neurons that fire, then the silent ones, in order; and each one's best context."""
    preferred = rates.sum(axis=2).argmax(axis=0)
    is_silent = ~rates.any(axis=(0, 2))
    preferred[is_silent] = len(rates) - 1
    peaks = rates[preferred, np.arange(len(preferred))].argmax(axis=1)
    return np.lexsort((peaks, is_silent, preferred)), preferred


def _mark_trial(axes: Any, responses: Responses, context: int) -> None:
    task = responses.task
    starts = [*task.phases.values(), task.steps * STEP]
    for name, start, stop in zip(task.phases, starts, starts[1:], strict=False):
        axes.axvline(start, color="0.6", linewidth=0.6, linestyle=":")
        above = axes.get_xaxis_transform()
        axes.text((start + stop) / 2, 1.01, name, transform=above, ha="center", fontsize=8)
    axes.set_title(f"context {task.contexts[context]}", pad=14, color=PALETTE[context])
    axes.set_xlabel("time in the trial (s)")
