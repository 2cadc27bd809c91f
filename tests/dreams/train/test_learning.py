"""The agent learns, with one setting, whatever the kind of task."""

import os
import signal
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from negent import dreams
from negent.dreams import datasets
from tests.conftest import loopback_cluster


def test_pendulum_swings_up_from_400_steps(pendulum):
    assert dreams.eval(pendulum.agent, seed=1000).mean_return > -300  # random actions get -1,200
    assert [episode.step for episode in pendulum.episodes] == [200, 400]


def test_free_energy_falls_and_all_phases_occur(pendulum):
    energies = [cycle.free_energy for cycle in pendulum.cycles[1:]]
    assert np.median(energies[-3:]) < np.median(energies[:3]) - 5
    assert min(pendulum.phases.values()) > 0
    assert {cycle.world for cycle in pendulum.cycles} == {0}


def test_ideas_of_both_kinds_are_found():
    agent = dreams.train("Pendulum-v1", 200, without=["dreams"]).agent  # its policy is easy to beat
    assert {idea.kind for idea in agent.ideas} == {"explore", "reward"}
    assert all(idea.gain > 0 for idea in agent.ideas)


def test_a_constant_sensor_a_short_limit_and_lopsided_bounds():
    class Checked(datasets.Pointer):
        steps = 0

        def step(self, action):
            assert self.action_space.contains(action)
            self.steps += 1
            return super().step(action)

    env = Checked()
    result = dreams.train(env, steps=130)
    assert env.steps == result.steps == 130
    assert [episode.length for episode in result.episodes] == [50, 50]
    assert all(np.isfinite(array).all() for array in result.agent.arrays.values())
    assert dreams.eval(result.agent, env=env).mean_return > env.solved


def test_dict_observations_and_multidiscrete_actions():
    agent = dreams.train(datasets.Courier, steps=400).agent
    assert dreams.eval(agent, env=datasets.Courier).mean_return > 1.5 * datasets.Courier.solved


class Corridor(gymnasium.Env):
    """Only the far end pays. It states no time limit."""

    observation_space, action_space = spaces.Discrete(12, start=1), spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        self.place, self.time = 1, 0
        return self.place, {}

    def step(self, action):
        self.place, self.time = max(self.place + action, 1), self.time + 1
        return self.place, float(self.place == 12), self.place == 12, self.time == 30, {}


def test_a_sparse_reward_among_discrete_states():
    """About one final policy in eight sticks in some cell, and rounding decides which."""
    for seed in 1, 2, 3:
        result = dreams.train(Corridor, steps=300, seed=seed)
        assert sum(episode.total for episode in result.episodes) >= 6
        if dreams.eval(result.agent, 1, env=Corridor).mean_return == 1:
            return
    pytest.fail("no policy reaches the far end")


def test_the_bigan_learns_too():
    agent = dreams.train("Pendulum-v1", steps=500, world_model="bigan").agent
    assert dreams.eval(agent, seed=1000).mean_return > -400  # random actions get -1,200


def test_a_changed_world_gets_a_symbol_and_the_old_one_returns(pendulum):
    result = dreams.train(datasets.ChangingPendulum(0, 200), steps=300, model=pendulum.agent)
    worlds = {cycle.step: cycle.world for cycle in result.cycles}
    assert {world for step, world in worlds.items() if 525 <= step <= 600} == {1}
    assert result.cycles[-1].world == 0
    assert dreams.eval(result.agent, env="Pendulum-v1", seed=1000).mean_return > -400
    assert result.orbit.count >= 2


def test_agents_in_threads_equal_single_ones(brief, tmp_path):
    many = dreams.train_many("Pendulum-v1", 75, seeds=[0, 1], save=tmp_path / "a.n")
    np.testing.assert_equal(many.runs[1].agent.arrays, brief.agent.arrays)
    np.testing.assert_equal(dreams.Agent.load(tmp_path / "a-0.n").arrays, many.runs[0].agent.arrays)
    assert many.plot().axes and many.listings() and list(many.to_frame())[-1] == "seed"
    assert not many.interrupted


def test_batched_agents_learn_the_weights_of_single_ones(tmp_path):
    """After one cycle, before acting on them has magnified the different rounding."""
    many = dreams.train_many("Pendulum-v1", 50, seeds=[0, 1], batched=True, save=tmp_path / "a.n")
    for seed in many.runs:
        batched = dreams.Agent.load(tmp_path / f"a-{seed}.n").arrays
        single = dreams.train("Pendulum-v1", 50, seed=seed).agent.arrays
        for name, array in single.items():
            assert np.abs(1.0 * batched[name] - array).sum() <= 0.01 * np.abs(array).sum(), name


def test_ctrl_c_keeps_every_agent_that_has_begun(tmp_path):
    def interrupt(stage, done, total):
        if done > 0:
            begun.add(threading.get_ident())
        if len(begun) == 2 and once.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)

    begun, once = set(), threading.Lock()
    many = dreams.train_many(
        "Pendulum-v1", 5000, seeds=[0, 1], threads=2, save=tmp_path / "a.n", progress=interrupt
    )
    assert many.to_dict()["interrupted"] and len(many.runs) == 2
    for seed, run in many.runs.items():
        assert run.interrupted and dreams.Agent.load(tmp_path / f"a-{seed}.n").steps == run.steps


def test_a_cluster_gives_the_same_agent_though_a_worker_dies(brief, tmp_path):
    def make(mark=tmp_path / "died"):
        if not mark.exists():
            mark.touch()
            os._exit(1)
        return gymnasium.make("Pendulum-v1")

    with loopback_cluster() as cluster:
        dreams.train_many(
            make, 75, seeds=[1], cluster=cluster.scheduler_address, save=tmp_path / "a"
        )
    assert (tmp_path / "died").exists()
    np.testing.assert_equal(dreams.Agent.load(tmp_path / "a").arrays, brief.agent.arrays)
