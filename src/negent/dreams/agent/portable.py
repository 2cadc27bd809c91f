"""A controller learned by negent. It needs NumPy alone.

Call `policy.reset()` at the start of an episode and `policy.act(observation)` at every step.
"""

from typing import Any

import numpy as np


def read_observation(parts: list[dict[str, Any]], observation: Any, batch: Any = ()) -> Any:
    """An observation as a row of numbers, in which each choice is one-hot; or a batch as rows."""
    columns = []
    for part in parts:
        value = observation
        for key in part["path"]:
            value = value[key]
        value = np.asarray(value, float).reshape(*batch, -1)
        if value.shape[-1] != part["size"]:
            raise ValueError(f"it has {value.shape[-1]} values where {part['size']} belong")
        if "choices" not in part:
            columns.append(value)
            continue
        for choice, first, count in zip(value.T, part["first"], part["choices"], strict=True):
            columns.append(np.equal.outer(choice, np.arange(first, first + count)))
            if not columns[-1].any(-1).all():
                raise ValueError(f"it holds a choice outside {first} to {first + count - 1}")
    row = np.concatenate(columns, -1, dtype=float)
    if not np.isfinite(row).all():
        raise ValueError("it holds NaN or infinity")
    return row


def write_action(space: dict[str, Any], code: Any) -> Any:
    """The environment's action for a row of numbers in [-1, 1], or of scores for each choice."""
    if "choices" in space:
        groups = np.split(code, np.cumsum(space["choices"])[:-1])
        action = np.add([group.argmax() for group in groups], space["first"])
    else:
        low, high = np.array(space["low"]), np.array(space["high"])
        action = np.clip(low + (high - low) * (code + 1) / 2, low, high)
        if np.dtype(space["dtype"]).kind != "f":
            action = np.rint(action)
    action = action.astype(space["dtype"]).reshape(space["shape"])
    return action[()] if "choices" in space else action


def evaluate_network(layers: list[Any], x: Any) -> Any:
    """The output of a network whose `layers` are weights and biases in turn."""
    for weights, bias in zip(layers[:-2:2], layers[1:-2:2], strict=True):
        x = x @ weights + bias[0]
        x = 0.5 * x * (1 + x / np.sqrt(x * x + 2))
    return x @ layers[-2] + layers[-1][0]


class Policy:
    """Maps observations to actions, and holds each action for `repeat` steps."""

    def __init__(
        self,
        observations: list[dict[str, Any]],
        actions: dict[str, Any],
        repeat: int,
        mean: Any,
        unit: Any,
        layers: list[Any],
    ) -> None:
        self.observations, self.actions, self.repeat = observations, actions, repeat
        self.mean, self.unit = np.array(mean), np.array(unit)
        self.layers = [np.array(layer, float) for layer in layers]
        self.reset()

    def reset(self) -> None:
        self._held: Any = None
        self._steps = 0

    def decide(self, rows: Any) -> Any:
        """The action codes for rows from `read_observation`."""
        scores = evaluate_network(self.layers, (rows - self.mean) / self.unit)
        return scores if "choices" in self.actions else np.tanh(scores)

    def act(self, observation: Any) -> Any:
        if self._steps % self.repeat == 0:
            self._held = self.decide(read_observation(self.observations, observation))
        self._steps += 1
        return write_action(self.actions, self._held)
