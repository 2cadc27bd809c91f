"""Gymnasium's spaces as plain descriptions, which `portable` reads."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from negent.core.arrays import Floats, Floats32
from negent.core.errors import InputError
from negent.dreams.agent.portable import (
    MOMENTS,
    Encoder,
    Scene,
    Window,
    columns_of,
    read_observation,
)

MAX_STATE_COLUMNS = 1024
MAX_ACTION_COLUMNS = 128
MAX_PICTURE_NUMBERS = 2**23
MAX_CHANNELS = 64
MAX_OBJECTS = 6
_KEPT_NUMBERS = 2**15
"""A larger picture is shrunk to so many numbers."""
_LEAST_SIDE = 8
_MOMENT_NAMES = "x", "y", "width", "slant", "height", "size"

Groups = tuple[tuple[int, int], ...]
"""Where each one-hot choice starts and stops in a row."""


class Spaces(NamedTuple):
    observations: list[dict[str, Any]]
    actions: dict[str, Any]

    @property
    def observed_columns(self) -> int:
        return sum(map(columns_of, self.observations))

    @property
    def pictures(self) -> list[dict[str, Any]]:
        return [part for part in self.observations if "picture" in part]

    @property
    def action_columns(self) -> int:
        return int(sum(self.actions.get("choices", [self.actions["size"]])))

    def encoder(self, scenes: list[Scene], angles: list[int], window: Window) -> Encoder:
        sizes = _reading_columns(self.observations, scenes)
        quantities = np.repeat(["choices" not in part for part in self.observations], sizes)
        quantities = np.append(quantities, np.ones(len(angles), bool))
        return Encoder(self.observations, scenes, angles, quantities, self.action_columns, window)

    @property
    def action_groups(self) -> Groups:
        return _groups(self.actions.get("choices", []), 0)

    def check_size(self) -> None:
        pixels = sum(part["size"] for part in self.pictures)
        channels = max((part["picture"][2] for part in self.pictures), default=0)
        if pixels > MAX_PICTURE_NUMBERS or channels > MAX_CHANNELS:
            raise InputError(
                f"an observation's pictures have {pixels:,} numbers and {channels:,} channels; "
                f"up to {MAX_PICTURE_NUMBERS:,} and {MAX_CHANNELS} can be used"
            )
        readings = (
            MOMENTS * MAX_OBJECTS if "picture" in part else columns_of(part)
            for part in self.observations
        )
        for name, columns, most in (
            ("observation", sum(readings), MAX_STATE_COLUMNS),
            ("action", self.action_columns, MAX_ACTION_COLUMNS),
        ):
            if not 0 < columns <= most:
                raise InputError(
                    f"an {name} has {columns:,} numbers or choices; from 1 to {most:,} can be used"
                )

    def read_observations(self, observation: Any) -> tuple[Floats, bool]:
        """The rows of one observation or of a batch, and whether it was a batch."""
        part = self.observations[0]
        shape = np.shape(reduce(getitem, part["path"], observation))
        batch = shape[:1] if len(shape) > len(part["shape"]) else ()
        return np.atleast_2d(read_observation(self.observations, observation, batch)), bool(batch)

    def read_action(self, action: Any, batch: tuple[int, ...] = ()) -> Floats32:
        """The code of one of the environment's actions: the inverse of `write_action`."""
        row = read_observation([{**self.actions, "path": []}], action, batch)
        if "choices" not in self.actions:
            low, high = np.array(self.actions["low"]), np.array(self.actions["high"])
            row = 2 * (row - low) / np.where(high > low, high - low, 1) - 1
        # Gymnasium's own tasks clip an action that is out of bounds.
        return np.asarray(np.clip(row, -1, 1), np.float32)


def blank_scene(shape: Sequence[int]) -> Scene:
    """What serves until there are frames to learn from."""
    return Scene(np.zeros(shape), 0.0, np.ones((1, shape[-1])), 1.0, [0, 1])


def _reading_columns(parts: list[dict[str, Any]], scenes: list[Scene]) -> list[int]:
    each = iter(scenes)
    return [len(next(each).kept) if "picture" in part else columns_of(part) for part in parts]


def state_groups(encoder: Encoder) -> Groups:
    starts = accumulate(_reading_columns(encoder.parts, encoder.scenes), initial=0)
    pairs = zip(encoder.parts, starts, strict=False)
    return tuple(g for part, start in pairs for g in _groups(part.get("choices", []), start))


def reading_names(encoder: Encoder) -> list[str]:
    names, scenes = [], iter(encoder.scenes)
    for part in encoder.parts:
        stem = ".".join(map(str, part["path"])) or "observation"
        if "picture" in part:
            moments = (divmod(column, MOMENTS) for column in next(scenes).kept)
            names += [f"{stem}: object {n}, {_MOMENT_NAMES[moment]}" for n, moment in moments]
            continue
        for index in range(part["size"]):
            name = f"{stem}[{index}]" if part["size"] > 1 else stem
            if "choices" in part:
                first = part["first"][index]
                names += [f"{name}={first + n}" for n in range(part["choices"][index])]
            else:
                names.append(name)
    for column in encoder.angles:
        names.append(f"sin {names[column]}")
        names[column] = f"cos {names[column]}"
    return names


def _groups(counts: Sequence[int], start: int) -> Groups:
    return tuple(pairwise(accumulate(counts, initial=start)))


def describe(env: Any) -> Spaces:
    """The spaces of an environment, or an `InputError` that says why they cannot be used."""
    spaces = Spaces(_observation_parts(env.observation_space, []), _actions(env.action_space))
    spaces.check_size()
    return spaces


def _choices(space: Any) -> dict[str, Any] | None:
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        counts, first = np.ravel(space.n), np.ravel(space.start)
    elif isinstance(space, spaces.MultiDiscrete):
        counts, first = space.nvec.ravel(), space.start.ravel()
    elif isinstance(space, spaces.MultiBinary):
        counts = np.full(space.shape, 2).ravel()
        first = 0 * counts
    else:
        return None
    return {"size": len(counts), "choices": counts.tolist(), "first": first.tolist()}


def _observation_parts(space: Any, path: list[Any]) -> list[dict[str, Any]]:
    from gymnasium import spaces

    if isinstance(space, spaces.Dict | spaces.Tuple):
        inner = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        return [part for key, sub in inner for part in _observation_parts(sub, [*path, key])]
    if choices := _choices(space):
        return [{"path": path, "shape": list(space.shape), **choices}]
    if not isinstance(space, spaces.Box):
        raise InputError(f"observations of the kind {type(space).__name__} cannot be used")
    size = int(np.prod(space.shape))
    picture = _picture(space.shape) if space.dtype == np.uint8 or size > 256 else {}
    return [{"path": path, "shape": list(space.shape), "size": size, **picture}]


def _picture(shape: tuple[int, ...]) -> dict[str, Any]:
    """Height and width are the longest two axes in succession. All others are channels."""
    sides = [min(pair) for pair in pairwise(shape)]
    if max(sides, default=0) < _LEAST_SIDE:
        return {}
    axis, size = int(np.argmax(sides)), math.prod(shape)
    height, width = map(int, shape[axis : axis + 2])
    block = min(math.ceil(math.sqrt(size / _KEPT_NUMBERS)), height, width)
    picture = [height // block, width // block, int(size) // (height * width)]
    return {"axis": axis, "block": block, "picture": picture}


def _actions(space: Any) -> dict[str, Any]:
    from gymnasium import spaces

    described = _choices(space)
    if described is None:
        if not isinstance(space, spaces.Box):
            raise InputError(
                f"actions of the kind {type(space).__name__} cannot be used; "
                "give a Box, Discrete, MultiDiscrete or MultiBinary"
            )
        # An open side reaches to 1 from zero, or to 2 from the other bound if that is farther.
        low, high = (np.ravel(bound).astype(float) for bound in (space.low, space.high))
        low, high = (np.where(np.abs(bound) < 1e30, bound, np.nan) for bound in (low, high))
        low, high = (
            np.where(np.isnan(low), np.fmin(high - 2, -1), low),
            np.where(np.isnan(high), np.fmax(low + 2, 1), high),
        )
        described = {"size": len(low), "low": low.tolist(), "high": high.tolist()}
    return {**described, "shape": list(space.shape), "dtype": str(space.dtype)}
