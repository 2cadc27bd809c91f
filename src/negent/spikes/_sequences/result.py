"""What the sequence finder returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from negent.core.arrays import Floats, Floats32
from negent.core.io.files import PathLike
from negent.core.results import Listing, Result, counted
from negent.spikes._sequences._templates import middle_lag
from negent.spikes._sequences.activity import WARPS
from negent.spikes._sequences.evidence import likely
from negent.spikes._sequences.grid import Grid, lay_out
from negent.spikes._sequences.mixture import Part
from negent.spikes._sequences.model import SequenceModel, locate
from negent.spikes._sequences.nmf import Factors, factorise
from negent.spikes._sequences.settings import Settings
from negent.spikes._sequences.significance import is_significant
from negent.spikes.recording.recording import Recording, Unit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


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
    evidence, p
        The nats against independent units, and the p-value.
    significant
        Whether p is at most 0.05, and a rate shared by all units does not explain the sequence.
    """

    units: tuple[Unit, ...]
    lags: Floats
    times: Floats
    strengths: Floats
    warps: Floats
    evidence: float
    p: float
    significant: bool

    @property
    def span(self) -> float:
        """Seconds from the first member to the last."""
        return float(np.ptp(self.lags)) if len(self.lags) else 0.0

    def __repr__(self) -> str:
        return f"<Sequence: {len(self.units)} units, {self.span:.3g} s, {len(self.times)} events>"


def describe(model: SequenceModel, index: int, part: Part, grid: Grid, p: float) -> Sequence:
    """One of the model's sequences with its events, in the user's ids and seconds."""
    shape, rows = model.shapes[index], np.flatnonzero(model.members[index])
    middle = middle_lag(shape[rows])
    lags = (np.array([_peak_lag(shape[row]) for row in rows]) - middle) * model.bin_width
    order = np.argsort(lags, kind="stable")
    events = likely(part.fit.events)
    warps = WARPS[events.levels]
    return Sequence(
        units=tuple(model.units[row] for row in rows[order]),
        lags=lags[order],
        times=grid.seconds(events.bins + 0.5 + warps * (middle - shape.shape[1] // 2)),
        strengths=events.scores,
        warps=warps,
        evidence=part.evidence.repeats,
        p=p,
        significant=is_significant(part, p),
    )


def _peak_lag(response: Floats32) -> float:
    """The centre of the bump around a response's maximum."""
    bump = np.cumsum(response < 0.3 * response.max())
    weights = response * (bump == bump[response.argmax()]) * (response >= 0.3 * response.max())
    return float(weights @ np.arange(len(response)) / max(weights.sum(), 1e-30))


@dataclass(frozen=True, repr=False, eq=False)
class Sequences(Result):
    """The sequences of a recording, the best supported first, or in a given model's order."""

    sequences: tuple[Sequence, ...]
    model: SequenceModel
    recording: Recording
    interrupted: bool = False

    @property
    def bin_width(self) -> float:
        return self.model.bin_width

    @property
    def duration(self) -> float:
        """Seconds of a template, which no sequence exceeds unless it is warped."""
        return self.model.scale.duration

    def factors(self) -> Factors:
        """A convolutional factorisation of the recording, started from these sequences.

        Its activations are graded and its templates cover all units, so it predicts activity
        better than events do, and says less about who takes part.
        """
        grid = lay_out(self.recording, self.model.scale, Settings())
        return factorise(grid, locate(self.model, self.recording, grid))

    def save(self, path: PathLike) -> None:
        """Write the model, to find these sequences in another recording."""
        self.model.save(path)

    def summary(self) -> str:
        where = (
            f"in {counted(len(self.recording.units), 'unit')} and {self.recording.duration:,.6g} s"
        )
        if not self.sequences:
            return f"no sequence stands out from chance {where}"
        events = sum(len(sequence.times) for sequence in self.sequences)
        return (
            f"{counted(len(self.sequences), 'sequence')} with {counted(events, 'event')} "
            f"{where} (duration {self.duration:.3g} s, bins of {self.bin_width:.3g} s)"
        )

    def to_dict(self) -> dict[str, Any]:
        sequences = [
            {
                "units": list(sequence.units),
                "lags": sequence.lags,
                "evidence": sequence.evidence,
                "p": sequence.p,
                "significant": sequence.significant,
                "events": [
                    {"time": time, "strength": strength, "warp": warp}
                    for time, strength, warp in _events(sequence)
                ],
            }
            for sequence in self.sequences
        ]
        return {
            "sequences": sequences,
            "bin_width": self.bin_width,
            "duration": self.duration,
            "interrupted": self.interrupted,
        }

    def _event_rows(self) -> list[tuple[int, float, float, float]]:
        rows = [
            (index, *event)
            for index, sequence in enumerate(self.sequences)
            for event in _events(sequence)
        ]
        return sorted(rows, key=lambda row: row[1])

    def to_frame(self) -> pd.DataFrame:
        """One row per event, in the order of time. Sequences count from 0."""
        import pandas as pd

        return pd.DataFrame(self._event_rows(), columns=["sequence", "time", "strength", "warp"])

    def listings(self) -> list[Listing]:
        if not self.sequences:
            return []
        columns = ["sequence", "events", "span (s)", "p", "significant", "units in order"]
        rows = [
            (index, len(s.times), round(s.span, 4), float(f"{s.p:.2g}"), s.significant, s.units)
            for index, s in enumerate(self.sequences)
        ]
        events = [
            (index, round(time, 4), round(strength, 1), round(warp, 2))
            for index, time, strength, warp in self._event_rows()
        ]
        return [
            Listing("Sequences", columns, rows),
            Listing("Events", ["sequence", "time (s)", "strength", "warp"], events),
        ]

    def figures(self) -> dict[str, Figure]:
        from negent.spikes._sequences import plots

        shown = [(each.units, each.lags, each.times, each.warps) for each in self.sequences]
        raster = plots.sorted_raster(self.recording, shown, self.duration)
        figures = {"Raster, sorted by sequence": raster}
        if shown:
            figures["Mean event"] = plots.mean_events(self.recording, shown, *self.model.scale)
        return figures


def _events(sequence: Sequence) -> list[tuple[float, float, float]]:
    columns = (sequence.times.tolist(), sequence.strengths.tolist(), sequence.warps.tolist())
    return list(zip(*columns, strict=True))
