"""Sequences and assemblies, in the user's ids and seconds."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats
from negent.spikes._sequences._templates import middle_lag
from negent.spikes._sequences.activity import WARPS
from negent.spikes._sequences.em import span_of
from negent.spikes._sequences.evidence import likely
from negent.spikes._sequences.grid import Grid
from negent.spikes._sequences.model import Bank, main_bumps
from negent.spikes._sequences.significance import LEVEL
from negent.spikes._sequences.verdicts import Verdict
from negent.spikes.formats.groups import Group
from negent.spikes.recording.recording import Recording, Unit

_LEAST_P = 1e-300  # a p of 0 would claim certainty


@dataclass(frozen=True, repr=False, eq=False)
class Sequence:
    """Units that fire in a fixed order, and when they do.

    Attributes
    ----------
    units, lags
        The members in firing order, and the seconds from an event's middle to each one's peak.
    times, strengths, warps
        Each event's middle in seconds, its log likelihood ratio in nats, and its stretch:
        a member fires near ``time + warp * lag``.
    evidence
        The nats against independent units.
    p, order_p
        The larger of two p-values, against independent units and against no order; and the second.
    significant
        Whether p is at most 0.05, and order_p at most 0.001.
    duration
        Seconds of its template.
    preferred, selectivity_p
        With conditions: the one in whose trials it occurs most, and the p against no preference.
    """

    units: tuple[Unit, ...]
    lags: Floats
    times: Floats
    strengths: Floats
    warps: Floats
    evidence: float
    p: float
    order_p: float
    significant: bool
    duration: float
    group: Group = None
    preferred: str | None = None
    selectivity_p: float | None = None

    @property
    def span(self) -> float:
        """Seconds from the first member to the last."""
        return float(np.ptp(self.lags)) if len(self.lags) else 0.0

    def __repr__(self) -> str:
        return f"<Sequence: {len(self.units)} units, {self.span:.3g} s, {len(self.times)} events>"


@dataclass(frozen=True, repr=False, eq=False)
class Assembly:
    """Units that fire together, in no order.

    Attributes
    ----------
    units, weights
        The members, heaviest first, and their shares of an activation as a vector of length 1.
    times, strengths
        Each activation's middle in seconds, and its log likelihood ratio in nats.
    width
        The seconds within which an activation lies.
    evidence, p
        The nats against independent units, and the p-value.
    """

    units: tuple[Unit, ...]
    weights: Floats
    times: Floats
    strengths: Floats
    width: float
    evidence: float
    p: float
    group: Group = None

    def activity_in(self, recording: Recording) -> tuple[Floats, Floats]:
        """The middles of bins as wide as an activation, and the assembly's activity in each.

        It is the square of the members' weighted z-scores, less what each gives alone (Peyrache
        et al. 2009), so its mean is 0 for independent units.
        """
        members = recording.select(self.units)
        binned = members.bin(max(self.width, members.bin_width or 0))
        rows, counts, length = binned.rows(), binned.counts, binned.length
        means, squares = (
            np.bincount(rows, x, binned.unit_count) / length for x in (counts, counts**2)
        )
        gains = self.weights / np.sqrt(squares - means**2).clip(1e-12)
        total = np.bincount(binned.bins, gains[rows] * counts, length) - gains @ means
        alone = np.bincount(
            binned.bins, gains[rows] ** 2 * counts * (counts - 2 * means[rows]), length
        )
        return binned.time_of(np.arange(length) + 0.5), total**2 - alone - gains**2 @ means**2

    def __repr__(self) -> str:
        return f"<Assembly: {len(self.units)} units, {self.width:.3g} s, {len(self.times)} events>"


class Findings(NamedTuple):
    """What one group of units holds at one duration. `bank` has the templates of `sequences`."""

    bank: Bank
    sequences: list[Sequence]
    assemblies: list[Assembly]
    interrupted: bool = False

    def in_group(self, group: Group) -> "Findings":
        return self._replace(
            sequences=[replace(each, group=group) for each in self.sequences],
            assemblies=[replace(each, group=group) for each in self.assemblies],
        )


def without_blurs(earlier: list[Findings], finer: Findings) -> list[Findings]:
    """Drop the assemblies that narrower bins have shown to be sequences."""

    def is_blur(assembly: Assembly, sequence: Sequence) -> bool:
        early, late = (
            sequence.times.searchsorted(assembly.times + way * assembly.width) for way in (-1, 1)
        )
        shared = len(set(assembly.units) & set(sequence.units)) / len(assembly.units)
        return shared > 0.5 and bool(np.mean(early < late) > 0.5)

    return [
        each._replace(
            assemblies=[
                one
                for one in each.assemblies
                if not any(is_blur(one, other) for other in finer.sequences)
            ]
        )
        for each in earlier
    ]


def bank_of(units: tuple[Unit, ...], grid: Grid, verdicts: list[Verdict]) -> Bank:
    """The templates of these sequences."""
    fits, size = [verdict.part.fit for verdict in verdicts], (-1, len(units), grid.activity.window)
    shapes = np.array([fit.template for fit in fits], np.float32).reshape(size)
    peaks = np.reshape([verdict.peaks for verdict in verdicts], size[:2])
    odds = np.exp(-np.reshape([fit.warp_costs for fit in fits], (-1, len(WARPS))))
    return Bank(units, grid.binned.width, shapes, grid.dispersions, peaks, odds)


def sequence_of(bank: Bank, index: int, grid: Grid, verdict: Verdict) -> Sequence:
    """One of a bank's sequences, with the events and the p-values of the verdict."""
    rows, events = np.flatnonzero(bank.members[index]), likely(verdict.part.fit.events)
    rows = rows[np.argsort(bank.peaks[index, rows], kind="stable")]
    middle, warps = middle_lag(bank.shapes[index, rows]), WARPS[events.levels]
    return Sequence(
        units=tuple(bank.units[row] for row in rows),
        lags=(bank.peaks[index, rows] - middle) * bank.bin_width,
        times=grid.seconds(events.bins + 0.5 + warps * (middle - bank.scale.window // 2)),
        strengths=events.scores,
        warps=warps,
        evidence=verdict.part.evidence.repeats,
        p=max(verdict.p, verdict.order_p, _LEAST_P),
        order_p=max(verdict.order_p, _LEAST_P),
        significant=verdict.p <= LEVEL and verdict.order_p <= grid.settings.order_level,
        duration=bank.scale.duration,
    )


def assembly_of(units: tuple[Unit, ...], grid: Grid, verdict: Verdict) -> Assembly:
    """A member's weight is its excess activity, in standard deviations of its own background."""
    (template, events, *_), evidence = verdict.part.fit, verdict.part.evidence
    rows, events = np.flatnonzero(np.isfinite(verdict.peaks)), likely(events)
    bumps = main_bumps(template[rows])  # chance leaves others anywhere in the window
    weights = bumps.sum(axis=1) / np.sqrt(grid.activity.background[rows])
    order, middle = np.argsort(-weights, kind="stable"), middle_lag(bumps)
    return Assembly(
        units=tuple(units[row] for row in rows[order]),
        weights=weights[order] / max(np.linalg.norm(weights), 1e-30),
        times=grid.seconds(
            events.bins + 0.5 + WARPS[events.levels] * (middle - grid.activity.window // 2)
        ),
        strengths=events.scores,
        width=max(span_of(bumps), 1) * grid.binned.width,
        evidence=evidence.repeats,
        p=max(verdict.p, _LEAST_P),
    )
