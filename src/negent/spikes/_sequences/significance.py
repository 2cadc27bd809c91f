"""Which sequences are more than chance: a bound, then circular shifts of the units."""

import math
from dataclasses import replace

import numpy as np

from negent.core.parallel import Pool
from negent.core.progress import Progress
from negent.spikes._sequences.grid import Grid, grid_of
from negent.spikes._sequences.mixture import Part, worth
from negent.spikes._sequences.search import additions

LEVEL = 0.05


def bound(part: Part, tries: int = 1) -> float:
    """The bound on p that the evidence gives, when the best of `tries` durations was taken."""
    return math.exp(min(math.log(tries) - part.evidence.repeats, 0))


def is_significant(part: Part, p: float) -> bool:
    return p <= LEVEL and part.evidence.is_ordered


def surrogate_test(
    grid: Grid, parts: list[Part], tries: int, seed: int, pool: Pool, progress: Progress
) -> list[float]:
    """p-values: the bounds are free but loose, so surrogates decide what they leave open."""
    ps, seeds = [bound(part, tries) for part in parts], range(grid.settings.surrogates)
    if doubtful := [at for at, p in enumerate(ps) if p > LEVEL and parts[at].evidence.is_ordered]:
        stage, shared = "testing against surrogates", (grid, seed)
        nulls = np.array(list(pool.each(stage, _surrogate_worth, shared, seeds, progress)))
        for at in doubtful:
            ps[at] = (1 + int(np.sum(nulls >= worth(parts[at])))) / (1 + len(nulls))
    return ps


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
