"""`fit`, `simulate` and `train PLANT`: public plants beside jax-sysid, and generated loops."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.dreams import _processes as processes
from benchmarks.harness import Section, case, run_peer, timed
from negent import dreams
from negent.dreams.datasets import Heater

LINEAR = {
    "cascaded-tanks": 0.595,
    "silverbox": 0.00712,
    "emps": 7.17,
    "tclab": 1.26,
    "heat-exchanger": 0.342,
    "hair-dryer": 0.117,
    "gas-furnace": 1.21,
    "robot-arm": 0.00705,
    "steam-generator": 2.24,
    "stirred-tank": 0.0257,
    "glass-furnace": 0.323,
    "buck-converter": 0.591,
}
"""The test error of the better of an ARX and a linear state-space model, measured once."""
_PEER_ROWS = 10_000


def _system(data, name, test="test"):
    folder = data / "dreams" / "plants"
    about = json.loads((folder / "plants.json").read_text(encoding="utf-8"))[name]
    return about, *(pd.read_csv(folder / f"{name}-{part}.csv.gz") for part in ("train", test))


def _rmse(misses):
    return np.sqrt(np.mean(np.square(misses), axis=0))


def _free_run(plant, about, test):
    """The rows after the warm-up, whose readings the run has not seen: the truth, and ours."""
    blank, warm_up = test.copy(), about["warm_up"]
    blank.loc[warm_up:, about["outputs"]] = np.nan
    run = dreams.simulate(plant, blank, warm_up=warm_up).to_frame()
    return test[about["outputs"]].to_numpy()[warm_up:], run.iloc[warm_up:]


def _scores(plant, about, test):
    """The error, the band's coverage, and its interval score in errors."""
    truth, run = _free_run(plant, about, test)
    middle, low, high = (
        run[[name + end for name in about["outputs"]]].to_numpy() for end in ("", "_low", "_high")
    )
    errors, outside = _rmse(middle - truth), np.abs(truth - truth.clip(low, high))
    interval = np.mean(high - low + 20 * outside, axis=0) / errors
    return float(gmean(errors)), float(np.mean(outside == 0)), float(gmean(interval))


def _jax_sysid(about, train, test):
    controls, outputs, warm_up = about["controls"], about["outputs"], about["warm_up"]
    train, test = ((frame - train.mean()) / train.std() for frame in (train, test))
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "in.npz"), Path(folder, "out.npy")
        known = {"u": train[controls][:_PEER_ROWS], "y": train[outputs][:_PEER_ROWS]}
        np.savez(path, **known, test_u=test[controls], warm_up=test[outputs][:warm_up])
        seconds = run_peer("dreams/_jax_sysid.py", path, out)["seconds"]
        misses = np.load(out) - test[outputs].to_numpy()
        return np.nanmin([_rmse(one[warm_up:]) for one in misses], axis=0), seconds


def _fit(about, train, seed=0):
    return timed(lambda: dreams.fit(train, controls=about["controls"], threads=1, seed=seed))


def _figures(about, train, test, linear, seed):
    fit = _fit(about, train, seed)
    error, coverage, interval = _scores(fit.value.model, about, test)
    own = float(gmean(list(fit.value.free_run_error.values())))
    return error, error / linear, error / own, coverage, interval, fit.cpu_seconds


@case
def free_runs(data):
    dreams.fit(Heater().log(300), controls="valve")  # compiles
    rows = []
    for name, linear in LINEAR.items():
        about, train, test = _system(data, name)
        ours = np.array([_figures(about, train, test, linear, seed) for seed in range(3)])
        errors, seconds = _jax_sysid(about, train, test)
        peer = float(gmean(errors * train[about["outputs"]].std()))
        error, ratio, *rest = gmean(ours).tolist()
        rows.append([name, error, ratio, float(ours[:, 1].max()), *rest, peer / linear, seconds])
    rows.append(["**geometric mean**", None, *gmean([row[2:] for row in rows]).tolist()])
    method = f"""RMSE of one free run over each test file, after a warm-up; outputs, and our
    three seeds, are joined by the geometric mean.
    The method was developed on all twelve. *Linear* is the better of an ARX and
    a state-space model, measured once. *Over own* compares with the `free_run_error` that `fit`
    gave beforehand. The interval score of the 90% band is in RMSEs; an ideal band has 4.1.
    jax-sysid 1.1 trains a linear model of 6 states and then a residual network of 12 units, with
    its manual's settings and one seed, on at most {_PEER_ROWS:,} rows. It is given the best of
    three first states, by test error. Its time includes compiling, which it does for each fit.
    SUBNET (Beintema et al.) is published with 0.30 on the tanks and 0.00036 on Silverbox."""
    columns = ["system", "error", "over linear", "worst seed", "over own", "in the band"]
    columns += ["interval score", "CPU s", "jax-sysid, over linear", "its CPU s"]
    return Section("Plants: free runs", method, columns, rows)


@case
def beyond_the_data(data):
    about, train, test = _system(data, "silverbox", "arrow")
    truth, run = _free_run(_fit(about, train).value.model, about, test)
    misses = 1000 * (run["output"] - truth[:, 0])
    rows = [[phase, len(own), float(_rmse(own))] for phase, own in misses.groupby(run["phase"])]
    rows.append(["all", len(misses), float(_rmse(misses))])
    method = "Silverbox's arrow, whose amplitude grows past that of the log. It was tuned on."
    return Section("Plants: phases", method, ["phase", "rows", "RMSE, mV"], rows)


def _loop(plant):
    log = plant.log()
    limit = plant._rest + 10

    def learn():
        model = dreams.fit(log, controls="valve", ignore="jacket", threads=1).model
        return dreams.train(model, track="temperature", limit=f"temperature<={limit}").agent

    def hold(setpoint, loads):
        agent.reset()
        return processes.hold(plant, agent, setpoint, loads)

    agent, _, seconds = timed(learn)
    (error, travel), (pi_error, pi_travel) = processes.score(plant, agent), processes.best_pi(plant)
    offset = abs(hold(plant._rest + 6, 0)[-500:].mean() - plant._rest - 6) / 6
    beyond = np.mean(hold(limit + 5, 1) > limit)
    return [error / pi_error, travel / pi_travel, f"{offset:.2%}", f"{beyond:.1%}", seconds]


@case
def control(data):
    plants = processes.TUNED_ON | processes.HELD_OUT
    rows = [[name, *_loop(plant)] for name, plant in plants.items()]
    method = f"""`fit` on 4,000 rows of a cautious PI, and then `train`. The controller runs the
    true plant, with other loads, through six set points. Its mean absolute error and valve travel
    are over those of the best PI in hindsight. The offset is a share of a step, with no load. The
    last test holds a set point beyond the limit, under loads. The method was tuned on the first
    {len(processes.TUNED_ON)} plants."""
    columns = ["plant", "error", "travel", "offset", "rows past the limit", "CPU s in all"]
    return Section("Plants: control", method, columns, rows)
