import gymnasium
import numpy as np

from negent.dreams.agent.experience import Experience
from negent.dreams.agent.portable import read_observation
from negent.dreams.agent.spaces import describe


def random_steps(env, steps):
    env = gymnasium.make(env) if isinstance(env, str) else env
    rng, rows = np.random.default_rng(0), []
    env.action_space.seed(0)
    described, over, action = describe(env), True, env.action_space.sample()
    for step in range(steps):
        if first := over:
            before = read_observation(described.observations, env.reset(seed=step)[0])
        action = env.action_space.sample() if rng.random() < 0.35 else action
        after, reward, ended, cut, _ = env.step(action)
        after = read_observation(described.observations, after)
        rows.append((before, described.read_action(action), reward, after, ended, first, step, 0))
        before, over = after, ended or cut
    empty = Experience.empty(described.observed_columns, described.action_columns)
    return empty.extended(list(zip(*rows, strict=True)))
