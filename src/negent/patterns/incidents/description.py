"""A shift in words: what changed, since when, where, and a line that shows it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from negent.core.arrays import Bools, Floats
from negent.core.results import counted
from negent.patterns.incidents.bayes_factor import Shift
from negent.patterns.incidents.findings import Course, Finding, score_of
from negent.patterns.incidents.keys import numbered
from negent.patterns.incidents.location import locate
from negent.patterns.incidents.scope import episode, scope_of
from negent.patterns.incidents.tables import END
from negent.patterns.incidents.timeline import SLICES, Timeline
from negent.patterns.logfiles.header_fields import LEVELS

_SHOWN_VALUES, _PLOTTED_NUMBERS, _QUOTED = 6, 200, 60
_KINDS = dict.fromkeys(("key", "number", "delay", "wait"), "value")
_KINDS |= {"volume": "rate", "place": "rate"}
_OF_NO_TEMPLATE = ("place", "volume", "wait")


class Description:
    """Makes one shift a finding."""

    def __init__(self, log: Timeline, shift: Shift) -> None:
        self.log, self.shift = log, shift
        self.tables, self.family = shift.tables, shift.tables.family
        self.scope = scope_of(log, shift)
        records, hit = self.scope[:2]
        self.first, self.last, self.ends = episode(log, shift, self.scope)
        # Of two logs, all of the second is compared, unless only a stretch of it shows the change.
        self.is_after = (records >= self.first) & (records <= self.last)
        self.is_before = records < self.first
        if log.has_sides and shift.end - shift.start == SLICES // 2:
            self.is_after = log.records.side[records] > 0
            self.is_before = ~self.is_after
        self.shown = records[hit & (self.is_after if shift.rises else self.is_before)]
        sources = self.tables.source
        item = self.scope.changed[:1] if len(self.scope.changed) else self.scope.items[:1]
        self.source = -1 if sources is None else int(sources[item[0]])
        has_cell = self.family in ("place", "key", "value", "number")
        self.column = log.columns[log.cells.column[self.source]] if has_cell else None
        self.where, self.is_there = self._where()

    def finding(self) -> Finding | None:
        log, shift = self.log, self.shift
        if self.family == "place" and self._is_renamed():
            return None
        kind = _KINDS.get(self.family, self.family)
        if self.family in ("rate", "place"):
            kind = "new" if not shift.before else "gone" if not shift.after else kind
        quantiles = [np.zeros(0)] * 2
        before: Any
        after: Any
        if self.tables.numbers is not None:
            summary, before, after, *quantiles = self._numbers(self.tables.numbers)
        elif self.family in ("rate", "place", "volume"):
            summary, before, after = self._rates(kind)
        else:
            summary, before, after = self._shares()
        id = self._template()
        field = self.column.name if self.column and self.family != "place" else None
        field = {"delay": "delay", "wait": "delay", "level": "level"}.get(self.family, field)
        times = log.clock[[self.first, self.last]] if log.is_timed else np.full(2, np.nan)
        return Finding(
            kind, summary, log.model.templates[id].text if id else "", id, field, before, after,
            self.where, float(times[0]), float(times[1]) if self.ends else np.nan,
            *self._example(), self._sessions(), round(shift.surprise, 2),
            round(score_of(shift.harm, shift.surprise), 2), Course(*self._course(), *quantiles),
        )  # fmt: skip

    def _template(self) -> int | None:
        if self.family in _OF_NO_TEMPLATE:
            return None
        record = self.scope.records[0]
        return (
            self.shift.outcome if self.family == "rate" else int(self.log.records.template[record])
        )

    def _where(self) -> tuple[dict[str, str], Bools]:
        log, there = self.log, np.ones(self.log.size, bool)
        cell = self.source if self.family in ("place", "wait") else None
        if self.family not in _OF_NO_TEMPLATE:
            part = self.is_after if self.shift.rises else self.is_before
            # A template's records are set against those that it has on the other side.
            among = self.scope.records[self.scope.hit & ~part if self.family == "rate" else part]
            if self.family == "rate" and not self.shift.before:
                among = self.scope.records[self.is_before]  # it has none, so against all
            own = self.column.field if self.column else None
            found = locate(
                log, among, self.shown, self.shift.dispersion, own, self.family == "rate"
            )
            cell, there = found or (None, there)
        if cell is None:
            return {}, there
        return {log.columns[log.cells.column[cell]].name: log.text(cell)}, there

    def _is_renamed(self) -> bool:
        """Whether new places took up most of what this one lost, as after a deployment."""
        codes = self.tables.outcome[self.scope.items]
        is_new = ~np.isin(codes, codes[self.is_before])
        lost = self.scope.hit[self.is_before].mean()
        return bool(is_new[self.is_after].mean() > self.log.settings.taken_over * lost)

    def _rates(self, kind: str) -> tuple[str, int, int]:
        before, after, ratio = round(self.shift.before), round(self.shift.after), self.shift.ratio
        if kind == "new":
            after = round(self.log.weight[self.shown].sum())  # in its episode, not in the window
            return f"new, in {counted(after, 'record')}", before, after
        subject = {"rate": "", "place": "all its records ", "volume": "all records "}[self.family]
        if kind == "gone":
            return f"{subject}gone, after {counted(before, 'record')}", before, after
        times = f"{_rounded(ratio):g}" if ratio < 1000 else "over 1,000"
        how = f"{times} times as frequent" if ratio > 1 else f"down to {_percent(ratio)}"
        return f"{subject}{how}", before, after

    def _shares(self) -> tuple[str, dict[str, float], dict[str, float]]:
        log, tables, (records, _, items, _) = self.log, self.tables, self.scope
        outcomes, firsts = numbered(tables.outcome[items])
        changed = int(np.argmax(tables.outcome[items[firsts]] == self.shift.outcome))
        names = list(map(self._namer(), items[firsts].tolist()))
        sides = []
        for part in (self.is_before, self.is_after):
            weights = np.zeros(log.size)
            weights[records[part]] = (log.weight * self.is_there)[records[part]]
            if not weights.any():
                weights[records[part]] = log.weight[records[part]]
            shares = np.bincount(outcomes, weights[tables.record[items]]) / (weights.sum() or 1)
            order = sorted(range(len(shares)), key=lambda at: (at != changed, -shares[at]))
            order = order[: 1 if self.family == "key" else _SHOWN_VALUES]
            order = sorted((at for at in order if shares[at]), key=lambda at: -shares[at])
            sides.append({names[at]: _rounded(shares[at]) for at in order})
        (before, after), name = sides, names[changed]
        subject = f"{self.column.name} {_cut(name)}" if self.column else _cut(name)
        subject = {"order": f"next step “{_cut(name)}”", "key": f"field {name}"}.get(
            self.family, subject
        )
        was = _percent(before.get(name, 0))
        if tables.earlier:
            total = (tables.earlier_totals or {})[self.shift.context]
            was = _percent(self.shift.before / total)
        summary = f"{subject} went from {was} to {_percent(after.get(name, 0))}"
        lost = {other: share - after.get(other, 0) for other, share in before.items()}
        if self.shift.rises and lost and lost[usual := max(lost, key=lost.__getitem__)] > 0:
            usual = f"“{_cut(usual)}”" if self.family == "order" else _cut(usual)
            summary += f", in place of {usual}"
        return summary, before, after

    def _namer(self) -> Callable[[int], str]:
        log, outcome = self.log, self.tables.outcome
        source = outcome if self.tables.source is None else self.tables.source
        namers: dict[str, Callable[[Any], str]] = {
            "level": lambda at: LEVELS[outcome[at]] or "no level",
            "exception": lambda at: log.sampler.failures[outcome[at]][0],
            "key": lambda at: log.columns[log.cells.column[source[at]]].name,
            "value": lambda at: log.text(source[at]),
            "order": lambda at: (
                "the end" if outcome[at] == END else log.model.templates[outcome[at]].text
            ),
        }
        return namers[self.family]

    def _numbers(self, numbers: Floats) -> tuple[str, float, float, Floats, Floats]:
        """The median if that has moved, or else the percentile in the middle of what has."""
        log, (records, hit, items, _) = self.log, self.scope
        there, weights, numbers = self.is_there[records], log.weight[records], numbers[items]
        before = self.is_before & there if (self.is_before & there).any() else self.is_before
        after = self.is_after & there
        share = weights[after & hit].sum() / weights[after].sum()
        tail = 0.5 if share > 0.5 else max(float(f"{share / 2:.1g}"), 1e-6)
        level = 1 - tail if numbers[after & hit].mean() >= numbers[before].mean() else tail
        levels = np.r_[level, (np.arange(_PLOTTED_NUMBERS) + 0.5) / _PLOTTED_NUMBERS]
        old, new = (
            np.ravel(
                np.quantile(numbers[part], levels, method="inverted_cdf", weights=weights[part])
            )
            for part in (before, after)
        )
        name, unit = (self.column.name, self.column.unit) if self.column else ("delay", "s")
        if self.family == "wait":
            name = "longest delay in a session"
        elif self.column is None:
            earlier = log.records.template[self.source]
            name = f"delay after “{_cut(log.model.templates[earlier].text)}”"
        name = f"median {name}" if level == 0.5 else f"percentile {100 * level:g} of {name}"
        # Three digits cannot give away a number that is a secret.
        was, now = _rounded(old[0]), _rounded(new[0])
        unit = "" if unit is None or name.endswith(f" {unit}") else f" {unit}"
        summary = f"{name} went from {was:g} to {now:g}{unit}"
        return summary, was, now, old[1:], new[1:]

    def _example(self) -> tuple[str | None, int | None, str | None]:
        log, shown = self.log, self.shown[self.is_there[self.shown]]
        if not len(shown):
            return None, None, None
        later = min(int(np.searchsorted(shown, self.first)), len(shown) - 1)
        record = int(shown[later if self.shift.rises else -1])
        line, text = int(log.records.line[record]), log.example(record)
        under = np.flatnonzero(log.failures.record == record)
        if self.family == "exception":
            under = under[log.failures.kind[under] == self.shift.outcome]
            line = int(log.failures.line[under[0]])
        if len(under):
            kind, own = log.failures.kind[under[0]], log.failures.line[under[0]]
            first, whole = log.sampler.first_failures[log.records.file[record], kind]
            text += "\n" + (whole if first == own else log.sampler.failures[kind][0])
        return log.files[log.records.file[record]], line, text

    def _sessions(self) -> int:
        log = self.log
        hit = self.shown[log.session[self.shown] >= 0] if self.shift.rises else self.shown[:0]
        firsts = hit[numbered(log.session[hit])[1]]
        return round(float(log.weight[firsts].sum()))

    def _course(self) -> tuple[Floats, tuple[float, float]]:
        log, (records, hit, *_) = self.log, self.scope
        weights = log.weight[records] * (self.is_there[records] | (self.family == "rate"))
        hits, among = (np.bincount(log.slice[records], w, SLICES) for w in (weights * hit, weights))
        shares = log.rates if self.family == "volume" else hits / np.where(among, among, np.nan)
        return shares, (log.position(self.first), log.position(self.last))


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")


def _percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%"


def _cut(text: str) -> str:
    return text if len(text) <= _QUOTED else text[: _QUOTED - 1] + "…"
