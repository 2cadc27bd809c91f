"""Scores and dirt for SKAB and the pendulum, shared with the benchmarks."""

import numpy as np
import pandas as pd

from negent.dreams import datasets

TRAIN_ROWS = 400


def skab_files(data):
    return sorted((data / "dreams" / "skab").glob("*/*.csv"))


def skab_tables(data):
    """Each file's sensors with their times, and its labels."""
    frames = [
        pd.read_csv(path, sep=";", index_col=0, parse_dates=True) for path in skab_files(data)
    ]
    return [(frame.iloc[:, :8], frame["anomaly"].to_numpy() > 0) for frame in frames]


def skab_scores(tables, detect, start=TRAIN_ROWS):
    """F1, false-alarm rate and missed-alarm rate, over the pooled rows after the training."""
    alarm = np.concatenate([detect(sensors.copy())[start:] for sensors, _ in tables])
    truth = np.concatenate([labels[start:] for _, labels in tables])
    f1 = 2 * (alarm & truth).sum() / (alarm.sum() + truth.sum())
    return float(f1), float(alarm[~truth].mean()), float(1 - alarm[truth].mean())


def with_sentinel(sensors):
    sensors.iloc[200, -1] = -9999
    return sensors


def with_stop(sensors, start=200):
    """Thirty rows in which vibration, current, pressure and flow are zero."""
    sensors.iloc[start : start + 30, [0, 1, 2, 3, 7]] = 0
    return sensors


def with_deadband(sensors, deviations):
    """Each value is held until the truth is that many training deviations away."""
    values = sensors.to_numpy(copy=True)
    band = deviations * values[:TRAIN_ROWS].std(axis=0)
    for before, row in zip(values[:-1], values[1:], strict=True):  # noqa: RUF007
        row[:] = np.where(np.abs(row - before) > band, row, before)
    return pd.DataFrame(values, sensors.index, sensors.columns)


def auroc(normal, changed):
    return float(np.mean(np.greater.outer(changed, normal)))


def adjusted_rand(first, second):
    def pairs(counts):
        return np.sum(counts * (counts - 1) / 2)

    table = pd.crosstab(first, second).to_numpy()
    rows, columns = pairs(table.sum(axis=1)), pairs(table.sum(axis=0))
    chance = rows * columns / pairs(table.sum())
    return float((pairs(table) - chance) / ((rows + columns) / 2 - chance))


def heavier_gravity(seed):
    """2,000 rows to learn, 2,000 more of that world, and 2,000 with gravity +20%."""
    worlds = np.repeat([0, 0, 1], 2000)
    return datasets.pendulum_log(worlds, masses=[1, 1], gravities=[10, 12], seed=seed)


def three_regimes(seed):
    """24 stretches of 250 rows: as usual, mass x 1.5, or gravity x 1.3."""
    worlds = np.repeat(np.random.default_rng(seed).permutation(np.arange(24) % 3), 250)
    frame = datasets.pendulum_log(worlds, masses=[1, 1.5, 1], gravities=[10, 10, 13], seed=seed)
    return frame, worlds


def steady_plant(kind, seed, rows=10_000, channels=8):
    generator = np.random.default_rng(seed)

    def red(memory, count=channels):
        return np.column_stack([datasets.red_noise(generator, rows, memory) for _ in range(count)])

    white = generator.normal(size=(rows, channels))
    return {
        "white": lambda: white,
        "red": lambda: red(0.9),
        "coupled": lambda: red(0.9, 3) @ generator.normal(size=(3, channels)) + 0.2 * white,
        "periodic": lambda: (
            0.1 * white + np.sin(np.arange(rows)[:, None] / generator.uniform(2, 20, channels))
        ),
        "quantised": lambda: np.round(generator.random(channels) + 0.5 * red(0.5)),
        "heavy-tailed": lambda: generator.standard_t(5, size=(rows, channels)),
        "drifting": lambda: white + 0.1 * generator.normal(size=white.shape).cumsum(axis=0),
        "gappy": lambda: np.where(generator.random(white.shape) < 0.1, np.nan, red(0.8)),
    }[kind]()


STEADY_KINDS = ("white", "red", "coupled", "periodic", "quantised", "heavy-tailed", "gappy")
CLEAN_KINDS = (*STEADY_KINDS, "drifting", "trend", "seasons", "modes")


def clean_plant(kind, seed, rows=10_000, channels=8):
    """A log with no fault. Beside the steady kinds, it may drift, keep hours, or switch modes."""
    if kind in (*STEADY_KINDS, "drifting"):
        return pd.DataFrame(steady_plant(kind, seed, rows, channels))
    generator = np.random.default_rng(seed)
    sizes, hours = generator.uniform(2, 10, channels), np.arange(rows)
    dwells = generator.integers(30, 90, rows)
    shape = {
        "trend": hours / 500,
        "seasons": np.sin(hours * np.pi / 12) + (hours // 24 % 7 < 5),
        "modes": np.repeat(np.arange(rows) % 2, dwells)[:rows] * 3,
    }[kind]
    frame = pd.DataFrame(shape[:, None] * sizes + generator.normal(size=(rows, channels)))
    return frame.set_index(pd.date_range("2024-01-01", periods=rows, freq="h"))
