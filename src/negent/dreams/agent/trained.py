"""A trained agent. Acting, saving and loading need NumPy alone."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Self

import numpy as np

from negent.core.arrays import Array, Floats
from negent.core.errors import InputError
from negent.core.io.files import PathLike
from negent.core.store import load_model, model_kind, save_model
from negent.dreams.agent import portable
from negent.dreams.agent.encoder_storage import restore_encoder
from negent.dreams.agent.ideas import Idea, restore_ideas
from negent.dreams.agent.settings import MAX_REPEAT
from negent.dreams.agent.spaces import Spaces
from negent.dreams.control import controller
from negent.dreams.exporting import export_policy

KIND = "dreams.agent"


class Agent:
    """A controller, together with all that is needed to go on training it.

    Call `reset()` at the start of an episode and `act(observation)` at every step.
    """

    def __init__(self, arrays: Mapping[str, Array], meta: Mapping[str, Any]) -> None:
        self.arrays, self.meta = arrays, meta
        self.spaces = Spaces(meta["observations"], meta["actions"])
        self.spaces.check_size()
        self.steps, self.repeat = int(meta["steps"]), int(meta["repeat"])
        limit = meta.get("time_limit", meta["limit"])  # older files hold only the latter
        self.time_limit = None if limit is None else max(int(limit), 1)
        layers = [arrays[f"policy.layers.{index}"] for index in range(6)]
        scales = arrays["policy.mean"], arrays["policy.unit"]
        self.encoder = restore_encoder(arrays, meta, self.spaces)
        self._policy = portable.Policy(
            self.encoder, self.spaces.actions, self.repeat, *scales, layers
        )
        self.ideas: list[Idea] = restore_ideas(arrays, meta["ideas"], self.encoder)
        self._check()

    def _check(self) -> None:
        policy, states = self._policy, self.encoder.columns
        widths = [states, *(bias.shape[-1] for bias in policy.layers[1:-1:2])]
        shapes: list[tuple[int, ...]] = [(states,)] * 2
        for inputs, outputs in pairwise([*widths, self.spaces.action_columns]):
            shapes += [(inputs, outputs), (1, outputs)]
        parts = [policy.mean, policy.unit, *policy.layers]
        if [part.shape for part in parts] != shapes or not 1 <= self.repeat <= MAX_REPEAT:
            raise ValueError("the policy does not fit its spaces")
        if not (all(np.isfinite(part).all() for part in parts) and policy.unit.all()):
            raise ValueError("the policy is not finite")
        portable.write_action(self.spaces.actions, policy.decide(policy.mean))

    def reset(self) -> None:
        """Start an episode."""
        self._policy.reset()

    def act(self, observation: Any) -> Any:
        """The action for one observation, both as the environment has them."""
        try:
            return self._policy.act(observation)
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"the observation cannot be used: {error}") from error

    def predict(
        self,
        observation: Any,
        state: tuple[Array, ...] | None = None,
        episode_start: Array | None = None,
        deterministic: bool = True,
    ) -> tuple[Array, tuple[Array, ...]]:
        """Actions for one observation or a batch, as a Stable-Baselines3 model gives them.

        Hand the returned state back in: it holds the memory and the repeated actions. The
        policy is always deterministic.
        """
        rows, batched = self._rows(observation)
        readings, ages = self.encoder.sense(rows), np.zeros(len(rows), np.int64)
        states, due = self.encoder.begin(readings), np.array(True)
        if state is not None:
            ages = np.where(False if episode_start is None else episode_start, 0, state[1])
            due = ages[:, None] % self.repeat == 0
            later = np.where(due, self.encoder.after(state[2], state[0], readings), state[2])
            states = np.where(ages[:, None] == 0, states, later)
        codes = self._policy.decide(states)
        codes = codes if state is None else np.where(due, codes, state[0])
        actions = np.array([portable.write_action(self.spaces.actions, code) for code in codes])
        return actions if batched else actions[0], (codes, ages + 1, states)

    def _rows(self, observation: Any) -> tuple[Floats, bool]:
        try:
            return self.spaces.read_observations(observation)
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"the observation cannot be used: {error}") from error

    def save(self, path: PathLike) -> None:
        """Write the policy, the world models, the experience and the ideas to one file."""
        save_model(path, KIND, self.arrays, self.meta)

    @classmethod
    def load(cls, path: PathLike) -> "Self | controller.Controller":
        """Read what `save` wrote, or a plant's controller, which acts and exports alike."""
        if model_kind(path) == controller.KIND:
            return controller.Controller.load(path)
        return cls._load(path)

    @classmethod
    def _load(cls, path: PathLike) -> Self:
        with load_model(path, KIND) as (arrays, meta):
            return cls(arrays, meta)

    def export(self, path: PathLike) -> None:
        """Write the policy as a Python module that needs NumPy alone; import `policy` from it."""
        policy = self._policy
        numbers = policy.mean, policy.unit, policy.layers
        parts = self.encoder, self.spaces.actions, self.repeat, *numbers
        export_policy(path, portable, parts)

    def __repr__(self) -> str:
        return f"<Agent: trained for {self.steps:,} steps, with {len(self.ideas)} ideas>"


def as_agent(model: Agent | PathLike) -> Agent:
    return model if isinstance(model, Agent) else Agent._load(model)
