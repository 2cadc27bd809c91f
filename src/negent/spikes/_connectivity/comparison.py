"""Edges whose strength differs between conditions: a Wald test on the same lags in each."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from negent.core.arrays import Floats
from negent.core.parallel import Pool
from negent.core.progress import Progress
from negent.spikes._connectivity.correlograms import Pair, count_correlograms
from negent.spikes._connectivity.deconvolution import Deconvolution, Strength
from negent.spikes.recording.epochs import intersect
from negent.spikes.recording.recording import Recording


class Comparison(NamedTuple):
    """One edge in the first condition and in a later one."""

    pair: Pair
    condition: str
    before: Strength
    after: Strength
    p: float


def compare(
    recording: Recording,
    conditions: Mapping[str, Floats],
    whole: Deconvolution,
    edges: Mapping[Pair, Strength],
    pool: Pool,
    progress: Progress,
) -> list[Comparison]:
    """The edges and their lags come from all conditions together, which favours none of them.

    An edge is left out of a condition in which one of its units has no spike.
    """
    measured: dict[str, dict[Pair, Strength]] = {name: {} for name in conditions}
    for name, spans in conditions.items():
        if edges and len(intersect(recording.epochs, spans)):
            counts = count_correlograms(
                recording.restrict(spans), whole.model.lags, pool, progress
            )[1]
            part = replace(whole, correlograms=counts)
            for pair, edge in edges.items():
                if counts.spikes[pair] and counts.spikes[pair[::-1]]:
                    measured[name][pair] = part.strength(pair, edge)
    first = measured.pop(next(iter(conditions), ""), {})
    return [
        Comparison(pair, name, first[pair], after, _p(first[pair], after, edges[pair]))
        for name, later in measured.items()
        for pair, after in later.items()
        if pair in first
    ]


def _p(before: Strength, after: Strength, edge: Strength) -> float:
    """Inhibition takes more from a target that fires more, so the share taken must differ too."""
    values, errors, chance = np.array([before[:3], after[:3]]).T
    scales = [np.ones(2), *([np.maximum(chance, 1e-12)] if edge.value < 0 else [])]
    z = min(abs(np.diff(values / scale)[0]) / np.hypot(*errors / scale) for scale in scales)
    return float(2 * ndtr(-z))
