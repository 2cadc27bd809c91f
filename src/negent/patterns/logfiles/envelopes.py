"""Envelopes around a message: CRI lines, and the JSON of Docker, GCP, OTLP, journal and loggers.

They are peeled from the outside in. The outermost time and the most severe level hold. Every line
gives one message, but for a batch of OTLP records.

References
----------
Kubernetes, CRI container log format. Docker, "JSON File logging driver".
systemd, "Journal Export Formats". Gerhards, "The Syslog Protocol", RFC 5424.
Google Cloud, "LogEntry".
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from negent.core.arrays import Bools, Bytes, Ints
from negent.core.errors import InputError
from negent.core.io._timestamps import MISFIT
from negent.core.io.times import read_stamps
from negent.patterns.logfiles._folding import BREAK
from negent.patterns.logfiles._peeling import (
    END,
    KEY,
    KEY_END,
    KIND,
    PARENT,
    START,
    STRING,
    find_prefixes,
)
from negent.patterns.logfiles._records import FRAGMENT, OWN
from negent.patterns.logfiles.json_keys import (
    Keys,
    keys_of,
    level_code,
    message_key,
    texts_in,
    time_line,
)
from negent.patterns.logfiles.json_lines import (
    Members,
    Texts,
    as_line,
    lines_of,
    members_of,
    object_in,
    parsed,
    pieces,
)
from negent.patterns.logfiles.otlp import OTLP, otlp_records
from negent.patterns.logfiles.scanning import as_array, values_at
from negent.patterns.logfiles.secrets import mask_secrets

_CRI = re.compile(rb"^\d\S* std(?:out|err) [FP](?::\S*)?(?:[ \r]|$)", re.MULTILINE)
# Docker cuts a line after 16 KiB, and ends only its last piece with a newline.
_PIECE = re.compile(
    rb'\d\S* std(out|err) (?:F|(P))|\{"log":"(?:(.{16000,}(?<!\\n))|.*)","stream":"std(out|err)"'
)
# `docker logs -t` and `kubectl logs --timestamps`, and signs that they wrap lines of another form.
_STAMPED = re.compile(rb"[\d-]{10}T[\d:]{8}\.\d{9}Z")
_WRAPS = re.compile(rb'^\S{19}\.\d{9}Z (?:\{"|\t|\[?\d{4}-\d\d-|[IWEF]\d{4} )', re.MULTILINE)
_OPENS_OBJECT = re.compile(rb"\n[^\S\n]*+\{")
_LAYERS = 3
_SAMPLE_LINES = 200
_MESSAGE, _FIELD, _LEVEL, _TIME, _TIME_OF_DAY, _STREAM = range(6)
"""What the members of an object are for."""


class Envelope(NamedTuple):
    """What a file's lines come in. `field` is the message's, if the user named it."""

    prefix: str | None = None
    """`cri`, or `time`."""
    json: bool = False
    field: str | None = None


class Layer(NamedTuple):
    """The JSON objects that some lines came in, and their keys for message, time and level."""

    rows: Ints
    objects: Texts
    used: set[str]


def find_envelope(chunk: bytes, field: str | None) -> Envelope:
    """What the lines at either end of `chunk` come in. A banner may stand before them."""
    head, tail = chunk[: chunk.find(b"\n", 1 << 16) + 1 or None], chunk[-(1 << 16) :]
    if b" std" in head and _CRI.search(head):
        return Envelope("cri", True, field)
    if _STAMPED.match(head) and _WRAPS.search(head):
        return Envelope("time", True, field)
    if head.startswith(b"{") and OTLP in head[:80]:
        return Envelope(None, True, field)
    for text, end in ((head, slice(_SAMPLE_LINES)), (tail, slice(-_SAMPLE_LINES, None))):
        lines = text.split(b"\n")[end] if _OPENS_OBJECT.search(b"\n" + text) else []
        objects = [found for line in lines if (found := object_in(line)) is not None]
        records = sum(map(_is_record, objects))
        if objects and (field is not None or 2 * records >= sum(map(bool, lines))):
            return Envelope(None, True, field)
    return Envelope()


def _is_record(found: dict[str, Any]) -> bool:
    """Whether an object has a message, or else a time, as those of an access log have."""
    key = message_key(found)
    has_text = isinstance(found.get(key or ""), str | list) or "Payload" in str(key)
    return has_text or (key is None and bool(keys_of(found).times))


def require_field(chunk: bytes, envelope: Envelope, field: str, name: str) -> None:
    """Refuse a log in which no line has the field that the user named."""
    keys: dict[str, None] = {}
    for line in Unwrapped(chunk + b"\n", envelope._replace(json=False), 0).lines.text.split(b"\n"):
        found = object_in(line)
        while found is not None:
            if _get(found, field) is not None:
                return
            keys |= dict.fromkeys(found)
            found = object_in(as_line(found.get(message_key(found))))
    if not keys:
        raise InputError(f"has no field {field!r}, as its lines are not JSON objects", name)
    shown = ", ".join(map(mask_secrets, list(keys)[:20]))
    raise InputError(f"has no field {field!r}; it has {shown}", name)


def unfinished_from(text: bytes) -> int:
    """Where the lines start that must wait for the rest of a line which CRI or Docker has cut."""
    cut = end = len(text)
    closed: list[bytes] = []
    while end and len(set(closed)) < 2 and len(closed) < _SAMPLE_LINES:
        start = text.rfind(b"\n", 0, end - 1) + 1
        if not (piece := _PIECE.match(text, start, end)):
            break
        if not (piece[2] or piece[3]):
            closed.append(piece[1] or piece[4])
        elif (piece[1] or piece[4]) not in closed:
            cut, closed = start, []
        end = start
    return cut


class Unwrapped:
    """Each line's message, with what its envelopes said of it. Other lines stay as they are."""

    def __init__(self, text: bytes, envelope: Envelope, order: int) -> None:
        self.places: list[int] | None = None
        """The line of each message, from 0, if some line held several."""
        if envelope.json and envelope.prefix is None and OTLP in text:
            batches = [*map(otlp_records, text.removesuffix(b"\n").split(b"\n"))]
            text = b"\n".join([*chain.from_iterable(batches), b""])
            self.places = [row for row, batch in enumerate(batches) for _ in batch]
        self.lines, self._order, self._field = lines_of(text), order, envelope.field
        self._size = size = len(self.lines.edges) - 1
        self.times, self._has_time = np.full(size, np.nan), np.zeros(size, bool)
        self.flags, self.levels = np.zeros((2, size), np.uint8)
        self.kinds = np.zeros(size, np.uint8)
        """FRAGMENT if its text has gone to an earlier line, OWN if a logger made it a record."""
        self.traces: dict[int, bytes] = {}
        """The exceptions that stood in fields of their own."""
        self.layers: list[Layer] = []
        if envelope.prefix:
            self._peel_prefix(envelope.prefix == "cri")
        wraps = np.full(size, envelope.json)
        for _ in range(_LAYERS):
            wraps = self._peel_json(wraps) if wraps.any() else wraps

    def _peel_prefix(self, is_cri: bool) -> None:
        (text, edges), (time_ends, bodies) = self.lines, np.empty((2, self._size), np.int32)
        streams, partial = np.zeros(self._size, np.uint8), np.zeros(self._size, bool)
        find_prefixes(as_array(text), edges, is_cri, time_ends, bodies, streams, partial)
        self._take_times(pieces(text, edges[:-1], time_ends)[0])
        self.lines = pieces(text, bodies, edges[1:] - 1)[0]
        self._join(streams, partial)

    def _peel_json(self, wraps: Bools) -> Bools:
        """Take a layer off the lines that `wraps` marks. Mark those that may have another."""
        outer, rows = self.lines, np.flatnonzero(wraps)
        members = members_of(outer.text, outer.edges[rows], (self._field or "").count("."))
        chosen, used = np.full((_STREAM + 1, self._size), -1), set[str]()
        is_object, firsts = np.zeros(self._size, bool), members.firsts()
        for own, keys, places in _layouts(members, firsts, outer, rows):
            alike, first = rows[own], firsts[own]
            is_object[alike] = True
            times = [*keys.times, None, None][:2]
            names = [keys.message, self._field, keys.level, *times, keys.is_docker and "stream"]
            for purpose, name in enumerate(names):
                if name in places:
                    chosen[purpose, alike] = first + places[name]
            text_key = self._field if self._field in places else keys.message
            used.update(filter(None, [text_key, keys.level, *keys.times]))
            # The journal has an entry for each line of a stack trace.
            has_level = alike[members.is_given(chosen[_LEVEL, alike])]
            self.kinds[has_level] = OWN if keys.level != "PRIORITY" else 0
            for key in keys.traces:
                self._take_traces(members, alike, first + places[key])
        if not is_object.any():
            return is_object
        objects = np.flatnonzero(is_object)
        self.layers.append(Layer(objects, outer.take(objects), used))
        levels = _per_value(members, chosen[_LEVEL], level_code)
        self.levels = np.maximum(self.levels, levels)
        self._take_times(_times(members, chosen[_TIME], chosen[_TIME_OF_DAY]))
        return self._take_messages(members, chosen)

    def _take_messages(self, members: Members, chosen: Ints) -> Bools:
        outer, message = self.lines, chosen[_MESSAGE]
        self.lines, closed = members.texts(message, as_line, outer)
        is_named = members.is_given(chosen[_FIELD])
        is_usual = members.is_given(message) & ~is_named
        wraps = is_usual & (as_array(self.lines.text)[self.lines.edges[:-1]] == ord("{"))
        is_docker = is_usual & (chosen[_STREAM] >= 0)
        if self._field is not None:  # a line that lacks it stays whole, unless it wraps another
            message = np.where(wraps | is_docker, message, chosen[_FIELD])
            self.lines = members.texts(message, as_line, outer)[0]
        streams = _per_value(members, chosen[_STREAM], lambda name: 1 + (name == "stderr"))
        self._join(streams * is_docker, ~closed)
        return np.asarray(wraps)

    def _take_traces(self, members: Members, rows: Ints, chosen: Ints) -> None:
        for at in np.flatnonzero(members.is_given(chosen)).tolist():
            texts = [
                self.traces.get(row := int(rows[at]), b""),
                *texts_in([members.value(chosen[at])]),
            ]
            self.traces[row] = bytes([BREAK]).join(filter(None, texts))

    def _take_times(self, texts: Texts) -> None:
        """Those of lines that no outer envelope gave one."""
        if (is_new := (np.diff(texts.edges) > 1) & ~self._has_time).any():
            times, flags, unread = read_stamps(texts.text, self._order)
            flags = flags | np.uint8(MISFIT) * (np.isnan(times) & (unread > 0))
            self.times[is_new], self.flags[is_new] = times[is_new], flags[is_new]
            self._has_time |= is_new

    def _join(self, streams: Bytes, partial: Bools) -> None:
        """Move a line's fragments to the first. All but its last are `partial`."""
        joined: dict[int, bytes] = {}
        for stream in (1, 2):
            rows = np.flatnonzero(streams == stream)
            lasts = np.flatnonzero(~partial[rows])
            firsts = np.r_[0, lasts + 1][:-1]
            for first, last in np.c_[firsts, lasts][firsts < lasts].tolist():
                head, *rest = rows[first : last + 1].tolist()
                joined |= {head: b"".join(map(self.lines.line, [head, *rest]))}
                joined |= zip(rest, repeat(b""))
                self.kinds[rest] = FRAGMENT
        if joined:
            self.lines = pieces(self.lines.text, *self.lines.spans(), instead=joined)[0]


def _layouts(
    members: Members, firsts: Ints, lines: Texts, rows: Ints
) -> Iterator[tuple[Ints, Keys, dict[Any, int]]]:
    """The objects that have the same keys, what those are for, and each one's place among them."""
    order = np.argsort(members.layouts, kind="stable")
    order = order[members.layouts[order] > 0]
    for own in np.split(order, np.flatnonzero(np.diff(members.layouts[order])) + 1):
        found = next(filter(None, (object_in(lines.line(row)) for row in rows[own])), None)
        if found is not None:
            first, end = firsts[own[0] : own[0] + 2].tolist()
            names: list[str] = []
            for start, stop, parent in members.table[first:end, [KEY, KEY_END, PARENT]].tolist():
                name = str(parsed(members.text[start - 1 : stop + 1]))
                names.append(f"{names[parent - first]}.{name}" if parent >= 0 else name)
            yield own, keys_of(found), {name: place for place, name in enumerate(names)}


def _per_value(members: Members, chosen: Ints, code: Callable[[Any], int]) -> Bytes:
    """The `code` of each chosen value, or 0. It is asked once for each distinct one."""
    rows, found = np.flatnonzero(chosen >= 0), np.zeros(len(chosen), np.uint8)
    starts, ends, kinds = members.table[chosen[rows]].T[[START, END, KIND]].copy("C")
    quoted = (kinds == STRING).astype(np.int32)
    hashes = values_at(members.text, starts - quoted, ends + quoted)[0]
    _, firsts, index = np.unique(hashes, return_index=True, return_inverse=True)
    found[rows] = np.array([code(members.value(at)) for at in chosen[rows[firsts]]], np.uint8)[
        index
    ]
    return found


def _times(members: Members, chosen: Ints, of_day: Ints) -> Texts:
    """Each line's time, with the time of day where that has its own key."""
    texts = members.texts(chosen, time_line)[0]
    opens = np.isin(as_array(texts.text)[texts.edges[:-1]], [*b"[ "])
    whole = {
        row: b" ".join(time_line(members.value(at)) for at in (chosen[row], of_day[row]) if at >= 0)
        for row in np.flatnonzero(opens | (of_day >= 0)).tolist()
    }
    return pieces(texts.text, *texts.spans(), instead=whole)[0] if whole else texts


def _get(found: Any, path: str) -> Any:
    """The field of this name, or else the nested field that its dots spell."""
    if path in found:
        return found[path]
    for key in path.split("."):
        found = found.get(key) if isinstance(found, dict) else None
    return found
