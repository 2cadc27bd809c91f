"""The rest of a header whose fields have no known form, found by where its lines agree.

If nearly all lines have a level, a closing sign or a logger's name in their n-th column, and many
different messages follow it, then the header runs up to there.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from negent.patterns.logfiles.header_fields import BRACKETED, LEVEL_OF, Field, level_in
from negent.patterns.logfiles.settings import HeaderSettings

COLUMN = "column"
_MAX_COLUMNS = 8
_SAMPLE = 1000

_COLUMN = re.compile(rb"\s*+((?>(?:" + BRACKETED + rb'|="[^"]*+"|[^\s;])*);?)(?=(\s*))')
_NAME = re.compile(rb"[A-Za-z_][\w$-]*+(?:[.:/]{1,2}[\w$\x01-]++)*")
_DOTTED = re.compile(rb"[\w$-]++(?:[.:/]{1,2}[\w$\x01-]++)+")
_PLAIN = re.compile(rb"[a-z_]+")
_ENDINGS: dict[str, Callable[[bytes], object]] = {
    "closing": re.compile(rb"[^=]*[\]:;]|[-:|>#*]+").fullmatch,
    "key": re.compile(rb"(?:t|ts|time|timestamp|caller|source|logger|component|pid)=.*").fullmatch,
    "level": lambda text: level_in(text) and (b"=" in text or len(text) < 10),
    # A name with a digit was folded.
    "name": lambda text: _DOTTED.fullmatch(text) or text == b"\1" or _PLAIN.fullmatch(text),
}
_TIME = re.compile(rb"\x02|^\[\s*\x01")
_MESSAGE = re.compile(rb"""(?:msg|message|event)=|["'{]""")


class Ending(NamedTuple):
    """A header goes on for `columns` more, the last of which is of this `kind`."""

    columns: int
    kind: str


def _columns(masked: bytes, at: int) -> Iterator[re.Match[bytes]]:
    while (column := _COLUMN.match(masked, at)) and column[1] and not _MESSAGE.match(column[1]):
        if (at := column.end()) == len(masked):
            return
        yield column


def _is_of(kind: str, column: re.Match[bytes]) -> bool:
    if kind == "padded":
        return column[2] not in (b"", b" ")
    return bool(_ENDINGS[kind](column[1]))


def find_ending(lines: Sequence[tuple[bytes, int]], settings: HeaderSettings) -> Ending | None:
    """The longest ending that these masked lines share after the given places."""
    rows = [
        (masked, list(islice(_columns(masked, at), _MAX_COLUMNS)))
        for masked, at in lines[:: len(lines) // _SAMPLE + 1]
    ]
    least = max(settings.column_share * len(rows), settings.column_messages)
    found, words = None, 0
    for index in range(_MAX_COLUMNS):
        rows = [(masked, columns) for masked, columns in rows if len(columns) > index]
        texts = [columns[index][1] for _, columns in rows]
        if len(rows) < least:
            break
        # Constant words would rather be the start of the one message that a log has.
        if 2 * sum(text.rstrip(b":").isalpha() for text in texts) > len(texts):
            words += 2 if len(set(texts)) == 1 and not texts[0].isupper() else 1
        if words > settings.header_words:
            break
        tried = [*_ENDINGS, "padded"] if index < settings.padded_columns else [*_ENDINGS]
        if sum(map(bool, map(_DOTTED.fullmatch, texts))) < settings.dotted_share * len(texts):
            tried.remove("name")
        fits = {kind: sum(_is_of(kind, row[index]) for _, row in rows) for kind in tried}
        kind = max(tried, key=fits.__getitem__)
        cuts = [(masked, row[index].end()) for masked, row in rows]
        marked = sum(_is_marked(masked[:cut]) for masked, cut in cuts)
        if min(fits[kind], marked) >= least and (
            _variety([masked[cut:] for masked, cut in cuts]) >= settings.column_messages
        ):
            found = Ending(index + 1, kind)
    return found


def _is_marked(header: bytes) -> bool:
    """Whether it has a time, a level or an uptime. A name alone may well be part of a message."""
    return bool(_TIME.search(header) or level_in(header))


def _variety(texts: Sequence[bytes]) -> int:
    """How many of the texts differ as messages do, and not just in the fillers of a slot or two."""
    rows = [words for text in texts if (words := text.split())]
    openings, closings = {words[0] for words in rows}, {words[-1] for words in rows}
    return min(len(openings), len(closings) + 2, 2 * len(set(map(len, rows))))


def with_ending(masked: bytes, header: Field, ending: Ending) -> Field:
    """The header with its further columns, if this masked line has them."""
    columns = list(islice(_columns(masked, header.end), ending.columns))
    if len(columns) < ending.columns or not _is_of(ending.kind, columns[-1]):
        return header
    names = (_NAME.match(masked, *column.span(1)) for column in columns if b"=" not in column[1])
    spans = [name.span() for name in names if name and name[0][1:] and not _names_a_level(name[0])]
    return Field(COLUMN, columns[-1].end(), header.level, spans[-1] if spans else header.component)


def _names_a_level(word: bytes) -> bool:
    return bool(level_in(word)) or (word.isupper() and word.lower() in LEVEL_OF)
