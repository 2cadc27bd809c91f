"""The edges summed up by the regions that they join."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from negent.spikes._connectivity.wiring import Wiring
from negent.spikes.formats.groups import Group
from negent.spikes.recording.recording import Unit


class Projection(NamedTuple):
    """The ordered `pairs` that were tested from one region to another, and the edges among them.

    `probability` is their share, and `strength` the median of the excitatory ones.
    """

    source: Any
    target: Any
    pairs: int
    excitatory: int
    inhibitory: int
    probability: float
    strength: float | None
    group: Group


def projections(wiring: Wiring, region_of: Mapping[Unit, Any]) -> Iterator[Projection]:
    """Without regions there is one row, for the whole group."""
    members: dict[Any, list[int]] = {}
    for row, unit in enumerate(wiring.units):
        region = region_of.get(unit)
        members.setdefault("unknown" if region is None and region_of else region, []).append(row)
    tested, signs = wiring.evidence.correlograms.tested, wiring.sign * wiring.significant
    for source, target in product(members, repeat=2):
        block = np.ix_(members[source], members[target])
        if pairs := int(tested[block].sum()):
            gains = wiring.measured[block][signs[block] > 0, 0]
            counts = len(gains), int(np.sum(signs[block] < 0))
            median = float(np.median(gains)) if len(gains) else None
            yield Projection(
                source, target, pairs, *counts, sum(counts) / pairs, median, wiring.group
            )
