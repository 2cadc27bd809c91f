"""SAC and PPO from sbx-rl, tuned for few steps.

`python -m benchmarks.dreams.peers TASK SEED...` trains them. Real steps do not depend on the
machine's load, so the tables of steps share the runs under build/benchmarks/peers, which
`make bench` empties first.
"""

import json
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np

from benchmarks.dreams.tasks import GOALS

_KEPT = Path("build/benchmarks/peers")
_PLANS = {
    # The most steps, the steps between tests, and the action repeat.
    "Pendulum": (2000, 50, 1),
    "InvertedPendulum": (3000, 50, 1),
    "CartPole": (20_000, 256, 1),
    "MountainCarContinuous": (12_000, 1000, 5),
    "Reacher": (7000, 250, 1),
    "cartpole-swingup": (20_000, 1000, 4),
    "HalfCheetah": (10_000, 10_000, 1),
}


class _Repeat(gymnasium.Wrapper):
    def __init__(self, env, repeat):
        super().__init__(env)
        self.repeat, self.steps = repeat, 0

    def step(self, action):
        total = 0.0
        for _ in range(self.repeat):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total, self.steps = total + reward, self.steps + 1
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


class _Greedy:
    def __init__(self, model):
        self._model = model

    def reset(self):
        pass

    def act(self, observation):
        return self._model.predict(observation, deterministic=True)[0]


def _new_model(task, env, seed):
    from sbx import PPO, SAC
    from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise

    if task == "CartPole":
        return PPO("MlpPolicy", env, n_steps=256, learning_rate=1e-3, seed=seed)
    options = {"learning_starts": 100}
    if task == "MountainCarContinuous":
        noise = OrnsteinUhlenbeckActionNoise(np.zeros(1), np.full(1, 0.5), dt=0.05)
        options = {"learning_starts": 40, "action_noise": noise}
    networks = {"net_arch": [64, 64], "layer_norm": True}
    options |= {"learning_rate": 3e-3, "gradient_steps": 10, "batch_size": 128}
    return SAC("MlpPolicy", env, policy_kwargs=networks, seed=seed, **options)


def train(task, seed):
    """Real steps and CPU seconds until the goal is met, tests left out; or else the last score."""
    import sbx  # noqa: F401  (imports are not timed)

    goal, (most, every, repeat) = GOALS[task], _PLANS[task]
    env, test = _Repeat(goal.make(), repeat), _Repeat(goal.make(), repeat)
    start = time.process_time()
    model = _new_model(task, env, seed)
    outcome, due = {"steps": None, "score": None}, every

    def go_on(*_):
        nonlocal start, due
        if env.steps < due:
            return True
        paused, due = time.process_time(), due + every
        if np.isinf(goal.threshold):
            outcome["score"] = goal.score(test, _Greedy(model))
        elif goal.is_met(test, _Greedy(model)):
            outcome["steps"] = env.steps
        start += time.process_time() - paused
        return outcome["steps"] is None and env.steps < most

    model.learn(10**9, callback=go_on)
    return {**outcome, "cpu": time.process_time() - start}


def kept(task, seed, *, afresh=False):
    file = _KEPT / f"{task}-{seed}.json"
    if afresh or not file.exists():
        _KEPT.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(train(task, seed)))
    return json.loads(file.read_text())


if __name__ == "__main__":
    for number in sys.argv[2:]:
        print(json.dumps(kept(sys.argv[1], int(number), afresh=True)))
