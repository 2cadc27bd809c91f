"""What `watch` has learned, and how far it has come in a log."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from negent.core.arrays import Array, Bools, Floats
from negent.core.errors import InputError
from negent.core.io.files import PathLike
from negent.core.parallel import Pool
from negent.core.progress import Progress, note, silent
from negent.dreams._watch import cleaning, storage
from negent.dreams._watch import layout as at
from negent.dreams._watch.layout import Rows, Rule
from negent.dreams._watch.learning import learn
from negent.dreams._watch.scanning import Scores, scan
from negent.dreams._watch.storage import Saved
from negent.dreams.sensors.log import SensorLog, stretches
from negent.dreams.sensors.reading import Source
from negent.dreams.sensors.sentinels import find_sentinels, without_sentinels

if TYPE_CHECKING:
    import pandas as pd

MAX_NORMAL_READINGS = 1 << 20
MAX_NORMAL_CELLS = 1 << 25
NORMAL_ROWS = (1 << 11, 1 << 16)
"""More normal rows than these limits allow are thinned, but never to fewer than the first."""

_CELLS_AT_ONCE = 1 << 16
_PIECES_APART = 64


@dataclass(eq=False, repr=False)
class Monitor(Saved):
    """A plant's normal behaviour. Pass it, or its file, as the `model` of `watch`.

    It also stands at the last row that it watched, and `update` goes on from there.
    """

    _rounded: set[str] = field(default_factory=set)

    @property
    def channels(self) -> list[str]:
        """The channels that are watched."""
        return [name for name, _, _ in self.describe()]

    @property
    def alarming(self) -> dict[str, str]:
        """The channels that are in alarm at the last row, with their causes."""
        blames = [own if own >= 0 else related for own, related in self.states["blame"]]
        pairs = zip(self.learned.names, blames, strict=True)
        return {name: at.CAUSES[blame] for name, blame in pairs if blame >= 0}

    def describe(self) -> list[tuple[str, str, list[str]]]:
        """Each channel, the model that was chosen for it, and that model's inputs."""
        learned = self.learned
        watched = np.flatnonzero(learned.tables.channels["watched"]).tolist()
        return [(learned.names[c], learned.kinds[c], learned.inputs(c)) for c in watched]

    def update(self, rows: Source) -> pd.DataFrame:
        """Score the log's next rows. However they are batched, `watch` would give the same.

        Returns
        -------
        pandas.DataFrame
            Each row's `energy` and `alarm`.
        """
        import pandas as pd

        read = None if self.states["ignored"].any() else self.reader.read_few(rows, self.columns)
        parts = list(
            self._score(*read) if read else self.score(self.matched(self.reader.read(rows)))
        )
        energy = np.concatenate([np.zeros(0), *(scores.energy for scores in parts)])
        alarm = np.concatenate([np.zeros(0, np.bool_), *(scores.alarm for scores in parts)])
        index = rows.index if isinstance(rows, pd.DataFrame) and not self.reader.long else None
        return pd.DataFrame({"energy": energy, "alarm": alarm}, index=index, copy=False)

    def accept(self, rows: Source) -> None:
        """Take these rows as normal too: widen each limit that they pass, and end all alarms.

        Include a hundred rows or so before and after the event, so that its edges are seen.
        """
        log = self.matched(self.reader.read(rows))
        self.widen(log, np.ones(log.length, np.bool_))

    def widen(self, log: SensorLog, accepted: Bools) -> None:
        """Accept the marked rows of a log."""
        unfiled = replace(self.settings, habit_rows=1 << 62)  # so that the peaks add up
        trial = replace(self.restarted(), history=None, sensitivity=1.0, settings=unfiled)
        limits = self.learned.tables.channels["limit"]
        for start, end in stretches(accepted):
            for part in log.part(max(start - at.TAIL, 0), start), log.part(start, end):
                trial.states["peak"] = 0
                list(trial.score(part, np.ones(part.length, np.bool_)))
            peaks, edges = trial.states["peak"], [at.SPIKE, at.PAST]
            peaks[:, edges] = peaks[:, edges].max(
                axis=-1, keepdims=True
            )  # the way back is as steep
            wider = peaks + self.settings.accepted * limits
            self.states["accepted"] = np.maximum(
                self.states["accepted"], np.nan_to_num(wider, posinf=0)
            )
        np.maximum(limits, self.states["accepted"], out=limits)
        self.states["latch"], self.states["blame"] = 0, -1

    def save(self, path: PathLike) -> None:
        """Write the model file, with the state that `update` goes on from."""
        storage.write(self, path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model file of this release or an earlier one."""
        return cls(**vars(storage.read(path)))

    def restarted(self) -> Self:
        """A copy that stands before the first row of a new log."""
        fresh, tables = copy(self), self.learned.tables
        fresh.learned = replace(
            self.learned, tables=tables._replace(channels=tables.channels.copy())
        )
        fresh.reader = replace(self.reader, texts=copy(self.reader.texts))
        fresh.columns, fresh.history, fresh._rounded = copy(self.columns), copy(self.history), set()
        fresh.rows, fresh.last, fresh.lived = 0, -2, self.lived + 1
        fresh.states = at.new_states(len(self.states))
        fresh.states["accepted"] = self.states["accepted"]
        return fresh

    def learn(
        self, log: SensorLog, normal: Bools, neural_seed: int | None, progress: Progress = silent
    ) -> SensorLog:
        """Learn the marked rows. Gives the log less their outliers, which would linger."""
        found = {n: find_sentinels(s.values[normal[s.rows]]) for n, s in log.channels.items()}
        self.sentinels = {name: values for name, values in found.items() if values}
        log, self.columns = without_sentinels(log, self.sentinels), list(log.channels)
        numbers = np.flatnonzero(normal & log.runs())
        readings = sum(np.count_nonzero(normal[series.rows]) for series in log.channels.values())
        share = self._share(len(numbers), readings / max(len(numbers), 1))
        numbers = numbers[cleaning.thinned(np.arange(len(numbers)), share)]
        rows = Rows(*log.dense(self.columns, numbers), numbers, log.local[numbers])
        inputs = {*self.controls, *self.reader.modes}
        sensors = [k for k, name in enumerate(self.columns) if name not in inputs]
        if sensors and len(numbers):
            far, channels = cleaning.excursions(rows.values[sensors], self.settings), log.channels
            for k, marks in zip(sensors, far, strict=True):
                rows.values[k, marks], series = np.nan, channels[self.columns[k]]
                if marks.any():
                    kept = series.where(~np.isin(series.rows, numbers[marks]))
                    channels = channels | {self.columns[k]: kept}
            if far.any():
                note(f"not learned as normal: {far.any(axis=0).sum():,} rows with far values")
            log = replace(log, channels=channels)
        self._fit(rows, neural_seed=neural_seed, progress=progress)
        return log

    def matched(self, log: SensorLog, partial: bool = True) -> SensorLog:
        """The log under the model's names. One of other channels is refused, lest it pass.

        If it is `partial`, the slower tags of a long export may not have reported yet.
        """
        needed = {name for own, _, inputs in self.describe() for name in (own, *inputs)}
        return self.reader.matched(
            log, self.columns, set() if self.reader.long and partial else needed
        )

    def score(
        self, log: SensorLog, normal: Bools | None = None, pool: Pool | None = None
    ) -> Iterator[Scores]:
        """The scores of a log's next rows, piece by piece. `normal` rows raise no alarm."""
        if self.history is not None:
            self.columns += [name for name in log.channels if name not in self.columns]
        runs = log.runs()
        size = max(_CELLS_AT_ONCE * (pool.size if pool else 1) // max(len(self.columns), 1), 512)
        for start in range(0, log.length, size):
            rows = np.arange(start, min(start + size, log.length))
            judged = None if normal is None else ~normal[rows]
            values, times = log.dense(self.columns, rows)
            yield from self._score(values, times, log.local[rows], runs[rows], judged, pool)

    def _score(
        self, values: Floats, times: Floats, local: Floats, runs: Bools,
        judged: Bools | None = None, pool: Pool | None = None,
    ) -> Iterator[Scores]:  # fmt: skip
        for name, sentinels in self.sentinels.items():
            own = values[self.columns.index(name)]
            own[np.isin(own, sentinels)] = np.nan
        settings, start, online = self.settings, 0, self.history is not None
        rule = Rule.of(settings, self.sensitivity, online)
        while start < len(runs):
            if online and self.lived >= self.due:
                self._refit()
            end = (
                len(runs) if self.history is None else min(len(runs), start + self.due - self.lived)
            )
            keep = start + np.flatnonzero(runs[start:end])
            days = local if settings.local_days else times
            rows = Rows(values.take(keep, 1), times[keep], keep + (self.rows - start), days[keep])
            asked = np.ones(len(keep), np.bool_) if judged is None else judged[keep]
            states = self.states.copy()  # so that Ctrl-C leaves a state that can be saved
            scores = scan(self.learned, states, rule, rows, self.last, asked, pool)
            if online:
                self._remember(rows._replace(numbers=rows.numbers + (self.lived - self.rows)))
            scores = scores.spread(self.rows, runs[start:end])
            self.states, self.last = states, int(rows.numbers[-1]) if len(keep) else self.last
            self.rows, self.lived, start = self.rows + end - start, self.lived + end - start, end
            self._mention_rounding()
            yield scores

    def _mention_rounding(self) -> None:
        sure = self.states["rounded"][:, 1] >= at.SPAN
        found = {self.learned.names[c] for c in np.flatnonzero(sure & self.states["rounded"][:, 2])}
        if new := sorted(found - self._rounded):
            note(f"fewer decimals than in the normal rows, so wider limits: {', '.join(new)}")
            self._rounded |= found

    def _share(self, rows: int, readings_per_row: float) -> float:
        most = np.clip(MAX_NORMAL_READINGS / max(readings_per_row, 1), *NORMAL_ROWS)
        if readings_per_row < len(self.columns) / 2:  # tags that seldom share a row need more rows
            most = min(most * len(self.columns), MAX_NORMAL_CELLS / len(self.columns))
        return float(most / max(rows, 1))

    def _remember(self, rows: Rows) -> None:
        assert self.history is not None
        self.history.append(rows.take(cleaning.thinned(rows.numbers, self.share)))
        if len(self.history) > _PIECES_APART:
            self.history = [Rows.joined(self.history)]

    def _refit(self) -> None:
        """Learn the past as normal. All is tied to the count of rows, so no batching shows."""
        assert self.history is not None
        past, due = Rows.joined(self.history, len(self.columns)), self.lived * self.settings.growth
        with suppress(InputError):  # too few readings so far
            self._fit(past)
        density = np.isfinite(past.values).sum() / max(len(past.times), 1)
        self.due, self.share = int(due), min(self.share, self._share(int(due), density))
        self.history = [past.take(cleaning.thinned(past.numbers, self.share))]

    def _fit(self, rows: Rows, neural_seed: int | None = None, progress: Progress = silent) -> None:
        online = self.history is not None
        inputs = self.columns, self.controls, self.reader.modes
        learned = learn(rows, *inputs, self.settings, online, neural_seed, progress)
        states: Array = at.new_states(len(learned.names))
        known, limits = self.learned.keys(), learned.tables.channels["limit"]
        for c, key in enumerate(learned.keys()):
            if key in known:
                states[c] = self.states[old := known.index(key)]
                # What a poorer generator got wrong says nothing of the better one.
                before = self.settings.worthwhile * self.learned.tables.channels["limit"][old]
                states[c]["seen"] *= (limits[c] >= before)[:, None]
        np.maximum(limits, states["accepted"], out=limits)
        self.learned, self.states = learned, states

    def __repr__(self) -> str:
        return f"<Monitor: {len(self.channels)} channels>"
