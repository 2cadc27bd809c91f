"""The symbolic orbit: which regime held when."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from negent.core.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Orbit:
    """Run-length-coded symbols. Visit i is to `symbols[i]`, on rows `starts[i]:ends[i]`."""

    symbols: Ints
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, symbols: Array, step: int = 1) -> Self:
        """The orbit of a sequence with one symbol for every `step` rows."""
        symbols = np.asarray(symbols, np.int64)
        firsts = np.flatnonzero(np.diff(symbols, prepend=symbols[:1] - 1))
        bounds = np.append(firsts, len(symbols)) * step
        return cls(symbols[firsts], bounds[:-1], bounds[1:])

    @property
    def count(self) -> int:
        """The number of symbols. They count from 0."""
        return int(self.symbols.max(initial=-1)) + 1

    def per_row(self) -> Ints:
        """Each row's symbol."""
        return np.repeat(self.symbols, self.ends - self.starts)

    def dwell(self) -> Floats:
        """For each symbol, the mean number of rows in a visit."""
        rows = np.bincount(self.symbols, self.ends - self.starts, self.count)
        return np.asarray(rows / np.maximum(np.bincount(self.symbols, minlength=self.count), 1))

    def transitions(self) -> Ints:
        """How often the symbol of each row gave way to that of each column."""
        counts = np.zeros((self.count, self.count), np.int64)
        np.add.at(counts, (self.symbols[:-1], self.symbols[1:]), 1)
        return counts

    def to_dict(self) -> dict[str, Any]:
        """The visits, dwell times and transition counts."""
        return {
            "symbols": self.symbols,
            "starts": self.starts,
            "ends": self.ends,
            "dwell": self.dwell(),
            "transitions": self.transitions(),
        }

    def __repr__(self) -> str:
        return f"<Orbit: {len(self.symbols):,} visits to {self.count} symbols>"
