"""Every `dreams` command at three sizes, on generated inputs that nothing was tuned on."""

from functools import partial

import gymnasium
import numpy as np
import pandas as pd

from benchmarks.harness import case
from benchmarks.sweep import Job, sweep
from negent import dreams
from negent.dreams.datasets import Heater, red_noise

TASK = "MountainCar-v0"


def _train(folder, steps):
    arguments = ["dreams", "train", "CartPole-v1", "--steps", steps]
    return arguments, lambda threads: dreams.train("CartPole-v1", steps)


def _train_many(folder, agents):
    arguments = ["dreams", "train", TASK, "--steps", 50, "--seeds", agents]
    return arguments, partial(dreams.train_many, TASK, 50, seeds=range(agents))


def _from_a_log(folder, steps):
    env, rows, over = gymnasium.make(TASK), [], True
    for step, action in enumerate(np.random.default_rng(0).integers(3, size=steps)):
        if over:
            before = env.reset(seed=step)[0]
        after, reward, ended, cut, _ = env.step(action)
        rows.append([*before, action, reward, *after, ended])
        before, over = after, ended or cut
    names = ["obs_0", "obs_1", "action", "reward", "next_obs_0", "next_obs_1", "terminated"]
    pd.DataFrame(rows, columns=names).to_csv(path := folder / "steps.csv", index=False)
    arguments = ["dreams", "train", TASK, "--steps", 0, "--transitions", path]
    return arguments, lambda threads: dreams.train(TASK, 0, transitions=path)


def _eval(folder, episodes):
    dreams.train(TASK, 50, save=(path := folder / "agent.negent"))
    arguments = ["dreams", "eval", path, "--episodes", episodes]
    return arguments, lambda threads: dreams.eval(path, episodes)


def _ideas(folder, steps):
    dreams.train("Pendulum-v1", steps, save=(path := folder / "agent.negent"))
    return ["dreams", "ideas", path, "--replay", 0], lambda threads: dreams.ideas(path, 0)


def _building(rows, rooms):
    """Rooms that follow a daily cycle and the weather, one row a minute. One window is opened."""
    generator = np.random.default_rng(8)
    outside = 8 * np.sin(np.arange(rows) * 2 * np.pi / 144) + red_noise(generator, rows, 0.95)
    columns = {"outside": outside}
    for room in range(rooms):
        own = 0.2 * red_noise(generator, rows, 0.6)
        columns[f"room {room}"] = 21 + generator.uniform(0, 0.3) * outside + own
    columns["room 0"][rows * 3 // 4 :][:60] -= 4
    times = pd.date_range("2026-01-05", periods=rows, freq="min")
    return pd.DataFrame({"time": times, **columns}).round(dict.fromkeys(columns, 2))


def _watch(folder, rows, *, rooms=11, long=False, out=False, neural=False):
    frame, path = _building(rows, rooms), folder / "building.csv"
    (frame.melt("time", var_name="tag") if long else frame).to_csv(path, index=False)
    train_rows = min(rows * 2 // 3, 3000)
    arguments = ["dreams", "watch", path, "--train-rows", train_rows]
    arguments += ["--out", folder / "rows.csv", "--report", folder / "page.html"] * out

    def call(threads):
        result = dreams.watch(path, train_rows=train_rows, neural=neural, threads=threads)
        return result.to_frame() if out else result

    return arguments + ["--neural"] * neural, call


def _oven(folder, rows):
    path, oven = folder / f"oven-{rows}.csv", Heater(120, (6, 22), 7, 1.2, seed=80)
    oven.log(rows).drop(columns="jacket").to_csv(path, index=False)
    return path


def _fit(folder, rows):
    path = _oven(folder, rows)
    call = partial(dreams.fit, path, controls="valve")
    return ["dreams", "fit", path, "--controls", "valve"], call


def _simulate(folder, rows):
    dreams.fit(_oven(folder, 600), controls="valve", save=(plant := folder / "oven.plant"))
    plan = _oven(folder, rows)
    return ["dreams", "simulate", plant, plan], lambda threads: dreams.simulate(plant, plan)


@case
def jobs(data):
    def wide(folder, rooms):
        return _watch(folder, 1000, rooms=rooms)

    neural = partial(_watch, rooms=1, neural=True)
    return sweep(
        "dreams",
        [
            Job("train", "steps", 50, 150, _train),
            Job("train --seeds", "agents", 1, 2, _train_many, splits=True),
            Job("train --transitions", "steps", 50, 10_000, _from_a_log),
            Job("eval", "episodes", 1, 20, _eval),
            Job("ideas --replay", "steps", 75, 100, _ideas),
            Job("fit", "rows", 200, 2000, _fit, splits=True),
            Job("simulate", "rows", 100, 20_000, _simulate),
            Job("watch", "rows", 600, 50_000, _watch, splits=True),
            Job("watch, many channels", "channels", 3, 50, wide, splits=True),
            Job("watch, long export", "rows", 600, 20_000, partial(_watch, long=True), splits=True),
            Job("watch --out --report", "rows", 600, 50_000, partial(_watch, out=True)),
            Job("watch --neural", "rows", 1800, 20_000, neural),
        ],
    )
