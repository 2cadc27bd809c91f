"""`negent motifs` beside STUMPY's matrix profile."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.bridges._scoring import fault_f1, share_found
from benchmarks.harness import Section, case, timed
from negent import bridges
from negent.bridges import datasets

THINNING = 4
SEEDS = range(200, 203)
TRACES = {
    "one cycle, steps of 36-44 rows": {"cycles": 1, "dwell": (36, 44)},
    "one cycle, steps of 20-60 rows": {"cycles": 1},
    "three cycles, steps of 20-60 rows": {},
    "three cycles, steps of 10-100 rows, noise 0.6": {"dwell": (10, 100), "noise": 0.6},
}


def ours(machine):
    result = bridges.motifs(machine.frame)
    runs = [span for motif in result.motifs for span in motif.spans]
    return runs, [(surprise.start, surprise.end) for surprise in result.surprises]


def lowest(profile, count, length):
    """The spans at a profile's `count` lowest points that lie well apart."""
    profile, spans = profile.copy(), []
    for _ in range(count):
        start = int(profile.argmin())
        spans.append((start * THINNING, (start + length) * THINNING))
        profile[max(start - length * 3 // 4, 0) : start + length * 3 // 4] = np.inf
    return spans


def matrix_profile(machine):
    import stumpy

    values = machine.frame.drop(columns="time").to_numpy()
    values = values[: len(values) // THINNING * THINNING].reshape(-1, THINNING, 4).mean(axis=1).T
    runs = []
    for cycle in range(len(machine.cycles)):
        sound = [run for run in machine.runs if run.cycle == cycle and not run.fault]
        typical = sorted(sound, key=lambda run: run.end - run.start)[len(sound) // 2]
        query = values[:, typical.start // THINNING : typical.end // THINNING]
        distances = map(partial(stumpy.mass, normalize=False), query, values)
        runs += lowest(sum(map(np.square, distances)), len(sound), query.shape[1])
    cycle = int(np.median([run.end - run.start for run in machine.runs])) // THINNING
    count = sum(bool(run.fault) for run in machine.runs)
    discords = [
        lowest(-stumpy.mstump(values, length, normalize=False)[0][-1], count, length)
        for length in (cycle // 2, cycle)
    ]
    return runs, max(discords, key=partial(fault_f1, machine.runs))


@case
def cycles(data):
    rows = []
    for method in (ours, matrix_profile):
        method(datasets.machine_trace(20, cycles=1, faults=0.3))
    for name, options in TRACES.items():
        machines = [datasets.machine_trace(50, faults=0.1, **options, seed=s) for s in SEEDS]
        row = [name]
        for method in (ours, matrix_profile):
            scores = []
            for machine in machines:
                run = timed(partial(method, machine))
                found, faults = run.value
                scores.append(
                    [
                        share_found(machine.runs, found),
                        fault_f1(machine.runs, faults),
                        run.cpu_seconds,
                    ]
                )
            row += np.mean(scores, axis=0).tolist()
        rows.append(row)
    return Section(
        "Motifs: cycles and order faults",
        """Means of three generated traces of 50 runs, a tenth of them with a skipped or swapped
        step. A run is found if a span overlaps it by 0.7 of their union, a fault by 0.2. negent is
        told nothing. STUMPY gets means of 4 rows, distances without z-normalising (the regimes are
        levels), a true example and the count of each cycle, the number of faults, and the better of
        two window lengths for its discords. Times are CPU seconds, without compiling.""",
        ["trace", "negent: runs found", "fault F1", "s", "STUMPY: runs found", "fault F1", "s"],
        rows,
    )


@case
def archive(data):
    counts = np.zeros(4, int)
    for path in (data / "dreams/anomalies/ucr").glob("*.csv.xz"):
        marked, result = (
            pd.read_csv(path).anomaly.to_numpy(),
            bridges.motifs(path, ignore="anomaly"),
        )
        hits = [marked[one.start : one.end].any() for one in result.surprises]
        counts += 1, bool(result.motifs), any(hits), hits.count(False)
    return Section(
        "Motifs: the UCR archive",
        """Traces with one marked anomaly each (Wu and Keogh, 2021), read with no normal rows. Some
        hold many irregular beats that are not marked. Five kinds of trace served to design the
        choice of period.""",
        ["traces", "with a cycle", "the anomaly is a surprise", "other surprises"],
        [counts.tolist()],
    )


@case
def real_cycles(data):
    folder, rows = data / "dreams" / "anomalies", []
    for trace in pd.read_csv(folder / "cycles" / "counts.csv").itertuples():
        result = bridges.motifs(folder / trace.file)
        hit = any(s.start < trace.odd_end and s.end > trace.odd_start for s in result.surprises)
        found = "none marked" if pd.isna(trace.odd_start) else "yes" if hit else "no"
        runs, name = sum(motif.count for motif in result.motifs), trace.file.split("/")[1][:-7]
        rows.append([name, trace.cycles, runs, len(result.surprises), found])
    return Section(
        "Motifs: real cycles",
        """Valve currents, heartbeats, a gesture and blood pressure (Keogh, Lin and Fu, 2005; UCR;
        MIT-BIH). The counts are model-labelled, to within one cycle or 3%. A trace may hold odd
        stretches beside the marked one. The waveform stage was designed with these in view.""",
        ["trace", "cycles", "runs found", "surprises", "the marked stretch is one"],
        rows,
    )
