"""Sequences in trials: decoding against mean rates, selectivity, and shuffled labels."""

import numpy as np
import pandas as pd

from benchmarks.harness import Section, case
from benchmarks.spikes._recordings import in_trials
from benchmarks.spikes._scoring import track
from negent.spikes import read, sequences
from negent.spikes.datasets import choice_trials

SEED = 1000


def laps(data):
    """The linear track, with the 6 s around each lap as a trial."""
    table = pd.read_csv(data / "spikes/linear_track/laps.csv")
    spans = {"start": table.time - 3, "stop": table.time + 3, "condition": table.direction}
    return track(data)[0], pd.DataFrame(spans)


def _recordings(data):
    maze = data / "spikes/w_maze"
    yield "W-maze routes", read(maze / "spikes.csv.xz"), pd.read_csv(maze / "routes.csv"), 4
    yield "linear track", *laps(data), 2
    for name, shape in {
        "choices": {},
        "four weak choices": {"choices": tuple("abcd"), "units": 60, "spikes": 1.5},
        "the same units in two orders": {"units": 30, "warp": 3},
    }.items():
        made = choice_trials(seed=SEED, **shape)
        yield (
            name,
            made.recording,
            made.trials.rename(columns={"choice": "condition"}),
            len(made.units),
        )
    yield "one for each and one for both, at any time", *in_trials(["a", "b", "ab"], SEED), 2
    yield "responses with no order", *in_trials(["a", "b"], SEED, delay=0, span=0), 0


def _by_mean_rates(recording, trials):
    """The nearest mean of square-rooted rates, each trial left out in turn."""
    spans, labels = trials[["start", "stop"]].to_numpy(), trials.condition.to_numpy()
    counts = np.hstack([np.diff(recording.train(u).searchsorted(spans)) for u in recording.units])
    points, names, right = np.sqrt(counts / np.diff(spans)), np.unique(labels), 0
    for at, point in enumerate(points):
        means = [
            points[(labels == name) & (np.arange(len(points)) != at)].mean(0) for name in names
        ]
        right += names[np.linalg.norm(means - point, axis=1).argmin()] == labels[at]
    return float(right / len(points))


def _selective(result):
    return sum(each.selectivity_p <= 0.01 for each in result.sequences)


@case
def decoding(data):
    rows = []
    for name, recording, trials, expected in _recordings(data):
        result = sequences(recording, epochs=trials, condition="condition")
        labels = np.random.default_rng(SEED).permutation(trials.condition)
        shuffled = sequences(recording, epochs=trials, condition=labels)
        found = [len(result.sequences), f"{_selective(result)} of {expected}"]
        nulls = [shuffled.decoding_accuracy, _selective(shuffled)]
        rows.append(
            [name, result.decoding_accuracy, _by_mean_rates(recording, trials), *found, *nulls]
        )
    method = """Default settings. Accuracy is on left-out trials; mean rates are decoded by the
    nearest mean of their roots. Selective means p ≤ 0.01. The decoder and the test of members were
    chosen on the W-maze, whose routes are model-labelled, and on no other row."""
    columns = ["data", "accuracy", "by mean rates", "sequences", "selective"]
    columns += ["accuracy, labels shuffled", "selective, labels shuffled"]
    return Section("Sequences: trials and conditions", method, columns, rows)
