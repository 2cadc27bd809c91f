"""Checkpoints, callbacks, and environments that misbehave."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.wrappers import TimeLimit

from negent import dreams
from negent.core.errors import InputError


class Failing(gymnasium.Wrapper):
    def __init__(self, how, at=130):
        super().__init__(gymnasium.make("Pendulum-v1"))
        self.how, self.left = how, at

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.left -= 1
        if self.left:
            return observation, reward, *rest
        if isinstance(self.how, BaseException):
            raise self.how
        return {
            "observation": (observation * np.nan, reward, *rest),
            "reward": (observation, np.nan, *rest),
            "size": (observation[:2], reward, *rest),
            "old gym": (observation, reward, False, {}),
        }[self.how]


@pytest.mark.parametrize(
    ("how", "at", "message"),
    [
        (RuntimeError("motor on fire"), 130, "raised RuntimeError at step 130: motor on fire"),
        ("observation", 130, r"NaN or infinity\) at step 130"),
        ("reward", 20, "a reward of NaN at step 20"),
        ("size", 20, "2 values where 3 belong"),
        ("old gym", 20, "4 values"),
    ],
)
def test_a_failing_environment_leaves_its_checkpoint(how, at, message, tmp_path):
    path = tmp_path / "agent.negent"
    with pytest.raises(dreams.TaskError, match=message) as caught:
        dreams.train(Failing(how, at), steps=400, save=path)
    kept = dreams.Agent.load(path)
    assert (
        kept.steps == caught.value.agent.steps == len(kept.arrays["experience.rewards"]) == at - 1
    )
    assert str(path) in str(caught.value)


def test_an_interrupt_keeps_the_agent_so_far():
    result = dreams.train(Failing(KeyboardInterrupt(), 60), steps=400)
    assert result.steps == 59 and result.to_dict()["interrupted"]


def test_steps_before_the_first_cycle_are_kept_but_replace_no_agent(tmp_path):
    for at in 20, 30:
        with pytest.raises(KeyboardInterrupt):
            dreams.train(Failing(KeyboardInterrupt(), at), save=tmp_path / "a")
        assert len(dreams.Agent.load(tmp_path / "a").arrays["experience.rewards"]) == 19


def test_an_interrupted_test_or_replay_says_so(brief):
    agent, idea = brief.agent, brief.agent.ideas[0]
    tested = dreams.eval(agent, 5, env=Failing(KeyboardInterrupt(), 450))
    assert len(tested.returns) == 2 and tested.to_dict()["interrupted"]
    replayed = dreams.ideas(agent, 0, env=Failing(KeyboardInterrupt(), len(idea.approach) + 4))
    assert len(replayed.ideas[0].happened) == 4 and replayed.to_dict()["interrupted"]
    assert not (brief.interrupted or dreams.eval(agent, 1).interrupted)


@pytest.mark.parametrize(
    ("trained", "kwargs", "named"),
    [
        ("Pendulum-v1", {"max_episode_steps": 30}, None),
        ("Pendulum-v1", {"max_episode_steps": 30}, "Pendulum-v1"),
        (PendulumEnv, {"max_episode_steps": 30}, PendulumEnv),
        (TimeLimit(PendulumEnv(), 30), None, PendulumEnv()),
        (TimeLimit(gymnasium.make("Pendulum-v1", max_episode_steps=30), 90), None, None),
    ],
)
def test_eval_keeps_the_time_limit_of_training(trained, kwargs, named):
    agent = dreams.train(trained, 1, env_kwargs=kwargs).agent
    assert dreams.eval(agent, 1, env=named).lengths == [30]
    longer = {"max_episode_steps": 40}
    assert dreams.eval(agent, 1, env=PendulumEnv, env_kwargs=longer).lengths == [40]


def test_a_callback_stops_training():
    assert dreams.train("Pendulum-v1", 400, callback=lambda agent: agent.steps > 0).steps == 50


def test_resuming_keeps_what_was_learned(saved):
    result = dreams.train("Pendulum-v1", steps=10, model=saved)
    assert result.steps == 410 and len(result.episodes) == 2
    assert dreams.eval(result.agent, seed=1000).mean_return > -200


def test_a_single_step_is_enough_to_run():
    result = dreams.train("Pendulum-v1", steps=1)
    assert result.to_dict()["steps"] == 1 and result.figures()


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (spaces.Box(0, 255, (2000, 1500, 3), np.uint8), spaces.Discrete(2), "8,388,608"),
        (spaces.Dict(eye=spaces.Box(0, 1, (84, 84, 65))), spaces.Discrete(2), "65 channels"),
        (spaces.Text(5), spaces.Discrete(2), "Text"),
        (spaces.Discrete(10**12), spaces.Discrete(2), "1,024"),
        (spaces.Discrete(2), spaces.Discrete(129), "from 1 to 128"),
        (spaces.Discrete(2), spaces.Dict(a=spaces.Discrete(2)), "Dict"),
    ],
)
def test_spaces_that_cannot_be_used(observations, actions, message):
    env = gymnasium.Env()
    env.observation_space, env.action_space = observations, actions
    with pytest.raises(InputError, match=message):
        dreams.train(env)
