"""All that an agent has learned, and how new experience changes it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.dreams.agent import schedule
from negent.dreams.agent.experience import Experience
from negent.dreams.agent.history import Cycle, Episode, Trace
from negent.dreams.agent.ideas import Idea
from negent.dreams.agent.parameters import Config
from negent.dreams.agent.portable import Encoder, Window
from negent.dreams.agent.rewards import RewardStatistics, appraise
from negent.dreams.agent.settings import Settings
from negent.dreams.agent.spaces import Spaces, blank_scene
from negent.dreams.agent.world import Impression, World
from negent.dreams.regimes.symbols import window_slopes


@dataclass(eq=False)
class Learner:
    spaces: Spaces
    settings: Settings
    rng: np.random.Generator
    experience: Experience
    worlds: list[World]
    limit: int | None
    encoder: Encoder
    kind: str
    """Of the world models."""
    frames: Experience | None
    """The steps with their pictures, for as long as the encoder may change."""
    repeat: int = 1
    steps: int = 0
    learned: int = 0
    """How many rows of the experience have been learned from."""
    active: int = 0
    suspicious: bool = False
    """Whether the last cycle raised the alarm, and waits for the next to confirm it."""
    surprised: bool = True
    free_energy: float | None = None
    """The median over the last new steps, before they were learned."""
    ideas: list[Idea] = field(default_factory=list)
    episodes: list[Episode] = field(default_factory=list)
    cycles: list[Cycle] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace.empty)

    def __post_init__(self) -> None:
        self.config = Config.of(self.spaces, self.encoder, self.kind, self.settings)

    @staticmethod
    def new(
        spaces: Spaces,
        limit: int | None,
        settings: Settings,
        seed: int,
        encoder: Encoder | None = None,
        kind: str | None = None,
    ) -> "Learner":
        scenes = [blank_scene(part["picture"]) for part in spaces.pictures]
        encoder = encoder or spaces.encoder(scenes, [], Window())
        kind, rng = kind or settings.world_model or "invertible", np.random.default_rng(seed)
        experience = Experience.empty(encoder.columns, spaces.action_columns)
        frames = Experience.empty(spaces.observed_columns, spaces.action_columns, np.float32)
        senses = encoder, kind, frames if scenes else None
        learner = Learner(spaces, settings, rng, experience, [], limit, *senses)
        learner.worlds.append(World.new(learner.config, learner.rng))
        return learner

    def become(self, other: "Learner") -> None:
        """Take over all that `other` holds, in one step that Ctrl-C cannot split."""
        vars(self).update(vars(other))

    @property
    def world(self) -> World:
        return self.worlds[self.active]

    @property
    def episode_length(self) -> int:
        return self.limit or self.settings.usual_limit

    @property
    def discount(self) -> float:
        return schedule.discount_for(self.settings, self.episode_length, self.repeat)

    def reward_statistics(self) -> RewardStatistics:
        return appraise(self.experience, self.discount)

    def window_features(self) -> Floats:
        """What the first world's model gets wrong, in each window of the experience."""
        forecasts = self.worlds[0].impression(self.experience).forecasts
        # Bounded, since in another world the slopes vary too much to be told from its borders.
        return np.tanh(window_slopes(forecasts.latents, forecasts.contexts, self.settings.window))

    def adopt(self, world: World, phases: Ints) -> None:
        """End a cycle with the updated world, whose dreams had so many steps in each phase."""
        self.worlds[self.active], self.learned = world, self.experience.size
        levels: Any = map(float, (*world.lucidity, *world.parameters.thresholds))
        cycle = Cycle(self.steps, self.active, self.free_energy, *levels, *phases.tolist())
        self.cycles.append(cycle)

    def record(self, impression: Impression) -> None:
        """Keep what the active world made of the new steps, before it learns them."""
        world = self.world
        waking, lucid, _ = world.parameters.thresholds
        steps = self.experience.steps[self.learned :]
        energies = impression.e_world - waking, impression.e_dream - lucid
        self.trace = self.trace.followed_by(Trace(steps, *energies, impression.phases))
        forecasts = world.forecasts.followed_by(impression.forecasts)
        forecasts = forecasts.latest(self.settings.forecasts[1])
        self.worlds[self.active] = world._replace(forecasts=forecasts)
        self.surprised = bool(np.mean(impression.phases > 0) > 0.5)
        self.free_energy = float(np.median(impression.free_energy))
