"""Every short string of a text as a candidate pattern, and where it occurs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints, Ints32
from negent.patterns.induction._lattice import number

EDGE = 0
"""The symbol before, between and after records. No candidate crosses it."""
_AUTONOMY_AT_LIMIT = -5.0


class Spans(NamedTuple):
    """Occurrences of candidates, sorted by their end."""

    start: Ints32
    end: Ints32
    string: Ints32

    def where(self, keep: Bools) -> "Spans":
        rows = np.flatnonzero(keep)
        return Spans(self.start[rows], self.end[rows], self.string[rows])


@dataclass(frozen=True)
class Candidates:
    """Strings, numbered so that the single symbols keep their ids and shorter ones come first."""

    text: Ints32
    alphabet: int
    length: Ints
    end: Ints  # of one occurrence
    background: Floats  # ln P of the string, as independent symbols
    autonomy: Floats
    is_chance: Bools  # two strings that are neighbours no more often than two words would be

    def letters(self, strings: Ints) -> tuple[Ints, Ints, Ints32]:
        """Each letter of `strings`: its string's row there, its place in it, and its symbol."""
        lengths = self.length[strings]
        rows = np.repeat(np.arange(len(strings)), lengths)
        places = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
        return rows, places, self.text[(self.end[strings] - lengths)[rows] + places]


def find_candidates(text: Ints32, longest: int, least_count: int) -> tuple[Candidates, Spans]:
    """The strings of up to `longest` symbols; of two or more, those seen `least_count` times.

    A string's autonomy says how much less predictable the next symbol becomes at each of its
    ends, against other strings of its length: words end where branching entropy rises.
    """
    alphabet = int(text.max()) + 1
    count = np.bincount(text, minlength=alphabet)
    rate = np.maximum(count, 1) / max(len(text) - count[EDGE], 1)
    rate[EDGE] = 1.0
    end = np.zeros(alphabet, np.int64)
    end[text] = np.arange(1, len(text) + 1)
    ending = text  # the string of this length that ends at each position, or -1
    background, kept = np.log(rate), np.arange(alphabet)
    shorter_entropy = np.zeros((2, alphabet))
    table = np.full((len(text), longest), -1, np.int32)
    levels, total = [], 0
    places = np.flatnonzero(text != EDGE)

    for length in range(1, longest + 1):
        numbers = np.full(len(count) + 1, -1, np.int32)
        numbers[kept] = total + np.arange(len(kept))
        table[:, length - 1] = numbers[ending]
        total += len(kept)
        if length == longest:
            levels.append((end[kept], background[kept], np.full(len(kept), _AUTONOMY_AT_LIMIT)))
            break

        places = places[text[places + 1] != EDGE] + 1
        longer, firsts = number(ending[places - 1].astype(np.int64) * alphabet + text[places])
        last = places[firsts]
        longer_count = np.bincount(longer)
        parts = ending[last - 1], ending[last]  # less its last symbol, less its first
        repeated = np.flatnonzero(longer_count > 1)
        spread = longer_count[repeated] * np.log(longer_count[repeated])
        seen = np.maximum(count, 1)
        entropy = np.log(seen) - np.array(
            [np.bincount(part[repeated], spread, len(count)) / seen for part in parts]
        )
        rise = (entropy - shorter_entropy).sum(axis=0)
        rise -= (rise[1:] if length == 1 and alphabet > 1 else rise).mean()
        levels.append((end[kept], background[kept], rise[kept]))
        if not len(places):
            break

        shorter_entropy = np.array([side[part] for side, part in zip(entropy, parts, strict=True)])
        background = background[parts[0]] + np.log(rate)[text[last]]
        count, end, kept = longer_count, last + 1, np.flatnonzero(longer_count >= least_count)
        ending = np.full(len(text), -1, np.int32)
        ending[places] = longer

    ends, backgrounds, autonomies = (np.concatenate(column) for column in zip(*levels, strict=True))
    lengths = np.repeat(np.arange(1, len(levels) + 1), [len(level[0]) for level in levels])
    cells = np.flatnonzero(table.ravel() >= 0)
    span_end, string = (cells // longest + 1).astype(np.int32), table.ravel()[cells]
    spans = Spans(span_end - lengths.astype(np.int32)[string], span_end, string)
    chance = _chance_neighbours(table, np.bincount(string), lengths, ends)
    return Candidates(text, alphabet, lengths, ends, backgrounds, autonomies, chance), spans


def _chance_neighbours(table: Ints32, counts: Ints, lengths: Ints, ends: Ints) -> Bools:
    """Whether a string splits into two parts that explain its count, if they are independent words.

    Words meet more often than arbitrary strings would, by a factor of the mean word length. Twice
    the shorter part stands in for that length.
    """
    chance = np.zeros(len(lengths), bool)
    rows = np.flatnonzero(counts > 1)
    for right in range(2, table.shape[1] - 1):
        rows = rows[lengths[rows] >= right + 2]
        left, last = lengths[rows] - right, ends[rows] - 1
        expected = (
            counts[table[last - right, left - 1]] * counts[table[last, right - 1]] / len(table)
        )
        chance[rows] |= counts[rows] < 2 * np.minimum(left, right) * expected
    return chance
