"""Everything that a dream needs: the networks, and the scales between them and the world."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from negent.core.arrays import Array, Floats32
from negent.dreams.agent.experience import Experience
from negent.dreams.agent.portable import Encoder
from negent.dreams.agent.rewards import RewardStatistics
from negent.dreams.agent.settings import Settings
from negent.dreams.agent.spaces import Groups, Spaces, state_groups
from negent.dreams.world_model.api import KINDS
from negent.dreams.world_model.energies import Energies, Thresholds
from negent.dreams.world_model.ensemble import ENDINGS, Ensemble, Shape
from negent.dreams.world_model.networks import MLP
from negent.dreams.world_model.runtime import Tensor, eqx, to_device
from negent.dreams.world_model.scaling import Standard


class Config(NamedTuple):
    """All that the agent's kernels are compiled for."""

    settings: Settings
    shape: Shape
    states: int
    actions: int
    state_groups: Groups
    action_groups: Groups
    carried: tuple[int, ...]
    """The state's last columns are memory, and are copied from these of the state and action.

    The model predicts the others. They include the latest change, so that it learns an
    acceleration on a scale of its own.
    """

    @staticmethod
    def of(spaces: Spaces, encoder: Encoder, kind: str, settings: Settings) -> "Config":
        states, actions, groups = encoder.columns, spaces.action_columns, state_groups(encoder)
        categories = tuple(column for group in groups for column in range(*group))
        readings, change = len(encoder.quantities), int(encoder.quantities.sum())
        split = states - encoder.window.actions * actions
        past_actions = [*range(states, states + actions), *range(split, states)][: states - split]
        carried = *range(readings, split - change), *past_actions
        outcomes = states - len(carried) + 1
        shape = Shape(kind, states + actions, outcomes, outcomes, settings.model, categories)
        return Config(settings, shape, states, actions, groups, spaces.action_groups, carried)

    @property
    def predicted(self) -> int:
        return self.states - len(self.carried)

    @property
    def measured(self) -> Floats32:
        """1 for each predicted column that is a quantity, and 0 for a one-hot one."""
        return np.float32(1) - np.isin(np.arange(self.predicted), self.shape.categories)

    @property
    def loose(self) -> Floats32:
        """1 for each column of the state that may be perturbed."""
        return np.pad(self.measured, (0, len(self.carried)))

    def outcomes(self, experience: Experience, running: Array) -> Array:
        """The change in the state (or the next one-hot choice), then the running reward."""
        changes = experience.next_states - self.loose * experience.states
        return np.column_stack([changes[:, : self.predicted], running])


class Scales(NamedTuple):
    states: Standard
    outcomes: Standard

    @staticmethod
    def of(config: Config, experience: Experience, running: Array) -> "Scales":
        seen = np.concatenate([experience.states, experience.next_states])
        scales = Standard.of(seen), Standard.of(config.outcomes(experience, running))
        for scale in scales:
            scale.mean[list(config.shape.categories)] = 0
            scale.deviation[list(config.shape.categories)] = 1
        for part, of_action in zip(scales[0], (0, 1), strict=True):
            for column, source in enumerate(config.carried, config.predicted):
                part[column] = part[source] if source < config.states else of_action
        return Scales(*scales)

    def examples(
        self, config: Config, experience: Experience, running: Array
    ) -> tuple[Floats32, Floats32]:
        """The contexts and outcomes of some decisions, whose running rewards are given."""
        contexts = np.concatenate([self.states.apply(experience.states), experience.actions], 1)
        return contexts, self.outcomes.apply(config.outcomes(experience, running))


class Rules(NamedTuple):
    """How an outcome becomes the next state and a reward, in the units of a dream."""

    outcome: Tensor
    """Four rows for the state and the reward: gain, offset, lowest, highest."""
    endings: Tensor
    """Two rows for the endings: whether each was ever seen, and what it is worth."""
    values: Tensor
    """The lowest and the highest value of a state."""
    discount: Tensor
    caution: Tensor
    """The price of E_world. It is negative while there is no reward to seek: curiosity."""


def rules_for(
    config: Config,
    scales: Scales,
    experience: Experience,
    statistics: RewardStatistics,
    discount: float,
    caution: float,
) -> Rules:
    settings, running = config.settings, statistics.running
    kinds = [statistics.endings[rows] for rows in ending_labels(experience, statistics).T > 0]
    worth = np.array([kind.mean() if len(kind) else 0.0 for kind in kinds])
    unit = max(running.std(), np.ptp(running) / 4, (1 - discount) * np.abs(worth).max())
    per_reward = 1 / unit if unit > 1e-9 * np.abs(running).max() and caution >= 0 else 0.0

    states = scales.states.apply(np.concatenate([experience.states, experience.next_states]))
    states = states[:, : config.predicted]
    rewards = (running - running.mean()) * per_reward
    reach = np.append(np.ptp(states, axis=0), np.ptp(rewards))
    margins = settings.state_margin * config.measured
    below, above = (reach * np.append(margins, margin) for margin in settings.reward_margins)
    low = np.append(states.min(0), rewards.min()) - below
    high = np.append(states.max(0), rewards.max()) + above
    per_outcome = np.append(1 / scales.states.unit[: config.predicted], per_reward)
    offset = np.append(scales.outcomes.mean[:-1], scales.outcomes.mean[-1] - running.mean())
    outcome = [scales.outcomes.deviation * per_outcome, offset * per_outcome, low, high]

    worth, price = worth * per_reward, settings.most_novelty * caution
    extremes = np.array([low[-1] - max(price, 0), high[-1] - min(price, 0)])
    values = extremes / (1 - discount) + [min(worth.min(), 0), max(worth.max(), 0)]
    endings = [[len(kind) > 0 for kind in kinds], worth]
    parts = outcome, endings, values, discount, caution
    return Rules(*(np.asarray(part, np.float32) for part in parts))


def ending_labels(experience: Experience, statistics: RewardStatistics) -> Floats32:
    good = statistics.endings > 0
    return np.column_stack([good, experience.terminated & ~good]).astype(np.float32)


class Parameters(eqx.Module):
    config: Config = eqx.field(static=True)
    model: Ensemble
    energies: Energies
    thresholds: Thresholds
    actor: MLP
    critic: MLP
    rules: Rules

    @classmethod
    def new(cls, config: Config, rng: np.random.Generator) -> Self:
        shape, rules = config.shape, [(4, config.shape.outcomes), (2, ENDINGS), 2, (), ()]
        hidden = config.states, config.settings.width, config.settings.width
        return cls(
            config,
            KINDS[shape.kind].new(shape, rng),
            Energies.new(config.states, shape.latents, shape.settings, rng),
            Thresholds(*np.zeros(3, np.float32)),
            MLP.new(rng, shape.settings, [*hidden, config.actions]),
            MLP.new(rng, shape.settings, [*hidden, 1]),
            Rules(*(np.zeros(size, np.float32) for size in rules)),
        )

    def on_device(self) -> Self:
        """The same, ready for many dreams. NumPy code reads the thresholds and rules."""
        return replace(to_device(self), thresholds=self.thresholds, rules=self.rules)
