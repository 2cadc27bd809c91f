"""The logs of one job, as a stream of chunks that can be read a second time."""

import math
import os
import re
import tempfile
import time
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from negent.core.errors import InputError, NegentError
from negent.core.io.files import PathLike, codec_for
from negent.core.io.times import DATE_ORDERS
from negent.core.parallel import thread_count
from negent.core.progress import note
from negent.patterns.logfiles.chunks import (
    Chunk,
    file_chunks,
    followed_chunks,
    item_chunks,
    pipe_chunks,
)
from negent.patterns.logfiles.clock import Clock, Moment, Stamps, infer_clock
from negent.patterns.logfiles.decoding import check_text, fold_chunk
from negent.patterns.logfiles.envelopes import Envelope, find_envelope, require_field
from negent.patterns.logfiles.folders import files_in, service_of

Source = PathLike | Iterable[Any]
"""A file or folder, `-` for standard input, a list of paths, or the lines themselves."""

_SPOOL_IN_MEMORY = 1 << 26
_COLUMNS = re.compile(rb"^#[Ff]ields:?[ \t](.*)", re.MULTILINE)


@dataclass(frozen=True)
class ReadOptions:
    """How the user asked for logs to be read. `logs` explains each."""

    field: str | None = None
    since: Moment | None = None
    until: Moment | None = None
    multiline: bool = True
    dates: str | None = None
    year: int | None = None
    encoding: str | None = None
    threads: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.dates is not None and self.dates not in DATE_ORDERS:
            raise InputError(f"dates must be one of {', '.join(DATE_ORDERS)}, not {self.dates!r}")
        if self.year is not None and not 1971 <= self.year <= 2200:
            raise InputError(f"year must be from 1971 to 2200, not {self.year}")
        codec_for(b"", self.encoding)
        thread_count(self.threads)


class Dialect(NamedTuple):
    """How one log is written. With `has_breaks`, a line may hold several."""

    envelope: Envelope
    clock: Clock
    has_breaks: bool
    columns: tuple[str, ...] = ()
    """The names that a `#Fields` line gives, as in the logs of IIS and Zeek."""


class Block(NamedTuple):
    file: int
    chunk: bytes
    dialect: Dialect
    pause: bool


class _Entry(NamedTuple):
    file: int
    size: int
    checksum: int
    dialect: Dialect
    spooled_at: int | None


class Sources:
    """Reads each source once. Files can be read again; other sources only if `keep_lines`."""

    def __init__(
        self,
        sources: Sequence[Source],
        options: ReadOptions,
        follow: bool = False,
        keep_lines: bool = True,
    ) -> None:
        self._sources = [each for source in sources for each in expand(source, follow)]
        if not self._sources:
            raise InputError("no log was given")
        self.names = [os.fspath(s) if _is_path(s) else "lines" for s in self._sources]
        self.services = list(map(service_of, self.names))
        self.options, self.keep_lines = options, keep_lines
        files = [_is_file(source) for source in self._sources]
        self._follow = follow and any(files)
        if self._follow and not all(files):
            raise InputError("cannot be followed beside files", self.names[files.index(False)])
        # Absolute, since the rows may be asked for after a change of directory.
        self._paths = [
            Path(name).absolute() if is_file and not follow else None
            for name, is_file in zip(self.names, files, strict=True)
        ]
        self.can_replay = keep_lines or all(self._paths)
        self.dialects: dict[int, Dialect] = {}
        self._with_field: set[int] = set()
        self._entries: list[_Entry] = []
        self._open_spool(b"")

    def __getstate__(self) -> dict[str, Any]:
        self._spool.seek(0)
        return vars(self) | {"_sources": [], "_spool": self._spool.read()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open_spool(state["_spool"])

    def _open_spool(self, content: bytes) -> None:
        self._spool = tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY)  # noqa: SIM115
        self._spool.write(content)
        weakref.finalize(self, self._spool.close)

    def is_live(self, file: int) -> bool:
        """Whether this source may go on for ever, so that one bad line must not end the job."""
        return self._paths[file] is None and _is_path(self._sources[file])

    def size(self) -> int | None:
        """The bytes to read, if all sources are plain files."""
        if any(
            path is None or path.suffix in (".gz", ".xz", ".bz2", ".zst") for path in self._paths
        ):
            return None
        return sum(path.stat().st_size for path in self._paths if path)

    def blocks(self) -> Iterator[Block]:
        for file, (chunk, pause) in self._chunks():
            if chunk:
                block = Block(file, chunk, self._dialect(file, chunk, pause), pause)
                if self.can_replay:
                    self._remember(block)
                yield block

    def stop_after(self, blocks: int) -> None:
        """Forget the blocks that were read ahead and never used."""
        del self._entries[blocks:]

    def replay(self) -> Iterator[Block]:
        """The same blocks again, even if a file has grown since."""
        if not self.can_replay:
            raise NegentError("the lines of this stream are gone; pass keep_lines=True for them")
        readers: dict[int, Iterator[bytes]] = {}
        for entry in self._entries:
            if entry.spooled_at is not None:
                self._spool.seek(entry.spooled_at)
                chunk = self._spool.read(entry.size)
            else:
                if entry.file not in readers:
                    chunks = file_chunks(self._paths[entry.file] or "", self.options.encoding)
                    readers = {entry.file: (chunk for chunk, _ in chunks if chunk)}
                chunk = next(readers[entry.file], b"")[: entry.size]
            if len(chunk) != entry.size or _checksum(chunk) != entry.checksum:
                raise InputError("has changed since it was read", self.names[entry.file])
            yield Block(entry.file, chunk, entry.dialect, False)

    def _chunks(self) -> Iterator[tuple[int, Chunk]]:
        if self._follow:
            yield from followed_chunks(self.names, self.options.encoding)
        for file, source in enumerate(self._sources):
            read = file_chunks if self._paths[file] else pipe_chunks
            for chunk in (read if _is_path(source) else item_chunks)(source, self.options.encoding):
                yield file, chunk

    def _remember(self, block: Block) -> None:
        spooled_at = None
        if self._paths[block.file] is None:
            try:
                spooled_at = self._spool.seek(0, os.SEEK_END)
                self._spool.write(block.chunk)
            except OSError as error:
                cause = f"cannot be kept in a temporary file: {error.strerror}"
                raise InputError(cause, self.names[block.file]) from error
        size, checksum = len(block.chunk), _checksum(block.chunk)
        self._entries.append(_Entry(block.file, size, checksum, block.dialect, spooled_at))

    def _dialect(self, file: int, chunk: bytes, pause: bool) -> Dialect:
        """What is known of a file so far. JSON and timestamps may begin after a banner."""
        name, path, options = self.names[file], self._paths[file], self.options
        if file not in self.dialects and not (pause and chunk.count(b"\n") == 1):
            check_text(chunk, name)
        envelope, clock, _, columns = self.dialects.get(file, Dialect(Envelope(), Clock(), False))
        envelope = envelope if envelope.json else find_envelope(chunk, options.field)
        if options.field is not None and file not in self._with_field and not chunk.isspace():
            try:
                require_field(chunk, envelope, options.field, name)
                self._with_field.add(file)
            except InputError as error:
                if not pause:
                    raise
                if envelope.json:
                    note(f"{error}; such lines are read as text")
                    self._with_field.add(file)
        if math.isnan(clock.first):

            def read(order: int, whole: bool) -> Stamps:
                sample = chunk if whole else chunk[: chunk.find(b"\n", 1 << 16) + 1 or None]
                return fold_chunk(sample, envelope, order).stamps()

            written = path.stat().st_mtime if path else time.time()
            clock = infer_clock(read, written, options.dates, options.year)
            if clock.guessed:
                note(
                    f"{name}: its dates fit more than one order; taking the first of year, month "
                    "or day first that fits. Choose with --dates ymd, mdy or dmy"
                )
        has_breaks = envelope.json or not _is_path(self._sources[file])
        if declared := file not in self.dialects and _COLUMNS.search(chunk, 0, 1 << 12):
            columns = tuple(declared[1].decode(errors="replace").split())
        self.dialects[file] = Dialect(envelope, clock, has_breaks, columns)
        return self.dialects[file]


def expand(source: Source, newest: bool = False) -> list[Any]:
    """The files of a folder or of a list of paths, or else the source alone.

    With `newest`, a folder's rotated files are left out.
    """
    if _is_folder(source):
        return files_in(source, newest)  # type: ignore[arg-type]
    if isinstance(source, list | tuple) and source:
        paths = (isinstance(each, os.PathLike) or _is_file(each) for each in source)
        if all(paths):
            return [file for each in source for file in expand(each, newest)]
    if isinstance(source, bytes) or not (_is_path(source) or isinstance(source, Iterable)):
        raise InputError(f"a log must be a path or lines, not {type(source).__name__}")
    if hasattr(source, "columns"):
        raise InputError("a table is no log; pass the column that holds the lines")
    return [source]


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_file(source: Any) -> bool:
    return _is_path(source) and os.fspath(source) != "-" and os.path.isfile(source)  # noqa: PTH113


def _is_folder(source: Any) -> bool:
    return _is_path(source) and os.fspath(source) != "-" and os.path.isdir(source)  # noqa: PTH112


def _checksum(chunk: bytes) -> int:
    return zlib.crc32(chunk[:4096] + chunk[-4096:])
