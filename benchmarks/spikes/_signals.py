"""Signals for `flow`: unrelated ones with the faults of real tables, and known networks."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import butter, lfilter

from negent.spikes.datasets import coupled_signals

_SUITES = (
    "batadal",
    "calendar",
    "cycles",
    "ecg",
    "nab",
    "servers",
    "services",
    "spacecraft",
    "ucr",
)


def f1(found, truth):
    return 2 * np.sum(found & truth) / max(found.sum() + truth.sum(), 1)


def published(data, name):
    """A file of public signals, and its true edges as [source, target]."""
    path = data / f"spikes/signals/{name}.csv.xz"
    names, edges = list(pd.read_csv(path, nrows=0)), pd.read_csv(path.with_name("edges.csv"))
    truth = np.zeros((len(names), len(names)), bool)
    for _, source, target in edges[edges.file == name].to_numpy():
        truth[names.index(source), names.index(target)] = True
    return path, truth


def _slow(noise, memory):
    return lfilter([1], [1, -memory], noise, axis=0)


def _pink(noise):
    spectrum = np.fft.rfft(noise, axis=0)
    return np.fft.irfft(spectrum / np.sqrt(np.arange(1, len(spectrum) + 1))[:, None], axis=0)


def _with_holes(values, random):
    return np.where(random.random(values.shape) < 0.05, np.nan, values)


def unrelated(seed, steps=2000, signals=10):
    """Tables by name, in which no signal drives another."""
    random = np.random.default_rng(seed)
    noise = partial(random.normal, size=(steps, signals))
    shared = random.normal(size=(steps, 1))
    t, sizes = np.arange(steps)[:, None], random.uniform(0.5, 3, signals)
    cycle = np.sin(2 * np.pi * t / random.uniform(5, 300) + random.uniform(0, 6, signals))
    return {
        "white noise": noise(),
        "slow (0.99 a step)": _slow(noise(), 0.99),
        "random walks": noise().cumsum(axis=0),
        "1/f noise": _pink(noise()),
        "low-pass filtered": lfilter(*butter(4, 0.1), noise(), axis=0) + 1e-3 * noise(),
        "a shared curved trend": _slow(noise(), 0.5) + 10 * sizes * np.exp(-2 * t / steps),
        "a shared cycle": _slow(noise(), 0.5) + sizes * cycle,
        "shared spells of noise": noise() * np.exp(0.2 * _slow(shared, 0.97)),
        "heavy tails": random.standard_t(2, (steps, signals)),
        "on or off": (_slow(noise(), 0.9) > 1).astype(float),
        "mostly zero": np.maximum(noise() - 0.5, 0),
        "shared noise, 5% missing": _with_holes(_slow(noise() + shared, 0.9), random),
        "drift under noise": 0.3 * noise().cumsum(axis=0) + noise(),
        "smooth drift under noise": 0.01 * _slow(noise(), 0.99).cumsum(axis=0) + noise(),
    }


def _henon_chain(random, steps, signals=6, coupling=0.25):
    values = random.uniform(0, 0.1, (steps + 100, signals))
    for t in range(2, len(values)):
        last = values[t - 1]
        mixed = np.append(last[0], coupling * last[:-1] + (1 - coupling) * last[1:])
        values[t] = 1.4 - mixed**2 + 0.3 * values[t - 2]
    values += random.normal(0, 0.02, values.shape)
    return values[100:], np.eye(signals, k=1)


def lorenz96(random, steps, signals, forcing=8):
    def slope(x):
        return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + forcing

    values = [random.normal(size=signals)]
    for _ in range(2 * steps + 200):
        values.append(values[-1] + 0.025 * slope(values[-1] + 0.0125 * slope(values[-1])))
    edges = sum(np.roll(np.eye(signals), shift, axis=0) for shift in (-2, -1, 1))
    return values[201::2] + random.normal(0, 0.1, (steps, signals)), edges


def networks(seed, steps=2000, signals=10):
    """Tables by name, each with its true edges as [source, target]."""
    random = np.random.default_rng(seed)
    plain, delays = coupled_signals(signals, steps, seed=seed)
    t = np.arange(steps)[:, None]
    drifting = (
        plain + random.normal(0, 10, signals) * (t / steps) ** 2 + 2 * np.sin(t / 3 + plain[0])
    )
    strong, strong_delays = coupled_signals(signals, steps, strength=1, seed=seed)
    found = {
        "linear": (plain, delays),
        "linear, weak": coupled_signals(signals, steps, strength=0.1, seed=seed),
        "slow (0.98 a step)": coupled_signals(signals, steps, memory=0.98, seed=seed),
        "trends and hum": (drifting, delays),
        "strong, 5% missing": (_with_holes(strong, random), strong_delays),
        "-9999 in 0.1%": (np.where(random.random(plain.shape) < 0.001, -9999, plain), delays),
        "half nonlinear": coupled_signals(signals, steps, strength=0.5, nonlinear=True, seed=seed),
        "Hénon maps in a chain": _henon_chain(random, steps),
        "Lorenz-96": lorenz96(random, steps, signals),
    }
    return {name: (values, edges > 0) for name, (values, edges) in found.items()}


def recordings(data, steps=2000):
    """For each folder of real recordings, the measured columns of those with enough rows."""
    folders = [data / "dreams/plants", *(data / "dreams/anomalies" / name for name in _SUITES)]
    tables = (map(pd.read_csv, sorted(folder.glob("*.csv.?z"))) for folder in folders)
    return [
        [t.drop(columns=["time", "anomaly"], errors="ignore") for t in some if len(t) >= steps]
        for some in tables
    ]


def strangers(folders, seed, steps=2000):
    """A table of one random stretch of one column from each folder, so with no edge."""
    random, columns = np.random.default_rng(seed), []
    for tables in folders:
        table = tables[random.integers(len(tables))]
        start = random.integers(len(table) - steps + 1)
        columns.append(table.iloc[start : start + steps, random.integers(table.shape[1])])
    return np.column_stack(columns).astype(float)
