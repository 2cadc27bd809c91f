"""From a chunk of bytes to its masked lines: the task that threads and cluster workers run."""

import re
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bytes, Floats, Ints32
from negent.core.errors import InputError
from negent.core.io._timestamps import NO_DATE
from negent.patterns.logfiles.envelopes import Envelope, Layer, Unwrapped
from negent.patterns.logfiles.header_fields import SYSLOG_LEVELS
from negent.patterns.logfiles.scanning import Scan, as_array, scan

_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
_CONTROLS = bytes([*range(7), *range(14, 27), 28, 29, 31])
_JSON_ARRAY = re.compile(rb'\s*\[(?:\r?\n\s*\{\s*"|\{"[^\n]*+\n?\Z)')
_JOURNAL_ENTRIES = re.compile(
    rb'__CURSOR=s=|\{\r?\n(?:\t.*\n){0,99}?\t"__CURSOR" : |\x1e\{.*"__CURSOR"'
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f].*")
_STRAY = re.compile("[\udc80-\udcff]")


class Strays(NamedTuple):
    """A chunk's lines with bytes past ASCII. `foreign` ones are bad in several places."""

    good: int = 0
    bad: int = 0
    foreign: int = 0
    line: int = 0
    """With `byte`, the first that is not UTF-8."""
    byte: int = 0


class Folded(NamedTuple):
    """A chunk's scan. `text` is None if it is the chunk itself, which need not travel back."""

    text: bytes | None
    scan: Scan
    strays: Strays
    levels: Bytes | None
    """These and what follows come from envelopes and syslog priorities."""
    kinds: Bytes | None
    outer: tuple[Floats, Bytes] | None
    traces: dict[int, bytes]
    layers: list[Layer]
    places: list[int] | None

    def stamps(self, own: np.ndarray | bool = True) -> tuple[Floats, Bytes]:
        """Each line's seconds and flags: its envelope's, or else its `own`."""
        times, flags = np.where(own, self.scan.times, np.nan), self.scan.flags * own
        if self.outer is None:
            return times, flags
        has_date = ~np.isnan(times) & (flags & NO_DATE == 0)
        inside = np.isnan(self.outer[0]) & (has_date | (self.outer[1] == 0))
        return np.where(inside, times, self.outer[0]), np.where(inside, flags, self.outer[1])


def fold_chunk(chunk: bytes, envelope: Envelope, order: int) -> Folded:
    """Peel envelopes, drop colour codes and scan. `order` is that of ambiguous dates."""
    text = chunk if chunk.endswith(b"\n") else chunk + b"\n"
    levels = kinds = outer = places = None
    traces, layers = {}, []
    if envelope.json:
        bare = Unwrapped(text, envelope, order)
        text, traces, layers, places = bare.lines.text, bare.traces, bare.layers, bare.places
        levels, kinds, outer = bare.levels, bare.kinds, (bare.times, bare.flags)
    if b"\x1b" in text:
        text = _COLOUR.sub(b"", text)
    found = scan(text, order)
    if (syslog := _syslog_levels(as_array(text), found.starts[:-1])) is not None:
        levels = syslog if levels is None else np.maximum(levels, syslog)
    own = None if text is chunk else text
    return Folded(own, found, _strays(chunk), levels, kinds, outer, traces, layers, places)


def is_binary(chunk: bytes) -> bool:
    # A log that was truncated while open starts with a run of zero bytes.
    sample = chunk.lstrip(b"\0")[: 1 << 16] or chunk[: 1 << 16]
    return len(sample) - len(sample.translate(None, _CONTROLS)) > max(8, len(sample) / 16)


def check_text(chunk: bytes, name: str) -> None:
    """Refuse a file that is not made of lines of text, each a record."""
    if _JOURNAL_ENTRIES.match(chunk):
        raise InputError("has journal entries in another form than: journalctl -o json", name)
    if is_binary(chunk):
        raise InputError("is binary, not a text log; for UTF-16, give --encoding utf-16-le", name)
    if _JSON_ARRAY.match(chunk):
        cause = "is one JSON array, not a log of lines; make it JSON lines with: jq -c '.[]'"
        raise InputError(cause, name)


def _syslog_levels(text: Bytes, starts: Ints32) -> Bytes | None:
    """The severity of the lines that start with a priority, from `<0>` to `<191>` (RFC 5424)."""
    rows = np.flatnonzero(text.take(starts) == ord("<"))
    if not len(rows):
        return None
    levels, value = np.zeros(len(starts), np.uint8), np.zeros(len(rows), np.int64)
    for place in range(1, 5):
        byte = text.take(starts[rows] + place, mode="clip")
        ends = (byte == ord(">")) & (value < 192) & (place > 1)
        levels[rows[ends]] = np.take(SYSLOG_LEVELS, value[ends] % 8)
        is_digit = byte - np.uint8(48) <= 9
        rows, value = rows[is_digit], (10 * value + byte - 48)[is_digit]
    return levels


def _strays(chunk: bytes) -> Strays:
    if chunk.isascii():
        return Strays()
    try:
        chunk.decode()
    except UnicodeDecodeError as error:
        lines = _NOT_ASCII.findall(chunk.decode(errors="surrogateescape"))
        counts = [len(_STRAY.findall(line, 0, 1000)) for line in lines]
        bad, foreign = sum(map(bool, counts)), sum(count >= 3 for count in counts)
        first = chunk.count(b"\n", 0, error.start), chunk[error.start]
        return Strays(len(lines) - bad, max(bad, 1), foreign, *first)
    return Strays(good=1)
