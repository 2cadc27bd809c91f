"""Kernel: how much better than chance each unit keeps a fixed lag to a list of events."""

import math

import numpy as np

from negent.core.arrays import Floats, Floats32, Ints
from negent.core.jit import kernel
from negent.spikes._sequences._templates import Events, first_at, lag_at, reach, triggered
from negent.spikes._sequences.activity import WARPS, Activity


@kernel(error_model="numpy")
def unit_evidence(
    full: Activity,
    masses: Floats32,
    template: Floats32,
    events: Events,
    radii: Ints,
    reliabilities: Floats,
    neighbourhood: int,
    hit: tuple[float, float, float],
    usuals: Floats,
    votes: Floats,
) -> Floats:
    """Log Bayes factors as [null, unit, radius], averaged over lag and reliability.

    A hit is an event at which the unit's `masses` within the radius of the lag exceed their
    mean by a standard deviation. Null 0 expects hits as often as the unit has such stretches
    anywhere, and more if it is busier around the events. Null 1 also lets it follow the
    population, in which each unit's mass counts by its `votes`. Lags outside the template count
    as 0, which can only lower the average.
    `usuals` keeps each [unit, radius]'s chance of a hit anywhere from call to call, or is 0.
    """
    units, window = template.shape
    count = len(events.bins)
    counts, attended, exposures = triggered(full, events)
    (least_peak, least_mass, most_chance), nearby = hit, neighbourhood * window
    population, population_rate = np.zeros(window + 1), 0.0
    for unit in range(units):
        population_rate += votes[unit] * full.background[unit] * attended[unit] / count
    for lag in range(window):
        population[lag + 1] = population[lag]
        for unit in range(units):
            population[lag + 1] += votes[unit] * counts[unit, lag]

    misses, prior = [math.log(1 - r) for r in reliabilities], math.log(window * len(reliabilities))
    factors = np.full((2, units, len(radii)), -np.inf)
    sums = np.empty((window + 1, count), np.float32)
    for unit in range(units):
        peak = np.float32(0)
        for lag in range(window):
            peak = max(peak, template[unit, lag])
        if peak == 0 or attended[unit] == 0:
            continue
        rate, own = full.background[unit], attended[unit]
        others_rate = max(population_rate - votes[unit] * rate, 1e-12)
        near = _gather(full, masses, events, unit, nearby, sums) / (2 * nearby * own)
        busy = max(near / rate, 1.0) * max(exposures[unit] / own, 1.0)
        for choice in range(len(radii)):
            width = 2 * radii[choice] + 1
            if usuals[unit, choice] == 0:
                least = max(rate * width + math.sqrt(rate * width), least_mass)
                usuals[unit, choice] = _hit_chance(full, unit, width, least)
            usual = usuals[unit, choice]
            for lag in range(window):
                if template[unit, lag] < least_peak * peak:
                    continue
                low, high = max(lag - radii[choice], 0), min(lag + radii[choice] + 1, window)
                others = population[high] - population[low]
                for inner in range(low, high):
                    others -= votes[unit] * counts[unit, inner]
                crowd = others / (count * (high - low) * others_rate)
                for null in range(2):
                    gain = max(busy, crowd) if null else busy
                    mean, hits = gain * rate * width, 0
                    enough = np.float32(max(mean + math.sqrt(mean), least_mass))
                    for event in range(count):
                        hits += sums[high, event] - sums[low, event] > enough
                    chance = min(1 - (1 - usual) ** gain, max(usual, most_chance))
                    for at, reliability in enumerate(reliabilities):
                        log_ratio = hits * math.log(1 + reliability * (1 - chance) / chance)
                        log_ratio += max(own - hits, 0) * misses[at] - prior
                        so_far = factors[null, unit, choice]
                        if log_ratio > so_far - 6:
                            factors[null, unit, choice] = np.logaddexp(so_far, log_ratio)
    return factors


@kernel(error_model="numpy")
def _gather(
    full: Activity, masses: Floats32, events: Events, unit: int, nearby: int, sums: Floats32
) -> float:
    """Fill ``sums[lag, event]`` with the mass before that lag; give the mass near the events."""
    window, bins, last = full.window, full.bins, full.offsets[unit + 1]
    near = 0.0
    for lag in range(window + 1):
        for event in range(len(events.bins)):
            sums[lag, event] = 0
    for event in range(len(events.bins)):
        centre, warp = events.bins[event], WARPS[events.levels[event]]
        start, stop = reach(window, warp)
        entry = first_at(bins, full.offsets[unit], last, centre + start - nearby)
        while entry < last and bins[entry] < centre + stop + nearby:
            if start <= bins[entry] - centre < stop:
                sums[lag_at(bins[entry] - centre, window, 1 / warp) + 1, event] += masses[entry]
            else:
                near += full.masses[entry]
            entry += 1
    for lag in range(window):
        for event in range(len(events.bins)):
            sums[lag + 1, event] += sums[lag, event]
    return near


@kernel(error_model="numpy")
def _hit_chance(full: Activity, unit: int, width: int, least: float) -> float:
    """The share of all stretches of `width` bins in which the unit's mass exceeds `least`."""
    bins, last = full.bins, full.offsets[unit + 1]
    entering = leaving = full.offsets[unit]
    mass, at, hits = 0.0, 0, 0
    while leaving < last:
        enters = entering < last and bins[entering] < bins[leaving] + width
        change = bins[entering] if enters else bins[leaving] + width
        if mass > least:
            hits += change - at
        at = change
        if enters:
            mass += full.masses[entering]
            entering += 1
        else:
            mass -= full.masses[leaving]
            leaving += 1
    return min((hits + width) / (full.exposures[unit] + width), 0.999)
