"""The steps of all sessions, sorted out on disk so that no session need ever be closed early."""

import hashlib
import re
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from negent.core.arrays import Array, Floats, Ints
from negent.core.errors import InputError
from negent.core.progress import Progress
from negent.patterns._logs.cutting import shown
from negent.patterns._logs.redaction import redacted
from negent.patterns._logs.stream import RecordBlock, RecordStream
from negent.patterns._sessions.settings import Settings
from negent.patterns.expressions import Expression
from negent.patterns.incidents.binding import Binder, Cells, cells_of, choose_id
from negent.patterns.incidents.events import second_pass
from negent.patterns.incidents.keys import mixed, numbered, places_in

_STEP = np.dtype(
    [("session", "u8"), ("template", "i4"), ("file", "i4"), ("line", "i8"), ("time", "f8")]
)
_PARTS, _PART_IN_MEMORY, _BATCH_BYTES = 64, 1 << 18, 1 << 24
_NAMED = 1 << 20
_FIELD_NAME = re.compile(r"[\w@-]+(?:\.[\w@-]+)*")
_NO_ID = re.compile(r"(?i)[0-]{2,}|-|null|none|nil|undefined|n/a")

Ids = tuple[Array, Callable[[Ints], list[str]]]
"""Each record's id as a hash, or 0, and a way to the masked text of some records' ids."""


class Batch(NamedTuple):
    """Whole sessions. Session i is `steps[starts[i]:starts[i + 1]]`, in order of time."""

    steps: Array
    starts: Ints
    clock: Floats


class Steps:
    """One log's steps, in parts by the hash of their id. Each part is a fair sample."""

    def __init__(self) -> None:
        self.size, self.lines, self.first, self.last = 0, 0, np.inf, -np.inf
        self.counts = np.zeros(0, np.int64)
        self._open([b""] * _PARTS)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_parts": list(map(self._read, range(_PARTS)))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open(state["_parts"])

    def _open(self, contents: Sequence[bytes]) -> None:
        self._parts = [tempfile.SpooledTemporaryFile(_PART_IN_MEMORY) for _ in contents]  # noqa: SIM115
        for part, content in zip(self._parts, contents, strict=True):
            part.write(content)
            weakref.finalize(self, part.close)

    def _read(self, part: int) -> bytes:
        self._parts[part].seek(0)
        return self._parts[part].read()

    def add(self, block: RecordBlock, ids: Array) -> None:
        self.first = np.fmin.reduce(block.time, initial=self.first)
        self.last = np.fmax.reduce(block.time, initial=self.last)
        self.lines = block.line.max(initial=self.lines)
        at = np.flatnonzero(ids)
        parts = (mixed(ids[at]) % np.uint64(_PARTS)).astype(np.uint8)
        at = at[np.argsort(parts, kind="stable")]
        steps = np.empty(len(at), _STEP)
        steps["session"], steps["file"] = ids[at], block.file
        for name in ("template", "line", "time"):
            steps[name] = getattr(block, name)[at]
        counts = np.bincount(steps["template"], minlength=len(self.counts))
        self.counts = counts + np.pad(self.counts, (0, len(counts) - len(self.counts)))
        self.size += len(at)
        pieces = np.split(steps, np.cumsum(np.bincount(parts, minlength=_PARTS))[:-1])
        try:
            for part, piece in zip(self._parts, pieces, strict=True):
                part.write(piece.tobytes())
        except OSError as error:
            raise InputError(
                f"sessions cannot be kept in a temporary file: {error.strerror}"
            ) from error

    def span(self) -> tuple[float, float]:
        """Where the log starts and ends, on the clock of its batches."""
        return (self.first, self.last) if self.last > self.first else (1, self.lines)

    def batches(self) -> Iterator[Batch]:
        together = max(_PARTS * _BATCH_BYTES // max(self.size * _STEP.itemsize, 1), 1)
        for first in range(0, _PARTS, together):
            content = b"".join(map(self._read, range(first, min(first + together, _PARTS))))
            if content:
                yield self._batch(np.frombuffer(content, _STEP))

    def of(self, session: int) -> Batch:
        steps = np.frombuffer(self._read(int(mixed(np.uint64(session))[0]) % _PARTS), _STEP)
        return self._batch(steps[steps["session"] == session])

    def _batch(self, steps: Array) -> Batch:
        is_timed = self.last > self.first
        clock = np.nan_to_num(steps["time"], nan=self.first) if is_timed else steps["line"] * 1.0
        sessions = numbered(np.ascontiguousarray(steps["session"]))[0]
        order = np.argsort(sessions, kind="stable")
        if is_timed and ((np.diff(clock[order]) < 0) & (np.diff(sessions[order]) == 0)).any():
            order = np.lexsort((clock, sessions))
        return Batch(steps[order], np.cumsum(np.r_[0, np.bincount(sessions)]), clock[order])


class SessionReader:
    """Reads the steps of the normal log, which is the first `normal_files`, and of the other."""

    def __init__(self, stream: RecordStream, by: str | None, settings: Settings) -> None:
        self._stream, self.by, self._settings = stream, by, settings
        self.normal, self.judged = Steps(), Steps()
        self._codes: list[Array] = []
        self._texts: list[Any] = []
        self._named = np.zeros(_NAMED, np.uint64)

    def read(self, normal_files: int, progress: Progress) -> None:
        blocks, first = second_pass(self._stream, progress), list[RecordBlock]()
        enough = self._settings.chosen_from
        while sum(len(each.line) for each in first) < enough and (b := next(blocks, None)):
            first.append(b)
        if first and (find := self._finder(first)):
            for block in chain((first.pop(0) for _ in first[:]), blocks):
                ids, texts = find(block)
                (self.normal if block.file < normal_files else self.judged).add(block, ids)
                if block.file >= normal_files:
                    self._name(ids, texts)

    def ids(self, codes: Array) -> list[str]:
        """The masked text of sessions' ids. A placeholder, such as `null`, is empty."""
        texts = pa.concat_arrays(self._texts).take(places_in(codes, np.concatenate(self._codes)))
        return ["" if _NO_ID.fullmatch(text) else text for text in texts.tolist()]

    def _name(self, ids: Array, texts: Callable[[Ints], list[str]]) -> None:
        at = numbered(ids)[1]
        at = at[(ids[at] > 0) & (self._named[ids[at] % np.uint64(_NAMED)] != ids[at])]
        self._named[ids[at] % np.uint64(_NAMED)] = ids[at]
        self._codes.append(ids[at])
        self._texts.append(pa.array(texts(at), pa.large_string()))

    def _finder(self, blocks: Sequence[RecordBlock]) -> Callable[[RecordBlock], Ids] | None:
        columns, by = self._stream.columns, self.by
        if by is not None and not _FIELD_NAME.fullmatch(by):
            expression = Expression(by)
            return lambda block: _matched(block, expression)
        if by is None:
            starts = np.cumsum([0, *(len(block.line) for block in blocks)])
            parts = [cells_of(block, start) for block, start in zip(blocks, starts, strict=False)]
            cells = Cells(*map(np.concatenate, zip(*parts, strict=True)))
            templates = np.concatenate([block.template for block in blocks])
            binder = choose_id(templates, cells, columns, self._settings)
        else:
            names = [name for name in self._stream.names if name.casefold() == by.casefold()]
            binder = Binder(
                columns, names[0] if names and by not in names else by, set(), self._settings
            )
        if binder is None:
            return None
        self.by = binder.name

        def find(block: RecordBlock) -> Ids:
            cells = binder(len(block.line), cells_of(block))
            return np.r_[block.cells.code, np.uint64(0)][cells], lambda at: block.texts(cells[at])

        return find


def _matched(block: RecordBlock, expression: Expression) -> Ids:
    """Ids as the expression's first group, or else its whole match."""
    raw = block.raw(np.arange(len(block.line))).tolist()
    lines = list(map(shown, raw))
    spans = list(map(expression.find, lines))
    ids = [line[start:end] for line, (start, end) in zip(lines, spans, strict=True)]
    codes = {id: hashlib.blake2b(id.encode(), digest_size=8).digest() for id in set(ids)}
    codes[""] = bytes(8)
    found = np.frombuffer(b"".join(map(codes.__getitem__, ids)), np.uint64)
    return found, lambda records: [redacted(raw[at], *spans[at]) for at in records.tolist()]
