"""A channel's signals, from the samples up to each alone. Every sum has one order of terms."""

import math
from typing import Any

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Floats32, Ints
from negent.core.jit import inner_allocating, kernel
from negent.dreams._watch.layout import DISCRIMINATOR, SHAPES, SPAN, TAIL
from negent.dreams.regimes.discriminator import CONTEXT_CLIP, LATENT_CLIP

_CANDIDATES = 32


@kernel(error_model="numpy")
def hold(
    channel: Any,
    state: Any,
    values: Floats,
    times: Floats,
    local: Floats,
    cuts: Bools,
    held: Floats,
    ages: Ints,
) -> None:
    """The latest reading in each row, until it is stale, and each sample's age.

    An age counts the samples since a gap: from 1 after a short one, from 0 after a long one.
    In a row with no sample it is minus the rows since the last.
    """
    idle, age, last, value = state.idle, state.age, state.time, held[TAIL - 1]
    rows, time, mode = channel.wait[0], channel.wait[1], channel.mode
    for t in range(len(values)):
        idle, age = (1, 0) if cuts[t] else (idle + 1, age)
        if values[t] == values[t]:
            value = values[t] if mode != mode else 1.0 * (values[t] == mode)
            waits = idle / rows if math.isnan(times[t] + time) else (times[t] - last) / time
            age = 0 if age == 0 or waits < 0 or waits > SPAN else 1 if waits >= 1.5 else age
            if abs(local[t] - times[t] - state.zone) > 1:  # a day of 23 or 25 hours is no fault
                age, state.zone = min(age, 1), local[t] - times[t]
            ages[t], idle, age, last = age, 0, age + 1, times[t]
        else:
            ages[t] = -idle
            if channel.watched and (idle >= rows or age == 0):
                value = np.nan
        held[TAIL + t] = value
    state.idle, state.age, state.time = idle, age, last


@kernel
def decimals(value: float, most: int) -> int:
    """How many decimals a number has, up to `most`."""
    for count in range(most):
        if abs(value - np.rint(value)) <= 1e-15 * abs(value):
            return count
        value *= 10
    return most


@inner_allocating
def rounding(
    channel: Any, state: Any, values: Floats, digits: int, steps: Floats, sure: Bools
) -> None:
    """The step to which readings are rounded, once they have lacked `digits` of their decimals.

    A sensor may also stick at a round number, so it is `sure` only when such readings move.
    """
    usual, last = channel.decimals, state.value
    count, lacking, moved = state.rounded
    coarser, step = 10.0 ** (usual - 1), 10.0**-count
    for t in range(len(values)):
        value, scaled = values[t], values[t] * coarser
        if usual == 0 or abs(scaled - np.rint(scaled)) > 1e-15 * abs(scaled):
            count = lacking = moved = 0
        elif value == value and value != 0:
            moved |= int(lacking >= digits and value != last)
            count = max(count, decimals(value, usual))
            lacking, last, step = lacking + usual - count, value, 10.0**-count
        steps[t] = step if lacking >= digits and step <= channel.coarsest else 0.0
        sure[t] |= moved > 0
    state.rounded[0], state.rounded[1], state.rounded[2], state.value = count, lacking, moved, last


@inner_allocating
def add_multiple(total: Floats, weight: float, values: Floats) -> None:
    for t in range(len(total)):
        total[t] += weight * values[t]


@kernel
def despike(
    state: Any, glitch: float, values: Floats, ages: Ints, calm: Floats, spikes: Floats
) -> None:
    """Each sample's distance from the median of the last three, and the sample cut to `glitch`."""
    last, before = state.raw
    for i in range(len(values)):
        value = values[i]
        median = max(min(last, before), min(max(last, before), value))
        spikes[i] = value - median if ages[i] > 2 and last + before == last + before else 0.0
        calm[i] = median + math.copysign(glitch, spikes[i]) if abs(spikes[i]) > glitch else value
        last, before = value, last
    state.raw[0], state.raw[1] = last, before


@kernel
def repeats(state: Any, values: Floats, ages: Ints, counts: Floats) -> None:
    """How many samples in succession have repeated the one before."""
    count, last = state.repeats
    for i in range(len(values)):
        count, last = count + 1 if values[i] == last and ages[i] > 0 else 0.0, values[i]
        counts[i] = count
    state.repeats[0], state.repeats[1] = count, last


@kernel(error_model="numpy")
def discriminate(
    channel: Any, state: Any, held: Floats, rows: Ints, errors: Floats, out: Floats
) -> None:
    """The root of `WindowDiscriminator`'s energy, with a fading mean in place of its window."""
    count, context, standard = channel.contexts, channel.context, channel.standard
    terms, moment, whitening = np.ones(count), state.moment, channel.whitening
    gain = 2 / (channel.window + 1)
    for i, t in enumerate(rows):
        size, latent = 1.0, errors[i] / channel.floor[DISCRIMINATOR]
        for k in range(1, count):
            term = (held[context[k, 0], t - context[k, 1]] - standard[0, k]) / standard[1, k]
            terms[k] = max(min(term, CONTEXT_CLIP), -CONTEXT_CLIP)
            size += terms[k] ** 2
        out[i], energy = np.nan, 0.0
        if latent + size == latent + size:
            latent = max(min(latent, LATENT_CLIP), -LATENT_CLIP) / math.sqrt(max(size / count, 1))
            for k in range(count):
                moment[k] += gain * (latent * terms[k] - standard[2, k] - moment[k])
            for j in range(count):
                code = 0.0
                for k in range(count):
                    code += moment[k] * whitening[k, j]
                energy += code * code
            out[i] = math.sqrt(energy) - channel.offset[DISCRIMINATOR]


@kernel(inline="always")
def _nearest(
    query: Floats32, stride: int, bank: Floats32, sums: Floats32, near: Any, start: int,
    own: int, ban: int,
) -> tuple[Any, int]:  # fmt: skip
    """The least squared distance to a window of the bank, or 0 if one is `near`, and its place."""
    blocks, least = (bank.shape[1] - SPAN) // _CANDIDATES, np.float32(np.inf)
    width, block = len(sums), start // _CANDIDATES - 1  # a constant width is not vectorised
    for _ in range(blocks):
        block = block + 1 if block + 1 < blocks else 0
        first = SPAN + block * _CANDIDATES
        if abs(first - own) < ban:
            continue
        for k in range(width):
            sums[k] = 0
        for point in range(len(query)):
            # Indices that cannot be negative need no test for wrapping round.
            end, place, wanted = max(first, 0), max(first - point * stride, 0), query[point]
            for k in range(width):
                error = bank[0, place + k] - bank[1, end + k] - wanted
                sums[k] += error * error
        nearer = 0
        for k in range(width):
            nearer += sums[k] < least
        for k in range(width if nearer else 0):
            least, start = (sums[k], first + k - SPAN) if sums[k] < least else (least, start)
        if least <= near:
            return 0.0, start
    return least, start


@inner_allocating
def _points(channel: Any, shape: int, own: Floats) -> Floats32:
    """The point that ends at each sample, as the bank holds them."""
    (low, high, reach), stride = channel.range, SHAPES[shape][1]
    totals, points = np.zeros(len(own)), np.empty(len(own), np.float32)
    centre, unit = stride * channel.centre, 1 / (channel.scale * stride)
    for lag in range(stride):
        add_multiple(totals[lag:], 1.0, own)
    for i in range(len(own)):
        point = min(max((totals[i] - centre) * unit, -1e9), 1e9)
        inward = min(max(low - point, 0.0), reach) - min(max(point - high, 0.0), reach)
        points[i] = point if shape else point + inward
    return points


@kernel(error_model="numpy")
def recall(
    channel: Any, state: Any, shape: int, bank: Floats32, familiar: float, own: Floats, ages: Ints,
    places: Array, ban: int, distances: Floats,
) -> None:  # fmt: skip
    """The root mean square distance to the nearest normal window, or 0 if it is `familiar`.

    It is taken every eighth of a window. A normal sample may not match within `ban` of its own
    place in the bank. This is the matrix profile (Yeh and others, 2016), abandoned early.
    """
    (count, stride), points, size = (
        SHAPES[shape],
        _points(channel, shape, own),
        bank.shape[1] - SPAN,
    )
    query, sums = np.empty(count, np.float32), np.empty(_CANDIDATES, np.float32)
    every, near = max(count * stride // 8, 1), np.float32(count * familiar**2)
    distance, cursor = state.distance[shape], state.cursor[shape]
    for i in range(len(ages)):
        if ages[i] < count * stride or size < 1:
            distance = 0.0
        elif ages[i] & (every - 1) == 0:
            # What followed the last match is likely to match again, which spares the search.
            cursor = cursor + every if 0 <= cursor < size - every else 0
            mean = squares = np.float32(0)
            for k in range(count if shape else 0):
                mean += points[np.uint64(SPAN + i - k * stride)]
            mean, level = mean / np.float32(count), bank[1, SPAN + cursor]
            for k in range(count):
                query[k] = points[np.uint64(SPAN + i - k * stride)] - mean
                error = bank[0, np.uint64(SPAN + cursor - k * stride)] - level - query[k]
                squares += error * error
            distance, place = 0.0, places[i] if ban else 0
            if not squares <= near or abs(SPAN + cursor - cursor % _CANDIDATES - place) < ban:
                least, cursor = _nearest(query, stride, bank, sums, near, cursor, place, ban)
                distance = math.sqrt(least / count) if least < np.inf else 0.0
        distances[i] = distance
    state.distance[shape], state.cursor[shape] = distance, cursor
