"""Control charts: the means of a signal over a few windows, against limits that keep learning."""

import math
from typing import Any

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.core.jit import inner_allocating, kernel
from negent.dreams._watch.layout import AVERAGED, FROZEN, LONG_SHAPE, SHORT_SHAPE, WINDOWS, Rule

_LENGTHS = np.array(WINDOWS)
_SHARES = 1 / _LENGTHS
_RING = WINDOWS[-1] - 1


@kernel(error_model="numpy")
def chart(
    channel: Any, state: Any, view: int, rule: Rule, signal: Floats, ages: Ints, elapsed: Floats,
    steps: Floats, judged: Bools, ratios: Floats, blames: Array,
) -> None:  # fmt: skip
    """Raise `ratios[0]` to the view's ratio to its limit, and take the blame where it leads.

    `ratios[1]` is the ratio of the view that has the blame. An alarm holds until the shortest
    window that saw it has calmed down; the longer ones then start afresh. If the view has a
    reference that follows it, which stands still in an alarm, `signal` loses that.
    """
    ring, sums = state.ring[view], state.sum[view]
    peaks, habits = state.peak[view], state.habit[view]
    gain, walk, trend = channel.gain[view], channel.walk[view], channel.trend[view]
    count, reference, leverage = state.count[view], state.reference[view], channel.leverage[view]
    holding, calm, length, side = state.latch[view]
    averaged, most = view in AVERAGED, channel.limit[view, 1, 0]
    limits, due = np.empty(peaks.shape), rule.habit_rows - count % rule.habit_rows
    _widen(channel.limit[view], state.seen[view, 2], rule, limits)
    for i in range(len(signal)):
        if ages[i] == 0 or calm >= rule.calm:
            _restart(state, view, holding if ages[i] else 0)
            holding = calm = length = 0
            count, due = (count, due) if ages[i] else (0, rule.habit_rows)
        value, rows = signal[i], float(length) if gain else elapsed[i]
        if gain and value == value:
            reference = reference if count else value
            moved = value - reference
            value = signal[i] = moved if abs(moved) < abs(value) else value  # home stays normal
            if not holding:
                reference += max(gain, 1 / (count + 1)) * min(max(moved, -most), most)
        value = value if value == value else 0.0
        top = lasting = 0.0
        if averaged or value or holding:  # a count or a distance is mostly 0
            wander = max(walk * math.sqrt(rows), trend * rows) if walk or trend else 0.0
            slack = leverage * steps[i]
            for w in range(len(WINDOWS)):
                total = sums[w] + value - ring[(count - _LENGTHS[w]) & _RING] if w else value
                sums[w], down, size = total, np.uint8(total < 0), abs(total) * _SHARES[w]
                peaks[w, down] = max(peaks[w, down], size)
                room = max(limits[w, down], wander) + slack
                ratio = rule.sensitivity * (size - habits[w, down]) / room
                if ratio > 1 and judged[i]:
                    reference -= 0.0 if holding else rule.give_back * gain * total
                    holding = min(holding, w + 1) if holding else w + 1
                    side = int(down) if ratio > top else side
                top, lasting = max(top, ratio), max(lasting, ratio if w < holding else 0.0)
                if not averaged:
                    break
        ring[count & _RING] = value
        count, due = count + 1, due - 1
        ratios[0, i] = max(ratios[0, i], top)
        if holding or top > 1:
            state.passed[view] = 1
        if holding:
            calm, length = calm + 1 if lasting < rule.release else 0, length + 1
            # Any other change is a new shape too, and a frozen channel is wrong in many ways.
            is_vague = view in (SHORT_SHAPE, LONG_SHAPE) or blames[i] == 2 * FROZEN
            if blames[i] < 0 or (top > ratios[1, i] and not is_vague):
                ratios[1, i], blames[i] = top, 2 * view + side
        if not due:
            due = rule.habit_rows
            _remember(channel, state, view, rule, holding > 0, count % rule.trial_rows == 0)
            if count % rule.trial_rows == 0:
                _widen(channel.limit[view], state.seen[view, 2], rule, limits)
    state.count[view], state.reference[view] = count, reference
    for k, value in enumerate((holding, calm, length, side)):
        state.latch[view, k] = value


@inner_allocating
def _restart(state: Any, view: int, holding: int) -> None:
    """Empty the windows after an alarm, but for what is left of it as a habit."""
    up, down = state.habit[view, max(holding - 1, 0)]
    left = min(max(state.sum[view, 1] * _SHARES[1], -down), up) if holding else 0.0
    for k in range(_RING + 1):
        state.ring[view, k] = left
    for w in range(len(WINDOWS)):
        state.sum[view, w], side = left * _LENGTHS[w], int(left < 0)
        state.habit[view, w, side] = max(state.habit[view, w, side], abs(left))
        state.earlier[view, w, side] = max(state.earlier[view, w, side], abs(left))


@inner_allocating
def _widen(learned: Floats, seen: Floats, rule: Rule, limits: Floats) -> None:
    """Keep each limit clear of the highest mean that has come and gone with no alarm."""
    for w in range(len(WINDOWS)):
        for down in range(2):
            clear = min(rule.clearance * seen[w, down], rule.widest * learned[w, down])
            limits[w, down] = max(learned[w, down], clear)


@inner_allocating
def _remember(channel: Any, state: Any, view: int, rule: Rule, holding: bool, tried: bool) -> None:
    """File the latest peaks: as harmless if no limit is passed for a while, and as a habit."""
    for w in range(len(WINDOWS) if view in AVERAGED else 1):
        for down in range(2):
            peak, limit = state.peak[view, w, down], channel.limit[view, w, down]
            latest = 0.0 if state.passed[view] else max(state.seen[view, 0, w, down], peak)
            before = 0.0 if state.passed[view] else state.seen[view, 1, w, down]
            if tried:
                state.seen[view, 2, w, down] = max(state.seen[view, 2, w, down], before)
                latest, before = 0.0, latest
            state.seen[view, 0, w, down], state.seen[view, 1, w, down] = latest, before
            habit = state.habit[view, w, down] * rule.habit_decay
            if holding:  # a plant seldom returns to just where it was before a large upset
                habit = max(habit, rule.settle * (abs(state.sum[view, w]) * _SHARES[w] - limit))
            if rule.online:
                habit = max(habit, state.earlier[view, w, down] - rule.habit_room * limit)
            state.habit[view, w, down] = habit
            state.earlier[view, w, down], state.peak[view, w, down] = peak, 0.0
    state.passed[view] = 0


@kernel
def follow(signal: Floats, ages: Ints, gain: float) -> None:
    """Subtract the reference that `chart` would, in normal samples."""
    reference, count = 0.0, 0
    for i in range(len(signal)):
        count = count if ages[i] else 0
        if signal[i] == signal[i]:
            reference = reference if count else signal[i]
            signal[i] -= reference
            reference += max(gain, 1 / (count + 1)) * signal[i]
        count += 1
