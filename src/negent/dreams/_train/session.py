"""One agent's sitting: its environment, its learner and its checkpoints."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from negent.core.errors import InputError, check_limits
from negent.core.io.files import PathLike
from negent.dreams._train.result import Training
from negent.dreams.agent.acting import Collector
from negent.dreams.agent.checkpoint import to_agent, to_learner
from negent.dreams.agent.environment import Task, recipe_of
from negent.dreams.agent.history_window import remembered
from negent.dreams.agent.learner import Learner
from negent.dreams.agent.settings import Device, Settings
from negent.dreams.agent.trained import Agent, as_agent

MAX_STEPS = 1_000_000
_SECONDS_BETWEEN_SAVES = 10


@dataclass(frozen=True)
class Request:
    """The arguments of `train` that several agents can share."""

    env: Any
    steps: int
    env_kwargs: Mapping[str, Any] | None = None
    model: Agent | PathLike | None = None
    transitions: Mapping[str, Any] | PathLike | None = None
    encoding: str | None = None
    device: Device | None = None

    def __post_init__(self) -> None:
        if not 0 <= (steps := self.steps) <= MAX_STEPS or steps != int(steps):
            raise InputError(f"steps must be a whole number from 0 to {MAX_STEPS:,}, not {steps}")


class Session:
    def __init__(
        self, request: Request, settings: Settings, task: Task, seed: int, file: PathLike | None
    ) -> None:
        check_limits(seed=seed)
        self.task, self.file = task, file
        self._recipe = recipe_of(request.env, request.env_kwargs)
        self.learner = learner = _begin(task, request.model, settings, seed)
        if request.transitions is not None:
            _add_logged(learner, request.transitions, request.encoding)
        if not (request.steps or learner.experience.size):
            raise InputError("there is nothing to learn from: give steps, or logged transitions")
        self.collector = Collector(learner, task, int(request.steps))
        self._saved, self._begun = time.perf_counter(), False

    @property
    def is_done(self) -> bool:
        return not (self.collector.steps_left or (self._has_backlog and not self._begun))

    @property
    def _has_backlog(self) -> bool:
        return self.learner.learned < self.learner.experience.size

    def collect(self) -> None:
        """Take a cycle's real steps, unless the agent came with steps that it has yet to learn."""
        learner, begun, self._begun = self.learner, self._begun, True
        few = learner.experience.size < learner.settings.random_steps[0]
        if not (begun or learner.cycles) and few:
            self.collector.act_at_random()
        elif begun or not self._has_backlog:
            self.collector.run_cycle()

    def agent(self) -> Agent:
        self.collector.hand_over()
        return to_agent(self.learner, self._recipe, self.task.limit)

    def save(self, *, if_due: bool = False) -> None:
        learner, due = self.learner, time.perf_counter() > self._saved + _SECONDS_BETWEEN_SAVES
        if self.file is not None and (due or not if_due) and (learner.steps or learner.cycles):
            self.agent().save(self.file)
            self._saved = time.perf_counter()

    def save_first_steps(self) -> None:
        """Real steps are dear, but an untrained agent must not take an older one's place."""
        if self.file is not None and not Path(self.file).exists():
            self.save()

    def result(self, started: float, interrupted: bool) -> Training:
        agent, learner = self.agent(), self.learner
        history = learner.episodes, learner.cycles, learner.trace, learner.window_features()
        seconds, window = time.perf_counter() - started, learner.settings.window
        return Training(self.task.name, agent, seconds, *history, window, interrupted)


def _begin(task: Task, model: Agent | PathLike | None, settings: Settings, seed: int) -> Learner:
    if model is None:
        return Learner.new(task.spaces, task.limit, settings, seed)
    agent, wanted = as_agent(model), settings.world_model
    try:
        task.check_fit(agent.spaces)
        own: Any = agent.meta.get("world_model") or "none"
        if wanted not in (None, own):
            raise InputError(f"the agent's world model is {own}, and cannot become {wanted}")
        learner = to_learner(agent, settings, seed)
    except InputError as error:
        raise InputError(error.cause, None if isinstance(model, Agent) else model) from error
    learner.limit = task.limit or learner.limit
    return learner


def _add_logged(learner: Learner, transitions: Any, encoding: str | None) -> None:
    from negent.dreams.agent.transitions import read_transitions  # brings in Arrow

    logged = read_transitions(transitions, learner.spaces, encoding)
    if learner.repeat > 1:
        raise InputError(
            f"the agent holds each action for {learner.repeat} steps, so single logged steps "
            "cannot be added to it; start a new agent from them"
        )
    logged.worlds[:] = learner.active
    learner.frames = learner.frames and learner.frames.extended(logged)
    sense = learner.encoder.sense
    logged = logged._replace(states=sense(logged.states), next_states=sense(logged.next_states))
    learner.experience = learner.experience.extended(remembered(learner.encoder, logged))
