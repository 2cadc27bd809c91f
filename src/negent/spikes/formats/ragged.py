"""Text with a line of rising times per unit, as PySpike and many simulators write it."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats
from negent.core.errors import InputError
from negent.core.files import open_binary, read_text
from negent.spikes.formats.found import SpikeList, as_unit, check_unit_count, from_trains

_HEAD_BYTES = 1 << 23
_HEAD_LINES = 50


class _Line(NamedTuple):
    name: str
    numbers: Floats
    cells: int


def read_ragged(path: Path) -> SpikeList | None:
    """The trains in a file whose lines differ in length. None for any other, such as a table."""
    if not _is_ragged(path):
        return None
    texts = read_text(path).split("\n")
    check_unit_count(sum(map(_has_content, texts)))
    lines = {at: _parse(text) for at, text in enumerate(texts, 1) if _has_content(text)}
    parsed = [line for line in lines.values() if line is not None]
    is_named = bool(parsed) and all(line.name for line in parsed)
    skip = int(not is_named and _start_with_ids([line.numbers for line in parsed]))
    for at, line in lines.items():
        if line is None or bool(line.name) != is_named or np.any(np.diff(line.numbers[skip:]) < 0):
            raise InputError("is not a line of rising times like the others", place=f"line {at}")
    spikes = from_trains({row: line.numbers[skip:] for row, line in enumerate(parsed)})
    if is_named or skip:
        spikes.units = [as_unit(line.name or line.numbers[0]) for line in parsed]
    return spikes


def _is_ragged(path: Path) -> bool:
    with open_binary(path) as stream:
        head = stream.read(_HEAD_BYTES)
    whole_lines = head.split(b"\n", _HEAD_LINES)[: -1 if len(head) == _HEAD_BYTES else None]
    texts = b"\n".join(whole_lines[:_HEAD_LINES]).decode("utf-8-sig", "replace").splitlines()
    widths: Counter[int] = Counter()
    for row, text in enumerate(islice(filter(_has_content, texts), _HEAD_LINES)):
        line = _parse(text)
        if line is None or np.any(np.diff(line.numbers[1:]) < 0):
            return False
        if not row and len(line.numbers) > 1 and np.all(np.diff(line.numbers) == 1):
            return False  # a header that numbers the columns
        widths[line.cells] += 1
    # A table with a title, or with one faulty line, has nearly all lines of one width.
    return len(widths) > 1 and max(widths) > 2 and max(widths.values()) <= 0.8 * widths.total()


def _has_content(text: str) -> bool:
    return text.strip(' \t;,"')[:1] not in ("", "#")


def _parse(text: str) -> _Line | None:
    separator = next((mark for mark in "\t;," if mark in text.strip()), None)
    if separator in ("\t", ";"):
        if re.search(r"\d,\d", text) and not re.search(r"\d,(\d\d?|\d{4,})\b|\b0,", text):
            return None  # decimals or thousands
        text = text.replace(",", ".")
    cells = [cell.strip(' "') for cell in text.split(separator)]
    name = "" if re.match(r"[-+.\d]", cells[0]) else cells[0]
    try:
        numbers = np.array([cell for cell in cells[bool(name) :] if cell], np.float64)
    except ValueError:
        return None
    return _Line(name, numbers, len(cells)) if np.isfinite(numbers).all() else None


def _start_with_ids(lines: list[Floats]) -> bool:
    """Whether each line opens with a whole number that counts the lines or is unlike a time."""
    if not all(len(line) and line[0].is_integer() for line in lines):
        return False
    firsts = [line[0] for line in lines]
    unlike = any(np.any(line % 1) or np.any(line[1:2] < line[0]) for line in lines)
    return len(set(firsts)) == len(firsts) and (unlike or bool(np.all(np.diff(firsts) == 1)))
