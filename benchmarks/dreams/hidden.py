"""Gymnasium's tasks with part of the state hidden, with a dead time, or seen through a camera."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation


def seen_as(name, view):
    """The task, whose observation is `view` of its own."""
    env = gymnasium.make(name, disable_env_checker=True)
    sample = np.asarray(view(env.reset(seed=0)[0]))
    bounds = (0, 255) if sample.dtype == np.uint8 else (-np.inf, np.inf)
    return TransformObservation(env, view, spaces.Box(*bounds, sample.shape, sample.dtype))


def only(name, *columns):
    return seen_as(name, lambda observation: observation[list(columns)])


class Delayed(gymnasium.Wrapper):
    def __init__(self, name, steps):
        super().__init__(gymnasium.make(name, disable_env_checker=True))
        self.steps = steps

    def reset(self, **options):
        self.queue = [0 * self.action_space.sample()] * self.steps
        return self.env.reset(**options)

    def step(self, action):
        self.queue.append(action)
        return self.env.step(self.queue.pop(0))


def tied_pendulum():
    """InvertedPendulum, with its angle as sine and cosine."""
    return seen_as("InvertedPendulum-v5", lambda o: np.r_[o[0], np.sin(o[1]), np.cos(o[1]), o[2:]])


def rod(start, end, radius, side=32):
    """How much of each pixel a round-ended rod covers. The picture spans -1 to 1."""
    points = np.stack(np.meshgrid(*[np.linspace(-1, 1, side)] * 2), -1) - start
    along = np.subtract(end, start)
    share = np.clip(points @ along / (along @ along + 1e-12), 0, 1)
    pixels = np.linalg.norm(points - share[..., None] * along, axis=-1) * side / 2
    return np.clip(radius + 0.5 - pixels, 0, 1)


def _grey(cover):
    return np.rint(255 * cover).astype(np.uint8)


def pendulum_pictures():
    return seen_as("Pendulum-v1", lambda o: _grey(rod([0, 0], -0.8 * o[[1, 0]], 1.5)))


def small_bob_pictures():
    """Only the bob shows: 7 of 2,304 pixels, with no smoothing, dark on a shaded wall."""
    wall = np.linspace(0.6, 0.9, 48)[:, None]

    def view(observation):
        bob = -0.85 * observation[[1, 0]]
        return _grey(np.where(rod(bob, bob, 1.5, 48) > 0.5, 0.1, wall))[None]

    return seen_as("Pendulum-v1", view)


def cart_pole_pictures():
    """Cart and pole have one colour."""

    def view(observation):
        x, angle = observation[0] / 3, observation[2]
        tip = [x + 0.9 * np.sin(angle), 0.5 - 0.9 * np.cos(angle)]
        cart = rod([x - 0.1, 0.5], [x + 0.1, 0.5], 2, 64)
        return _grey(np.maximum(cart, rod([x, 0.5], tip, 1, 64)))

    return seen_as("CartPole-v1", view)


def mountain_car_pictures():
    hills = np.abs(np.linspace(-1, 1, 48)[:, None] + 0.4 * np.sin(3 * np.linspace(-1.3, 0.7, 48)))

    def view(observation):
        car = [observation[0] + 0.3, -0.4 * np.sin(3 * observation[0]) - 0.05]
        return _grey(np.maximum(rod(car, car, 1.2, 48), 0.4 * (hills < 0.03)))[..., None]

    return seen_as("MountainCarContinuous-v0", view)
