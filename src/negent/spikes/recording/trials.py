"""Trials, each of one condition."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from negent.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Trials:
    """Stretches of a recording that do not overlap, in the order of time.

    Attributes
    ----------
    spans
        Rows of [start, stop) in seconds.
    rows
        Each trial's row in the table that it came from, counted from 0.
    conditions
        The distinct labels, in the order in which they first occur in time.
    codes
        Each trial's position in `conditions`.
    """

    spans: Floats
    rows: Ints
    conditions: tuple[str, ...]
    codes: Ints

    @classmethod
    def labelled(cls, spans: Floats, rows: Ints, labels: Sequence[str]) -> Trials:
        """Trials from sorted spans and a label for each."""
        codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        return cls(spans, rows, tuple(codes), np.array([codes[at] for at in labels], np.int64))

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def labels(self) -> list[str]:
        """The condition of each trial."""
        return [self.conditions[code] for code in self.codes]

    def spans_of(self, condition: str) -> Floats:
        """The trials of one condition, as `Recording.restrict` takes them."""
        return self.spans.compress(self.codes == self.conditions.index(condition), axis=0)

    def at(self, times: Floats) -> Ints:
        """The position of the trial that each time lies in; -1 where it lies in none."""
        last = self.spans[:, 0].searchsorted(times, "right") - 1
        return np.where(times < self.spans[last, 1], last, -1)

    def observed_in(self, epochs: Floats) -> Trials:
        """Without the trials that no epoch overlaps, and the conditions that only they had."""
        begun = epochs[:, 0].searchsorted(self.spans[:, 1])
        kept = np.flatnonzero(begun > epochs[:, 1].searchsorted(self.spans[:, 0], "right"))
        labels = self.labels
        return Trials.labelled(self.spans[kept], self.rows[kept], [labels[at] for at in kept])
