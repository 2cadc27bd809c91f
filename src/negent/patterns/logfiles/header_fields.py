"""The start of a masked line as header fields: a time, a level, a bracket group, a name and so on.

This only proposes where a header could end. `headers.py` learns where it does.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

LEVELS = (None, "TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "ERROR", "FATAL")
_SPELLINGS = (
    "trace trc verbose vrb fine finer finest v",
    "debug dbg dbug d",
    "info inf information informational config log i",
    "notice note",
    "warn warning wrn w",
    "error err erro severe fail e",
    "fatal ftl crit critical alert emerg emergency panic f",
)
LEVEL_OF = {
    word.encode(): level for level, words in enumerate(_SPELLINGS, 1) for word in words.split()
}
SYSLOG_LEVELS = (7, 7, 7, 6, 5, 4, 3, 2)
"""The level of each severity of syslog, from emergency to debug."""

TIME, WORDY_TIME, LEVEL, GROUP, NAME, DASH, BAR, KEYED, MARK = (
    "time", "words time", "level", "[group]", "name:", "-", "|", "key=value", "[number][group]",
)  # fmt: skip

BRACKETED = rb"\[(?>(?:[^\[\]]++|\[[^\[\]]*+\])*)\]"
_PIECE = re.compile(
    rb"\s*+(?:(?P<group>" + BRACKETED + rb"|\([^()]*+\)|<[^<>]*+>)(?:\s?:(?=\s)|:|(?=[\s\[(<|]|$))"
    rb"|(?P<bar>\||,(?=\S))|(?P<dash>(?:-+(?: :)?|[*#])(?=\s))"
    rb"|(?P<keyed>(?P<key>level|lvl|severity|caller|source|logger|component|module|pid|thread)="
    rb'"?(?P<setting>[^\s"]*+)"?)'
    rb"|(?P<tagged>(?P<tag>[A-Z]{4,8}(?=:[^\s:]+:\S)|[VDIWEF](?=/))[:/](?P<logger>[^:(]+)[^:]*:)"
    rb"|(?P<word>[^\s|,]++)(?P<spaced_colon>\s+:(?=\s))?)"
)
_CLOSES_TIME = re.compile(rb'(?: \x01\]|[\])"])?(?:[:,;](?=\s)|:(?=[A-Z]))?')
# Priority and version, time, host, application, process, message id, structured data, a BOM.
_RFC_5424 = re.compile(
    rb"<\x01>\x01 [\x02-] \S+ (\S+) \S+ \S+ (?:-|\[.*?(?<!\\)\])(?: (?:\xef\xbb\xbf)?|$)"
)
_TIME_KEY = re.compile(rb'(?<![\w.])(?:date=\x01 )?(?:t|ts|time|timestamp|date|datetime)="?$')
_LABEL = re.compile(rb"\S+ \S+ \S+ \[|\S+\s+\| ?\[?|(?:\[[^\]]*\]\s*)+\[?")
_LEADING_WORD = re.compile(rb"[A-Za-z][\w.-]*")
_FILLER = re.compile(
    rb"[^\x01]*\x01.*|\W+|[A-Z]{2,4}T|Mon|Tue|Wed|Thu|Fri|Sat|Sun"
    rb"|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec",
    re.DOTALL,
)
_QUALIFIED = re.compile(rb"[\w$]+(?:[.:/@][\w$-]+)+")
_NAME_PART = re.compile(rb"[^\[(]*[^\[(:\]]")
_NAMES_A_PART = re.compile(rb"[A-Za-z](?:\S*|[^\x01]*)")
_SPELLED_LEVEL = re.compile(
    rb"(?<![A-Za-z])(?:[A-Z]{4,8}(?![A-Za-z])|(?<=[a-z]\.)[a-z]{3,7}(?= )|(?<=^\[)[A-Z](?= \x02))"
    rb'|(?<=\x02 )[A-Z](?= )|(?:(?<=level=)|(?<=level="))\w+'
)
_LATE_LEVEL = re.compile(
    rb'(?:\x02 )?(?>[\w.\x01\x04-]+=(?:"(?:[^"\\]|\\.)*"|\S*) +)*?(?:level|lvl|severity)="?(\w+)'
    rb"|.{0,200}?(?<![\w.])([A-Z]{3,7}):  (?=\S)"
)
_MARK = re.compile(rb"\[\x01\]\[[^\[\]]+\](?= |$)")
_MAY_CLOSE_LATER = re.compile(rb"[\[(<]|[A-Z]+[:/].|[A-Z]/")
_LOOKAHEAD = re.compile(rb"\s*+.{0,10}", re.DOTALL)
_TIMES = (TIME, WORDY_TIME)
_MAX_FIELDS = 8
_MAX_LOOSE = 8


class Field(NamedTuple):
    """A field's kind and end, and the level and the component's span as known up to there."""

    kind: str
    end: int
    level: int = 0
    component: tuple[int, int] = (0, 0)
    settled: bool = True
    """False if a closing sign far to its right would have made it another field."""


def level_in(header: bytes) -> int:
    """The level that a header names in passing, as `[main/INFO]` and `daemon.err` do, or 0."""
    levels = (LEVEL_OF.get(word.lower(), 0) for word in _SPELLED_LEVEL.findall(header))
    return next(filter(None, levels), 0)


def level_past(masked: bytes) -> int:
    """The level that stands past a header's end, as a logfmt key or in PostgreSQL's manner."""
    found = (b"=" in masked or b":  " in masked) and _LATE_LEVEL.match(masked)
    return LEVEL_OF.get((found[1] or found[2]).lower(), 0) if found else 0


def header_fields(masked_lines: Sequence[bytes]) -> list[list[Field]]:
    """The fields with which each masked line starts. Each takes in a few loose words before it."""
    found = {}
    fields: list[Field] = []
    starts: list[bytes] = []  # for each of the first fields, all the bytes that decided it
    for masked in sorted(masked_lines):  # neighbours then share most of their fields
        while starts and not masked.startswith(starts[-1]):
            starts.pop()
        fields = _more_fields(masked, fields[: len(starts)])
        for field in fields[len(starts) :] if fields and fields[0].kind in _TIMES else ():
            if not field.settled:
                break
            starts.append((masked + b"\n")[: _LOOKAHEAD.match(masked, field.end).end() + 1])  # type: ignore[union-attr]
        has_level = fields and fields[0].kind == WORDY_TIME and fields[-1].level
        found[masked] = [fields[0]._replace(kind=TIME), *fields[1:]] if has_level else fields
    return [found[masked] for masked in masked_lines]


def _more_fields(masked: bytes, fields: list[Field]) -> list[Field]:
    if not fields and (time := _time_field(masked)):
        fields = [time]
    elif not fields and (mark := _MARK.match(masked)):
        return [Field(MARK, mark.end())]
    if fields and masked[(end := fields[0].end) : end + 1] == b",":
        masked = masked[:end] + masked[end:].replace(b",", b"|")
    while len(fields) < _MAX_FIELDS and (field := _next_field(masked, fields)):
        if not fields and field.kind != LEVEL and not (field.kind == NAME and field.level):
            break
        fields.append(field)
    return fields


def _time_field(masked: bytes) -> Field | None:
    if syslog := _RFC_5424.match(masked):
        return Field(TIME, syslog.end(), 0, syslog.span(1))
    at = masked.find(b"\x02")
    if at < 0 or (masked[:1].isspace() and _TIME_KEY.sub(b"", masked[:at]).strip(b" \t[")):
        return None
    before = masked[:at]
    end = _CLOSES_TIME.match(masked, at + 1).end()  # type: ignore[union-attr]
    words = _LEADING_WORD.findall(_TIME_KEY.sub(b"", before))
    # A lone letter is a level only when the time follows at once, as in glog.
    levels = [LEVEL_OF.get(word.lower(), 0) * (len(word) > 1 or at == 1) for word in words]
    plain = sum(not (word.isupper() or level) for word, level in zip(words, levels, strict=True))
    if not plain or _LABEL.fullmatch(before):
        return Field(TIME, end, max(levels, default=0))
    return Field(WORDY_TIME, end) if plain <= 2 and not before.endswith(b"=") else None


def _next_field(masked: bytes, fields: list[Field]) -> Field | None:
    last = fields[-1] if fields else Field("", 0)
    at, level, component = last.end, last.level, last.component
    named = NAME in [field.kind for field in fields]
    plain, settled = 0, True
    for loose in range(_MAX_LOOSE + 1):
        piece = _PIECE.match(masked, at)
        if piece is None:
            return None
        at = piece.end()
        word = piece["word"] or b""
        settled = settled and not _MAY_CLOSE_LATER.match(word)
        is_name = word.endswith((b":", b"\x01]")) or bool(piece["spaced_colon"])
        spelled = word.rstrip(b":]") or (piece["group"] or b"")[1:-1].rpartition(b":")[2].strip()
        new_level = 0 if level else LEVEL_OF.get(spelled.lower(), 0)
        if new_level and _is_level(word, loose, plain, named):
            return Field(LEVEL, at, new_level, component, settled)
        if named and (loose or not piece["group"] or piece["group"][1:-1].strip() != b"\x01"):
            return None  # after a name comes the message, or the kernel's [uptime]
        if piece["tagged"] and piece["tag"].lower() in LEVEL_OF:
            return Field(NAME, at, LEVEL_OF[piece["tag"].lower()], piece.span("logger"), settled)
        if piece["keyed"] and not loose:
            if piece["key"] in (b"level", b"lvl", b"severity"):
                return Field(
                    KEYED, at, LEVEL_OF.get(piece["setting"].lower(), 0), component, settled
                )
            return Field(KEYED, at, level, piece.span("setting"), settled)
        if is_name:
            # Before a name there may stand a host, unless a level has closed that part.
            allowed = 0 if level else 1 + word.endswith((b"]:", b"):"))
            name = _NAME_PART.match(masked, *piece.span("word"))
            if name and not (name[0] == b"\x01" and component[1]):  # not the 851 of `table.go 851:`
                component = name.span()
            return Field(NAME, at, level, component, settled) if plain <= allowed else None
        if piece["group"]:
            if component == (0, 0) and _NAMES_A_PART.fullmatch(piece["group"][1:-1]):
                component = (piece.start("group") + 1, piece.end("group") - 1)
            kind = NAME if piece[0].endswith(b":") and not level else GROUP
            return Field(kind, at, level, component, settled) if plain <= (not level) else None
        if piece["dash"] or piece["bar"] == b"|":
            kind = DASH if piece["dash"] else BAR
            return Field(kind, at, level, component, settled) if plain <= 1 else None
        if not word or word.startswith((b'"', b"{")) or b"=" in word:
            return None
        if not _FILLER.fullmatch(word):
            plain += not _QUALIFIED.fullmatch(word)
            component = piece.span("word")
            if plain > (1 if level else 3):
                return None
    return None


def _is_level(word: bytes, loose: int, plain: int, named: bool) -> bool:
    """Whether a word that spells a level, or a group that does, stands where a level would."""
    if named and (loose or (word and not word.isupper())):
        return False
    if len(word) == 1:
        return word.isupper() and loose > 0 and not plain
    return plain <= 3 if word.isupper() or not word else not plain and b"log" not in word.lower()
