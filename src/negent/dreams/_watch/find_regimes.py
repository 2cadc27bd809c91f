"""`find_regimes`: the symbolic orbit of a table, with no normal rows needed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from negent.core.errors import InputError, check_limits
from negent.dreams._watch.cleaning import counts_rows
from negent.dreams._watch.segmentation import trace_orbit
from negent.dreams.regimes.orbit import Orbit
from negent.dreams.sensors import columns
from negent.dreams.sensors.log import SensorLog
from negent.dreams.sensors.reading import Reader, Source, as_names
from negent.dreams.sensors.sentinels import find_sentinels, without_sentinels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Regimes:
    """A sensor log and its orbit."""

    orbit: Orbit
    log: SensorLog

    def time(self, row: int) -> str | float | None:
        """A row's time as the table gave it, or None if it has no time column."""
        return self.log.stamp(row)

    def phases(self, count: int = 6, seed: int = 0) -> Regimes:
        """The same log cut into `count` phases of motion, for a gait that never rests."""
        return replace(self, orbit=trace_orbit(self.log, seed=seed, phases=count))

    def plot(self, rows: tuple[int, int] | None = None, spare: int = 0) -> Figure:
        """Some channels above the orbit, on rows `start:end`, with `spare` empty panels below."""
        from negent.dreams._watch.plots import plot_trace

        return plot_trace(self.log, self.orbit, rows or (0, self.log.length), spare)

    def __repr__(self) -> str:
        return f"<Regimes: {len(self.orbit.symbols):,} visits to {self.orbit.count} symbols>"


def find_regimes(
    source: Source,
    *,
    ignore: str | Sequence[str] = (),
    controls: str | Sequence[str] = (),
    running: str | None = None,
    time: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Regimes:
    """Find the regimes of a sensor table, and how many there are.

    Regimes differ in their channels' levels and liveliness or, with `controls`, in how the
    channels respond to those. The options are those of `watch`.

    Returns
    -------
    Regimes
        The log and its `orbit`: which regime held when.

    References
    ----------
    Juang and Rabiner (1990), The segmental K-means algorithm for estimating parameters of hidden
    Markov models. Quandt (1972), A new approach to estimating switching regressions.
    """
    check_limits(seed=seed)
    reader = Reader(as_names(ignore), running, time, day_first, encoding)
    log = reader.read(source)
    reader.check_names(log.file, list(log.channels))
    log = replace(log, channels={n: s for n, s in log.channels.items() if n not in reader.modes})
    inputs = columns.spelled(as_names(controls), log)
    log = without_sentinels(log, {n: find_sentinels(s.values) for n, s in log.channels.items()})
    sensors = {n: s for n, s in log.channels.items() if len(s.rows) > 1 and not counts_rows(*s)}
    if not sensors:
        raise InputError("has no column of sensor readings", log.file)
    log = replace(log, channels=sensors)
    return Regimes(trace_orbit(log, inputs, seed, responses=False), log)
