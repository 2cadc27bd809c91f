"""Files, pipes, growing files and Python iterables as chunks of whole lines in UTF-8."""

import codecs
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, BinaryIO

from negent.core.errors import InputError
from negent.core.io.files import PathLike, codec_for, open_binary
from negent.core.io.streams import arrivals
from negent.core.progress import note
from negent.patterns.logfiles.envelopes import unfinished_from
from negent.patterns.logfiles.json_lines import one_line

CHUNK_BYTES = 1 << 22
MAX_LINE_BYTES = 1 << 26
_LINES_AT_ONCE = 1 << 15
_QUIET_SECONDS = 0.25

Chunk = tuple[bytes, bool]
"""Whole lines, and whether the source has paused, so that it is time to show what is new."""


class LineCutter:
    """Takes bytes as they come and gives back whole lines. If `live`, no line ends the job."""

    def __init__(self, name: PathLike, encoding: str | None, live: bool = False) -> None:
        self._name, self._encoding, self._live = name, encoding, live
        self._codec = ""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._partial: list[bytes] = []
        self._is_cut_short = False
        self._fragments = b""

    def feed(self, piece: bytes) -> bytes:
        piece = self._decoded(piece)
        cut = piece.rfind(b"\n") + 1
        end = piece.find(b"\n") if cut else len(piece)
        if not self._is_cut_short and sum(map(len, self._partial)) + end > MAX_LINE_BYTES:
            cause = f"has a line over the limit of {MAX_LINE_BYTES >> 20} MiB"
            if not self._live:
                raise InputError(cause, self._name)
            note(f"{self._name} {cause}; only its start is read")
            self._partial, self._is_cut_short = (
                [b"".join([*self._partial, piece[:end]])[: 1 << 16]],
                True,
            )
        if self._is_cut_short:
            piece, cut, self._is_cut_short = piece[end:], max(cut - end, 0), not cut
        if not cut:
            self._partial.append(piece)
            return b""
        lines = b"".join([self._fragments, *self._partial, memoryview(piece)[:cut]])
        self._partial = [piece[cut:]]
        cut = unfinished_from(lines)
        cut = cut if len(lines) - cut < MAX_LINE_BYTES // 16 else len(lines)
        self._fragments = lines[cut:]
        return lines[:cut]

    def rest(self) -> bytes:
        """The last line, if no newline ends it. All of a file with lone carriage returns."""
        rest = self._fragments + b"".join(self._partial).replace(b"\r", b"\n")
        self._fragments, self._partial = b"", []
        return rest

    def _decoded(self, piece: bytes) -> bytes:
        """The piece in UTF-8. A log has many writers, so a bad byte spoils only its own word."""
        is_first = not self._codec
        if is_first:
            self._codec = codec_for(piece, self._encoding)
            if self._codec != "utf-8":
                self._decoder = codecs.getincrementaldecoder(self._codec)("backslashreplace")
        try:
            piece = self._decoder.decode(piece).encode() if self._decoder else piece
        except UnicodeError as error:  # UTF-16 with no mark does not say which byte comes first
            raise InputError(f"is not {self._codec} text: {error}", self._name) from None
        return piece.removeprefix(codecs.BOM_UTF8) if is_first else piece


def _sizes() -> Iterator[int]:
    """The first chunks are smaller: until templates exist, every distinct line is dear."""
    return chain([CHUNK_BYTES // 4] * 4, repeat(CHUNK_BYTES))


def file_chunks(path: PathLike, encoding: str | None) -> Iterator[Chunk]:
    cutter = LineCutter(path, encoding)
    with open_binary(path) as stream:
        for size in _sizes():
            if len(piece := stream.read(size)) < size:
                yield cutter.feed(piece) + cutter.rest(), False
                return
            yield cutter.feed(piece), False


def pipe_chunks(path: PathLike, encoding: str | None) -> Iterator[Chunk]:
    cutter = LineCutter(path, encoding, live=True)
    for piece, pause in arrivals(path, _sizes(), _QUIET_SECONDS):
        yield cutter.feed(piece), pause
    yield cutter.rest(), False


def followed_chunks(paths: Sequence[PathLike], encoding: str | None) -> Iterator[tuple[int, Chunk]]:
    """Chunks of growing files for ever, with each file's index. A rotated file is reopened."""
    with ExitStack() as stack:
        closers = [stack.enter_context(ExitStack()) for _ in paths]
        streams = [c.enter_context(open_binary(p)) for c, p in zip(closers, paths, strict=True)]
        cutters = [LineCutter(path, encoding, live=True) for path in paths]
        while True:
            grew = False
            for index, path in enumerate(paths):
                while piece := streams[index].read(CHUNK_BYTES):
                    grew = True
                    yield index, (cutters[index].feed(piece), len(piece) < CHUNK_BYTES)
                if _was_rotated(path, streams[index]):
                    yield index, (cutters[index].rest(), True)
                    closers[index].close()
                    streams[index] = closers[index].enter_context(open_binary(path))
                    cutters[index] = LineCutter(path, encoding, live=True)
            if not grew:
                time.sleep(_QUIET_SECONDS)


def _was_rotated(path: PathLike, stream: BinaryIO) -> bool:
    try:
        now = Path(path).stat()
    except FileNotFoundError:  # moved away, and its successor is not there yet
        return False
    read = os.lseek(stream.fileno(), 0, os.SEEK_CUR)
    return not os.path.samestat(now, os.fstat(stream.fileno())) or now.st_size < read


def item_chunks(items: Iterable[Any], encoding: str | None) -> Iterator[Chunk]:
    """One line for each item, so that line numbers count items. A missing item is blank."""
    iterator, cutter, codec = iter(items), LineCutter("lines", None), codec_for(b"", encoding)
    while batch := list(islice(iterator, _LINES_AT_ONCE)):
        texts = (item if isinstance(item, str) else _text_of(item, codec) for item in batch)
        yield cutter.feed(b"\n".join([*map(one_line, texts), b""])), False
    yield cutter.rest(), False


def _text_of(item: Any, codec: str) -> str | bytes:
    if isinstance(item, bytes):
        return item if codec == "utf-8" else item.decode(codec, "backslashreplace")
    if item is not None and str(item) not in ("nan", "<NA>"):
        raise InputError(f"a log line must be text or bytes, not {type(item).__name__}")
    return b""
