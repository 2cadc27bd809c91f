"""`match`: weighted rules over tokens, with overlaps settled by the best reading."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from negent.core.arrays import Array
from negent.core.errors import InputError
from negent.core.io.files import PathLike
from negent.core.parallel import workers
from negent.core.progress import Progress, silent
from negent.core.results import Listing, Result, counted
from negent.patterns.network._layout import Circuit
from negent.patterns.network.lowering import Sharing
from negent.patterns.network.reading import Records, RecordTooLarge, read
from negent.patterns.rules.ruleset import Rules
from negent.patterns.text.tokens import TextSource, Tokens, blocks, check_lines, file_of, load_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MAX_LINE = 1 << 25
MAX_MATCHED_TOKENS = 50_000_000
_CHARACTERS_AT_ONCE = 1 << 23
_TOKENS_AT_ONCE = 1 << 15
_SHOWN_MATCHES = 5000


class Match(NamedTuple):
    """`text` is `line[start:end]`; lines count from 1. `parts` are the rules nested in it.

    Where the rules are log templates, secrets in `text` are masked.
    """

    pattern: str
    line: int
    start: int
    end: int
    text: str
    probability: float
    parts: tuple[Match, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        pattern, line, start, end, text, probability, parts = self
        return {
            "pattern": pattern, "line": line, "start": start, "end": end, "text": text,
            "probability": probability, "parts": list(map(Match.to_dict, parts)),
        }  # fmt: skip


@dataclass(frozen=True, repr=False, eq=False)
class Matches(Result):
    """The matches, in the order of the text."""

    matches: tuple[Match, ...]
    line_count: int
    rules: Rules

    def counts(self) -> list[tuple[str, int]]:
        """How often each rule matched, the most frequent first."""
        counts = Counter(dict.fromkeys(self.rules.reported, 0))
        counts.update(found.pattern for found in self.matches)
        return counts.most_common()

    def summary(self) -> str:
        found = "1 match" if len(self.matches) == 1 else f"{len(self.matches):,} matches"
        return f"{found} in {counted(self.line_count, 'line')}"

    def to_dict(self) -> dict[str, Any]:
        return {"matches": [found.to_dict() for found in self.matches]}

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        frame = pd.DataFrame(list(self.matches), columns=list(Match._fields))
        return frame.assign(parts=frame["parts"].map(lambda parts: list(map(Match.to_dict, parts))))

    def listings(self) -> list[Listing]:
        rows = [
            (
                m.line,
                m.pattern,
                m.text,
                round(m.probability, 3),
                [f"{p.pattern}: {p.text}" for p in m.parts],
            )
            for m in self.matches[:_SHOWN_MATCHES]
        ]
        title = "Matches" if len(rows) == len(self.matches) else f"Matches 1 to {len(rows):,}"
        return [
            Listing(title, ("line", "rule", "text", "probability", "parts"), rows),
            Listing("Rules", ("rule", "matches"), self.counts()),
        ]

    def figures(self) -> dict[str, Figure]:
        from negent.patterns.text.plots import ranking

        return {"Matches by rule": ranking(self.counts(), "matches")}


def match(
    rules: Rules | PathLike,
    source: TextSource,
    *,
    overlapping: bool = False,
    encoding: str | None = None,
    rules_encoding: str | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Matches:
    """Find where rules match. Where matches of one layer overlap, the best reading wins.

    Parameters
    ----------
    rules
        Compiled rules, a rule file, or a saved model.
    source
        A text file, or its lines. No match crosses a line end.
    overlapping
        List every match, losers too, each with its probability.
    encoding, rules_encoding
        That of the text, and that of the rule file with its term lists, where not UTF-8.

    Returns
    -------
    Matches
        The `matches` in the order of the text, each with its place, probability and parts.

    References
    ----------
    Goodman (1999), "Semiring parsing": the best reading and all probabilities from one chart.

    Examples
    --------
    >>> rules = Rules.parse('price = NUMBER ("euro" | "euros")')
    >>> match(rules, ["It costs 12.50 euros."]).matches[0][:5]
    ('price', 1, 9, 20, '12.50 euros')
    """
    with reading_rules():
        rules = Rules.of(rules, rules_encoding)
    text = load_text(source, encoding=encoding)
    check_lines(text, MAX_LINE, file_of(source))
    found: list[Match] = []
    lines = done = 0
    with workers(threads) as pool:
        for block in blocks(text, _CHARACTERS_AT_ONCE):
            tokens = rules.tokenise(block)
            try:
                matches = _match_block(rules, tokens, lines + 1, overlapping, pool)
            except RecordTooLarge as error:
                place = f"line {lines + error.record + 1}"
                raise InputError(error.cause, file_of(source), place) from error
            found += _masked(matches, block, tokens, lines + 1) if rules.masks else matches
            lines, done = lines + len(tokens.line_starts) - 1, done + len(block)
            progress("matching", done, len(text))
    return Matches(tuple(found), lines, rules)


@contextmanager
def reading_rules() -> Iterator[None]:
    """Rules have a flag of their own, as they and a foreign text seldom share an encoding."""
    try:
        yield
    except InputError as error:
        cause = error.cause.replace("--encoding", "--rules-encoding")
        raise InputError(cause, error.file, error.place) from error


def _match_block(
    rules: Rules, tokens: Tokens, first_line: int, overlapping: bool, pool: Executor
) -> list[Match]:
    records, layers = rules.records(tokens), rules.network.layers
    marks = np.searchsorted(records.offsets, np.arange(0, len(records.symbols), _TOKENS_AT_ONCE))
    batches = list(pairwise(sorted({0, *marks.tolist(), len(records)})))
    names = {pattern: name for name, patterns in rules.reported.items() for pattern in patterns}
    families = [patterns for patterns in rules.reported.values() if len(patterns) > 1]
    found: list[Match] = []
    for layer in layers:
        circuit = rules.network.lowered(
            layer, Sharing.PREFIXES if overlapping else Sharing.MOST
        ).circuit
        circuit = circuit._replace(units=circuit.units.copy())
        for family in families:
            circuit.units["family"][family] = family[0]
        # Making objects holds the interpreter, which would starve threads that still read.
        for rows in list(pool.map(partial(_read, circuit, records, overlapping), batches)):
            found += _objects(rows, tokens, names, first_line)
    if overlapping or len(layers) > 1:
        found.sort(key=lambda match: match[1:4])
    return _pooled(found) if overlapping and families else found


def _masked(matches: list[Match], block: str, tokens: Tokens, first_line: int) -> list[Match]:
    from negent.patterns._logs.redaction import masked_parts

    edges = tokens.line_starts.tolist()

    def spans(match: Match) -> Iterator[tuple[int, int]]:
        yield from (span for part in match.parts for span in spans(part))
        yield (
            edges[match.line - first_line] + match.start,
            edges[match.line - first_line] + match.end,
        )

    def replaced(match: Match) -> Match:
        return match._replace(parts=tuple(map(replaced, match.parts)), text=next(texts))

    texts = masked_parts(block, [span for match in matches for span in spans(match)])
    return list(map(replaced, matches))


def _pooled(matches: list[Match]) -> list[Match]:
    """One match for each rule and span, however many of the rule's alternatives fit it."""
    pooled: dict[tuple[Any, ...], Match] = {}
    for found in matches:
        if (first := pooled.setdefault(found[:4], found)) is not found:
            pooled[found[:4]] = first._replace(
                probability=min(first.probability + found.probability, 1.0)
            )
    return list(pooled.values())


def _read(circuit: Circuit, records: Records, overlapping: bool, lines: tuple[int, int]) -> Array:
    """The pattern activations of some lines."""
    offsets = records.offsets[lines[0] : lines[1] + 1]
    own = slice(offsets[0], offsets[-1])
    batch = replace(
        records,
        symbols=records.symbols[own],
        offsets=offsets - offsets[0],
        classes=records.classes[own],
    )
    try:
        reading = read(circuit, batch, probabilities=True, everything=overlapping, bare=False)
    except RecordTooLarge as error:
        raise RecordTooLarge(error.cause, lines[0] + error.record) from error
    rows = reading.activations
    rows["record"] += lines[0]
    matched = np.bincount(rows["record"] - lines[0], rows["end"] - rows["start"])
    if matched.max(initial=0) > MAX_MATCHED_TOKENS:
        cause = (
            f"its matches hold over {MAX_MATCHED_TOKENS:,} tokens; bound the repeats of the rules"
        )
        raise RecordTooLarge(cause, lines[0] + int(matched.argmax()))
    return rows


def _objects(rows: Array, tokens: Tokens, names: dict[int, str], first_line: int) -> list[Match]:
    """The top-level matches. An unnamed pattern hands its parts to the named one above it."""
    is_named, parent = np.isin(rows["neuron"], [*names]), rows["parent"].copy()
    while len(at := np.flatnonzero((parent >= 0) & ~is_named[parent])):
        parent[at] = parent[parent[at]]
    levels = [np.flatnonzero(is_named & (parent < 0))]
    while len(levels[-1]):
        levels.append(np.flatnonzero(is_named & np.isin(parent, levels[-1])))
    found: tuple[Match, ...] = ()
    for own, below in reversed([*pairwise(levels)]):
        # Parts follow their pattern, so those of one are neighbours in the level below.
        bounds: list[int] = np.searchsorted(parent[below], np.append(own, len(rows))).tolist()
        parts = map(found.__getitem__, map(slice, bounds, bounds[1:]))
        fields = zip(*_columns(rows[own], tokens, names, first_line), parts, strict=True)
        found = tuple(map(partial(tuple.__new__, Match), fields))
    return list(found)


def _columns(
    rows: Array, tokens: Tokens, names: dict[int, str], first_line: int
) -> tuple[Iterable[Any], ...]:
    record = rows["record"]
    first, line_start = tokens.line_offsets[record], tokens.line_starts[record]
    start, end = first + rows["start"], first + rows["end"]
    return (
        map(names.get, rows["neuron"].tolist()),
        (record + first_line).tolist(),
        (tokens.starts[start] - line_start).tolist(),
        (tokens.ends[end - 1] - line_start).tolist(),
        tokens.slices(start, end),
        np.minimum(rows["probability"], 1.0).tolist(),
    )
