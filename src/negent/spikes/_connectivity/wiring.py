"""What was found in one group of units, as arrays of [source, target]."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.spikes._connectivity.comparison import Comparison
from negent.spikes._connectivity.conditioning import Verdict
from negent.spikes._connectivity.correlograms import Pair
from negent.spikes._connectivity.deconvolution import Deconvolution, Strength
from negent.spikes.formats.groups import Group
from negent.spikes.recording.recording import Unit, unit_array

Z_95 = 1.959964
_REASONS = np.array(
    [kind.name.lower().replace("_", "-") if kind > Verdict.EDGE else "" for kind in Verdict], object
)


class Correlogram(NamedTuple):
    """Coincidences by lag in seconds, those expected with no synapse, and the lags tested.

    An edge's `background` includes the side lobes that the two units' own bursts add to it.
    """

    lags: Floats
    counts: Floats
    background: Floats
    response: Bools


@dataclass(frozen=True, repr=False, eq=False)
class Wiring:
    """`originals` has the row of the unit that each one repeats, or else its own."""

    group: Group
    units: tuple[Unit, ...]
    surprises: Floats
    verdicts: Array
    originals: Ints
    evidence: Deconvolution
    strengths: Mapping[Pair, Strength]
    comparisons: list[Comparison]

    @property
    def score(self) -> Floats:
        return np.asarray(np.logaddexp(0, self.surprises) / np.log(10))

    @property
    def sign(self) -> Ints:
        return np.where(self.evidence.tests.z < 0, -1, 1)

    @property
    def significant(self) -> Bools:
        return np.asarray(self.verdicts == Verdict.EDGE)

    @cached_property
    def measured(self) -> Floats:
        """Strengths and half widths of intervals. What is no edge keeps the first test's value."""
        table = np.stack([self.evidence.tests.strength, np.full(self.verdicts.shape, np.nan)], -1)
        for pair, strength in self.strengths.items():
            table[pair] = strength.value, Z_95 * strength.error
        return table

    def columns(self, chosen: Bools) -> dict[str, Array]:
        """The table of the chosen pairs."""
        tests, width = self.evidence.tests, self.evidence.model.lags.width
        sources, targets = unit_array(self.units)[np.array(np.nonzero(chosen))]
        bins, (strength, margin) = self.evidence.correlograms.bins[chosen], self.measured[chosen].T
        return {
            "source": sources,
            "target": targets,
            "delay": np.round(np.maximum(tests.delay[chosen], 1) * width, 12),
            "bits": tests.nats(chosen) / (bins.clip(1) * np.log(2)),
            "p": np.exp(-np.maximum(self.surprises[chosen], 0)),
            "sign": self.sign[chosen],
            "strength": strength,
            "score": self.score[chosen],
            "significant": self.significant[chosen],
            "dropped": _REASONS[self.verdicts[chosen]],
            "seconds": np.round(bins * width, 9),
            "strength_low": strength - margin,
            "strength_high": strength + margin,
            "group": np.full(len(bins), self.group, object),
        }

    def correlogram(self, pair: Pair) -> Correlogram:
        model, tests = self.evidence.model, self.evidence.tests
        lags, counts = model.lags, self.evidence.correlograms.between(*pair)
        if edge := self.strengths.get(pair):
            response, parts = edge.counted, self.evidence.parts(pair, edge.window)
            background = np.maximum(parts.background + parts.lobes, 0)
        else:
            response = lags.within(*tests.window(pair, lags))
            hidden = response | lags.within(*tests.mask(pair))
            background = model.backgrounds.baseline(counts, tests.kind[pair], hidden)
        return Correlogram(lags.axis.astype(np.float64) * lags.width, counts, background, response)
