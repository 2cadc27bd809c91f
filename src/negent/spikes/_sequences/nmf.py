"""Convolutional non-negative matrix factorisation (Smaragdis 2004; Mackevicius et al. 2019)."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Floats32
from negent.core.errors import InputError
from negent.spikes._sequences._nmf import gradients
from negent.spikes._sequences.grid import Grid, padded
from negent.spikes._sequences.mixture import Part

MAX_CELLS = 2**28


class Factors(NamedTuple):
    """The rate of unit n in bin t is ``background[n]`` plus the sum over k and lags d of
    ``templates[k, n, d] * activations[k, t - d + window // 2]``.

    Each template sums to 1. `times` are the middles of the bins, in seconds.
    """

    templates: Floats32
    activations: Floats32
    background: Floats
    times: Floats


def factorise(grid: Grid, parts: list[Part]) -> Factors:
    """Descend on F = sum(rate - X log rate) + s sum log(1 + H / s), from the parts' events."""
    activity, binned = grid.activity, grid.binned
    units, window, (passes, sparsity, least_blur) = (
        binned.unit_count,
        activity.window,
        grid.settings.nmf,
    )
    if len(parts) * activity.length > MAX_CELLS:
        raise InputError(f"the activations would have over {MAX_CELLS:,} cells; use wider bins")
    # Traces have no natural unit, so the sparsity is set against their typical value.
    unit_value = float(np.median(binned.counts)) if grid.holds_traces else 1.0
    counts = binned.counts / unit_value
    templates, activations = _start(grid, parts, unit_value)
    background = np.bincount(grid.rows, counts, units) / (2 * activity.exposures) + 1e-9
    firsts = activity.bins - (window - 1 - window // 2)
    distances = np.arange(window)[:, None] - np.arange(window)
    blur = np.exp(
        -0.5
        * np.minimum(np.abs(distances) / max(least_blur, window / grid.settings.window), 10) ** 2
    )
    blur = (blur / blur.sum(axis=1, keepdims=True)).astype(np.float32)
    cuts = np.concatenate([[0], activity.cuts[1:-1], [activity.length]])
    for _ in range(passes):
        by_background, by_template, by_activation = gradients(
            activity.offsets, firsts, counts, background, templates, activations
        )
        if binned.observed is not None:  # a unit that is not seen speaks against nothing
            shown = np.repeat(activity.seen @ templates.sum(axis=2), np.diff(cuts), axis=0)
            by_activation /= shown.T + 1e-6
            met = np.add.reduceat(activations, cuts[:-1], axis=1) @ activity.seen
            by_template *= (met.max(axis=1) / (met.T + 1e-6))[..., None]
        claimed = activations * by_activation
        activations = np.maximum(claimed**2 / (claimed + sparsity), 1e-6)
        background = (background * by_background + 0.1) / activity.exposures
        templates = (templates * by_template) @ blur + 1e-3 / window
        templates /= templates.sum(axis=(0, 2), keepdims=True)
    bins = np.arange(binned.length)
    return Factors(
        templates.transpose(1, 0, 2)[..., ::-1].copy(),
        activations[:, padded(bins, binned, grid.padding)] * unit_value,
        background * unit_value,
        binned.time_of(bins + 0.5),
    )


def _start(grid: Grid, parts: list[Part], unit_value: float) -> tuple[Floats32, Floats32]:
    """Nothing starts at 0, where a multiplicative update would leave it."""
    units, window = grid.binned.unit_count, grid.activity.window
    templates = np.full((units, len(parts), window), 0.05 / (units * window), np.float32)
    floor = 0.02 * grid.binned.counts.sum() / (unit_value * grid.binned.length * max(len(parts), 1))
    activations = np.full((len(parts), grid.activity.length), floor, np.float32)
    for k, (template, events, _, _) in enumerate(part.fit for part in parts):
        counts = template * grid.dispersions[:, None] / unit_value
        templates[:, k] += counts[:, ::-1] / max(counts.sum(), 1e-12)
        for offset, share in zip(range(-2, 3), (0.06, 0.24, 0.4, 0.24, 0.06), strict=True):
            activations[k, events.bins + offset] += share * counts.sum() * events.weights
    return templates, activations
