"""The agent's parts against plain twins and known answers."""

from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from negent.dreams import Agent
from negent.dreams.agent import actor_critic, schedule
from negent.dreams.agent.checkpoint import to_learner
from negent.dreams.agent.lucidity import calibrate_phases
from negent.dreams.agent.portable import Window, read_observation, write_action
from negent.dreams.agent.rewards import appraise
from negent.dreams.agent.settings import Settings
from negent.dreams.agent.spaces import describe, reading_names
from negent.dreams.world_model import ensemble
from negent.dreams.world_model.energies import Thresholds
from tests.dreams.agent.steps import random_steps

SPACES = [
    spaces.Box(np.float32([0, -3, 2]), np.float32([800, -1, 2])),
    spaces.Box(-5, 5, (2, 2), np.int32),
    spaces.Box(0, 1, ()),
    spaces.Discrete(4, start=-1),
    spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[0, 1], [-2, 0]]),
    spaces.MultiBinary(3),
]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_an_action_survives_its_code(space):
    described = describe(SimpleNamespace(observation_space=space, action_space=space))
    space.seed(0)
    for _ in range(20):
        action = space.sample()
        again = write_action(described.actions, described.read_action(action))
        assert space.contains(again)
        np.testing.assert_allclose(again, action, atol=1e-3)


def test_open_action_bounds_are_closed():
    space = spaces.Box(np.float32([-np.inf, 5, -np.inf]), np.float32([np.inf, np.inf, -5]))
    actions = describe(SimpleNamespace(observation_space=space, action_space=space)).actions
    assert (actions["low"], actions["high"]) == ([-1, 5, -7], [1, 7, -5])


def test_observations_flatten_as_gymnasium_does():
    space = spaces.Dict(a=SPACES[0], b=spaces.Tuple(SPACES[1:5]), seed=0)
    described = describe(SimpleNamespace(observation_space=space, action_space=SPACES[0]))
    observation = space.sample()
    row = read_observation(described.observations, observation)
    np.testing.assert_allclose(row, spaces.flatten(space, observation))
    assert len(reading_names(described.encoder([], [], Window()))) == len(row)
    np.testing.assert_array_equal(described.read_observations(observation)[0], [row])


@pytest.mark.parametrize(
    ("name", "aimless", "repeats"),
    [
        ("Pendulum-v1", False, [1]),
        ("CartPole-v1", False, [1]),
        ("MountainCarContinuous-v0", True, range(2, 9)),
        ("MountainCar-v0", True, range(2, 5)),
        ("Acrobot-v1", True, [1]),
    ],
)
def test_the_action_repeat_comes_from_the_data(name, aimless, repeats):
    experience = random_steps(name, 150)
    assert appraise(experience, 0.99).aimless == aimless
    assert (
        schedule.action_repeat(Settings(), experience, gymnasium.spec(name).max_episode_steps)
        in repeats
    )


def test_one_prize_stands_out_from_action_costs():
    experience = random_steps("MountainCarContinuous-v0", 150)
    experience.rewards[70:73] += 1
    prospects = appraise(experience, 0.99)
    assert (prospects.successes, list(np.flatnonzero(prospects.rare))) == (1, [70, 71, 72])


def test_held_actions_become_longer_decisions():
    steps = random_steps("Pendulum-v1", 260)
    starts = [
        t
        for t in range(258)
        if np.ptp(steps.actions[t : t + 3]) == 0 and t // 200 == (t + 2) // 200
    ]
    longer = steps.repeated(3)
    np.testing.assert_array_equal(longer.states, steps.states[starts])
    np.testing.assert_array_equal(longer.next_states, steps.next_states[np.add(starts, 2)])
    np.testing.assert_allclose(longer.rewards, [steps.rewards[t : t + 3].sum() for t in starts])


def test_lucid_steps_are_discounted_and_incoherent_ones_end_the_dream():
    reward, going, values = np.random.default_rng(0).uniform(0.5, 1, (3, 16)).astype(np.float32)
    e_dream = np.zeros(16, np.float32)
    e_dream[[3, 9]] = 1.5, 2.5
    rules = SimpleNamespace(caution=0.0, discount=0.9)
    config = SimpleNamespace(settings=Settings())
    parameters = SimpleNamespace(config=config, rules=rules, thresholds=Thresholds(0, 1, 2))
    steps = SimpleNamespace(reward=reward, going=going)
    returns, alive = actor_critic.lambda_returns(parameters, steps, 0 * e_dream, e_dream, values)
    expected = reward[9] + 0.9 * going[9] * values[9]
    for t in reversed(range(9)):
        trust = 0.8 if t == 3 else 0.95
        expected = reward[t] + 0.9 * going[t] * (trust * expected + (1 - trust) * values[t])
    assert returns[0] == pytest.approx(expected, rel=1e-5)
    assert alive[9] == pytest.approx(going[:9].prod(), rel=1e-4) and alive[10] < 1e-8


def test_the_temperature_holds_dreams_lucid_from_either_extreme():
    agent = Agent.load(Path(__file__).parents[1] / "models" / "agent.negent")
    learner = to_learner(agent, Settings(), 0)
    world, experience = learner.world, learner.experience
    examples = world.scales.examples(learner.config, experience, experience.rewards)
    known = ensemble.read(world.parameters.model, *examples)
    states = world.scales.states.apply(experience.states)

    def shares(temperature, steered):
        for _ in range(20):
            data = states, known, world.forecasts.lost
            lucidity = calibrate_phases(world.parameters, *data, temperature, learner.rng)[1]
            temperature = lucidity.temperature if steered else temperature
            yield lucidity.share

    assert np.mean([*shares(0.5, False)]) < 0.22 and np.mean([*shares(30.0, False)]) > 0.38
    for start in 0.5, 30.0:
        assert np.mean([*shares(start, True)][10:]) == pytest.approx(0.3, abs=0.07)
