"""Each limit of docs/spikes/limits.md refuses before memory is taken."""

import tracemalloc
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from negent import InputError, spikes

MODEL = Path(__file__).parent / "models" / "sequences.safetensors"
PAIR = {"a": [0.1, 0.25, 9.5], "b": [0.2, 0.4]}


def many(count):
    return np.column_stack([np.arange(count), np.full(count, 0.5)])


def nested(depth):
    cells = np.array([0.5])
    for _ in range(depth):
        cells, inner = np.empty(1, object), cells
        cells[0] = inner
    return cells


PAST = {
    "past the limit of 100,000": lambda: spikes.read(many(100_001)),
    "nested deeper": lambda: spikes.read(nested(17)),
    "within the limit of 1e.12": lambda: spikes.read(PAIR, stop=1e300),
    "would number over": lambda: spikes.entropy(PAIR, bin_width=1e-12),
    "268,435,456 cells": lambda: spikes.read(PAIR).bin(1e-8).dense(),
    "history must be": lambda: spikes.entropy(PAIR, history=1001),
    "delays must be": lambda: spikes.entropy(PAIR, delays=10_001),
    "at most 100,000": lambda: spikes.entropy(PAIR, bin_width=1e-5, window=1e-5),
    "past the limit of 134,217,728": lambda: spikes.entropy(many(4000)),
    "shorten the histories": lambda: spikes.entropy(PAIR, bin_width=1e-7, history=99),
    "past the limit of 3,244": lambda: spikes.connectivity(many(3245)),
    "at least 0.0002": lambda: spikes.connectivity(PAIR, bin_width=1e-4),
    "from 0.001 to 0.2 s": lambda: spikes.connectivity(PAIR, max_delay=0.201),
    "too short": lambda: spikes.connectivity(np.ones((4, 2, 8), int)),
    "from 1 to 50": lambda: spikes.sequences(PAIR, count=51),
    "must be 3 to 2,000": lambda: spikes.sequences(PAIR, duration=2.001, bin_width=0.001),
    "limit of 16,777,216": lambda: spikes.sequences(many(9000), duration=2, bin_width=0.001),
    "limit of 100,000,000": lambda: spikes.sequences(PAIR, duration=1e-6),
    "limit of 200$": lambda: spikes.sequences(
        PAIR, epochs=[(t / 50, (t + 1) / 50) for t in range(402)], condition=[*range(201)] * 2
    ),
    "limit of 5,000,000": lambda: spikes.sequences(
        {unit: [unit / 2] for unit in range(2501)},
        epochs=[(t, t + 1) for t in range(2000)],
        condition=[0, 1] * 1000,
    ),
    "limit of 20,000,000 bins": lambda: spikes.bursts(PAIR, window=1e-6),
    "limit of 500,000 s": lambda: spikes.replay(dict(enumerate(PAIR.values())), MODEL, stop=1e6),
    "up to 5,000": lambda: spikes.train(neurons=5005),
    "1 to 10,000 input": lambda: spikes.train(many(10_001), stop=9),
    "limit of 100,000 s": lambda: spikes.train(PAIR, stop=100_001),
    "50,000,000 spikes": lambda: spikes.train(np.full((2, 4), 10**7), units_in="rows"),
    "from 2 to 16": lambda: spikes.train(contexts=17),
    "from 0.1 to 5": lambda: spikes.train(delay=5.1),
    "0 to 1,000,000": lambda: spikes.train(trials=1_000_001),
    "1,000,000 spikes a trial": lambda: spikes.RateTask(np.full((1, 2, 2), 1e9)),
}


@pytest.mark.parametrize("cause", PAST)
def test_past_a_limit(cause):
    spikes.entropy, spikes.connectivity, spikes.sequences, spikes.train  # noqa: B018 (imports)
    spikes.bursts, spikes.replay, import_module("negent.spikes.formats.trials")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            PAST[cause]()
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_just_within_limits():
    assert len(spikes.read(nested(16)).times) == 1
    epochs = [(start / 100, start / 100 + 0.005) for start in range(5000)] + [(50, 61)]
    result = spikes.entropy(PAIR, delays=10_000, epochs=epochs)
    assert (result.bits.shape, result.samples) == ((2, 2, 10_000), 1000)
    assert spikes.entropy(PAIR, stop=1e9).samples == 10**12 - 10
