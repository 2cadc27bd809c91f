"""One pass over some rows: prepare every channel, judge each alone, then judge their relations."""

import math
from typing import Any, NamedTuple

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Floats32, Ints
from negent.core.jit import ONE, ZERO, inner_allocating, kernel
from negent.dreams._watch import layout as at
from negent.dreams._watch._charts import chart
from negent.dreams._watch._signals import (
    add_multiple,
    despike,
    discriminate,
    hold,
    recall,
    repeats,
    rounding,
)
from negent.dreams._watch.layout import SPAN, TAIL, Rule, Tables

_ECHO = SPAN + 8
"""The samples for which a fault stays in a view that looks back."""
_ALONE, _RELATED, _NO_BAN = ZERO, ONE, ZERO


class Work(NamedTuple):
    """The arrays of a pass. Those of two dimensions are (channels, rows)."""

    times: Floats
    local: Floats
    elapsed: Floats
    """Rows since the middle of the normal ones."""
    judged: Bools
    sure: Bools
    """Whether the log is surely rounded."""
    ages: Ints
    steps: Floats
    """Of rounding, or another doubt about a reading; else 0."""
    held: Floats
    """With `TAIL` earlier rows. Less the controls' part and glitches; NaN in an own alarm."""
    calm: Floats
    """The same in an alarm too, at the samples only."""
    driven: Floats
    """The controls' part."""
    neural: Floats
    """(channels, 2, rows): what a network predicts, or 0, and the unit of its error."""
    expected: Floats
    ratios: Floats
    blames: Array


@kernel
def prepare(
    channels: Array, states: Array, rule: Rule, values: Floats, cuts: Bools, work: Work
) -> None:
    for c in range(len(channels)):
        channel, state, column = channels[c], states[c], values[channels[c].column]
        for t in range(TAIL):
            work.held[c, t] = state.held[t]
        hold(channel, state, column, work.times, work.local, cuts, work.held[c], work.ages[c])
        rounding(channel, state, column, rule.rounding_digits, work.steps[c], work.sure)


@inner_allocating
def _regression(channel: Any, which: int, work: Work, ages: Ints) -> tuple[Floats, Floats]:
    """Its prediction in each row, and how far the rounding of its inputs may move that."""
    total, slack, reach = np.full(len(ages), channel.constant[which]), np.zeros(len(ages)), 0
    for k in range(channel.terms[which]):
        source, lag = channel.source[which, k], channel.lag[which, k]
        add_multiple(total, channel.weight[which, k], work.held[source, TAIL - lag :])
        add_multiple(slack, abs(channel.weight[which, k]), work.steps[source])
        reach = max(reach, lag)
    for t in range(len(ages)):
        if reach and ages[t] * channel.wait[0] <= reach:
            total[t] = np.nan
    return total, slack


@inner_allocating
def _noise(channel: Any, view: int, errors: Floats, signal: Floats) -> None:
    floor, offset = channel.floor[view], channel.offset[view]
    for i in range(len(errors)):
        signal[i] = math.log(np.float32(abs(errors[i]) / floor + 1)) - offset


@inner_allocating
def _pick(values: Array, rows: Ints) -> Array:
    picked = np.empty(len(rows), values.dtype)
    for i in range(len(rows)):
        picked[i] = values[rows[i]]
    return picked


@inner_allocating
def _samples(ages: Ints) -> Ints:
    rows, count = np.empty(len(ages), np.int64), 0
    for t in range(len(ages)):
        rows[count] = t
        count += ages[t] >= 0
    return rows[:count]


@inner_allocating
def _uses(channel: Any, view: int) -> bool:
    limits = channel.limit[view]
    return bool(min(limits[0, 0], limits[1, 0], limits[2, 0], limits[3, 0]) < np.inf)


@inner_allocating
def _mute(
    state: Any, view: int, plain: float, ratios: Floats, blames: Array, signal: Floats
) -> None:
    """Hide from a view what an earlier one has seen, where it would hold the alarm long after."""
    echo, looks_back = state.echo[view], at.PAST <= view < at.OTHERS or view > at.MISFIT
    for i in range(len(signal)):
        echo = max(echo - 1, 0)
        if blames[i] >= 0:
            # Noise that has grown passes the other limits now and then, and stays its view's.
            if looks_back and (view != at.NOISE or echo == _ECHO - 1 or ratios[i] > plain):
                echo = _ECHO
            elif blames[i] == 2 * at.FROZEN:
                signal[i] = np.nan
        if echo:
            signal[i] = np.nan
    state.echo[view] = echo


@inner_allocating
def _judge(
    channel: Any, state: Any, c: int, group: int, rule: Rule, work: Work, rows: Ints,
    signals: Floats, steps: Floats,
) -> None:  # fmt: skip
    """Chart a group of views, and spread their verdicts from the samples to the rows."""
    ages, judged = _pick(work.ages[c], rows), _pick(work.judged, rows)
    elapsed = _pick(work.elapsed, rows)
    ratios, blames = np.zeros((2, len(rows))), np.full(len(rows), -1, np.int8)
    views = range(at.OTHERS, at.VIEWS) if group else range(at.OTHERS)
    for view in views:
        if _uses(channel, view):
            signal = signals[view]
            _mute(state, view, rule.plain, ratios[1], blames, signal)
            chart(channel, state, view, rule, signal, ages, elapsed, steps, judged, ratios, blames)
    ratio, blame, i = state.ratio[group], state.blame[group], 0
    for t in range(work.ages.shape[1]):
        if work.ages[c, t] >= 0:
            ratio, blame = ratios[0, i], blames[i]
            view = blame // 2
            if view not in at.GENERATORS:
                view = channel.best if work.blames[c, t] // 2 not in at.GENERATORS else -1
            if views.start <= view < views.stop and signals[view, i] == signals[view, i]:
                error = signals[view, i] * (work.neural[c, 1, t] if group else 1.0)
                work.expected[c, t] = work.driven[c, t] + work.calm[c, t] - error
            i += 1
        elif -work.ages[c, t] >= channel.missing and work.judged[t] and not group + state.ignored:
            ratio, blame = 2.0, at.MISSING
        elif -work.ages[c, t] >= channel.wait[0] and (blame < 0 or group):
            ratio, blame = np.nan, -1
        if not group or ratio > work.ratios[c, t]:
            work.ratios[c, t] = ratio
        if work.blames[c, t] < 0:
            work.blames[c, t] = blame
    state.ratio[group], state.blame[group] = ratio, blame


@inner_allocating
def _own(
    channel: Any, state: Any, c: int, rule: Rule, work: Work, calendar: Floats, memory: Floats32
) -> None:
    rows = _samples(work.ages[c])
    ages, steps = _pick(work.ages[c], rows), _pick(work.steps[c], rows)
    held, count = work.held[c, TAIL:], len(rows)
    values, signals = _pick(held, rows), np.empty((at.OTHERS, count))
    repeats(state, values, ages, signals[at.FROZEN])
    driven, slack = _regression(channel, at.CONTROLS, work, work.ages[c])
    frozen = 3 * channel.limit[at.FROZEN, 0, 0]  # a count that went on rising would say no more
    own, left = np.empty(SPAN + count), np.empty(count)
    for i, t in enumerate(rows):
        left[i] = values[i] - driven[t]
        if work.sure[t] and steps[i]:  # rounding makes repeats likely
            signals[at.FROZEN, i] *= math.exp(-steps[i] * channel.floor[at.FROZEN])
        signals[at.FROZEN, i] = min(signals[at.FROZEN, i], frozen)
        beyond = max(channel.driven[0] - driven[t], driven[t] - channel.driven[1], 0.0)
        steps[i] += slack[t] + (rule.extrapolation * beyond if beyond > 0 else 0.0)
    calm, past = own[SPAN:], signals[at.PAST]
    despike(state, channel.glitch, left, ages, calm, signals[at.SPIKE])
    for lag in range(SPAN):
        own[lag] = state.own[lag]
    for i, t in enumerate(rows):
        work.calm[c, t], work.driven[c, t] = calm[i], driven[t]
        if calm[i] < left[i] or calm[i] > left[i]:  # what was cut off must not break a relation
            work.steps[c, t] += 2 * abs(left[i] - calm[i])
        work.expected[c, t] = driven[t] + own[SPAN + i - 1] if ages[i] else np.nan
        signals[at.LEVEL, i] = signals[at.DRIFT, i] = calm[i] - channel.centre
        past[i], signals[at.CALENDAR, i] = calm[i] - channel.offset[at.PAST], np.nan
        slot = work.local[t] / channel.slot + 0.25
        if channel.slots > 0 and -1e18 < slot < 1e18:
            signals[at.CALENDAR, i] = calm[i] - calendar[math.floor(slot) % channel.slots]
    reach = 0
    for lag in range(1, SPAN + 1):
        state.own[lag - 1] = own[count + lag - 1]
        if channel.past[lag - 1]:
            add_multiple(past, -channel.past[lag - 1], own[SPAN - lag :])
            reach = lag
    for i in range(count):
        past[i] = past[i] if ages[i] > reach else np.nan
    _noise(channel, at.NOISE, past, signals[at.NOISE])
    for shape in range(len(memory)):
        view = at.RECALLED[shape]
        if _uses(channel, view):
            bank, floor = memory[shape], channel.floor[view]
            recall(channel, state, shape, bank, floor, own, ages, rows, _NO_BAN, signals[view])
    _judge(channel, state, c, _ALONE, rule, work, rows, signals, steps)
    value = work.held[c, TAIL - 1]
    for t in range(len(held)):
        value = work.calm[c, t] if work.ages[c, t] >= 0 else value
        held[t] = value = value if held[t] == held[t] and work.blames[c, t] < 0 else np.nan


@kernel
def own(tables: Tables, states: Array, rule: Rule, work: Work, first: int, last: int) -> None:
    for c in range(first, last):
        if tables.channels[c].watched:
            calendar, memory = tables.calendars[c], tables.memories[c]
            _own(tables.channels[c], states[c], c, rule, work, calendar, memory)


@kernel
def related(tables: Tables, states: Array, rule: Rule, work: Work, first: int, last: int) -> None:
    for c in range(first, last):
        channel, state = tables.channels[c], states[c]
        for t in range(TAIL):
            state.held[t] = work.held[c, work.ages.shape[1] + t]
        if not channel.terms[0] + channel.terms[1]:
            continue
        rows = _samples(work.ages[c])
        steps, signals = _pick(work.steps[c], rows), np.empty((at.VIEWS, len(rows)))
        for which in range(2):
            predicted, slack = _regression(channel, which, work, work.ages[c])
            for i, t in enumerate(rows):
                error = work.calm[c, t] - predicted[t] - which * work.neural[c, 0, t]
                signals[at.OTHERS + which, i] = error / work.neural[c, 1, t]
                steps[i] += slack[t]
        errors = signals[at.RESPONSE if channel.terms[1] else at.OTHERS]
        _noise(channel, at.MISFIT, errors, signals[at.MISFIT])
        found = signals[at.DISCRIMINATOR]
        discriminate(channel, state, work.held, rows + TAIL, errors, found)
        _judge(channel, state, c, _RELATED, rule, work, rows, signals, steps)
