"""Small Gymnasium tasks of the kinds that trouble agents."""

from typing import Any

import numpy as np

from negent.core.errors import require_extra

require_extra("dreams")

import gymnasium  # noqa: E402
from gymnasium import spaces  # noqa: E402
from gymnasium.envs.classic_control.pendulum import PendulumEnv  # noqa: E402

Reply = tuple[Any, float, bool, bool, dict[str, Any]]


def _box(size: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, (size,), np.float64)


class _Task(gymnasium.Env[Any, Any]):
    """Cuts episodes off without stating a limit, as many users' environments do."""

    _length = 100
    solved: float
    """A mean return that only a good policy reaches."""
    state: Any

    def _start(self) -> Any:
        raise NotImplementedError

    def _move(self, action: Any) -> tuple[float, bool]:
        """Change the state; give the reward, and whether that ended the episode."""
        raise NotImplementedError

    def _observe(self) -> Any:
        return np.array(self.state)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state, self._time = self._start(), 0
        return self._observe(), {}

    def step(self, action: Any) -> Reply:
        reward, ended = self._move(action)
        self._time += 1
        return self._observe(), reward, ended, self._time >= self._length, {}


class SparseGoal(_Task):
    """A puck on a table earns 1 for each step in a small far circle, and nothing else."""

    solved = 50.0

    def __init__(self) -> None:
        self.observation_space, self.action_space = _box(4), spaces.Box(-1, 1, (2,))

    def _start(self) -> Any:
        return np.append(self.np_random.uniform(-0.8, -0.6, 2), [0, 0])

    def _move(self, action: Any) -> tuple[float, bool]:
        speed = 0.8 * self.state[2:] + 0.015 * action
        self.state = np.append(np.clip(self.state[:2] + speed, -1, 1), speed)
        return float(np.linalg.norm(self.state[:2] - [0.6, 0.5]) < 0.3), False


class Hover(_Task):
    """An unstable craft with five thrust levels must stay in its corridor."""

    _length = 200
    solved = 190.0

    def __init__(self) -> None:
        self.observation_space, self.action_space = _box(3), spaces.Discrete(5, start=-2)

    def _start(self) -> Any:
        return self.np_random.uniform(-0.1, 0.1, 3)

    def _move(self, action: Any) -> tuple[float, bool]:
        place, speed, thrust = self.state
        thrust += 0.5 * (action - thrust)
        speed += 0.1 * (3 * place + thrust) + 0.01 * self.np_random.standard_normal()
        self.state = np.array([place + 0.1 * speed, speed, thrust])
        return 1.0, bool(abs(self.state[0]) > 1)


class Courier(_Task):
    """Two three-way switches steer to a target that differs in each episode; a Dict is seen."""

    _length = 50
    solved = -12.0

    def __init__(self) -> None:
        self.observation_space = spaces.Dict(place=_box(2), target=_box(2))
        self.action_space = spaces.MultiDiscrete([3, 3])

    def _start(self) -> Any:
        return self.np_random.uniform(-1, 1, (2, 2))

    def _observe(self) -> Any:
        return {"place": self.state[0].copy(), "target": self.state[1].copy()}

    def _move(self, action: Any) -> tuple[float, bool]:
        self.state[0] = np.clip(self.state[0] + 0.1 * (action - 1), -1.5, 1.5)
        return -float(np.linalg.norm(self.state[0] - self.state[1])), False


class Pointer(_Task):
    """A cursor follows commands in screen pixels, to (600, 150). One sensor is stuck at 1."""

    _length = 50
    solved = -4.0

    def __init__(self) -> None:
        self.observation_space = _box(3)
        self.action_space = spaces.Box(
            np.array([0, 0], np.float32), np.array([800, 600], np.float32)
        )

    def _start(self) -> Any:
        return np.append(self.np_random.uniform([0, 0], [800, 600]), 1)

    def _move(self, action: Any) -> tuple[float, bool]:
        self.state[:2] += 0.2 * (action - self.state[:2])
        return -float(np.linalg.norm(self.state[:2] - [600, 150])) / 400, False


class Fork(_Task):
    """Each step, a gust throws a cart left or right. It should stay near the middle."""

    def __init__(self) -> None:
        self.observation_space, self.action_space = _box(2), spaces.Box(-1, 1, (1,))

    def _start(self) -> Any:
        return np.array([self.np_random.uniform(-1, 1), 0])

    def _move(self, action: Any) -> tuple[float, bool]:
        gust = self.np_random.choice([-0.1, 0.1]) + 0.01 * self.np_random.standard_normal()
        speed = 0.7 * self.state[1] + 0.15 * float(action[0])
        self.state = np.array([np.clip(self.state[0] + speed + gust, -3, 3), speed])
        return -abs(float(self.state[0])), False


class ChangingPendulum(gymnasium.wrappers.TimeLimit[Any, Any]):
    """Pendulum-v1, whose motor is wired the other way round from step `start` to step `end`."""

    def __init__(self, start: int = 400, end: int = 800) -> None:
        super().__init__(PendulumEnv(), 200)
        self._reversed, self._steps = range(start, end), 0

    def step(self, action: Any) -> Any:
        self._steps += 1
        return super().step(-action if self._steps - 1 in self._reversed else action)


class Tank(_Task):
    """Hold a level at its set point. The valve's water arrives `dead_time` steps later."""

    solved = -9.0

    def __init__(self, dead_time: int = 6, noise: float = 0.0) -> None:
        self.observation_space, self.action_space = _box(2), spaces.Box(0, 1, (1,))
        self._dead_time, self._noise = dead_time, noise

    def _start(self) -> Any:
        self._pipe = [0.5] * self._dead_time
        return self.np_random.uniform(0.2, 1.4, 2)

    def _observe(self) -> Any:
        return self.state + np.array([self.np_random.normal(0, self._noise), 0])

    def _move(self, action: Any) -> tuple[float, bool]:
        self._pipe.append(float(action[0]))
        level, setpoint = self.state
        self.state[0] = max(level + 0.15 * self._pipe.pop(0) - 0.1 * np.sqrt(level), 0)
        return -abs(self.state[0] - setpoint), False


class Firefly(_Task):
    """A camera sees a speck over rough ground. Push it to the lamp, which is moved each episode."""

    _length = 50
    solved = -13.0

    def __init__(self, side: int = 32) -> None:
        self.observation_space = spaces.Box(0, 255, (side, side, 3), np.uint8)
        self.action_space = spaces.Box(-1, 1, (2,))
        self._ground = np.random.default_rng(0).uniform(0, 90, (side, side, 3))
        self._grid = np.stack(np.meshgrid(*[np.linspace(-1.2, 1.2, side)] * 2), -1)

    def _start(self) -> Any:
        return np.vstack([self.np_random.uniform(-0.9, 0.9, (2, 2)), [0, 0]])

    def _observe(self) -> Any:
        picture = self._ground
        for place, colour in (self.state[1], [250, 60, 40]), (self.state[0], [200, 250, 90]):
            pixels = np.linalg.norm(self._grid - place, axis=-1) * len(picture) / 2.4
            picture = picture + np.clip(1.8 - pixels, 0, 1)[..., None] * (colour - picture)
        return np.clip(self.np_random.normal(picture, 3), 0, 255).astype(np.uint8)

    def _move(self, action: Any) -> tuple[float, bool]:
        self.state[2] = 0.8 * self.state[2] + 0.03 * action
        self.state[0] = np.clip(self.state[0] + self.state[2], -1, 1)
        return -float(np.linalg.norm(self.state[0] - self.state[1])), False
