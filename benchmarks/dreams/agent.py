"""The agent against SAC and PPO."""

import json
import os
import sys
import tempfile
from functools import partial

import numpy as np

from benchmarks.dreams import hidden, peers
from benchmarks.dreams.tasks import GOALS, Goal, median_and_range, race
from benchmarks.harness import Section, case, run_process, timed
from negent import dreams
from negent.dreams import datasets

_TEST = """The test is the mean return of 10 episodes, reset with seeds 1000 to 1009; its steps
and time are not counted."""
_PEERS = """The peer is sbx-rl's SAC, tuned for few steps (rate 3e-3, 10 updates a step, 2 x 64 with
layer norm; action repeats and noise set by hand for each task), or its PPO on CartPole."""
_ONE_THREAD = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"


@case
def pendulum_from_400_steps(data):
    goal, rows = GOALS["Pendulum"], []
    agents = [dreams.train(goal.env, 400, seed=seed).agent for seed in range(13)]
    for first in 1000, 0, 2000:
        scores = [round(goal.score(goal.make(), agent, first)) for agent in agents]
        rows.append([f"{first} to {first + 9}", *map(median_and_range, (scores[:5], scores[5:]))])
    method = """The final agent's mean return over 10 episodes; median (range) of training seeds.
    Seeds 5 to 12 were added after all tuning."""
    columns = ["reset seeds", "seeds 0 to 4", "seeds 5 to 12"]
    return Section("Pendulum-v1 from 400 real steps", method, columns, rows)


@case
def mountain_car_from_1000_steps(data):
    goal = GOALS["MountainCarContinuous"]
    scores = [goal.score(goal.make(), dreams.train(goal.env, 1000, seed=s).agent) for s in range(5)]
    method = f"""The final agent's return. A first crossing flatters here, since a merely curious
    policy already reaches the goal. {_TEST}"""
    columns = [f"seed {seed}" for seed in range(5)]
    return Section("MountainCarContinuous-v0 from 1,000 real steps", method, columns, [scores])


def _steps_row(task, most, seeds, peer_seeds):
    ours = [race(GOALS[task], most, seed, hold=True) for seed in range(seeds)]
    theirs = [peers.kept(task, seed)["steps"] for seed in range(peer_seeds)]
    held = f"{sum(run.held for run in ours)} of {seeds}"
    steps = median_and_range([run.steps for run in ours])
    return [task, GOALS[task].threshold, steps, seeds, held, median_and_range(theirs), peer_seeds]


def _steps_section(title, rows):
    method = f"""Real steps until the threshold is first met, median (range), with one setting for
    every task. {_TEST} "Held" counts the final agents that still meet it when trained on to twice
    those steps. {_PEERS}"""
    columns = ["task", "threshold", "negent", "seeds", "held", "peer", "seeds"]
    return Section(title, method, columns, rows)


@case
def steps_on_short_tasks(data):
    rows = [_steps_row(task, 1000, 5, 3) for task in ("Pendulum", "InvertedPendulum", "CartPole")]
    return _steps_section("Real steps on short tasks", rows)


@case
def steps_on_long_tasks(data):
    plans = ("MountainCarContinuous", 3000, 5), ("Reacher", 3000, 5), ("cartpole-swingup", 8000, 3)
    return _steps_section("Real steps on long tasks", [_steps_row(*plan, 1) for plan in plans])


@case
def half_cheetah(data):
    goal = GOALS["HalfCheetah"]
    run = timed(lambda: [dreams.train(goal.env, 10_000, seed=seed).agent for seed in range(3)])
    agents, seconds, peer = run.value, run.cpu_seconds / 3, peers.kept("HalfCheetah", 0)
    rows = [
        ["negent", median_and_range([goal.score(goal.make(), each) for each in agents]), seconds],
        ["SAC", peer["score"], peer["cpu"]],
    ]
    method = f"Median (range) of 3 seeds, and one of SAC. {_TEST}"
    return Section("HalfCheetah-v5 at 10,000 steps", method, ["agent", "return", "CPU s"], rows)


def _cpu_time(task):
    """In a new process for each agent, with an empty cache: its first run is the cold one."""
    rows = []
    for name, module, seeds in ("negent", "agent", 5), ("SAC", "peers", 3):
        with tempfile.TemporaryDirectory() as cache:
            env = {**os.environ, "XLA_FLAGS": _ONE_THREAD, "JAX_COMPILATION_CACHE_DIR": cache}
            env["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
            command = [sys.executable, "-m", f"benchmarks.dreams.{module}", task, *range(seeds)]
            cold, *warm = map(json.loads, run_process(command, env=env).out.splitlines())
        warm_seconds = float(np.median([run["cpu"] for run in warm]))
        rows.append([name, cold["cpu"], warm_seconds, seeds - 1])
    method = f"""CPU seconds of training until the threshold is met, on one thread, imports and
    tests left out. Cold is a first run, with compiling; warm is the median of later seeds in the
    same process. {_PEERS}"""
    return Section(f"CPU time on {task}", method, ["agent", "cold", "warm", "warm seeds"], rows)


@case
def cpu_time_on_pendulum(data):
    return _cpu_time("Pendulum")


@case
def cpu_time_on_inverted_pendulum(data):
    return _cpu_time("InvertedPendulum")


@case
def awkward_tasks(data):
    goals = {
        "SparseGoal: sparse reward": Goal(datasets.SparseGoal, datasets.SparseGoal.solved, 100),
        "Hover: unstable, 5 actions": Goal(datasets.Hover, datasets.Hover.solved, 200),
        "Courier: Dict, MultiDiscrete": Goal(datasets.Courier, datasets.Courier.solved, 0),
        "MountainCar-v0: sparse, 3 actions": Goal("MountainCar-v0", -150, -80),
        "Acrobot-v1: sparse, 3 actions": Goal("Acrobot-v1", -120, -60),
    }
    rows = [
        [
            name,
            goal.threshold,
            median_and_range([race(goal, 2000, seed).steps for seed in range(2)]),
        ]
        for name, goal in goals.items()
    ]
    method = f"""Real steps until our own threshold is met, median (range) of 2 seeds, giving up at
    2,000. No peer was run. On the two sparse Gymnasium tasks, the curious policy can meet it before
    it has seen the goal. {_TEST}"""
    return Section("Real steps on awkward tasks", method, ["task", "threshold", "negent"], rows)


@case
def hidden_state(data):
    tasks = {
        "Pendulum without speed": (partial(hidden.only, "Pendulum-v1", 0, 1), 1500),
        "Pendulum, 3 steps late": (partial(hidden.Delayed, "Pendulum-v1", 3), 1500),
        "CartPole without speeds": (partial(hidden.only, "CartPole-v1", 0, 2), 1500),
        "InvertedPendulum, sine and cosine": (hidden.tied_pendulum, 600),
        "Pendulum in 32 x 32 pictures": (hidden.pendulum_pictures, 2500),
        "its bob alone, 7 of 2,304 pixels": (hidden.small_bob_pictures, 2500),
    }
    rows = []
    for name, (make, steps) in tasks.items():
        runs = [timed(partial(dreams.train, make(), steps, seed=seed)) for seed in range(3)]
        scores = [Goal(make, np.inf, np.inf).score(make(), run.value.agent) for run in runs]
        seconds = float(np.median([run.cpu_seconds for run in runs]))
        rows.append([name, steps, median_and_range(scores), seconds])
    method = f"""The final agent's return, median (range) of 3 seeds. The memory and the encoder
    were developed on these tasks. {_TEST}"""
    columns = ["task", "real steps", "return", "CPU s"]
    return Section("Hidden state, dead time and pictures", method, columns, rows)


@case
def control_suite(data):
    rows = []
    for task in "reacher-easy", "cheetah-run":
        steps, seconds, _ = zip(*(race(GOALS[task], 50_000, s) for s in range(3)), strict=True)
        rows.append([task, GOALS[task].threshold, median_and_range(steps), np.median(seconds)])
    method = f"""Real steps until we reach the return that is published for TD-MPC2 (Hansen et al.)
    at 100,000 steps, giving up at 50,000; median (range) of 3 seeds. {_TEST}"""
    return Section("DeepMind Control", method, ["task", "threshold", "negent", "CPU s"], rows)


if __name__ == "__main__":
    dreams.train  # noqa: B018  (imports are not timed)
    for number in sys.argv[2:]:
        print(json.dumps(race(GOALS[sys.argv[1]], 1000, int(number))._asdict()))
