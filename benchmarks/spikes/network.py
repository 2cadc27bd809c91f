"""The plastic network: what it learns, and how fast it runs."""

import json
import tempfile
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import NEGENT, Section, case, run_peer, run_process, timed
from benchmarks.spikes._gradient import agreement
from negent.spikes import Network, Settings, memory_task, read, train
from negent.spikes._train.recall import RecallTask
from negent.spikes._train.settings import Settings as TrainingSettings
from negent.spikes.datasets import choice_trials
from negent.spikes.formats.trials import read_trials
from negent.spikes.network.raster import Raster, join

SEEDS = range(1000, 1009)
TASKS = {
    "2 contexts, 300 ms": {},
    "2 contexts, 600 ms": {"delay": 0.6},
    "4 contexts, 300 ms": {"contexts": 4},
}
ABLATIONS = {
    "weights frozen": {"learning_rate": 0},
    "fixed gains": {"gain_rate": 0},
    "no recurrence": {"recurrent_gain": 0},
    "no homeostasis": {"bias_rate": 0},
    "55 ms, and leads of 6 and 6.3": {
        "recurrent_tau": 0.055,
        "input_lead": 6,
        "recurrent_lead": 6.3,
    },
    "gains start at a third": {"input_gain": 0.2, "recurrent_gain": 0.027},
    "gains start at thrice": {"input_gain": 1.8, "recurrent_gain": 0.24},
}


def _row(seeds, **options):
    runs = [train(seed=seed, **options) for seed in seeds]
    accuracies = [run.accuracy for run in runs]

    def change(values, form):
        first, *_, last = np.median(values, axis=0)
        return f"{first:{form}} to {last:{form}}"

    return [
        float(np.median(accuracies)),
        min(accuracies),
        change([run.free_energy for run in runs], ".3f"),
        change([np.multiply(run.transfer_entropy, 1e6) for run in runs], ".0f"),
    ]


COLUMNS = ["median accuracy", "worst", "free energy, nats", "transfer entropy, microbits"]


@case
def memory(data):
    rows = [
        [name, rule, groups, *_row(SEEDS, settings=Settings(rule=rule, groups=groups), **task)]
        for name, task in TASKS.items()
        for rule in ("lazy", "hebb")
        for groups in (5, 10)
    ]
    method = f"""`train` at its defaults on {len(SEEDS)} seeds that no setting was tuned on.
    Accuracy is on 200 fresh trials, from the last 100 ms of the delay. Curves are medians."""
    columns = ["task", "rule", "groups", *COLUMNS]
    return Section("Network: the sequence memory task", method, columns, rows)


def _recordings(data):
    """By name: spikes, and a table of start, stop and condition."""
    folder = data / "spikes"
    laps = pd.read_csv(folder / "linear_track/laps.csv")
    laps = pd.DataFrame(
        {"start": laps.time - 2, "stop": laps.time + 2, "condition": laps.direction}
    )
    found = {
        "W-maze, 4 routes": (
            folder / "w_maze/spikes.csv.xz",
            pd.read_csv(folder / "w_maze/routes.csv"),
        ),
        "linear track, 2 directions": (folder / "linear_track/spikes.csv", laps),
    }
    for name, shape in {
        "generated, 4 choices, 300 units": {"choices": tuple("abcd"), "units": 300, "spikes": 2},
        "generated, 2 orders of the same 30 units": {"units": 30},
    }.items():
        planted = choice_trials(**shape, seed=1000)
        found[name] = planted.recording, planted.trials.rename(columns={"choice": "condition"})
    return {name: (read(spikes, epochs=table), table) for name, (spikes, table) in found.items()}


@case
def recorded(data):
    rows = []
    for name, (recording, table) in _recordings(data).items():
        trials = read_trials(recording, table, "condition", None)

        def accuracy(seed, trials=trials, steps=None, recording=recording, **changes):
            task = RecallTask(recording, trials, 0.3, replace(TrainingSettings(), **changes))
            return train(task, seed=seed, trials=steps).accuracy

        def shuffled(seed, trials=trials):
            codes = np.random.default_rng(seed).permutation(trials.codes)
            return accuracy(seed, replace(trials, codes=codes))

        whole = list(map(accuracy, SEEDS[:5]))
        others = (
            partial(accuracy, steps=0),
            partial(accuracy, standardised=False),
            partial(accuracy, components_per_context=0),
            shuffled,
        )
        means = [float(np.mean(list(map(other, SEEDS[:2])))) for other in others]
        rows.append([name, 1 / len(trials.conditions), float(np.mean(whole)), min(whole), *means])
    method = """`train --condition` at its defaults: accuracy on left-out trials in the last 100 ms
    of 0.3 s of silence, over 5 seeds (2 for the controls). The W-maze (the nelpy authors; routes
    model-labelled) and the generated kinds were tuned on, with other seeds; the linear track was
    not."""
    columns = [
        "recording",
        "chance",
        "mean",
        "worst",
        "untrained",
        "not standardised",
        "not denoised",
        "labels shuffled",
    ]
    return Section("Network: recorded trials", method, columns, rows)


@case
def ablations(data):
    rows = [
        [name, *_row(SEEDS[:5], delay=0.6, settings=Settings(**changes))]
        for name, changes in ABLATIONS.items()
    ]
    method = "The lazy rule on the 600 ms task with one thing changed, on 5 seeds. Chance is 0.5."
    return Section("Network: ablations", method, ["change", *COLUMNS], rows)


@case
def gradient(data):
    contrasts = (0.1, 0.3, 1.0, 2.0)
    rows = [
        [rule, *(float(np.median([agreement(rule, s, c) for s in range(5)])) for c in contrasts)]
        for rule in ("lazy", "hebb")
    ]
    method = """The cosine between the mean weight update and the numerical gradient of transfer
    entropy, for two competing neurons on six inputs that switch between two states. Columns are
    the difference between an input's two weights. Medians of 5 seeds of 200 s."""
    return Section("Network: the rule and transfer entropy", method, ["rule", *contrasts], rows)


def _moments(weights):
    return ", ".join(f"{mean:.2f} ± {deviation:.2f}" for mean, deviation in weights)


def _against_brian2(groups):
    task = memory_task()
    inputs = join([task.training_trial(trial, 0) for trial in range(100)])[0]
    # Brian2 takes one spike per unit and step.
    inputs = Raster(*np.divmod(np.unique(inputs.steps * 200 + inputs.units), 200), inputs.length)
    settings = Settings(groups=groups, gain_rate=0, recurrent_gain=0.75 / groups)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.npz")
        weights = Network(200, 400, settings).weights
        np.savez(path, weights=weights, settings=json.dumps(asdict(settings)), **inputs._asdict())
        peer = run_peer("spikes/_brian2.py", path, Path(folder, "build"))
    networks = [Network(200, 400, settings) for _ in range(8)]
    network = networks.pop()
    network.advance(inputs)
    seconds = timed(lambda: networks.pop().advance(inputs), repeats=7).seconds
    ours = [(part.mean(), part.std()) for part in np.split(network.weights, [200])]
    times = [seconds, peer["seconds"], peer["seconds"] / seconds, peer["build"]]
    return [groups, *times, _moments(ours), _moments(peer["weights"])]


@case
def simulation(data):
    columns = ["groups", "negent, s", "Brian2, s", "ratio", "Brian2's build, s"]
    columns += ["negent's weights", "Brian2's weights"]
    method = """60 s of the memory task: 400 neurons, 240,000 plastic synapses, the lazy rule,
    fixed gains, one thread, medians. 5 groups is the default; 10 doubles the network's spikes.
    Brian2 2.9
    runs the same equations as a float32 C++ binary, with independent draws in place of one winner
    per group; its time is its own clock around the run loop. The weights (input, then recurrent:
    mean ± sd) show that both learn alike."""
    return Section(
        "Network: simulation speed", method, columns, list(map(_against_brian2, (5, 10)))
    )


@case
def command(data):
    run_process([*NEGENT, "spikes", "train", "--trials", "1"])
    rows = []
    for trials in (10, 400, 4000):
        whole = run_process([*NEGENT, "spikes", "train", "--trials", trials, "--json"])
        train(trials=1)
        call = timed(lambda trials=trials: train(trials=trials))
        accuracy = json.loads(whole.out)["accuracy"]
        rows.append([trials, accuracy, call.cpu_seconds, whole.cpu_seconds, whole.peak_mb])
    method = "`negent spikes train --trials N`, with its learning curve and test; kernels compiled."
    columns = ["trials", "accuracy", "call, CPU s", "command, CPU s", "peak MB"]
    return Section("Network: the whole command", method, columns, rows)
