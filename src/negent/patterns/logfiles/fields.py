"""The names and types of fields, from what stands around them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count, pairwise
from typing import NamedTuple

from negent.patterns.logfiles._values import DIMENSION_OF, SECONDS, UNITS
from negent.patterns.logfiles.header_fields import LEVEL_OF
from negent.patterns.logfiles.layout import Span
from negent.patterns.logfiles.tokens import PLACEHOLDER, UNIT

MAX_PAIRS = 64
"""Further `key=value` pairs of a line are no fields."""
NUMERIC = ("number", "duration", "status")

_METHOD = "GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT|PROPFIND"
_KEY = re.compile(r"""(?:([A-Za-z]+) )?([^\W\d][\w.-]*)\\?["']?\s*([=:])[\s\\"'\[({<]*$""")
_LAST_WORDS = re.compile(r"""(?:([^\W\d][\w-]*) )?([^\W\d][\w-]*)[\s#"'\[({<$]*$""")
_UNIT_AFTER = re.compile(rf" ?({UNIT}(?![\w=])|%)")
_COUNTED = re.compile(r" ([a-z]{2,}[^\Wasiu]s)\b(?![=:])")
_LINKS = {"a", "after", "as", "at", "by", "for", "in", "is", "of", "on", "the", "was", "with"}
_PAIR = re.compile(
    r"""(?<![^\s,;(\[{|])([A-Za-z_][\w.-]*+)(?:=|(?<=\wID|\wId|_id): (?=\x01))"""
    r"""(?:"((?>(?:[^"\\]+|\\.)*))"|'([^']*+)'|(\[[^\[\]]*+\]|[^\s,;)\]}"=][^\s,;)\]}"]*+))"""
)
_NO_FIELD = {"msg", "message", "level", "lvl", "severity", "t", "ts", "time", "timestamp", "date"}
_REQUEST = re.compile(
    r"(?:(?<!\S)(?P<client>\S++) \S++ (?P<user>\S++) \[\x02\] )?"
    rf'"(?P<method>{_METHOD}) (?P<path>\S++) (?P<protocol>[^\s"]++)" (?P<status>\x01)'
    r'(?: (?P<bytes>\x01|-(?= "|$)))?(?: "(?P<referer>[^"]*+)" "(?P<agent>[^"]*+)")?'
)
# HAProxy's configuration manual, "HTTP log format".
_PROXIED = re.compile(
    r"(?<!\S)(?P<client>\S+):\x01 \[[^\]]++\] (?P<frontend>\S++) (?P<server>\S++) (?P<timers>\x01) "
    r"(?P<status>\x01) (?P<bytes>\x01) \S++ \S++ (?P<termination>[\w-]{4}) (?P<connections>\x01) "
    r"(?P<queues>\x01) (?:\{[^{}]*+\} ){0,2}"
    r'"(?P<method>[A-Z]++) (?P<path>\S++) (?P<protocol>[^\s"]++)'
)
_TIMERS = ("request_ms", "queue_ms", "connect_ms", "response_ms", "total_ms")
_SLASHED = re.compile(
    r"(?!\d{4}/\d+/\d+$|\d+/\d+/\d{4}$)[-+]?\d+(?:\.\d+)?(?:/[-+]?\d+(?:\.\d+)?){1,7}"
)
_IN_HEADER = re.compile(
    r"""\S+=(?:"[^"]*"|\S*)|\w+(?:ID|Id|_id): \x01"""
    r"|\[ *(?P<group>[^\[\]\x02=]*?) *\]|(?P<word>[^\s\[\]()<>|:,;=\x02]+)"
)
_ADDRESS = re.compile(
    r"/.*|\w+://.*|\[?\d+(?:\.\d+){3}\b.*|\[?[\da-fA-F]*(?::[\da-fA-F]*){3,}\b.*|[\w.-]+:\d{2,5}"
    r"|[\w.+-]+@[\w.-]+|(?:[a-z][\w-]*\.)+(?:com|net|org|edu|gov|io|local|internal|lan)\b\S*"
)
_NUMBER_NAMES = {
    "status": re.compile(r"status|(?<![a-z])(?:code|rc|exit|signal|answered|returned)|errno"),
    "id": re.compile(r"(?:^|[_.-])(?:[ptug]?id|port|thread|header_\d+)(?:_\d+)?$"),
    "duration": re.compile(
        r"duration|latency|elapsed|took|taken|^u?rt$"
        r"|(?:re[qs]\w*|query|exec\w*|process\w*|wait|connect)[_.-]?time$"
    ),
}
_HTTP_STATUS = re.compile(r"101|20[0-6]|30[1-8]|4[0-2]\d|499|50[0-4]")
_MISSING = re.compile(r"(?i)-|n/?an?|null|none|nil|unknown|[-+]?inf(?:inity)?")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Slot(NamedTuple):
    name: str
    unit: str | None = None
    """The one that follows it in the template."""


class Place(NamedTuple):
    """A field in a masked line."""

    name: str
    start: int
    end: int
    origin: str
    unit: str | None = None
    is_keyed: bool = False
    """Whether a slot is the whole value of a `key=`, so that its name is no guess."""


@lru_cache(1 << 15)
def slots_of(template: str) -> tuple[Slot, ...]:
    """A different name for each `<*>` of a template's text."""
    slots: dict[str, Slot] = {}
    masked, at = template.replace(PLACEHOLDER, "\1"), -1
    in_request = {
        each.start: each.name for each in _in_request(masked) if each.end == each.start + 1
    }
    for before, after in pairwise(template.split(PLACEHOLDER)):
        at += len(before) + 1
        unit = (found := _UNIT_AFTER.match(after)) and found[1]
        name = free_name(in_request.get(at) or _slot_name(before[-80:], after, unit), slots)
        slots[name] = Slot(name, unit)
    return tuple(slots.values())


def _slot_name(before: str, after: str, unit: str | None) -> str:
    if key := _KEY.search(before):
        is_bare = key[1] and key[3] == ":" and key[2].lower() in ("id", "name")
        return f"{key[1]}_{key[2]}".lower() if is_bare else key[2]
    first, last = words.groups() if (words := _LAST_WORDS.search(before)) else (None, None)
    if last and re.fullmatch(_METHOD, last):
        return "path"
    if not unit and (counted := _COUNTED.match(after)) and (not last or last.endswith("ed")):
        return counted[1]
    if not last or last.lower() in _LINKS:
        if unit:
            return "duration" if DIMENSION_OF.get(unit) == SECONDS else "amount"
        return f"{first}_{last}".lower() if first else "value"
    return last.lower()


def is_unnamed(name: str) -> bool:
    """Whether nothing around a field said what it is."""
    return bool(re.fullmatch(r"(?:value|header)(?:_\d+)?(?:\.\d+)?", name))


def parts_of(name: str, texts: Sequence[str]) -> tuple[str, ...]:
    """Names for the numbers in values such as `0/0/1/23/25`, or none if the values are not such."""
    sizes = {text.count("/") + 1 for text in texts}
    if len(sizes) > 1 or not all(map(_SLASHED.fullmatch, texts)):
        return ()
    if (name, size := sizes.pop()) == ("timers", len(_TIMERS)):
        return _TIMERS
    return tuple(f"{name}.{part + 1}" for part in range(size))


def free_name(name: str, taken: Collection[str]) -> str:
    if name not in taken:
        return name
    return next(each for number in count(2) if (each := f"{name}_{number}") not in taken)


def places_in(
    line: str,
    header: int,
    component: Span,
    slots: Iterable[tuple[Slot, Span]],
    columns: Sequence[str],
    reserved: Collection[str],
) -> list[Place]:
    """The fields of a masked line, each with a name of its own that is not `reserved`.

    `header` is where its message starts, and `columns` are the names that its file declares.
    """
    fixed = _in_columns(line, columns) or _in_request(line)
    pairs = {place.start: place for place in _pairs(line)}
    is_pair = component[0] in pairs or (component[1] + 2 in pairs and line[component[1]] == ":")
    loose = [*_in_header(line[:header], (0, 0) if is_pair else component)]
    for slot, (start, end) in slots:
        text = line[start:end]
        start, end = end - len(text.lstrip()), start + len(text.rstrip())
        if (pair := pairs.get(start)) is None:
            loose.append(Place(slot.name, start, end, "slot", slot.unit))
        elif pair.end <= end and "=" not in text:
            pairs[start] = Place(pair.name, start, end, "slot", slot.unit, is_keyed=True)
    others = [
        place
        for place in (*pairs.values(), *loose)
        if not any(each.start < place.end and place.start < each.end for each in fixed)
    ]
    places, taken = [], set(reserved)
    for place in fixed + others:
        if place.start < place.end:
            taken.add(name := free_name(place.name, taken))
            places.append(place._replace(name=name))
    return sorted(places, key=lambda place: place.start)


def _in_columns(line: str, columns: Sequence[str]) -> list[Place]:
    if not columns or line.startswith("#"):
        return []
    cells = [*re.finditer(r"[^\t]+" if "\t" in line else r"\S+", line)]
    if len(cells) == len(columns) - 1 and "date" in columns:  # one timestamp with the time
        columns = [name for name in columns if name != "date"]
    named = zip(columns, cells, strict=True) if len(cells) == len(columns) else ()
    return [Place(name, *cell.span(), "pair") for name, cell in named if cell[0] != "\2"]


def _in_request(line: str) -> list[Place]:
    """The fields of an access log, in the common, the combined or HAProxy's format."""
    found = '" \1' in line and _REQUEST.search(line)
    if not (found := found or (" \1 \1 \1 " in line and _PROXIED.search(line))):
        return []
    return [Place(name, *found.span(name), "pair") for name in found.groupdict() if found[name]]


def _pairs(line: str) -> Iterable[Place]:
    """Each key's first value."""
    pairs: dict[str, Place] = {}
    for found in _PAIR.finditer(line):
        start, end = found.span(found.lastindex or 0)
        is_plain = found[1] not in _NO_FIELD or (found[1] == "time" and "\2" not in found[0])
        if is_plain and len(pairs) < MAX_PAIRS:
            pairs.setdefault(found[1], Place(found[1], start, end, "pair"))
    return pairs.values()


def _in_header(header: str, component: Span) -> Iterator[Place]:
    if component[1]:
        yield Place("component", *component, "header")
    for found in _IN_HEADER.finditer(header):
        kind = found.lastgroup or 0
        (start, end), text, before = found.span(kind), found[kind], header[: found.start()]
        is_other = not kind or (start < component[1] and component[0] < end) or before == "<"
        if is_other or text.lower().encode(errors="replace") in LEVEL_OF or not text.strip("-*#"):
            continue
        if kind == "group":
            name = "pid" if text == "\1" and found.start() == component[1] else "thread"
        elif not before and header[end:].lstrip().startswith("|"):
            name = "service"
        else:
            name = "host" if before.endswith("\2 ") and end + 1 == component[0] else "header"
        yield Place(name, start, end, "header")


def type_of(
    name: str, unit: str | None, texts: Sequence[str], dimensions: Sequence[int | None]
) -> tuple[str, str | None]:
    """The type and unit of a field with these values. What is no number has no dimension."""
    pairs = zip(dimensions, texts, strict=True)
    votes = Counter(dimension for dimension, text in pairs if not _MISSING.fullmatch(text))
    if not votes or 3 * votes[None] > votes.total():
        if 2 * sum(bool(_ADDRESS.fullmatch(text)) for text in texts) > len(texts):
            return "address", None
        ids = sum(" " not in text and any(map(str.isdigit, text)) for text in texts)
        return "id" if 2 * ids > len(texts) else "word", None
    name = _CAMEL.sub("_", name).lower()
    last = re.split(r"[_.-]", name)[-1]
    unit = UNITS[max(votes.keys() - {None}, key=votes.__getitem__) or 0] or unit
    is_period = last in ("second", "minute", "hour", "day")  # as in requests_per_hour
    unit = unit or (last if len(last) > 1 and last in DIMENSION_OF and not is_period else None)
    if unit:
        return "duration" if DIMENSION_OF.get(unit) == SECONDS else "number", unit
    is_http = "200" in texts and all(map(_HTTP_STATUS.fullmatch, texts))
    if is_http and (is_unnamed(name) or name == "completed"):
        return "status", None
    return next((kind for kind, rule in _NUMBER_NAMES.items() if rule.search(name)), "number"), None
