"""A weighted sample of records, whose size follows the templates and not the lines.

A record is kept with the larger of two chances: an even one, and one that falls with the count so
far of its rarest trait. A session's records share their draw, so sessions are kept whole.

References
----------
Horvitz and Thompson, "A generalization of sampling without replacement from a finite universe",
1952, for the weights.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from negent.core.arrays import Array, Bools, Bytes, Floats, Ints
from negent.core.progress import Progress
from negent.patterns._logs.stream import Column, RecordBlock, RecordStream
from negent.patterns.incidents.binding import Binder, Cells, choose_id
from negent.patterns.incidents.keys import largest, mixed, numbered, places_in
from negent.patterns.incidents.routes import is_path, route_of, with_routes
from negent.patterns.incidents.settings import Settings

MAX_VALUES, MAX_PLACES = 64, 4096
"""Different values of a field, and of one that names places, past which they are not told apart."""
_BYTES_A_RECORD, _CELLS_A_RECORD = 500, 5
"""A larger record counts as several, in the size of the sample."""
_PLACES = [
    re.compile(rf"(?i)(?:^|[._-])(?:{names})(?:[._-]?(?:name|id))?$")
    for names in (
        r"header(?:_\d+)?",
        "component|logger|unit|identifier",
        "host|pod|node|instance|server|machine|container|service|svc|app|zone|region|source"
        "|dyno|upstream|backend|replica|broker",
    )
]


class Records(NamedTuple):
    template: Ints
    time: Floats
    level: Bytes
    failure: Bools
    file: Ints
    line: Ints
    side: Bytes
    session: Array
    """The hash of its id, or 0."""
    rarity: Floats
    """The count of its rarest trait when it was read."""


class Failures(NamedTuple):
    """The exceptions, and other lines that tell of failure, under records."""

    record: Ints
    template: Ints
    kind: Ints
    line: Ints


class Events(NamedTuple):
    """Records with their fields."""

    records: Records
    cells: Cells
    failures: Failures
    raw: Any
    even: float = 1.0
    """The least chance with which a record was kept."""
    of_each: float = 1.0
    """So many of each trait were all kept."""

    @property
    def size(self) -> int:
        return len(self.records.line)

    def take(self, rows: Ints) -> "Events":
        """These records, in this order. What belongs to a record before the first stays."""
        places = np.full(self.size + 1, -2)
        places[rows], places[-1] = np.arange(len(rows)), -1
        cells, failures = (_moved(part, places) for part in (self.cells, self.failures))
        records = Records._make(each[rows] for each in self.records)
        return Events(records, cells, failures, self.raw.take(rows), self.even, self.of_each)

    def draws(self) -> Floats:
        own = mixed(self.records.file, self.records.line)
        return mixed(np.where(self.records.session, self.records.session, own)) / 2.0**64

    def chances(self) -> Floats:
        return np.clip(self.of_each / self.records.rarity, self.even, 1)

    def bound(self, binder: Binder | None) -> "Events":
        if binder is None:
            return self
        ids = np.r_[self.cells.code, np.uint64(0)][binder(self.size, self.cells)]
        return self._replace(records=self.records._replace(session=ids))


def joined(parts: Sequence[Events]) -> Events:
    starts = np.cumsum([0, *(part.size for part in parts)])
    placed = list(zip(parts, starts, strict=False))
    cells = [part.cells._replace(record=part.cells.record + at) for part, at in placed]
    failures = [part.failures._replace(record=part.failures.record + at) for part, at in placed]
    records, raw = [part.records for part in parts], pa.concat_arrays([part.raw for part in parts])
    return Events(_stacked(records), _stacked(cells), _stacked(failures), raw, *parts[-1][-2:])


def second_pass(stream: RecordStream, progress: Progress) -> Iterator[RecordBlock]:
    done = 0
    for block in stream.blocks():
        progress("reading fields", done := done + len(block.line), None)
        yield block


def place_rank(column: Column) -> int:
    """How well a field says where a record was written: 3 for a host, 2 for a component, to 0."""
    if column.type in ("duration", "status") or (column.origin == "slot" and not column.is_keyed):
        return 0
    rank = max((at for at, names in enumerate(_PLACES, 1) if names.search(column.name)), default=0)
    return 0 if (rank, column.type) == (1, "address") else rank  # as likely a client's


def half_octaves(numbers: Floats) -> Ints:
    """Bins that keep the numbers' order and span a factor of √2 each, within ±400."""
    sizes = np.log2(np.clip(np.abs(numbers), 1e-30, 1e30))
    return np.asarray(np.sign(numbers) * (np.floor(2 * sizes) + 201), np.int64)


class Sampler:
    """Turns blocks into events, and keeps the masked text of the values that may be shown."""

    def __init__(self, stream: RecordStream, settings: Settings) -> None:
        self.stream, self.columns, self.settings = stream, stream.columns, settings
        self.failures: dict[int, tuple[str, str]] = {}
        """The name and the text of each kind."""
        self.first_failures: dict[tuple[int, int], tuple[int, str]] = {}
        """The line and the text of each kind's first, by file."""
        self.binder: Binder | None = None
        self._texts: dict[int, str] = {}
        self._owners, self._limits = np.zeros((2, 0), np.int64)
        self._distinct = np.zeros(0, np.int64)
        self._traits, self._counts = np.zeros(0, np.uint64), np.zeros(0)

    def text(self, column: int, code: int) -> str | None:
        return self._texts.get(int(mixed(self._owners[column], np.uint64(code))[0]))

    def is_told_apart(self) -> Bools:
        """For each column, whether it has so few values that each is known by its text."""
        return np.asarray(self._distinct[self._owners] <= self._limits)

    def sample(self, side: Callable[[RecordBlock], Bytes], progress: Progress) -> Events | None:
        """Read the records again, once their templates are learned."""
        blocks = second_pass(self.stream, progress)
        kept: list[Events] = []
        room, sizes = self.settings.sampled_records, np.zeros(2)
        chances = np.array([1.0, self.settings.kept_of_each])
        for part in self._bound(self.events(block, side(block)) for block in blocks):
            kept.append(part := _thinned(part, *chances))
            sizes += _bulk(part)
            if (is_full := (sizes > self.settings.slack * room) & [True, chances[1] > 1]).any():
                chances *= np.where(is_full, room / np.maximum(sizes, room), 1)
                chances[1] = max(chances[1], 1)
                kept = [_thinned(each, *chances) for each in kept]
                sizes = np.sum([*map(_bulk, kept)], axis=0)
        return joined(kept) if kept else None

    def choose_id(self, events: Events) -> Binder | None:
        if self.settings.bind and events.size:
            self.binder = choose_id(
                events.records.template, events.cells, self.columns, self.settings
            )
        return self.binder

    def events(self, block: RecordBlock, sides: Bytes) -> Events:
        size, cells = len(block.line), with_routes(block, self.columns)
        self._keep_texts(block, cells)
        found = [each for each in block.joined if each.is_exception or each.is_failure]
        for each in found:
            if (block.file, each.kind) not in self.first_failures:
                text = block.line_text(each.row).strip()
                self.first_failures[block.file, each.kind] = each.line, text
                self.failures.setdefault(each.kind, (each.name, text))
        rows = [(each.record, each.template, each.kind, each.line) for each in found]
        failures = Failures(*np.array(rows, np.int64).reshape(-1, 4).T)
        records = Records(
            block.template, block.time, block.level, block.failure, np.full(size, block.file),
            block.line, sides, np.zeros(size, np.uint64), np.ones(size),
        )  # fmt: skip
        return Events(records, cells, failures, block.raw(np.arange(size)))

    def _bound(self, parts: Iterator[Events]) -> Iterator[Events]:
        first: list[Events] = []
        enough = self.settings.chosen_from
        while sum(part.size for part in first) < enough and (part := next(parts, None)):
            first.append(part)
        if first:
            self.choose_id(joined(first))
        return (self._rated(part.bound(self.binder)) for part in chain(first, parts))

    def _keep_texts(self, block: RecordBlock, cells: Cells) -> None:
        if len(self.columns) > len(self._owners):
            # A place is the same in every template, so its first column owns its texts.
            firsts: dict[object, int] = {}
            keys = [each.name if place_rank(each) else at for at, each in enumerate(self.columns)]
            self._owners = np.array([firsts.setdefault(key, at) for at, key in enumerate(keys)])
            self._limits = np.array(
                [MAX_PLACES if isinstance(k, str) else MAX_VALUES for k in keys]
            )
            self._distinct = np.pad(self._distinct, (0, len(keys) - len(self._distinct)))
        at = np.flatnonzero(self.is_told_apart()[cells.column])
        hashes = mixed(self._owners[cells.column[at]], cells.code[at])
        new = numbered(hashes)[1]
        new = new[places_in(hashes[new], np.fromiter(self._texts, np.uint64)) < 0]
        np.add.at(self._distinct, self._owners[cells.column[at[new]]], 1)
        new = new[self.is_told_apart()[cells.column[at[new]]]]
        for key, column, text in zip(
            hashes[new].tolist(), cells.column[at[new]].tolist(), block.texts(at[new]), strict=True
        ):
            self._texts[key] = route_of(text) if is_path(self.columns[column]) else text

    def _rated(self, events: Events) -> Events:
        """Count the traits: template with level, each value or size of number, and exceptions."""
        records, cells, failures = events[:3]
        counted = np.flatnonzero(np.isfinite(cells.number))
        told = np.flatnonzero((self.is_told_apart() & (self._limits == MAX_VALUES))[cells.column])
        under = failures.record >= 0
        owners = np.r_[: events.size, cells.record[counted], cells.record[told]]
        owners = np.r_[owners, failures.record[under]]
        traits = np.r_[
            mixed(-records.template, records.level),
            mixed(cells.column[counted], half_octaves(cells.number[counted]) // 4),
            mixed(cells.column[told], cells.code[told]),
            mixed(-failures.template[under], failures.kind[under]),
        ]
        numbers, firsts = numbered(np.r_[self._traits, traits := traits + records.side[owners]])
        self._traits, numbers = np.r_[self._traits, traits][firsts], numbers[len(self._traits) :]
        self._counts = np.pad(self._counts, (0, len(firsts) - len(self._counts)))
        self._counts += np.bincount(numbers, minlength=len(firsts))
        rarity = -largest(owners, -self._counts[numbers], events.size, -np.inf)
        rarity[-1:] = 1  # its exception may be in the next block
        return events._replace(records=records._replace(rarity=rarity))


def _thinned(events: Events, even: float, of_each: float) -> Events:
    events = events._replace(even=even, of_each=of_each)
    return events if even == 1 else events.take(np.flatnonzero(events.draws() < events.chances()))


def _bulk(events: Events) -> Floats:
    """The size of the even part of a sample, and of the rest."""
    share = np.mean(events.draws() < events.even) if events.size else 0
    sizes = events.raw.nbytes / _BYTES_A_RECORD, len(events.cells.code) / _CELLS_A_RECORD
    return np.asarray(np.array([share, 1 - share]) * max(events.size, *sizes))


def _moved(part: Any, places: Ints) -> Any:
    record = places[part.record]
    kept = np.flatnonzero(record > -2)
    return type(part)(record[kept], *(each[kept] for each in part[1:]))


def _stacked(parts: Sequence[Any]) -> Any:
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
