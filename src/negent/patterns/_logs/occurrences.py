"""A line that is kept as an example."""

from typing import NamedTuple

from negent.patterns.logfiles._folding import MASKED_BYTES
from negent.patterns.logfiles.masked_lines import MaskedLines
from negent.patterns.logfiles.reader import Lines


class Occurrence(NamedTuple):
    file: int
    line: int
    text: bytes
    masked: bytes
    layers: tuple[tuple[bytes, set[str]], ...]
    """Its own envelopes, with the keys that are used up."""


def occurrence_at(lines: Lines, row: int, table: MaskedLines) -> Occurrence:
    layers = tuple(
        (text, layer.used)
        for layer in lines.layers
        if (at := int(layer.rows.searchsorted(row))) < len(layer.rows) and layer.rows[at] == row
        if len(text := layer.objects.line(at)) <= 4 * MASKED_BYTES
    )
    text, masked = lines.line(row)[: 2 * MASKED_BYTES], table.masked_lines[lines.masked_lines[row]]
    return Occurrence(lines.block.file, int(lines.places[row]), text, masked, layers)
