"""`motifs` without each of its stages, on traces that it was not tuned on."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.bridges._scoring import fault_f1, share_found
from benchmarks.harness import Section, case
from negent import dreams
from negent.bridges._motifs.api import find_motifs
from negent.bridges._motifs.settings import Settings
from negent.bridges.datasets.machines import Run, machine_trace

WITHOUT = {
    "nothing": {},
    "passages": {"brief": 0.0},
    "the network's chunks": {"chunks": False},
    "cuts at common symbols": {"common_anchors": 0},
    "the uncut sequence": {"no_cuts": False},
    "rare variants as faults": {"rare": 0.0},
    "splitting": {"split": False},
    "joining": {"join": False},
    "phases": {"covered": (0.0, 0.0)},
    "the waveform": {"periodic": 3.0},
    "loose symbols as normal": {"loose_is_normal": np.inf},
    "merging of touching faults": {"touching": False},
    "rare orders": {"rare_sequel": 0.0},
}
SEEDS = range(800, 808)


def prepared(source):
    regimes = dreams.find_regimes(source)
    return regimes, cache(lambda: regimes.phases(seed=0).orbit)


def machine(seed, sensors=4, lag=None, cut=0, **options):
    trace = machine_trace(50, faults=0.1, seed=seed, **options)
    frame = trace.frame.iloc[cut:, 1 : 1 + sensors]
    if lag:
        frame = frame.ewm(com=lag).mean() + np.random.default_rng(seed).normal(0, 0.1, frame.shape)
    runs = [run._replace(start=run.start - cut, end=run.end - cut) for run in trace.runs]
    return prepared(frame), [run for run in runs if run.start >= 0]


def workflow(seed, regimes, no_repeats):
    """Known symbols: three cycles with no step in common."""
    random = np.random.default_rng(seed)
    cycles = np.split(random.permutation(12), [3, 7])
    symbols, runs, cycle = [], [], 0
    for run in range(150):
        cycle = (
            (cycle + random.integers(1, 3) * (run != 70)) % 3 if no_repeats else random.integers(3)
        )
        steps, fault = cycles[cycle].tolist(), "order" if no_repeats and run == 70 else None
        if not no_repeats and 0 < run < 149 and random.random() < 0.08:
            steps, fault = [steps[0], cycles[cycle - 1][1], *steps[1:]], "extra"
        runs.append(Run(10 * len(symbols), 10 * (len(symbols) + len(steps)), cycle, fault))
        symbols += steps + (
            [] if no_repeats or random.random() < 0.5 else [random.integers(12, 16)]
        )
    return (replace(regimes, orbit=dreams.Orbit.of(np.repeat(symbols, 10))), None), runs


@case
def stages(data):
    stand_in = dreams.find_regimes(np.zeros(10_000))
    planted = {
        "five cycles": [machine(seed, cycles=5, regimes=10) for seed in SEEDS],
        "noisy, cut": [machine(seed, cut=110, dwell=(10, 100), noise=0.6) for seed in SEEDS],
        "slow sensors": [machine(seed, 3, lag=2, dwell=(40, 100), noise=0) for seed in SEEDS],
        "with pauses": [workflow(seed, stand_in, False) for seed in SEEDS],
        "no repeats": [workflow(seed, stand_in, True) for seed in SEEDS],
    }
    folder = data / "dreams/anomalies"
    counts = pd.read_csv(folder / "cycles/counts.csv")
    real = [prepared(pd.read_csv(folder / file)) for file in counts["file"]]
    rows = []
    for name, changes in WITHOUT.items():
        row, settings = [name], replace(Settings(), **changes)
        for traces in planted.values():
            scores = []
            for source, runs in traces:
                result = find_motifs(*source, settings)
                spans = [span for motif in result.motifs for span in motif.spans]
                faults = [(surprise.start, surprise.end) for surprise in result.surprises]
                scores.append([share_found(runs, spans), fault_f1(runs, faults)])
            row.append("{:.2f} / {:.2f}".format(*np.mean(scores, axis=0)))
        results = [find_motifs(*source, settings) for source in real]
        found = np.array([sum(motif.count for motif in result.motifs) for result in results])
        error = float(np.mean(np.abs(found / counts["cycles"] - 1)))
        right = int(
            (np.abs(found - counts["cycles"]) <= np.maximum(1, 0.03 * counts["cycles"])).sum()
        )
        rows.append([*row, right, error, sum(len(result.surprises) for result in results)])
    return Section(
        "Motifs without each stage",
        f"""Runs found / fault F1, as below, on {len(SEEDS)} traces of each kind that no setting was
        chosen on. *Cut* traces start in mid-cycle. *With pauses* and *no repeats* are known
        symbols, with extra steps and one repeated cycle as faults. The last columns are for eight
        real traces of valves, hearts and gestures (Keogh, Lin and Fu 2005, and others), whose
        cycles are model-labelled: how many are counted to within one run or 3%, the mean relative
        error of the count, and the surprises reported.""",
        ["without", *planted, "real: right", "count error", "surprises"],
        rows,
    )
