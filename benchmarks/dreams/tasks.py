"""The tasks that agents are measured on, and the one test that they all take."""

import os
import time
from functools import partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np

EPISODES = 10
FIRST_SEED = 1000


class Control(gymnasium.Env):
    """A task of dm_control's suite."""

    def __init__(self, domain, task):
        os.environ.setdefault("MUJOCO_GL", "disable")
        from dm_control import suite

        self._env = suite.load(domain, task)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, self.reset()[0].shape, float)
        self.action_space = gymnasium.spaces.Box(-1, 1, self._env.action_spec().shape)

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self._env.task.random.seed(seed)
        return np.hstack(list(self._env.reset().observation.values())), {}

    def step(self, action):
        now = self._env.step(action)
        return np.hstack(list(now.observation.values())), now.reward, False, now.last(), {}


class Goal(NamedTuple):
    env: Any
    threshold: float
    perfect: float
    """No episode returns more, so a test can stop once the threshold is out of reach."""

    def make(self):
        return gymnasium.make(self.env) if isinstance(self.env, str) else self.env()

    def returns(self, env, agent, first_seed=FIRST_SEED):
        for episode in range(EPISODES):
            observation, _ = env.reset(seed=first_seed + episode)
            agent.reset()
            total, over = 0.0, False
            while not over:
                observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
                total, over = total + float(reward), terminated or truncated
            yield total

    def score(self, env, agent, first_seed=FIRST_SEED):
        return float(np.mean(list(self.returns(env, agent, first_seed))))

    def is_met(self, env, agent):
        slack = EPISODES * (self.perfect - self.threshold)
        return all((slack := slack - (self.perfect - r)) >= 0 for r in self.returns(env, agent))


GOALS = {
    "Pendulum": Goal("Pendulum-v1", -200, 0),
    "InvertedPendulum": Goal("InvertedPendulum-v5", 950, 1000),
    "CartPole": Goal("CartPole-v1", 475, 500),
    "MountainCarContinuous": Goal("MountainCarContinuous-v0", 90, 100),
    "Reacher": Goal("Reacher-v5", -6, 0),
    "cartpole-swingup": Goal(partial(Control, "cartpole", "swingup"), 800, 1000),
    "cheetah-run": Goal(partial(Control, "cheetah", "run"), 519, 1000),
    "reacher-easy": Goal(partial(Control, "reacher", "easy"), 937, 1000),
    "HalfCheetah": Goal("HalfCheetah-v5", np.inf, np.inf),
}


class Race(NamedTuple):
    steps: int | None
    cpu: float
    held: bool


def race(goal, most, seed, *, hold=False, **options):
    """Train negent until the goal is met; with `hold`, on to twice those steps."""
    from negent import dreams

    env, test, met_at, due = goal.make(), goal.make(), None, 0
    start = time.process_time()

    def is_over(agent):
        nonlocal start, met_at, due
        if met_at is None and agent.steps >= due:
            paused, due = time.process_time(), agent.steps * 1.05
            met_at = agent.steps if goal.is_met(test, agent) else None
            start += time.process_time() - paused
        return met_at is not None

    agent = dreams.train(env, most, seed=seed, callback=is_over, **options).agent
    cpu, held = time.process_time() - start, False
    if hold and met_at is not None:
        held = goal.is_met(test, dreams.train(env, met_at, seed=seed, model=agent).agent)
    return Race(met_at, cpu, held)


def median_and_range(values):
    """None stands for a run that never met its goal."""
    numbers = np.array([np.inf if value is None else value for value in values])
    low, middle, high = (
        "never" if np.isinf(value) else f"{value:,.0f}"
        for value in (numbers.min(), np.median(numbers), numbers.max())
    )
    return middle if len(values) == 1 else f"{middle} ({low} to {high})"
