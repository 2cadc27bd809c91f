"""Greedy choice of a target's parents, and the test of each source (Novelli et al. 2019)."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.spikes._flow.signals import Lagged


class Tests(NamedTuple):
    """For each source: its most telling delay, its bits per step, and p."""

    delay: Ints
    bits: Floats
    p: Floats


class Estimator(Protocol):
    """Information about one target, always given its own past."""

    count: int
    """The rows that it uses."""
    room: int
    """The most variables that those rows allow it to be given."""

    def strongest(self, sources: Sequence[int], given: Sequence[Lagged]) -> tuple[Lagged, float]:
        """The variable to add next, and the p of its source."""

    def test(self, sources: Sequence[int], given: Sequence[Lagged]) -> Tests:
        """Each source on its own, at all delays."""


def add_parents(estimator: Estimator, sources: Sequence[int], level: float) -> list[Lagged]:
    """Add the most telling (source, delay) for as long as it passes Bonferroni's test."""
    parents: list[Lagged] = []
    while len(parents) < estimator.room:
        best, p = estimator.strongest(sources, parents)
        if p * len(sources) >= level or best in parents:
            break
        parents.append(best)
    return parents


def select(
    estimator: Estimator, sources: Sequence[int], level: float
) -> tuple[list[Lagged], Tests]:
    """The parents, without those that later ones made redundant; and each source given them."""
    parents = add_parents(estimator, sources, level)
    while True:
        tested = {
            source: estimator.test([source], [one for one in parents if one[0] != source])
            for source in dict.fromkeys(source for source, _ in parents)
        }
        weakest = max(tested, key=lambda source: tested[source].p[0], default=None)
        if weakest is None or tested[weakest].p[0] * len(sources) < level:
            break
        parents = [one for one in parents if one[0] != weakest]
    others = [source for source in sources if source not in tested]
    parts = [*tested.values(), *([estimator.test(others, parents)] if others else [])]
    order = np.argsort([*tested, *others])
    return parents, Tests(*(np.concatenate(field)[order] for field in zip(*parts, strict=True)))
