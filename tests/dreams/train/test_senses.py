"""Agents that must remember, see or choose the BiGAN, from training to export."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit

from benchmarks.dreams import hidden
from negent import dreams
from negent.core.errors import InputError
from negent.core.store import save_model
from negent.dreams import datasets
from negent.dreams._train import api
from negent.dreams.agent.learner import Learner
from negent.dreams.agent.review import reviewed
from negent.dreams.agent.settings import Settings
from negent.dreams.agent.spaces import describe
from tests.dreams.agent.steps import random_steps


@pytest.fixture(scope="module")
def seeing():
    return dreams.train(hidden.small_bob_pictures, 150).agent


def test_a_dead_time_is_remembered():
    result = dreams.train(datasets.Tank, 300)
    assert result.to_dict()["memory"] == {"changes": 0, "actions": 6}
    assert dreams.eval(result.agent, env=datasets.Tank).mean_return > datasets.Tank.solved


def test_a_whole_state_gets_no_memory_and_no_bigan(pendulum):
    printed = pendulum.to_dict()
    assert not any(printed["memory"].values()) and printed["world_model"] == "invertible"


@pytest.mark.parametrize(("named", "kind"), [(None, "bigan"), ("invertible", "invertible")])
def test_branching_outcomes_get_the_bigan_unless_a_model_is_named(named, kind):
    env = TimeLimit(datasets.Fork(), 10)  # too short for random steps to reach a wall
    learner = Learner.new(describe(env), 10, Settings(named), 0)
    learner.experience = random_steps(env, 400)
    assert reviewed(learner).worlds[0].parameters.config.shape.kind == kind


def test_pictures_are_learned_over_several_sittings(seeing, tmp_path):
    seeing.save(tmp_path / "a")
    result = dreams.train(hidden.small_bob_pictures, 350, model=tmp_path / "a")
    assert len(result.agent.arrays["frames.states"]) == 500
    result = dreams.train(hidden.small_bob_pictures, 1000, model=result.agent)
    test = dreams.eval(result.agent, 5, seed=1000, env=hidden.small_bob_pictures)
    assert test.mean_return > -600  # random actions get -1,200
    assert all(figure._repr_png_() for figure in dreams.ideas(result.agent).figures().values())


@pytest.mark.parametrize("repeat", [1, 3])
def test_a_file_an_export_and_predict_all_act_alike(seeing, repeat, tmp_path):
    agent, env = (
        dreams.Agent(seeing.arrays, {**seeing.meta, "repeat": repeat}),
        hidden.small_bob_pictures(),
    )
    assert agent.encoder.window.changes
    agent.save(tmp_path / "a")
    agent.export(tmp_path / "a.py")
    others = dreams.Agent.load(tmp_path / "a"), runpy.run_path(tmp_path / "a.py")["policy"]
    state = None
    for seed in 0, 1:
        observation = env.reset(seed=seed)[0]
        for policy in agent, *others:
            policy.reset()
        for step in range(10):
            action = agent.act(observation)
            assert [other.act(observation) for other in others] == [action] * 2
            actions, state = agent.predict(np.stack([observation] * 2), state, [not step] * 2)
            np.testing.assert_allclose(actions, [action] * 2, atol=1e-6)
            observation = env.step(action)[0]


def test_a_saved_encoder_and_memory_still_serve():
    path = Path(__file__).parents[1] / "models" / "agent-pictures.negent"
    assert dreams.eval(path, 3, seed=1000, env=hidden.pendulum_pictures).mean_return > -300
    agent = dreams.train(hidden.pendulum_pictures, 25, model=path).agent
    assert agent.steps == 875 and "frames.states" not in agent.arrays


def test_a_replay_sees_and_remembers_as_training_did():
    env = hidden.small_bob_pictures
    agent = dreams.train(env, 175, without=["dreams"]).agent
    number, idea = len(agent.ideas) - 1, agent.ideas[-1]
    happened = dreams.ideas(agent, number, env=env).ideas[number].happened
    assert idea.dreamed[0, 2:].any()
    np.testing.assert_allclose(happened[0], idea.dreamed[0], atol=1e-4)


def test_ctrl_c_while_the_networks_start_afresh_keeps_the_trained_ones(monkeypatch):
    def learn(updates, width):
        if updates[0].world.parameters.config.states > 2:
            raise KeyboardInterrupt
        usual(updates, width)

    usual, kept = api.learn, []
    monkeypatch.setattr(api, "learn", learn)
    agent = dreams.train(hidden.small_bob_pictures, 300, callback=kept.append).agent
    picture = hidden.small_bob_pictures().reset(seed=0)[0]
    assert agent.steps == 100 and agent.act(picture) == kept[-1].act(picture)


def test_a_damaged_encoder_is_refused(seeing, tmp_path):
    names = [name for name in seeing.arrays if name.startswith("scenes")]
    for name in names:
        for bad in np.zeros((2, 2)), np.nan * seeing.arrays[name]:
            save_model(tmp_path / "a", "dreams.agent", {**seeing.arrays, name: bad}, seeing.meta)
            with pytest.raises(InputError, match="damaged"):
                dreams.Agent.load(tmp_path / "a")
    assert len(names) == 5
