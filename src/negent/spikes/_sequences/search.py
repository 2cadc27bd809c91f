"""Greedy search, as in matching pursuit: add the best sequence until the residual holds none."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from negent.spikes._sequences.activity import UNWARPED, WARPS, Activity
from negent.spikes._sequences.em import Fit, first_guesses, improve, initialise
from negent.spikes._sequences.grid import Grid
from negent.spikes._sequences.mixture import Part, assess, refit, release, residual, worth
from negent.spikes._sequences.splitting import likeness, split

Mapper: TypeAlias = Callable[..., Iterator[Any]]


def additions(
    grid: Grid,
    count: int,
    generator: np.random.Generator,
    mapper: Mapper = map,
    patience: int = 2,
    start: Iterable[Part] = (),
) -> Iterator[list[Part]]:
    """Yield all parts after each addition, until `count` are ordered or `patience` batches fail.

    Population bursts are parts too, as they must be explained before a sequence shows.
    A search can go on from the parts that an earlier one gave, as its `start`.
    """
    parts = list(start)
    while found := _next_parts(grid, parts, generator, mapper, patience):
        yield (parts := parts + found)
        ordered = sum(part.evidence.is_ordered for part in parts)
        if ordered >= count or len(parts) - ordered > 2 + ordered:
            return


def _next_parts(
    grid: Grid, parts: list[Part], generator: np.random.Generator, mapper: Mapper, patience: int
) -> list[Part]:
    rest, settings = residual(grid, parts), grid.settings
    units = generator.permutation(np.flatnonzero(np.diff(rest.offsets) >= 2))[: settings.starts[0]]
    if len(units) < 2:
        return []
    guesses = first_guesses(rest, units, generator, settings)
    size = int(np.clip(settings.batch[2] // len(rest.bins), *settings.batch[:2]))
    starts = _best(patience * size, mapper(partial(initialise, rest, settings), units, guesses))
    for first in range(0, len(starts), size):
        # Successive halving (Jamieson and Talwalkar 2016): only the best get more rounds.
        fits = starts[first : first + size]
        for schedule, kept in ((settings.explore, size // 4), (settings.refine, size // 8)):
            fits = _best(kept, mapper(partial(improve, rest, settings, schedule), fits))
        best = _warped(grid, rest, max(mapper(partial(_polished, grid, rest), fits), key=worth))
        if found := [part for part in split(grid, best, parts) if worth(part) > 0]:
            return found
    return []


def _polished(grid: Grid, rest: Activity, fit: Fit, times: int = 1) -> Part:
    return assess(grid, rest, improve(rest, grid.settings, grid.settings.polish * times, fit))


def _warped(grid: Grid, rest: Activity, part: Part) -> Part:
    """Linear time warping, if that gains more evidence than stating the warps costs."""
    least_worth, step_cost = grid.settings.warp_start
    if not grid.settings.warping or worth(part) <= least_worth:
        return part
    supple = part.fit._replace(warp_costs=step_cost * np.abs(np.arange(len(WARPS)) - UNWARPED))
    return max(part, _polished(grid, rest, supple, 2), key=worth)


def refit_jointly(grid: Grid, parts: list[Part]) -> list[Part]:
    """Backfitting, which also drops what the others make needless."""
    if len(parts) < 2 or not grid.settings.joint_refit:
        return parts
    # Events that coincide leave spikes over, which come back as a weak copy of their sequence.
    kept: list[Part] = []
    for part in sorted(parts, key=worth, reverse=True):
        alike = (
            likeness(part.fit.template, other.fit.template)
            for other in kept
            if other.evidence.is_ordered
        )
        if not part.evidence.is_ordered or max(alike, default=0) <= grid.settings.split[2]:
            kept.append(part)
    parts = refit(grid, release(grid, kept))
    while parts and worth(weakest := min(parts, key=worth)) <= 0:
        parts = refit(grid, [part for part in parts if part is not weakest])
    return parts


def _best(count: int, fits: Iterator[Fit]) -> list[Fit]:
    return heapq.nlargest(count, fits, key=lambda fit: fit.score)
