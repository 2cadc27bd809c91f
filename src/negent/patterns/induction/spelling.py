"""The pattern for a chunk never seen: a length, and a category of symbols for each place."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.patterns.induction.candidates import EDGE, Candidates
from negent.patterns.induction.counting import tally

ALONE, FIRST, MIDDLE, LAST = range(4)


class Spelling(NamedTuple):
    """Log probabilities: of each symbol at each place, and of each length."""

    places: Floats
    lengths: Floats

    def open_ended(self) -> tuple[float, float]:
        """Lengths of two or more as a geometric law: ln P(2), and ln of the factor per symbol."""
        longer = np.exp(self.lengths[2:])
        middles = longer @ np.arange(len(longer)) / longer.sum() + 1e-3
        return float(np.log(longer.sum() / (1 + middles))), float(np.log(middles / (1 + middles)))


class Speller:
    """Fits spellings to weighted `strings`, and scores those strings by them."""

    def __init__(self, candidates: Candidates, strings: Ints, by_place: bool) -> None:
        self._by_place = by_place
        self._rates = np.exp(candidates.background[: candidates.alphabet])
        self._rates[EDGE] = 1 / len(candidates.text)  # stands for a symbol never seen
        self._lengths = candidates.length[strings]
        self._background = candidates.background[strings]
        if by_place:
            self._rows, offsets, symbols = candidates.letters(strings)
            lengths = self._lengths[self._rows]
            places = np.select(
                [lengths == 1, offsets == 0, offsets == lengths - 1], [ALONE, FIRST, LAST], MIDDLE
            )
            self._cells = places * candidates.alphabet + symbols

    def fit(self, weights: Floats) -> Spelling:
        size = len(self._rates)
        counts = np.zeros((4, size))
        if self._by_place:
            counts = tally(self._cells, weights[self._rows], 4 * size).reshape(4, size)
        places = (counts + size * self._rates) / (counts.sum(axis=1, keepdims=True) + size)
        lengths = tally(self._lengths, weights, 3)
        lengths += 0.5 ** np.arange(len(lengths))
        return Spelling(np.log(places), np.log(lengths / lengths[1:].sum()))

    def score(self, spelling: Spelling) -> Floats:
        letters = self._background
        if self._by_place:
            letters = tally(self._rows, spelling.places.ravel()[self._cells], len(letters))
        return letters + spelling.lengths[self._lengths]
