"""Recordings with planted sequences."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from negent.core.arrays import Array, Floats, Ints
from negent.spikes.formats.reading import read
from negent.spikes.recording.recording import Recording

if TYPE_CHECKING:
    import pandas as pd


class Planted(NamedTuple):
    """A recording and, for each sequence, its units, their lags, and its events' times and warps.

    Lags are seconds from an event's time, which is its middle.
    """

    recording: Recording
    units: list[Ints]
    lags: list[Floats]
    times: list[Floats]
    warps: list[Floats]


def planted_sequences(
    count: int = 3,
    *,
    units: int = 100,
    seconds: float = 100.0,
    rate: float = 1.0,
    members: int = 30,
    span: float = 0.4,
    events: int = 30,
    participation: float = 0.5,
    jitter: float = 0.015,
    warp: float = 1.0,
    seed: int = 0,
) -> Planted:
    """Poisson spikes at `rate`, and `count` sequences of random units and lags among them.

    In each event a member fires with probability `participation`, off by a normal `jitter`.
    Each event is stretched by a factor between 1 / `warp` and `warp`. Events may overlap.

    Returns
    -------
    Planted
        The recording, and the truth about its sequences.

    Examples
    --------
    >>> planted = planted_sequences(2, events=10)
    >>> len(planted.recording.units), [len(times) for times in planted.times]
    (100, [10, 10])
    """
    generator = np.random.default_rng(seed)
    trains = [
        list(generator.uniform(0, seconds, n)) for n in generator.poisson(rate * seconds, units)
    ]
    truth: list[list[Array]] = [[], [], [], []]
    for _ in range(count):
        chosen = generator.choice(units, members, replace=False)
        lags = np.sort(generator.uniform(-span / 2, span / 2, members))
        times = np.sort(generator.uniform(span * warp, seconds - span * warp, events))
        warps = warp ** generator.uniform(-1, 1, events)
        for unit, lag in zip(chosen, lags, strict=True):
            spikes = times + warps * lag + generator.normal(0, jitter, events)
            trains[unit].extend(spikes[generator.random(events) < participation])
        for column, value in zip(truth, (chosen, lags, times, warps), strict=True):
            column.append(value)
    spikes_by_unit = dict(enumerate(map(np.array, trains)))
    return Planted(read(spikes_by_unit, time_unit="s", start=0, stop=seconds), *truth)


class ChoiceTrials(NamedTuple):
    """A recording, its trials as `start`, `stop` and `choice`, and each choice's units in order."""

    recording: Recording
    trials: pd.DataFrame
    units: dict[str, Ints]


def choice_trials(
    trials: int = 60,
    *,
    choices: tuple[str, ...] = ("left", "right"),
    units: int = 80,
    members: int = 30,
    seconds: float = 4.0,
    warp: float = 1.8,
    rate: float = 1.0,
    spikes: float = 3.0,
    seed: int = 0,
) -> ChoiceTrials:
    """Trials in each of which the sequence of the animal's choice runs from start to stop.

    A trial lasts `seconds` times a factor between 1 / `warp` and `warp`. A member adds about
    `spikes` around its own moment, to Poisson spikes at `rate`. Choices share units only if there
    are too few.

    Returns
    -------
    ChoiceTrials
        The recording, the table of trials, and the truth about the sequences.

    Examples
    --------
    >>> list(choice_trials(10).trials.columns)
    ['start', 'stop', 'choice']
    """
    import pandas as pd

    generator = np.random.default_rng(seed)
    lengths = seconds * warp ** generator.uniform(-1, 1, trials)
    stops = np.cumsum(lengths + seconds / 2)
    starts, end = stops - lengths, stops[-1] + seconds / 2
    made = generator.permutation(np.resize(choices, trials))
    trains = [generator.uniform(0, end, count) for count in generator.poisson(rate * end, units)]
    orders = np.resize(generator.permutation(units), (len(choices), members))
    truth = dict(zip(choices, generator.permuted(orders, axis=1), strict=True))
    for choice, order in truth.items():
        for unit, moment in zip(order, np.linspace(0.05, 0.95, members), strict=True):
            own = np.repeat(np.arange(trials), generator.poisson(spikes * (made == choice)))
            added = starts[own] + lengths[own] * generator.normal(moment, 0.04, len(own))
            trains[unit] = np.append(trains[unit], added)
    table = pd.DataFrame({"start": starts.round(3), "stop": stops.round(3), "choice": made})
    return ChoiceTrials(
        read(dict(enumerate(trains)), time_unit="s", start=0, stop=end), table, truth
    )


def calcium_traces(
    recording: Recording, rate: float = 30.0, decay: float = 0.4, noise: float = 0.2, seed: int = 0
) -> Floats:
    """Units x frames of fluorescence: each spike adds 1, which decays over `decay` seconds.

    Returns
    -------
    numpy.ndarray
        The traces, a row for each unit.
    """
    traces = recording.bin(1 / rate).dense()
    for frame in range(1, traces.shape[1]):
        traces[:, frame] += np.exp(-1 / (rate * decay)) * traces[:, frame - 1]
    return traces + np.random.default_rng(seed).normal(0, noise, traces.shape)
