"""The fields of a block's records, cut out as cells: one for each record and name."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import orjson

from negent.core.arrays import Array, Bytes, Floats, Ints, Ints32
from negent.core.progress import note
from negent.patterns._logs.cutting import byte_places, cut_lines, events_of, packed, shown
from negent.patterns._logs.redaction import Redacted
from negent.patterns.induction._counting import number as numbered
from negent.patterns.logfiles._peeling import (
    END,
    KEY,
    KEY_END,
    KIND,
    NULL,
    OBJECT,
    PARENT,
    ROW,
    START,
)
from negent.patterns.logfiles.envelopes import Layer
from negent.patterns.logfiles.fields import NUMERIC, Place, parts_of, places_in, slots_of, type_of
from negent.patterns.logfiles.json_lines import members_of
from negent.patterns.logfiles.layout import parameter_spans
from negent.patterns.logfiles.masked_lines import MaskedLines, Placement
from negent.patterns.logfiles.scanning import Scan, as_array, values_at
from negent.patterns.logfiles.secrets import mask_secrets, replace_secrets, secret_spans

MAX_NAMES, MAX_COLUMNS = 20_000, 200_000
"""Past these, fields with a further name, or under a further template, are left out."""
MAX_DEPTH = 8
"""An object nested deeper is one value."""
_SAMPLES = 12
_SAMPLE_BYTES = 200
_MAX_INNER = 16
_VALUE = re.compile("\x01")
_JSON_VALUE = re.compile(r'":\s*+(?:"((?>(?:[^"\\]+|\\.)*))"|([^\s,{}\[]++))')
_NO_FIELD = -1


class Column(NamedTuple):
    """One field of one template. Its type is judged on its first values."""

    template: int
    field: int
    name: str
    type: str
    unit: str | None
    origin: str
    dimension: int
    """That of the unit which its values carry, or -1 if they are secret and so no numbers."""
    parts: tuple[str, ...] = ()
    """The names of the numbers that slashes join in its values."""
    is_keyed: bool = False


class Cells(NamedTuple):
    """Values by rising `record`. Each is `text[start:start + size]`, which is not masked."""

    record: Ints32
    field: Ints32
    column: Ints32
    code: Array
    """A hash of the text."""
    number: Floats
    size: Ints32
    dimension: Bytes
    start: Ints32
    text: bytes
    edges: Ints32
    """Where the lines of `text` start: the block's messages, and then its JSON objects."""

    def texts(self, cells: Sequence[int] | Ints, escaped_from: int) -> list[str]:
        """Some values, masked as their lines would be. Those from `escaped_from` on are JSON."""
        starts = self.start[np.asarray(cells, np.int64)]
        line_of = np.searchsorted(self.edges, starts, "right") - 1
        lines, index = np.unique(line_of, return_inverse=True)
        text, edges = packed(self.text, self.edges[lines], self.edges[lines + 1])
        moved = (starts - self.edges[line_of] + edges[index]).astype(np.int32)
        pieces = Redacted(text.tobytes(), edges).strings(moved, moved + self.size[cells])
        return unescaped(pieces, starts >= escaped_from)


def unescaped(pieces: Array, is_json: Array) -> list[str]:
    """An Arrow array of strings as a list, with JSON's escapes undone where marked."""
    import pyarrow.compute as pc

    texts: list[str] = pieces.tolist()
    for at in np.flatnonzero(is_json & np.asarray(pc.match_substring(pieces, "\\"))).tolist():
        with suppress(orjson.JSONDecodeError):  # an array, or cut by a mask
            texts[at] = orjson.loads(f'"{texts[at]}"')
    return texts


class _Plan(NamedTuple):
    """How to cut a masked line: the walk, its cuts, and each field with the numbers of its two."""

    events: list[int]
    cuts: int
    fields: list[int]


_NO_PLAN = _Plan([], 0, [])


class FieldReader:
    """Numbers names and columns.

    With `inner`, the values inside a wider slot are cells too; with `parts`, those of a `Column`.
    """

    def __init__(self, table: MaskedLines, inner: bool = False, parts: bool = False) -> None:
        self.names: list[str] = []
        self.columns: list[Column] = []
        self._table, self._inner, self._parts = table, inner, parts
        self._fields: dict[str, int] = {}
        self._columns: dict[int, int] = {}
        self._origins: dict[tuple[int, int], tuple[str, str | None, bool]] = {}
        self._paths: dict[int, str] = {}
        self._plans: dict[bytes, tuple[str, _Plan]] = {}
        self._is_full = False

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_plans": {}}

    def read(
        self,
        text: bytes,
        scan: Scan,
        rows: Ints,
        masked_lines: Ints32,
        layers: Sequence[Layer],
        declared: Sequence[str],
    ) -> tuple[Ints, Cells]:
        """The templates and cells of the records at `rows`, which have these `masked_lines`."""
        record_of = np.full(len(scan.masked_of), -1, np.int32)
        record_of[rows] = np.arange(len(rows))
        whole, edges = text, [scan.starts[: len(record_of) + 1]]
        parts, reserved = [], set[str]()
        for layer in layers:
            starts = layer.objects.edges + np.int32(len(whole))
            whole += layer.objects.text
            edges.append(starts[1:])
            parts.append(self._members(whole, starts, record_of[layer.rows], layer.used, reserved))

        present = np.flatnonzero(np.bincount(masked_lines)).tolist()
        placements = self._table.place(present)
        plans = [
            self._plan(*pair, declared, reserved) for pair in zip(present, placements, strict=True)
        ]
        plan_of = np.searchsorted(present, masked_lines).astype(np.int32)
        templates = np.array([each.template for each in placements], np.int64)[plan_of]
        parts.append(_cut(text, scan, rows, plan_of, plans))

        cells = np.concatenate(parts, axis=1)
        cells = cells.compress((cells[1] != _NO_FIELD) & (cells[3] > cells[2]), axis=1)
        if layers:
            cells = cells.take(np.argsort(cells[0], kind="stable"), axis=1)
        found = self._typed(whole, np.concatenate(edges), templates, cells)
        return templates, self._with_parts(found, templates) if self._parts else found

    def _with_parts(self, cells: Cells, templates: Ints) -> Cells:
        sizes = np.array([len(each.parts) for each in self.columns], np.int64)[cells.column]
        if not len(at := np.flatnonzero(sizes)):
            return cells
        slashes = np.r_[np.flatnonzero(as_array(cells.text) == ord("/")), len(cells.text)]
        starts, ends = cells.start[at], cells.start[at] + cells.size[at]
        first, last = np.searchsorted(slashes, [starts, ends])
        counts = np.where(last - first + 1 == sizes[at], sizes[at], 0)
        own = np.repeat(np.arange(len(at)), counts)
        part = np.arange(len(own)) - (np.cumsum(counts) - counts)[own]
        fields = np.full((len(self.columns), sizes.max()), _NO_FIELD)
        for id in np.unique(cells.column[at]).tolist():
            column = self.columns[id]
            for number, name in enumerate(column.parts):
                fields[id, number] = field = self._field(name)
                self._origins.setdefault((column.template, field), ("pair", None, False))
        start = np.where(part, slashes[first[own] + part - 1] + 1, starts[own])
        end = np.minimum(slashes[first[own] + part], ends[own])
        cut = np.array([cells.record[at[own]], fields[cells.column[at[own]], part], start, end])
        cut = cut.astype(np.int32).compress((cut[1] != _NO_FIELD) & (end > start), axis=1)
        more = self._typed(cells.text, cells.edges, templates, cut)
        order = np.argsort(np.r_[cells.record, more.record], kind="stable")
        merged = [np.r_[pair][order] for pair in zip(cells[:-2], more[:-2], strict=True)]
        return Cells._make([*merged, cells.text, cells.edges])

    def _field(self, name: str) -> int:
        if name not in self._fields:
            if not self._has_room(len(self.names) < MAX_NAMES):
                return _NO_FIELD
            self._fields[name] = len(self.names)
            self.names.append(name)
        return self._fields[name]

    def _has_room(self, has_room: bool) -> bool:
        if not (has_room or self._is_full):
            self._is_full = True
            note("the log has too many different fields; further ones are left out")
        return has_room

    def _members(
        self, text: bytes, starts: Ints32, records: Ints32, used: set[str], reserved: set[str]
    ) -> Ints32:
        """Record, field, start and end of the values of one layer of JSON."""
        _, members, paths, _ = members_of(text, starts[:-1][records >= 0], MAX_DEPTH)
        distinct, firsts, index = _distinct(paths)
        names: dict[int, str] = {}
        for path, first in zip(distinct, firsts, strict=True):
            if (name := self._paths.get(path)) is None:
                start, end, parent = members[first, [KEY, KEY_END, PARENT]].tolist()
                name = f"{names[int(paths[parent])]}." if parent >= 0 else ""
                name += mask_secrets(shown(text[start:end]))[:_SAMPLE_BYTES]
                if len(self._paths) < MAX_NAMES:
                    self._paths[path] = name
            names[path] = name
        kept = {
            path: f"log.{name}" if name in reserved else name
            for path, name in names.items()
            if name not in used and name.partition(".")[0] not in used
        }
        reserved.update(kept.values())
        known = {path: self._field(name) for path, name in kept.items()}
        fields = np.array([known.get(path, _NO_FIELD) for path in distinct], np.int32)[index]
        fields[(members[:, KIND] == OBJECT) | (members[:, KIND] == NULL)] = _NO_FIELD
        row, start, end = (members[:, column] for column in (ROW, START, END))
        return np.stack([records[records >= 0][row], fields, start, end])

    def _plan(
        self, masked: int, placement: Placement, declared: Sequence[str], reserved: Collection[str]
    ) -> _Plan:
        table = self._table
        line, learned = table.masked_lines[masked], table.model.templates[placement.template]
        template = table.text_of(placement.template)
        if (known := self._plans.get(line)) and known[0] == template:
            return known[1]
        if len(self._plans) > len(table):
            self._plans.clear()
        text, message = line.decode(errors="surrogateescape"), table.message(masked).text
        start = len(text) - len(message)
        spans = parameter_spans(message, placement.regions, learned.forms or [])
        slots = zip(slots_of(template), [(a + start, b + start) for a, b in spans], strict=True)
        first, last = (
            len(line[:at].decode(errors="surrogateescape"))
            for at in table.headers[masked].component
        )
        # Secrets are blotted out, so that none becomes a name.
        safe = _blotted(text[:start]) + message
        places = places_in(safe, start, (first, last), slots, declared, reserved)
        if reserved and text.startswith('{"'):  # with no message, its values are fields already
            whole = {found.span(found.lastindex or 0) for found in _JSON_VALUE.finditer(text)}
            places = [place for place in places if (place.start, place.end) not in whole]
        if self._inner:
            places += _inner_values(text, places)
        cuts = sorted({at for place in places for at in (place.start, place.end)})
        number_of, fields = {cut: number for number, cut in enumerate(cuts)}, list[int]()
        for place in places:
            fields += self._field(place.name), number_of[place.start], number_of[place.end]
            if len(self._origins) < 2 * MAX_COLUMNS:
                self._origins.setdefault((placement.template, fields[-3]), place[3:])
        plan = _Plan(events_of(line, byte_places(0, text, cuts)), len(cuts), fields)
        self._plans[line] = template, plan
        return plan

    def _typed(self, text: bytes, edges: Ints32, templates: Ints, cells: Ints32) -> Cells:
        record, field, start, end = cells
        code, number, dimension = values_at(text, start, end)
        found = Cells(
            record, field, field, code, number, end - start, dimension, start, text, edges
        )
        keys, _, index = _distinct((templates[record] * MAX_NAMES + field).view(np.uint64))
        if new := [at for at, key in enumerate(keys) if key not in self._columns]:
            order, sizes = np.argsort(index, kind="stable"), np.bincount(index)
            ends = np.cumsum(sizes)
            for at in new:
                if self._has_room(len(self.columns) < MAX_COLUMNS):
                    step = sizes[at] // _SAMPLES + 1
                    samples = order[ends[at] - sizes[at] : ends[at] : step].tolist()
                    self._columns[keys[at]] = len(self.columns)
                    self.columns.append(self._column(*divmod(keys[at], MAX_NAMES), found, samples))
        ids = [self._columns.get(key, _NO_FIELD) for key in keys]
        is_secret = [id < 0 or self.columns[id].dimension < 0 for id in ids]
        number[np.array(is_secret, np.bool_)[index]] = np.nan
        found = found._replace(column=np.array(ids, np.int32)[index])
        if _NO_FIELD not in ids:
            return found
        return Cells._make([*(each[found.column >= 0] for each in found[:-2]), text, edges])

    def _column(self, template: int, field: int, cells: Cells, samples: list[int]) -> Column:
        name, spans = self.names[field], [(cells.start[at], cells.size[at]) for at in samples]
        origin, unit, is_keyed = self._origins.get((template, field), ("envelope", None, False))
        texts = [shown(cells.text[at : at + min(size, _SAMPLE_BYTES)]) for at, size in spans]
        numbers = [at for at in samples if cells.number[at] == cells.number[at]]
        dimensions = [int(cells.dimension[at]) if at in numbers else None for at in samples]
        if numbers and _is_secret(cells, numbers[0]):
            return Column(template, field, name, "id", None, origin, -1)
        kind, unit = type_of(name, unit, texts, dimensions)
        carried = max({*dimensions} - {None}, key=dimensions.count) if kind in NUMERIC else 0
        parts = () if origin == "header" else parts_of(name, texts)
        parts = () if parts and _is_secret(cells, samples[0]) else parts
        return Column(template, field, name, kind, unit, origin, carried or 0, parts, is_keyed)


def _cut(text: bytes, scan: Scan, rows: Ints, plan_of: Ints32, plans: list[_Plan]) -> Ints32:
    """Record, field, start and end of the values in the records' own lines."""
    walks, cut_counts, fields = zip(*plans, _NO_PLAN, strict=True)
    line_plans = np.full(len(scan.masked_of), len(plans), np.int32)
    line_plans[rows] = plan_of
    cuts_of = np.array(cut_counts)[plan_of]
    cuts = cut_lines(text, scan, line_plans, walks, cuts_of.sum())
    table = np.fromiter(chain.from_iterable(fields), np.int32).reshape(-1, 3).T
    sizes = np.array([len(each) // 3 for each in fields])
    counts = sizes[plan_of]
    record = np.repeat(np.arange(len(rows), dtype=np.int32), counts)
    shifts = (np.cumsum(sizes) - sizes)[plan_of] - (np.cumsum(counts) - counts)
    field, start, end = table.take(np.arange(len(record)) + shifts[record], axis=1)
    first = (np.cumsum(cuts_of) - cuts_of)[record]
    start, end = cuts[first + start], cuts[first + end]
    end -= (end > start + 1) & (as_array(text)[end - 1] == ord("."))  # a sentence's full stop
    return np.stack([record, field, start, end])


def _distinct(keys: Array) -> tuple[list[int], list[int], Ints32]:
    """The distinct keys in the order met, where each is first, and each key's number."""
    index, firsts = numbered(keys.view(np.int64))
    return keys[firsts].tolist(), firsts.tolist(), index


@lru_cache(1 << 12)
def _blotted(header: str) -> str:
    return replace_secrets(header, lambda secret: "\1" * len(secret))


def _inner_values(line: str, places: list[Place]) -> list[Place]:
    wide = (place for place in places if place.origin == "slot" and place.end > place.start + 1)
    whole = {place.start for place in places if place.end == place.start + 1}
    return [
        Place(f"{place.name}.part", *found.span(), "inner")
        for place in wide
        for found in _VALUE.finditer(line, place.start, place.end)
        if found.start() not in whole
    ][:_MAX_INNER]


def _is_secret(cells: Cells, cell: int) -> bool:
    start = cells.start[cell]
    line = np.searchsorted(cells.edges, start, "right")
    at = len(shown(cells.text[cells.edges[line - 1] : start]))
    spans = _secrets_in(cells.text[cells.edges[line - 1] : cells.edges[line] - 1])
    return any(first <= at < last for first, last in spans)


@lru_cache(16)
def _secrets_in(line: bytes) -> list[tuple[int, int]]:
    return secret_spans(shown(line))
