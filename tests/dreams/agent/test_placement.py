"""An alarm makes a new world only if its steps contradict the known ones."""

import numpy as np
import pytest
from gymnasium.envs.classic_control import PendulumEnv

from negent.dreams.agent.change_detection import is_far_off
from negent.dreams.agent.checkpoint import to_learner
from negent.dreams.agent.placement import take_in
from negent.dreams.agent.settings import Settings


def after(learner, states, motor):
    """Add a step from each state, under a hard push."""
    env, rows = PendulumEnv(), []
    for state in states:
        env.state, push = np.array([np.arctan2(state[1], state[0]), state[2]]), np.sign(state[1])
        later, reward, *_ = env.step([2 * motor * push])
        rows.append((state, [push], reward, later, False, False, learner.steps, learner.active))
    learner.experience = learner.experience.extended(list(zip(*rows, strict=True)))


@pytest.fixture
def learner(pendulum):
    return to_learner(pendulum.agent, Settings(), 0)


def known(learner):
    return learner.experience.states[:100:4]


def test_lasting_errors_on_known_ground_are_another_world(learner):
    after(learner, known(learner), motor=-1)
    assert not take_in(learner)
    after(learner, known(learner), motor=-1)
    assert take_in(learner)
    assert learner.active == 1 and learner.experience.worlds.tolist() == [0] * 400 + [1] * 50


def test_errors_that_pass_are_not(learner):
    after(learner, known(learner), motor=-1)
    assert not take_in(learner)
    after(learner, known(learner), motor=1)
    assert take_in(learner) and len(learner.worlds) == 1


def test_nor_are_errors_on_new_ground_that_learning_ends(learner):
    after(learner, np.tile([0, 1e-3, 0], (50, 1)), motor=1)  # from the middle of the circle
    learner.suspicious = True
    assert is_far_off(learner.world, learner.world.impression(learner.experience).forecasts)
    assert take_in(learner) and len(learner.worlds) == 1
