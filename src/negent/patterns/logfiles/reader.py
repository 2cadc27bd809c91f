"""One pass over the logs: blocks are folded in parallel, then put into records in order."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bytes, Floats, Ints, Ints32
from negent.core.errors import InputError
from negent.core.io._timestamps import AMBIGUOUS, MISFIT, NO_DATE, NO_YEAR, UNKNOWN_ZONE
from negent.core.io.files import undecodable
from negent.core.io.times import UNKNOWN_ZONE_NOTE
from negent.core.parallel import workers
from negent.core.progress import note
from negent.patterns.logfiles._records import HEADED, OWN, STATE, assign_roles
from negent.patterns.logfiles.clock import seconds_of
from negent.patterns.logfiles.decoding import Folded, Strays, fold_chunk
from negent.patterns.logfiles.envelopes import Envelope, Layer
from negent.patterns.logfiles.masked_lines import MaskedLines
from negent.patterns.logfiles.scanning import Scan, as_array
from negent.patterns.logfiles.sieve import Sieve
from negent.patterns.logfiles.sources import Block, Sources

_MOST_AHEAD = 16
_KEPT_BYTES = 1 << 26
_FEW_LINES = 3
_TIME_FAULTS = {
    MISFIT: "have a date that cannot be read or does not exist; their lines get no time",
    UNKNOWN_ZONE: UNKNOWN_ZONE_NOTE,
}


class Lines(NamedTuple):
    """A block's lines. `times` are their own; `moments` fall back on the last time before."""

    block: Block
    places: Ints
    """The number of each line in its file, from 1."""
    text: bytes
    scan: Scan
    numbers: Ints32
    masked_lines: Ints32
    roles: Bytes
    times: Floats
    moments: Floats
    levels: Bytes
    notes: Bytes
    """The traits of the lines that name an exception or are otherwise to be compared."""
    traces: dict[int, bytes]
    layers: list[Layer]

    def line(self, index: int) -> bytes:
        line = self.text[self.scan.starts[index] : self.scan.starts[index + 1] - 1]
        return line.removesuffix(b"\r")


@dataclass
class _FileState:
    lines: int = 0
    strays: Strays = field(default_factory=Strays)
    said: int = 0
    """The flags of timestamps that the user has been told of."""
    record: Floats = field(default_factory=lambda: np.r_[np.zeros(STATE - 1), np.nan])
    clock: Floats = field(default_factory=lambda: np.full(3, np.nan))


class Reader:
    """Gives the lines of `sources`, numbered by masked line in `table`, as often as it is asked."""

    def __init__(self, sources: Sources, table: MaskedLines) -> None:
        self.sources, self.table, self.options = sources, table, sources.options
        self.sieve: Sieve | None = None
        self._kept: list[Folded] = []
        self._kept_bytes = 0

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_kept": []}

    def first_pass(self, keep: bool) -> Iterator[Lines]:
        """With `keep`, the first scans stay in memory, which spares later passes the folding."""
        states: dict[int, _FileState] = {}
        for block, folded in self._fold(self.sources.blocks()):
            scan, text = folded.scan, folded.text or b""
            self._kept_bytes += 32 * len(scan.times) + len(scan.packed) + len(text)
            self._kept_bytes += sum(len(layer.objects.text) for layer in folded.layers)
            if keep and self._kept_bytes <= _KEPT_BYTES:
                self._kept.append(folded)
            yield self._lines(block, folded, states.setdefault(block.file, _FileState()), True)

    def later_pass(self) -> Iterator[Lines]:
        states: dict[int, _FileState] = {}
        blocks = self.sources.replay()
        kept = ((block, folded) for folded, block in zip(self._kept, blocks, strict=False))
        for pairs in (kept, self._fold(blocks)):
            for block, folded in pairs:
                yield self._lines(block, folded, states.setdefault(block.file, _FileState()), False)

    def _fold(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, Folded]]:
        running: deque[tuple[Block, Future[Folded]]] = deque()
        with workers(self.options.threads, self.options.cluster) as pool:
            ahead = min(2 * pool.size - 2, _MOST_AHEAD)
            for block in blocks:
                running.append((block, pool.submit(fold_chunk, *_task(block))))
                while len(running) > (0 if block.pause else ahead):
                    yield running[0][0], running.popleft()[1].result()
            for block, future in running:
                yield block, future.result()

    def _lines(self, block: Block, folded: Folded, state: _FileState, learn: bool) -> Lines:
        scan, table = self.sieve(folded.scan) if self.sieve else folded.scan, self.table
        if learn:
            self._check_bytes(block, folded, state)
        numbers = table.number_scan(scan, learn)
        forms, text = table.forms[numbers], block.chunk if folded.text is None else folded.text
        # A timestamp inside a message is a parameter, not the record's time.
        times, flags = folded.stamps((forms[:, 0] == HEADED).take(scan.masked_of))
        if block.dialect.clock.follow or (flags & (NO_YEAR | NO_DATE)).any():
            block.dialect.clock.complete((times, flags), state.clock)
        if learn:
            self._check_times(block, flags, state)
        levels = table.levels[numbers].take(scan.masked_of)
        levels = levels if folded.levels is None else np.maximum(levels, folded.levels)
        if not self.options.multiline:
            forms[:, 0] = np.minimum(forms[:, 0], OWN)
        given = np.zeros(len(times), np.uint8) if folded.kinds is None else folded.kinds
        (roles, notes), moments = np.empty((2, len(times)), np.uint8), np.empty(len(times))
        assign_roles(
            as_array(text), scan.starts, forms, scan.masked_of, given, levels, times,
            self._window(block), state.record, roles, notes, moments,
        )  # fmt: skip
        places = np.arange(len(roles)) if folded.places is None else np.array(folded.places)
        places += state.lines + 1
        state.lines = int(places[-1])
        return Lines(
            block, places, text, scan, numbers, numbers.take(scan.masked_of),
            roles, times, moments, levels, notes, folded.traces, folded.layers,
        )  # fmt: skip

    def _window(self, block: Block) -> tuple[float, float]:
        since, until, clock = self.options.since, self.options.until, block.dialect.clock
        return (
            -np.inf if since is None else seconds_of(since, clock),
            np.inf if until is None else seconds_of(until, clock),
        )

    def _check_bytes(self, block: Block, folded: Folded, state: _FileState) -> None:
        """Tell of stray bytes, and refuse a log in which they are the rule: it is not UTF-8."""
        found, before, name = folded.strays, state.strays, self.sources.names[block.file]
        first = before if before.bad else found._replace(line=state.lines + found.line + 1)
        counts = before.good + found.good, before.bad + found.bad, before.foreign + found.foreign
        state.strays = Strays(*counts, first.line, first.byte)
        if not found.bad:
            return
        good, bad, foreign, line, byte = state.strays
        lines = state.lines + len(folded.scan.times)
        is_common = bad >= _FEW_LINES and 20 * bad > lines
        has_words = foreign >= min(_FEW_LINES, lines / 2) and not self.sources.is_live(block.file)
        error = undecodable(byte, "utf-8", name, line)
        if self.options.encoding is None and bad > good and (is_common or has_words):
            raise error
        if not before.bad:
            note(f"{error}. For now a word with such a byte is a parameter")

    def _check_times(self, block: Block, flags: Bytes, state: _FileState) -> None:
        name, unsaid = (
            self.sources.names[block.file],
            int(np.bitwise_or.reduce(flags)) & ~state.said,
        )
        if unsaid & MISFIT and block.dialect.clock.guessed and not self.sources.is_live(block.file):
            for row in np.flatnonzero(flags & (MISFIT | AMBIGUOUS) == MISFIT | AMBIGUOUS)[:1]:
                raise InputError(
                    "its dates do not fit the order that its first lines suggested; "
                    "choose one with --dates ymd, mdy or dmy",
                    name,
                    f"line {state.lines + row + 1}",
                )
        for flag, fault in _TIME_FAULTS.items():
            if unsaid & flag:
                line = state.lines + np.argmax(flags & flag) + 1
                note(f"{name}, line {line}: times such as this one {fault}")
                state.said |= flag


def _task(block: Block) -> tuple[bytes, Envelope, int]:
    return block.chunk, block.dialect.envelope, block.dialect.clock.order
