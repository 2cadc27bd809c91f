"""What a finished counter says of each template and of the most surprising lines."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from negent.patterns._logs.cells import FieldReader
from negent.patterns._logs.counting import RecordCounter
from negent.patterns._logs.cutting import byte_places, cut_lines, events_of, shown
from negent.patterns._logs.joined import JoinedLine
from negent.patterns._logs.redaction import CONTEXT_BYTES, EXAMPLE_WIDTH, masked_parts, redacted
from negent.patterns._logs.shortlist import CONTEXT, Outlier, Ranked
from negent.patterns._logs.surprise import unexpected_tokens
from negent.patterns.logfiles.clock import time_text
from negent.patterns.logfiles.envelopes import Layer
from negent.patterns.logfiles.header_fields import LEVELS
from negent.patterns.logfiles.json_lines import lines_of
from negent.patterns.logfiles.model import message_of
from negent.patterns.logfiles.scanning import scan


class Field(NamedTuple):
    """A named part of a template's records."""

    name: str
    type: str
    """`number`, `duration`, `status`, `address`, `id` or `word`."""
    unit: str | None
    origin: str
    """`slot`, `pair`, `header` or `envelope`."""


class Template(NamedTuple):
    """A template, with what this run saw of it."""

    id: int
    text: str
    """The message with `<*>` for each parameter."""
    count: int  # type: ignore[assignment]
    level: str | None
    """The most severe level among its records."""
    first: float
    """The earliest time of a record, in seconds since 1970 in UTC, or NaN."""
    last: float
    new: bool
    """Whether the model that the run started from lacked it, or a line that joined it."""
    examples: tuple[str, ...]
    """Up to three of its lines, with secrets masked."""
    unseen: tuple[JoinedLine, ...] = ()
    """The exceptions, and other lines that joined its records, which the model had not seen."""
    fields: tuple[Field, ...] = ()
    """Those of its examples."""
    fingerprint: str = ""
    """An id that separately learned models share for the same template."""

    def to_dict(self) -> dict[str, Any]:
        times = {"first": time_text(self.first), "last": time_text(self.last)}
        lists = {
            key: [each._asdict() for each in getattr(self, key)] for key in ("unseen", "fields")
        }
        return self._asdict() | times | lists


class SurprisingLine(NamedTuple):
    """The first line of an unexpected message. Lines rank by `surprise` plus `harm`, in nats."""

    file: str
    line: int
    surprise: float
    template: int
    count: int  # type: ignore[assignment]
    """The records with this message, values aside."""
    reason: str
    span: str
    """The unexpected part: characters `start` to `end` of the line, with secrets masked."""
    start: int
    end: int
    text: str
    harm: float = 0.0
    before: tuple[str, ...] = ()
    """Up to two lines on either side."""
    after: tuple[str, ...] = ()


def describe_template(
    counter: RecordCounter, id: int, new: bool, unseen: Sequence[JoinedLine]
) -> Template:
    tally = counter.tallies[id]
    new = new or bool(unseen) or counter.model.takes_anything(id)
    first, last = (float(t) if np.isfinite(t) else np.nan for t in (tally.first, tally.last))
    level = LEVELS[np.flatnonzero(tally.counts.sum(0))[-1]]
    examples = tuple(redacted(occurrence.text) for _, occurrence in tally.examples)
    learned, count = counter.model.templates[id], int(tally.counts.sum())
    return Template(
        id, learned.text, count, level, first, last, new, examples, tuple(unseen),
        fingerprint=learned.fingerprint,
    )  # fmt: skip


def example_fields(counter: RecordCounter, reader: FieldReader) -> dict[int, tuple[Field, ...]]:
    """The fields of each template's examples. `reader` keeps their types for the rows."""
    groups = defaultdict(list)
    for tally in counter.tallies.values():
        for _, each in tally.examples:
            groups[counter.reader.sources.dialects[each.file].columns].append(each)
    for declared, examples in groups.items():
        layers = []
        for depth in range(max(len(each.layers) for each in examples)):
            own = {at: e.layers[depth] for at, e in enumerate(examples) if depth < len(e.layers)}
            objects, used = zip(*own.values(), strict=True)
            texts = lines_of(b"\n".join([*objects, b""]))
            layers.append(Layer(np.array([*own]), texts, set[str]().union(*used)))
        text = b"".join(each.text + b"\n" for each in examples)
        counter.table.number([*{each.masked: 0 for each in examples}], learn=False)
        masked_lines = np.array([counter.table.numbers[each.masked] for each in examples], np.int32)
        rows = np.arange(len(examples))
        reader.read(text, scan(text), rows, masked_lines, layers, declared)
    fields = defaultdict(list)
    for column in reader.columns:
        fields[column.template].append(Field(*column[2:6]))
    return {id: tuple(fields[id]) for id in counter.tallies}


def describe_surprise(
    counter: RecordCounter, ranked: Ranked, costs: Mapping[int, float]
) -> SurprisingLine:
    outlier, (file, line, raw, *_) = ranked.outlier, ranked.outlier.occurrence
    before, after = outlier.around
    parts = shown(before + raw + b"\n" + after).removesuffix("\n").split("\n")
    ends = accumulate(len(part) + 1 for part in parts)
    spans = [(end - len(part) - 1, end - 1) for part, end in zip(parts, ends, strict=True)]
    lines = [each[:EXAMPLE_WIDTH].rstrip("\r") for each in masked_parts("\n".join(parts), spans)]
    at, id = before.count(b"\n"), counter.model.current_id(outlier.placement.template)
    first = int(len(before) == CONTEXT_BYTES)  # that line is cut, and may have lost a cue
    if outlier.joined:
        reason, span, start, end, text = "failure", lines[at], 0, len(parts[at]), lines[at]
    else:
        reason, start, end = _unexpected(counter, outlier, costs)
        span, text = redacted(raw, start, end), redacted(raw)
        reason = "failure" if ranked.harm > ranked.surprise else reason
    return SurprisingLine(
        counter.reader.sources.names[file], line, ranked.surprise, id, outlier.records,
        reason, span, start, end, text, ranked.harm,
        tuple(lines[first:at][-CONTEXT:]), tuple(lines[at + 1 :]),
    )  # fmt: skip


def _unexpected(
    counter: RecordCounter, outlier: Outlier, costs: Mapping[int, float]
) -> tuple[str, int, int]:
    """The costliest part of a record: a filler, or where its template is unlike others."""
    model, (occurrence, placement, *_) = counter.model, outlier
    id, filler_costs = model.current_id(placement.template), counter.fillers.costs(placement)
    found = scan(occurrence.text + b"\n")
    masked = occurrence.masked
    offset, text = message_of(masked, model.split_headers([masked])[0])
    if max(filler_costs) > costs[id]:
        reason, (start, end) = "rare parameter", placement.regions[int(np.argmax(filler_costs))]
        region = text[start:end]
        start, end = end - len(region.lstrip()), end - len(region.lstrip()) + len(region.strip())
    else:
        commoner = sorted((other for other in costs if costs[other] < costs[id]), key=costs.get)  # type: ignore[arg-type]
        message = model.tokenise(text)
        tokens = [model.templates[other].candidate.tokens for other in commoner]
        first, last = unexpected_tokens(message.tokens, tokens)
        reason = "rare template"
        start, end = (message.starts[first], message.ends[last - 1]) if last else (0, 0)
    places = byte_places(offset, text, [min(start, len(text)), min(end, len(text))])
    cuts = cut_lines(
        occurrence.text + b"\n", found, found.masked_of, [events_of(masked, places)], 2
    )
    start, end = (len(shown(occurrence.text[:cut])) for cut in cuts)
    return reason, start, end
