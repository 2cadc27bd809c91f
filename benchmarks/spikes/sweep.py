"""Every spikes command on a tiny, a usual and a ten times larger input."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import case
from benchmarks.sweep import Job, sweep
from negent import spikes
from negent.spikes.datasets import coupled_signals

_SEED = 8000


def _session(units, seconds):
    """Times and ids of a kind that nothing was tuned on.

    Intervals are gamma-distributed, and rates span two decades. Every third unit drives the next,
    and two sequences of a third of the units recur every few seconds.
    """
    rng = np.random.default_rng(_SEED)
    rates = np.exp(rng.uniform(np.log(0.1), np.log(10), units))
    trains = [rng.gamma(0.7, 1 / (0.7 * r), int(2 * r * seconds) + 9).cumsum() for r in rates]
    for unit in range(1, units, 3):
        causes = trains[unit - 1][rng.random(len(trains[unit - 1])) < 0.06]
        trains[unit] = np.append(trains[unit], causes + rng.gamma(6, 0.0005, len(causes)))
    for span in (0.6, 0.9):
        events = rng.uniform(0, seconds, int(seconds / 5))
        for unit in rng.choice(units, max(units // 3, 4), replace=False):
            times = rng.laplace(events + rng.uniform(0, span), 0.02)
            trains[unit] = np.append(trains[unit], times[rng.random(len(times)) < 0.7])
    times, ids = np.concatenate(trains), np.repeat(np.arange(units), list(map(len, trains)))
    kept = np.flatnonzero((times > 0) & (times < seconds))
    kept = kept[np.argsort(times[kept])]
    return times[kept], ids[kept]


def _write_table(folder, times, ids):
    pd.DataFrame({"unit": ids, "time": times.round(5)}).to_csv(folder / "spikes.csv", index=False)
    return folder / "spikes.csv"


def _write_phy(folder, times, ids):
    np.save(folder / "spike_times.npy", (times * 30_000).astype(np.uint64))
    np.save(folder / "spike_clusters.npy", ids.astype(np.int32))
    (folder / "params.py").write_text("sample_rate = 30000.0\n")
    return folder


def _on_recording(command, write, units=None, seconds=None):
    """A job whose size is whichever of `units` and `seconds` is not given."""

    def prepare(folder, size):
        path = write(folder, *_session(units or size, seconds or size))
        job = getattr(spikes, command)
        call = (lambda threads: job(path)) if command in ("info", "bursts") else partial(job, path)
        return ["spikes", command, path], call

    return prepare


def _flow(folder, size, estimator="gaussian", signals=32):
    path, values = folder / "signals.csv", coupled_signals(signals, size, seed=_SEED).values
    pd.DataFrame(values).add_prefix("s").to_csv(path, index=False, float_format="%.5f")
    call = partial(spikes.flow, path, estimator=estimator)
    return ["spikes", "flow", path, "--estimator", estimator], call


def _replay(folder, size):
    times, ids = _session(40, max(size, 100))
    model, path = folder / "model", _write_phy(folder, times[times < size], ids[times < size])
    spikes.sequences({u: times[ids == u] for u in range(40)}, 2, 1.2, stop=100).save(model)
    arguments = ["spikes", "replay", path, "--model", model]
    return arguments, lambda threads: spikes.replay(path, model, threads=threads)


def _train(folder, size):
    return ["spikes", "train", "--trials", size], lambda threads: spikes.train(trials=size)


@case
def jobs(data):
    table, phy = (partial(_on_recording, write=write) for write in (_write_table, _write_phy))
    return sweep(
        "spikes",
        [
            Job("info, CSV", "s of 100 units", 5, 1800, table("info", units=100)),
            Job("entropy", "s of 100 units", 5, 1800, phy("entropy", units=100), True),
            Job("connectivity", "s of 20 units", 20, 3600, phy("connectivity", units=20), True),
            Job("connectivity, wide", "units", 4, 30, phy("connectivity", seconds=900), True),
            Job("sequences", "s of 40 units", 10, 600, phy("sequences", units=40), True),
            Job("bursts", "s of 100 units", 5, 1800, phy("bursts", units=100)),
            Job("replay", "s of 40 units", 10, 300, _replay, splits=True),
            Job("flow", "rows of 32 signals", 200, 20_000, _flow, True),
            Job(
                "flow, KSG",
                "rows of 4",
                100,
                1000,
                partial(_flow, estimator="ksg", signals=4),
                True,
            ),
            Job("train", "trials", 10, 400, _train),
        ],
    )
