"""The container that every spikes job works on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.core.errors import InputError
from negent.core.results import Listing, Result, counted
from negent.spikes.recording.binned import DEFAULT_BIN, Binned, Ticks, bin_times, find_ticks
from negent.spikes.recording.epochs import as_epochs, inside, intersect
from negent.spikes.recording.quantities import in_unit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Unit: TypeAlias = int | str


def rows_of(units: Sequence[Unit], wanted: Iterable[Unit], file: str | None = None) -> list[int]:
    """The positions of the wanted units; 6 and "6" name the same one."""
    row_by_name = {str(unit): row for row, unit in enumerate(units)}
    names = [str(wanted)] if isinstance(wanted, str | int) else [str(unit) for unit in wanted]
    if not names:
        raise InputError("no unit is selected", file)
    for name in names:
        if name not in row_by_name:
            shown = ", ".join(list(row_by_name)[:10]) + (", ..." if len(units) > 10 else "")
            raise InputError(f"there is no unit {name!r}; the units are {shown}", file)
    return [row_by_name[name] for name in names]


def unit_array(units: Sequence[Unit]) -> Array:
    """Ids for a table's column: numbers if all are."""
    return np.array(units, np.int64 if all(isinstance(unit, int) for unit in units) else object)


@dataclass(frozen=True, repr=False, eq=False)
class Recording(Result):
    """Spike times of many units, in seconds. `negent.spikes.read` makes one.

    Attributes
    ----------
    units
        The ids, as in the input. Silent units are kept.
    times
        Unit i owns ``times[offsets[i]:offsets[i + 1]]``, sorted, all within the epochs.
    epochs
        Rows of [start, stop) that are data: sorted, not overlapping. Invalid times and pauses
        lie between them.
    values
        For a matrix, the count or real value behind each time; zero cells are left out.
    bin_width
        For a matrix, the seconds per column. Its times are the starts of the columns.
    attributes
        What is known of each unit, such as ``channel``, ``depth``, ``region`` and ``label``.
    observed
        For each unit, the parts of the epochs in which it was seen; None if all always were.
    trials
        Rows of [start, stop), if the source or the user gave trials. Each epoch lies in one; an
        invalid time or a pause may have split it or taken all of it.
    """

    units: tuple[Unit, ...]
    times: Floats
    offsets: Ints
    epochs: Floats
    values: Floats | None = None
    bin_width: float | None = None
    attributes: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    file: str | None = None
    observed: tuple[Floats, ...] | None = None
    trials: Floats | None = None

    @property
    def start(self) -> float:
        return float(self.epochs[0, 0])

    @property
    def stop(self) -> float:
        return float(self.epochs[-1, 1])

    @property
    def duration(self) -> float:
        """Seconds observed, without the gaps between epochs."""
        return float(np.sum(self.epochs[:, 1] - self.epochs[:, 0]))

    @property
    def durations(self) -> Floats:
        """Seconds for which each unit was seen."""
        if self.observed is None:
            return np.full(len(self.units), self.duration)
        return np.array([np.diff(spans).sum() for spans in self.observed])

    def spans(self, row: int) -> Floats:
        """Rows of [start, stop) in which the unit in this row was seen."""
        return self.epochs if self.observed is None else self.observed[row]

    def together(self, rows: Sequence[int]) -> Recording | None:
        """The units in these rows, in the time when all were seen; None if there is none."""
        shared = reduce(intersect, map(self.spans, rows))
        if not len(shared):
            return None
        return replace(self._of_rows(rows), observed=None).observed_in(shared)

    @cached_property
    def holds_traces(self) -> bool:
        """Whether the values are real numbers, as in calcium imaging, and not spike counts."""
        values = self.values
        return values is not None and bool(np.any((values < 0) | (values != np.floor(values))))

    def row(self, unit: Unit) -> int:
        """The position of a unit."""
        return self.rows([unit])[0]

    def rows(self, units: Iterable[Unit]) -> list[int]:
        """The positions of some units, without repeats."""
        return list(dict.fromkeys(rows_of(self.units, units, self.file)))

    def require_spikes(self, job: str) -> None:
        """Refuse traces, for a job that counts events."""
        if self.holds_traces:
            raise InputError(
                f"{job} needs spike times or counts, but the matrix holds negative or non-integer "
                "values; turn the traces into events first",
                self.file,
            )

    def time_step(self) -> float:
        """The step of the grid that the times lie on, such as a frame; 0 if none shows."""
        return self._ticks.step

    @cached_property
    def _ticks(self) -> Ticks:
        return find_ticks(self.times) if self.bin_width is None else Ticks(self.bin_width)

    def train(self, unit: Unit) -> Floats:
        """The spike times of one unit."""
        row = self.row(unit)
        return self.times[self.offsets[row] : self.offsets[row + 1]]

    def select(self, units: Iterable[Unit]) -> Recording:
        """Only these units, in this order."""
        chosen = self._of_rows(self.rows(units))
        return chosen if chosen.observed is None else chosen.seen_in(chosen.observed)

    def _of_rows(self, rows: Sequence[int]) -> Recording:
        kept = np.concatenate([np.arange(*self.offsets[row : row + 2]) for row in rows])
        return replace(
            self._taking(kept),
            units=tuple(self.units[row] for row in rows),
            offsets=np.concatenate([[0], np.cumsum(np.diff(self.offsets)[list(rows)])]),
            observed=self.observed and tuple(self.observed[row] for row in rows),
            attributes={
                name: tuple(column[row] for row in rows) for name, column in self.attributes.items()
            },
        )

    def restrict(self, epochs: ArrayLike) -> Recording:
        """Only what lies within these rows of (start, stop)."""
        wanted = as_epochs(epochs)
        shared = intersect(self.epochs, wanted)
        if not len(shared):
            raise InputError(
                f"no epoch overlaps the recording, which runs from {self.start:g} to "
                f"{self.stop:g} s",
                self.file,
            )
        trials = self.trials
        if len(wanted) > 1:
            trials = wanted if trials is None else intersect(trials, wanted)
        return replace(self.observed_in(shared), trials=trials)

    def observed_in(self, epochs: Floats) -> Recording:
        """The same spikes with other epochs, which may reach past the present ones."""
        if self.observed is not None:
            return replace(self, epochs=epochs).seen_in(self.observed)
        return replace(self.keeping(inside(self.times, epochs)), epochs=epochs)

    def seen_in(self, observed: Sequence[Floats]) -> Recording:
        """Each unit only in its own spans. Time in which no unit was seen is no longer data."""
        distinct = {spans.tobytes(): spans for spans in observed}
        anyone = np.concatenate(list(distinct.values()))
        if not len(anyone) or not len(epochs := intersect(self.epochs, as_epochs(anyone))):
            raise InputError("none of the units was observed in these epochs", self.file)
        cut = {key: intersect(spans, epochs) for key, spans in distinct.items()}
        own = tuple(cut[spans.tobytes()] for spans in observed)
        kept = np.concatenate(list(map(inside, np.split(self.times, self.offsets[1:-1]), own)))
        differ = not all(np.array_equal(spans, epochs) for spans in cut.values())
        return replace(self.keeping(kept), epochs=epochs, observed=own if differ else None)

    def bin(self, width: float) -> Binned:
        """Count each unit's spikes in bins of `width` seconds, from the start of each epoch."""
        width = in_unit(width)
        if self.bin_width is not None and 0 < width < self.bin_width * (1 - 1e-6):
            raise InputError(
                f"bins of {width:g} s are narrower than the columns, of {self.bin_width:g} s",
                self.file,
            )
        # Frames at 30 Hz that were saved as 0.033, 0.067, 0.1 must not share or skip bins.
        step, rounding = self._ticks
        in_frames = step > DEFAULT_BIN and abs((width / step + 0.5) % 1 - 0.5) < 1e-3
        binned = bin_times(
            self.times, self.offsets, self.values, self.epochs, width, 2 * rounding * in_frames
        )
        if self.observed is None:
            return binned
        return replace(binned, observed=tuple(map(binned.covering, self.observed)))

    def keeping(self, kept: Bools) -> Recording:
        """Only the spikes at which `kept` is true."""
        if kept.all():
            return self
        offsets = np.searchsorted(np.flatnonzero(kept), self.offsets)
        return replace(self._taking(kept), offsets=offsets)

    def _taking(self, kept: Ints | Bools) -> Recording:
        values = None if self.values is None else self.values[kept]
        return replace(self, times=self.times[kept], values=values)

    def _spike_counts(self) -> Ints:
        if self.values is None or self.holds_traces:
            return np.diff(self.offsets)
        return np.diff(np.append(0, np.cumsum(self.values))[self.offsets]).astype(np.int64)

    def _columns(self) -> dict[str, list[Any]]:
        counts, seconds = self._spike_counts(), self.durations
        rates = np.divide(counts, seconds, out=np.full(len(counts), np.nan), where=seconds > 0)
        return {
            "unit": list(self.units),
            "spikes": counts.tolist(),
            "rate": rates.tolist(),
            **({} if self.observed is None else {"observed (s)": seconds.tolist()}),
            **{name: list(column) for name, column in self.attributes.items()},
        }

    def summary(self) -> str:
        kind = "non-zero value" if self.holds_traces else "spike"
        epochs = f" in {len(self.epochs):,} epochs" if len(self.epochs) > 1 else ""
        columns = f", in columns of {self.bin_width:g} s" if self.bin_width else ""
        total = counted(int(self._spike_counts().sum()), kind)
        return (
            f"{counted(len(self.units), 'unit')}, {total}, "
            f"{self.start:.10g} to {self.stop:.10g} s{epochs}{columns}"
        )

    def to_dict(self) -> dict[str, Any]:
        columns = self._columns()
        return {
            "units": list(self.units),
            "spikes": sum(columns["spikes"]),
            "start": self.start,
            "stop": self.stop,
            "duration": self.duration,
            "epochs": self.epochs,
            "bin_width": self.bin_width,
            "counts": columns["spikes"],
            "rates": columns["rate"],
            "durations": self.durations,
            "attributes": {name: columns[name] for name in self.attributes},
        }

    def to_frame(self) -> pd.DataFrame:
        """One row per unit."""
        import pandas as pd

        return pd.DataFrame(self._columns())

    def listings(self) -> list[Listing]:
        columns = self._columns()
        return [Listing("Units", list(columns), list(zip(*columns.values(), strict=True)))]

    def figures(self) -> dict[str, Figure]:
        from negent.spikes.plots.recording import activity

        trains = np.split(self.times + (self.bin_width or 0) / 2, self.offsets[1:-1])
        values = None if self.values is None else np.split(self.values, self.offsets[1:-1])
        spans = list(map(self.spans, range(len(self.units))))
        return {"Activity": activity(self.units, trains, values, spans, self.bin_width)}
