"""Which sequences are more than chance: a bound, then circular shifts of the units."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from negent.core.parallel import Pool
from negent.core.progress import Progress
from negent.spikes._sequences.grid import Grid, grid_of
from negent.spikes._sequences.mixture import Part, worth
from negent.spikes._sequences.search import additions

LEVEL = 0.05
_AT_ONCE = 10


def bound(part: Part, tries: int = 1) -> float:
    """The bound on p that the evidence gives, when the best of `tries` durations was taken."""
    return math.exp(min(math.log(tries) - part.evidence.repeats, 0))


def surrogate_test(
    grid: Grid, parts: list[Part], tries: int, seed: int, pool: Pool, progress: Progress
) -> list[float]:
    """p-values: the bounds are free but loose, so surrogates decide what they leave open.

    They are drawn until it is clear on which side of the level each p lies.
    """
    ps, settings = np.array([bound(part, tries) for part in parts]), grid.settings
    is_doubtful = (ps > LEVEL) & np.array([part.evidence.is_ordered for part in parts], np.bool_)
    worths, nulls = np.array(list(map(worth, parts))), list[float]()
    most = np.clip(settings.surrogate_entries // max(len(grid.rows), 1), *settings.surrogates)
    while is_doubtful.any() and len(nulls) < most:
        seeds = range(len(nulls), min(len(nulls) + _AT_ONCE - (not nulls), most))
        nulls += pool.each(
            "testing against surrogates", _surrogate_worth, (grid, seed), seeds, progress
        )
        beaten = np.count_nonzero(np.array(nulls) >= worths[:, None], axis=1)
        ps[is_doubtful] = (1 + beaten[is_doubtful]) / (1 + len(nulls))
        below, above = (
            bdtr(beaten, len(nulls), LEVEL),
            bdtr(len(nulls) - beaten, len(nulls), 1 - LEVEL),
        )
        is_doubtful &= np.minimum(below, above) > settings.surrogate_risk
    return list(map(float, ps))


def _surrogate_worth(shared: tuple[Grid, int], index: int) -> float:
    """What the same search finds when each unit is rotated within the time that it was seen."""
    grid, generator = shared[0], np.random.default_rng([shared[1], index])
    binned, bins = grid.binned, grid.binned.bins.copy()
    shifts = generator.integers(grid.activity.exposures.astype(np.int64))
    for row in np.flatnonzero(np.diff(binned.offsets)).tolist():
        spans, own = binned.spans(row), bins[slice(*binned.offsets[row : row + 2])]
        clock = np.repeat(np.append(0, np.diff(spans).cumsum()), 2)[1:-1]
        moved = (np.interp(own + 0.5, spans.ravel(), clock) + shifts[row]) % clock[-1]
        own[:] = np.interp(moved, clock, spans.ravel())
    order = np.argsort(grid.rows * binned.length + bins, kind="stable")
    rotated = replace(binned, bins=bins[order], counts=binned.counts[order])
    surrogate = grid_of(rotated, grid.activity.window, grid.holds_traces, grid.settings)
    return max(map(worth, next(additions(surrogate, 1, generator), [])), default=-math.inf)
