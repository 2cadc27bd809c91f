"""Masks passwords, tokens, keys and card numbers, which never become a constant or an example."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any

from negent.patterns.logfiles import secret_cues as cues
from negent.patterns.logfiles import secret_forms as forms
from negent.patterns.logfiles.secret_cues import Span
from negent.patterns.logfiles.secret_forms import looks_random as looks_random

MASK = "<secret>"
WORD = re.compile(r"[^\W_]+")

Finder = Callable[[str], Iterable[Span]]

_CODES = r"%[2-7][0-9A-Fa-f]|\\(?:x|u00)[2-7][0-9A-Fa-f]|&#\d\d;"
_ESCAPE = re.compile(rf"""{_CODES}|\\["'\\n]|&(?:quot|apos|lt|gt|amp);""")
_LAYERS = 3
"""How often a value may be escaped, as in a URL inside JSON inside JSON."""
_REMEMBERED_SIZE = 2000
_BY_CUE = (cues.named_spans, cues.placed_spans)
_FINDERS = (*_BY_CUE, forms.issued_spans, forms.random_spans, forms.card_spans)
_MAIL = re.compile(r"(?<![\w.+'%-])[\w.+'%-]{1,64}(?:@|%40)[\w-]+(?:\.[\w-]+)+")


def mask_secrets(line: str, start: int = 0, end: int | None = None) -> str:
    """Make a raw log line fit to show.

    Parameters
    ----------
    line
        The whole line, since only that shows what is secret in a part.
    start, end
        The part that is wanted.

    Returns
    -------
    str
        The part, with `<secret>` for each password, token, key and card number.
    """
    start, end, _ = slice(start, end).indices(len(line))
    spans = [
        (max(first, start) - start, min(last, end) - start)
        for first, last in secret_spans(line)
        if first < end and last > start
    ]
    return _replaced(line[start:end], spans, lambda _: MASK)


def secret_spans(line: str) -> list[Span]:
    """Where a raw line holds secrets, in order and apart."""
    # A template's example is searched as it is learned, typed and shown.
    search = _recent_spans if len(line) <= _REMEMBERED_SIZE else _recent_spans.__wrapped__
    return [*search(line)]


@lru_cache(1 << 12)
def _recent_spans(line: str) -> Sequence[Span]:
    return tuple(_merged(_in_every_layer(line, _FINDERS)))


def secret_words(line: str) -> set[str]:
    """The runs of letters and digits that masking takes out of a raw line altogether."""
    masked = _replaced(line, secret_spans(line), lambda _: " ")
    return set(WORD.findall(line)).difference(WORD.findall(masked)) if masked != line else set()


def replace_secrets(masked: str, replacement: Callable[[str], str]) -> str:
    """A masked line with its secrets and mail addresses replaced, so that no model learns them."""
    spans = [*_in_every_layer(masked, (*_BY_CUE, forms.prefixed_spans))]
    if "@" in masked:
        spans += [mail.span() for mail in _MAIL.finditer(masked)]
    return _replaced(masked, _merged(spans), replacement) if spans else masked


def secrets_by_line(lines: Any) -> dict[int, list[Span]]:
    """`secret_spans` for an Arrow array of raw lines, by index, for the lines that have any.

    RE2 first tells which finders each line needs, which is mostly none. Lines that differ only in
    their numbers are searched once, unless a card, a token or an escape makes the digits matter.
    """
    import numpy as np
    import pyarrow.compute as pc

    def has(pattern: str) -> Any:
        return pc.match_substring_regex(lines, pattern).to_numpy(zero_copy_only=False)

    twins = pc.dictionary_encode(_without_numbers(lines))
    number = twins.indices.to_numpy()
    issued, card, coded = map(has, (forms.issued_hint(), forms.CARD_HINT, _CODES))
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(number), prepend=-1))
    named, placed, long, jumbled = (
        pc.match_substring_regex(twins.dictionary, hint).to_numpy(zero_copy_only=False)[number]
        for hint in (cues.NAME_HINT, cues.PLACE_HINT, *forms.RANDOM_HINTS)
    )
    needs = np.column_stack([named, placed, issued, long & jumbled, card]) | coded[:, None]
    rows, is_own = np.flatnonzero(needs.any(axis=1)), issued | card | coded
    like = np.where(is_own[rows] | is_own[firsts[number[rows]]], rows, firsts[number[rows]])
    read = np.unique(like)
    work = zip(read.tolist(), lines.take(read).to_pylist(), needs[read].tolist(), strict=True)
    found = {
        row: spans
        for row, line, needed in work
        if (spans := _merged(_in_every_layer(line, [*compress(_FINDERS, needed)])))
    }
    hit = np.isin(like, [*found])
    return dict(zip(rows[hit].tolist(), map(found.__getitem__, like[hit].tolist()), strict=True))


def _without_numbers(lines: Any) -> Any:
    """The lines with 0 for each digit, but for those beside a letter, as in `2fa` and `0x`."""
    import numpy as np
    import pyarrow as pa

    validity, offsets, buffer = lines.buffers()
    text = np.frombuffer(buffer, np.uint8)
    is_letter = np.pad((text | 32) - np.uint8(ord("a")) < 26, 1)
    digits = text - np.uint8(ord("0"))
    plain = text - digits * ((digits < 10) & ~is_letter[:-2] & ~is_letter[2:])
    buffers = [validity, offsets, pa.py_buffer(plain)]
    return pa.Array.from_buffers(lines.type, len(lines), buffers, offset=lines.offset)


def _in_every_layer(text: str, finders: Sequence[Finder], layers: int = _LAYERS) -> Iterator[Span]:
    for finder in finders:
        yield from finder(text)
    if layers and _ESCAPE.search(text):
        plain, places = _unescaped(text)
        for start, end in _in_every_layer(plain, finders, layers - 1):
            yield places[start], places[end]


def _unescaped(text: str) -> tuple[str, list[int]]:
    """`text` with one layer of escapes undone, and the place that each character had."""
    places: list[int] = []
    done = 0

    def undo(escape: re.Match[str]) -> str:
        nonlocal done
        places.extend(range(done, escape.start() + 1))
        done, code = escape.end(), escape[0]
        if code[0] == "&":
            return html.unescape(code)[:1] or " "
        return chr(int(code[-2:], 16)) if len(code) > 2 else code[1].replace("n", "\n")

    plain = _ESCAPE.sub(undo, text)
    return plain, [*places, *range(done, len(text) + 1)]


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    return merged


def _replaced(text: str, spans: list[Span], replacement: Callable[[str], str]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in spans:
        pieces += text[done:start], replacement(text[start:end])
        done = end
    return "".join(pieces) + text[done:]
