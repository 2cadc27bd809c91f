"""Several sequences that share a recording's spikes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats32
from negent.spikes._sequences._templates import explained_rates
from negent.spikes._sequences.activity import Activity
from negent.spikes._sequences.em import Fit, improve
from negent.spikes._sequences.evidence import Evidence, weigh
from negent.spikes._sequences.grid import Grid
from negent.spikes.recording.recording import Recording


class Part(NamedTuple):
    """A fit, the rate that it puts on each entry, and its evidence given the other parts."""

    fit: Fit
    rates: Floats32
    evidence: Evidence


def residual(grid: Grid, parts: Iterable[Part]) -> Activity:
    """The activity that these parts do not explain."""
    rates = [part.rates for part in parts]
    return grid.without(sum(rates[1:], rates[0])) if rates else grid.activity


def leftover(recording: Recording, grid: Grid, parts: Iterable[Part]) -> Recording:
    """The recording without the spikes that these parts more likely explain than not."""
    is_left = residual(grid, parts).masses > 0.5 * grid.activity.masses
    sizes = replace(recording, values=None).bin(grid.binned.width).counts
    return recording.keeping(np.repeat(is_left, sizes.astype(np.int64)))


def assess(grid: Grid, rest: Activity, fit: Fit) -> Part:
    """A fit as a part, judged on the activity `rest`."""
    evidence = weigh(grid, rest.masses, fit.template, fit.events)
    return Part(fit, explained_rates(rest, fit.template, fit.events), evidence)


def release(grid: Grid, parts: list[Part]) -> list[Part]:
    """Let each part find its events as if the others made no claim on their weak members.

    A sequence that overlaps another a few times takes in its units, and would keep those events.
    """

    def core(part: Part, fit: Fit) -> Part:
        masses = fit.template.sum(axis=1, keepdims=True)
        strong = fit.template * (masses * masses.sum() >= grid.settings.core * np.sum(masses**2))
        return Part(fit, explained_rates(grid.activity, strong, fit.events), part.evidence)

    cores = [core(part, part.fit) for part in parts]
    for index, part in enumerate(parts):
        rest = residual(grid, cores[:index] + cores[index + 1 :])
        cores[index] = core(part, improve(rest, grid.settings, grid.settings.polish[:1], part.fit))
    return cores


def refit(grid: Grid, parts: list[Part], fixed: Iterable[Part] = ()) -> list[Part]:
    """Polish each part in turn on what the others, and the `fixed` ones, leave."""
    parts, fixed = list(parts), list(fixed)
    for index, part in enumerate(parts):
        rest = residual(grid, [*fixed, *parts[:index], *parts[index + 1 :]])
        parts[index] = assess(
            grid, rest, improve(rest, grid.settings, grid.settings.polish, part.fit)
        )
    return parts


def worth(part: Part) -> float:
    return part.evidence.worth


def total(parts: Iterable[Part]) -> float:
    return sum(map(worth, parts))
