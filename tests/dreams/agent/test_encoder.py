"""What the agent makes of its observations: memory, angles, ties, branches and pictures."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from benchmarks.dreams import hidden
from negent.dreams import datasets
from negent.dreams.agent import branching
from negent.dreams.agent.angles import find_angles
from negent.dreams.agent.history_window import Trial, remembered
from negent.dreams.agent.parameters import Config, Scales
from negent.dreams.agent.pictures import fit_scene
from negent.dreams.agent.portable import Window, read_observation
from negent.dreams.agent.regression import left_out_errors, polynomial_kernel, standardised
from negent.dreams.agent.settings import Settings
from negent.dreams.agent.spaces import describe
from negent.dreams.world_model.ties import Ties
from tests.dreams.agent.steps import random_steps

SETTINGS = Settings()


def plain(env, *window):
    return describe(env).encoder([], [], Window(*window))


def test_left_out_errors_are_those_of_refitting(monkeypatch):
    monkeypatch.setattr("negent.dreams.agent.regression._RIDGES", np.array([0.1]))
    rows, targets = np.random.default_rng(0).standard_normal((2, 12, 3))
    kernel = polynomial_kernel(rows)
    for row, errors in enumerate(left_out_errors(kernel, targets)):
        rest = np.arange(12) != row
        weights = np.linalg.solve(kernel[rest][:, rest] + 0.1 * np.eye(11), targets[rest])
        np.testing.assert_allclose(errors, targets[row] - kernel[row, rest] @ weights)


@pytest.mark.parametrize(
    ("make", "window"),
    [
        (lambda: gymnasium.make("Pendulum-v1"), (0, 0)),
        (lambda: gymnasium.make("Acrobot-v1"), (0, 0)),
        (datasets.Fork, (0, 0)),
        (datasets.Courier, (0, 0)),
        (lambda: datasets.Tank(0, noise=0.01), (0, 0)),
        (lambda: datasets.Tank(15, noise=0.005), (0, 15)),
        (lambda: hidden.only("Pendulum-v1", 0, 1), (1, 0)),
        (lambda: hidden.only("CartPole-v1", 0, 2), (1, 1)),
        (lambda: hidden.Delayed("CartPole-v1", 2), (0, 2)),
    ],
)
def test_the_memory_is_what_the_state_lacks(make, window):
    assert Trial(SETTINGS, plain(make()), random_steps(make(), 200)).choose() == window


def test_a_window_holds_the_past_and_a_dream_shifts_it():
    env = datasets.Courier()
    steps, encoder = random_steps(env, 60), plain(env, 2, 3)
    full, changes = remembered(encoder, steps), steps.next_states - steps.states
    past = [steps.states[9], changes[8], changes[7], *steps.actions[[8, 7, 6]]]
    np.testing.assert_array_equal(full.states[9], np.concatenate(past))
    assert full.first[50] and not full.states[50, 4:].any()
    assert remembered(encoder, steps.select(slice(5, None))).size == 52  # their past is unknown

    config = Config.of(describe(env), encoder, "invertible", SETTINGS)
    scales = Scales.of(config, full, full.rewards)
    contexts, _ = scales.examples(config, full, full.rewards)
    later = scales.states.apply(full.next_states)
    assert config.predicted == 8
    np.testing.assert_array_equal(contexts[:, config.carried], later[:, 8:])


def test_an_angle_that_turns_on_is_found_and_a_distance_is_not():
    steps = random_steps("Pendulum-v1", 200)
    cosine, sine, speed = np.vstack([steps.states, steps.next_states[-1]]).T
    angle = np.unwrap(np.arctan2(sine, cosine)) + 2 * np.pi * (np.arange(201) // 51)
    rows = np.column_stack([speed, angle])
    steps = steps._replace(states=rows[:-1], next_states=rows[1:])
    steps = steps.select(np.abs(np.diff(angle)) < 1)
    assert find_angles(SETTINGS, plain(datasets.Fork()), steps) == [1]
    steps = random_steps(datasets.Pointer(), 200)
    steps = steps._replace(states=steps.states / 60, next_states=steps.next_states / 60)
    assert find_angles(SETTINGS, plain(datasets.Pointer()), steps) == []


def test_noise_goes_across_a_tie_and_nowhere_else():
    rng = np.random.default_rng(0)
    angles, free = rng.uniform(-3, 3, (2, 200))
    rows = np.column_stack([np.cos(angles), np.sin(angles), free]).astype(np.float32)
    normals = Ties.of(SETTINGS.model, rows).across(rows[None], rng)[0]
    np.testing.assert_allclose(np.abs(normals), np.abs(rows) * [1, 1, 0], atol=1e-3)
    assert not len(Ties.of(SETTINGS.model, standardised(rng.random((200, 3)))).slopes)


def test_only_two_groups_of_errors_are_branches():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((200, 1))
    assert branching.branches(SETTINGS, 0.2 * noise + rng.choice([-0.7, 0.7], (200, 1)))
    for errors in noise, noise**3, 0.01 * np.sign(noise), 5.0 * (noise > 1.8):
        assert not branching.branches(SETTINGS, errors)
    assert branching.crps(noise[:, 0]) == pytest.approx(0.234, abs=0.03)  # N(0, 1) at its mean


def test_a_speck_is_found_within_a_third_of_a_pixel_also_where_it_never_was():
    env = datasets.Firefly()
    scene = fit_scene(SETTINGS, random_steps(env, 100).next_states.reshape(-1, 32, 32, 3))
    assert scene.kept == [0, 1, 6, 7]  # although each of two lamps shone half the time
    errors = []
    for seed in range(100, 140):
        centres = scene.moments(env.reset(seed=seed)[0].astype(float))[scene.kept]
        errors.append(np.abs(centres - (env.state[:2] * [1, -1] * 31 / 2.4).ravel()).max())
    assert np.quantile(errors, 0.9) < 1 / 3


def test_a_pole_that_never_leaves_its_place_gives_its_slant():
    frames = random_steps(hidden.cart_pole_pictures(), 150).next_states.reshape(-1, 64, 64, 1)
    scene, angles = fit_scene(SETTINGS, frames), random_steps("CartPole-v1", 150).next_states[:, 2]
    assert 3 in scene.kept and len(scene.colours) == 1
    assert np.corrcoef([scene.moments(frame)[3] for frame in frames], angles)[0, 1] > 0.98


def test_a_still_picture_gives_finite_readings():
    scene = fit_scene(SETTINGS, np.full((3, 8, 8, 1), 7.0))
    assert np.isfinite(scene.moments(np.full((8, 8, 1), 7.0))).all()


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_a_large_picture_is_shrunk_whichever_way_its_channels_lie(order):
    picture = np.random.default_rng(0).integers(256, size=(201, 150, 3), dtype=np.uint8)
    space = spaces.Box(0, 255, picture.transpose(order).shape, np.uint8)
    parts = describe(SimpleNamespace(observation_space=space, action_space=spaces.Discrete(2)))[0]
    row = read_observation(parts, picture.transpose(order)).reshape(100, 75, 3)
    np.testing.assert_allclose(row[7, 9], picture[14:16, 18:20].mean((0, 1)))
