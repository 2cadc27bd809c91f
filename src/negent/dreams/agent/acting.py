"""Collecting experience: the learner at work in its environment."""

from collections import deque
from typing import Any

import numpy as np

from negent.core.arrays import Floats, Floats32
from negent.dreams.agent import schedule
from negent.dreams.agent.environment import Task
from negent.dreams.agent.history import Episode
from negent.dreams.agent.history_window import recall
from negent.dreams.agent.idea_search import find_idea
from negent.dreams.agent.ideas import Idea, Recollection, remember
from negent.dreams.agent.learner import Learner
from negent.dreams.agent.parameters import Parameters
from negent.dreams.agent.planner import Planner
from negent.dreams.agent.portable import write_action
from negent.dreams.agent.review import sense_anew
from negent.dreams.agent.settings import MAX_WINDOW


class Collector:
    """Spends at most `budget` real steps, and adds them to the learner's experience."""

    _parameters: Parameters
    """This cycle's, on the device."""
    _planner: Planner
    """This episode's."""

    def __init__(self, learner: Learner, task: Task, budget: int) -> None:
        self._learner, self._task, self._budget = learner, task, budget
        self._state: Floats | None = None
        self._encoder = learner.encoder
        # The latest actions and what was then observed, from which a new encoder makes its state.
        self._recent: deque[tuple[Any, Floats]] = deque(maxlen=max(MAX_WINDOW) + 1)
        self._episode_seed, self._return = 0, 0.0
        self._taken: list[Floats32] = []
        self._rows: list[tuple[Any, ...]] = []
        self._frames: list[tuple[Any, ...]] = []

    @property
    def steps_left(self) -> int:
        return self._budget - self._task.steps

    def act_at_random(self) -> None:
        """The first steps, until the action repeat can be told."""
        learner, settings = self._learner, self._learner.settings
        action, (fewest, most) = self._random_action(), settings.random_steps
        while self.steps_left:
            for _ in range(min(fewest, self.steps_left)):
                if learner.rng.random() < settings.redraw:
                    action = self._random_action()
                self._take(action)
            self.hand_over()
            sensed = sense_anew(learner)[1]
            repeat = schedule.action_repeat(settings, sensed, learner.episode_length)
            if repeat == 1 or learner.config.state_groups:
                return
            if self._task.steps >= min(int(settings.random_share * learner.episode_length), most):
                if (longer := learner.experience.repeated(repeat)).size:
                    learner.repeat, learner.experience = repeat, longer
                    learner.frames = learner.frames and learner.frames.repeated(repeat)
                return

    def run_cycle(self) -> None:
        """Act on what was learned, until the next update is due."""
        learner, settings = self._learner, self._learner.settings
        self._parameters = learner.world.parameters.on_device()
        known = 0 if learner.suspicious else np.sum(learner.experience.worlds == learner.active)
        decisions = schedule.cycle_length(settings, int(known), learner.surprised)
        if settings.uses("ideas") and not learner.suspicious:
            statistics, returns = learner.reward_statistics(), [e.total for e in learner.episodes]
            if schedule.wants_to_explore(settings, statistics, len(learner.cycles), returns):
                self._explore(decisions if statistics.aimless else settings.cycle_lengths[0])
            elif settings.uses("memory"):
                self._think("reward")
        self._pursue(decisions)
        self.hand_over()

    def hand_over(self) -> None:
        learner = self._learner
        if self._rows:
            columns = list(zip(*self._rows, strict=True))
            learner.experience, self._rows = learner.experience.extended(columns), []
        if self._frames and learner.frames is not None:
            columns = list(zip(*self._frames, strict=True))
            learner.frames, self._frames = learner.frames.extended(columns), []

    def _explore(self, decisions: int) -> None:
        """Re-enact ideas for getting somewhere new."""
        learner = self._learner
        while self.steps_left and len(self._rows) < decisions - 1:
            idea = self._think("explore")
            if idea is None:  # the policy is as curious as any plan
                self._pursue(min(len(self._rows) + learner.settings.plan_length, decisions))
                continue
            happened, plan = [self._now()], deque(idea.actions)
            while plan and self.steps_left and self._state is not None:
                happened.append(self._take(plan.popleft()))
            learner.ideas[-1] = idea._replace(happened=np.array(happened))

    def _pursue(self, decisions: int) -> None:
        learner, settings = self._learner, self._learner.settings
        standard = learner.world.scales.states
        recollection = Recollection(learner.ideas, standard.unit, settings.plan_length)
        while self.steps_left and len(self._rows) < decisions:
            state = self._now()
            offers = recollection.offers(state, settings.offers)
            self._take(self._planner.decide(self._parameters, standard.apply(state), offers))

    def _think(self, kind: str) -> Idea | None:
        """Search for an idea from here, and store it if it is valid."""
        learner, world, start = self._learner, self._learner.world, self._now()
        standard, temperature = world.scales.states, float(world.lucidity.temperature)
        found = find_idea(
            self._parameters, standard.apply(start), temperature, learner.rng, kind == "explore"
        )
        if not found.gain > 0:
            return None
        idea = Idea(
            kind=kind,
            step=learner.steps,
            gain=found.gain,
            e_world=found.e_world,
            e_dream=found.e_dream,
            episode_seed=self._episode_seed,
            approach=np.array(self._taken, np.float32).reshape(-1, learner.config.actions),
            actions=found.actions,
            dreamed=np.vstack([start, standard.undo(found.states)]),
            happened=start[None],
        )
        learner.ideas = remember(learner.ideas, idea, learner.settings.kept_ideas)
        return idea

    def _random_action(self) -> Floats32:
        config = self._learner.config
        action = self._learner.rng.uniform(-1, 1, config.actions)
        for start, stop in config.action_groups:
            action[start:stop] = action[start:stop] == action[start:stop].max()
        return action.astype(np.float32)

    def _now(self) -> Floats:
        if self._state is None:
            # Each episode has a seed of its own, so that an idea can be replayed.
            self._episode_seed = int(self._learner.rng.integers(2**31))
            self._recent.clear()
            self._recent.append((None, self._task.reset(self._episode_seed)))
            self._return, self._taken = 0.0, []
            self._planner = Planner(self._learner.config, self._learner.rng)
        if self._state is None or self._encoder is not self._learner.encoder:
            self._encoder = self._learner.encoder
            self._state = recall(self._encoder, self._recent)[-1]
        return self._state

    def _take(self, code: Floats32) -> Floats:
        """Hold an action for one decision, and return where it led."""
        learner, state = self._learner, self._now()
        first, total, held = not self._taken, 0.0, 0
        terminated = truncated = False
        while held < learner.repeat and self.steps_left and not (terminated or truncated):
            action = write_action(learner.spaces.actions, code.astype(float))
            seen, reward, terminated, truncated = self._task.step(action)
            total, held, learner.steps = total + reward, held + 1, learner.steps + 1
            self._taken.append(code)
        after: Floats = self._encoder.after(state, code, self._encoder.sense(seen))
        if held == learner.repeat or terminated:
            facts = terminated, first, learner.steps, learner.active
            self._rows.append((state, code, total, after, *facts))
            if learner.frames is not None:
                self._frames.append((self._recent[-1][1], code, total, seen, *facts))
        self._recent.append((code, seen))
        self._state, self._return = after, self._return + total
        if terminated or truncated:
            learner.episodes.append(Episode(learner.steps, self._return, len(self._taken)))
            self._state = None
            if truncated and self._task.limit is None:
                learner.limit = max(learner.limit or 0, len(self._taken))
        return after
