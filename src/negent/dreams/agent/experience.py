"""The replay buffer: the real steps that the agent remembers."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from negent.core.arrays import Array, Bools, Floats, Floats32, Ints


class Experience(NamedTuple):
    """One row for each decision: an action, held for the action repeat."""

    states: Floats
    actions: Floats32
    rewards: Floats
    next_states: Floats
    terminated: Bools
    first: Bools
    """Whether the decision opens an episode."""
    steps: Ints
    """The real steps taken by its end; 0 for a logged one."""
    worlds: Ints

    @staticmethod
    def empty(states: int, actions: int, kind: type = float) -> "Experience":
        rows: Array = np.empty((0, states), kind)
        flags, counts = np.empty(0, bool), np.empty(0, np.int64)
        codes = np.empty((0, actions), np.float32)
        return Experience(rows, codes, np.empty(0), rows, flags, flags, counts, counts)

    @property
    def size(self) -> int:
        return len(self.rewards)

    def select(self, rows: Any) -> "Experience":
        return Experience(*(column[rows] for column in self))

    def extended(self, columns: Sequence[Array | Sequence[Any]]) -> "Experience":
        pairs: Iterable[tuple[Any, Any]] = zip(self, columns, strict=True)
        return Experience(
            *(np.concatenate([old, np.asarray(new, old.dtype)]) for old, new in pairs)
        )

    def repeated(self, repeat: int) -> "Experience":
        """Every run of `repeat` steps under one action, as one decision."""
        held = (self.actions[1:] == self.actions[:-1]).all(1) & ~self.first[1:]
        starts = np.flatnonzero(sliding_window_view(held, repeat - 1).all(1))
        rewards = sliding_window_view(self.rewards, repeat).sum(1)[starts]
        return self.select(starts + repeat - 1)._replace(
            states=self.states[starts], rewards=rewards, first=self.first[starts]
        )
