"""Three ways to the same transfer entropy, and the choice among them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Literal, Protocol

import numpy as np

from negent.core.arrays import Bools, Floats, Ints, Ints32
from negent.core.errors import InputError
from negent.spikes._entropy._kernels import bits_from_counts
from negent.spikes._entropy._popcount import count_overlaps, set_bits
from negent.spikes._entropy.series import lagged, local_bits, states
from negent.spikes._entropy.settings import Settings
from negent.spikes._entropy.words import Question
from negent.spikes.recording.epochs import inside
from negent.spikes.recording.timeline import Timeline

Method = Literal["sparse", "popcount", "sorted"]
Map = Callable[[Any, Any], Iterable[Any]]
Trains = Sequence[Ints]

MAX_TABLE_CELLS = 2**25
MAX_SORTED_BINS = 2**25
# Sources are merged in pieces of time, which threads can share and a cache can hold.
_PIECE_ENTRIES, _MOST_PIECES = 1 << 18, 16


class Counter(Protocol):
    question: Question
    method: Method

    def bits(self, target: int) -> Floats:
        """[source, delay - 1]"""


def choose_counter(
    question: Question,
    targets: list[int],
    method: Method | None,
    settings: Settings,
    each: Map = map,
) -> Counter:
    """`each` may share out the preparing of the sources among threads."""
    largest = max((int(values.max(initial=1)) for values in question.values or ()), default=1)
    value_bits = largest.bit_length()
    target_parts = len(question.target_parts(0))
    source_parts = len(question.source_parts(question.sources[0]))

    def most_words(parts: int, rows: tuple[int, ...]) -> int:
        entries = parts * sum(len(question.trains[row]) for row in rows)
        return int(min((largest + 1) ** min(parts, 64) - 1, entries, question.length))

    rows = 1 + max(most_words(target_parts, (row, *question.given)) for row in targets)
    slots = sum(most_words(source_parts, source) for source in question.sources)
    word_bits = max(target_parts, source_parts) * value_bits
    fits = word_bits + (question.length + question.lead).bit_length() < 63
    if method == "sorted" or not fits or rows * slots * question.delays > MAX_TABLE_CELLS:
        if question.length > MAX_SORTED_BINS:
            raise InputError(
                f"histories this long need a table of over {MAX_TABLE_CELLS:,} cells, or else at "
                f"most {MAX_SORTED_BINS:,} bins, not {question.length:,}; shorten the histories"
            )
        return _Sorted(question)
    if method is None:
        source_spikes = sum(len(question.trains[row]) for rows in question.sources for row in rows)
        busy = np.mean([len(question.trains[row]) for row in targets]) * target_parts
        shared = min(busy / question.length, 1) * source_spikes * question.source_history
        words = (rows - 1) * slots * question.length / 64
        is_quick = shared * question.delays * len(targets) < settings.quick
        method = "sparse" if is_quick or shared < settings.word_cost * words else "popcount"
    return (_Tabled if question.observed is None else _PartlySeen)(
        question, value_bits, method, each
    )


class _Tabled:
    """Counts only where the words of both target and source are not zero."""

    def __init__(self, question: Question, value_bits: int, method: Method, each: Map) -> None:
        self.question, self.value_bits, self.method = question, value_bits, method
        trains, slots, entries = zip(*each(self._words_of, question.sources), strict=True)
        self.owners = np.cumsum([0, *map(len, entries)])
        for numbers, first in zip(slots, self.owners, strict=False):
            numbers += first - 1
        if method == "sparse":
            pieces = min(sum(map(len, trains)) // _PIECE_ENTRIES + 1, _MOST_PIECES)
            end = question.length + question.lead + 1
            self.cuts = np.linspace(0, end, pieces + 1).astype(np.int64)
            self.timelines = list(each(partial(self._timeline, trains, slots), pairwise(self.cuts)))
        else:
            shape = self.owners[-1], (question.length + question.lead) // 64 + 1
            self.masks = np.zeros(shape, "u8")
            for bins, rows in zip(trains, slots, strict=True):
                set_bits(bins, rows, self.masks)
        self._total_sources(trains, slots, np.concatenate(entries))

    def _words_of(self, source: tuple[int, ...]) -> tuple[Ints, Ints, Ints]:
        """The bins of a source's words, their numbers from 1, and how often each occurs."""
        bins, words = self.question.words(self.question.source_parts(source), self.value_bits)
        numbers = _numbered(words)[1]
        return bins, numbers, np.bincount(numbers, minlength=1)[1:]

    def _timeline(self, trains: Trains, slots: Trains, span: tuple[int, int]) -> Timeline:
        """The sources' words that the targets' bins in this span can reach."""
        delays = self.question.delays
        cuts = [slice(*train.searchsorted([span[0] - delays, span[1]])) for train in trains]
        bins, own = (
            [one[cut] for one, cut in zip(each, cuts, strict=True)] for each in (trains, slots)
        )
        return Timeline(bins, -delays, -1, own, int(self.owners[-1]))

    def _total_sources(self, trains: Trains, slots: Trains, entries: Ints) -> None:
        # A source's word counts at a delay unless it then points at a bin that is no sample.
        spare = self.question.non_samples()
        self.source_totals = entries[:, None] - self._count(spare, np.ones_like(spare), 2)[1]

    def bits(self, target: int) -> Floats:
        question = self.question
        bins, words = question.words(question.target_parts(target), self.value_bits)
        kept = self._are_samples(bins, target)
        distinct, rows = _numbered(words[kept])
        pasts = np.flatnonzero(np.diff(distinct >> self.value_bits, prepend=-1, append=-1))
        table = self._count(bins[kept], rows, len(distinct))
        totals, source_totals = self._margins(table, bins[kept], rows, target)
        bits = np.empty((len(question.sources), question.delays))
        bits_from_counts(table, totals, pasts, source_totals, self.owners, bits)
        return bits[:, ::-1]

    def _are_samples(self, bins: Ints, target: int) -> Bools:
        return self.question.are_samples(bins)

    def _margins(self, table: Ints32, bins: Ints, rows: Ints, target: int) -> tuple[Ints, Ints]:
        """How often each word of the target occurs, and each of the sources at each delay."""
        totals = np.bincount(rows, minlength=len(table))
        totals[0] = self.question.sample_count - len(rows)
        return totals[None], self.source_totals

    def _count(self, bins: Ints, rows: Ints, row_count: int) -> Ints32:
        """[row, slot, delay], the longest delay first."""
        if self.method == "sparse":
            parts = zip(self.timelines, pairwise(bins.searchsorted(self.cuts)), strict=True)
            tables = (one.count(bins[a:b], rows[a:b], row_count) for one, (a, b) in parts)
            return np.asarray(sum(tables, next(tables)))
        delays = self.question.delays
        masks = np.zeros((row_count, self.masks.shape[1] + delays // 64 + 2), dtype=np.uint64)
        set_bits(bins, rows, masks)
        table = np.zeros((row_count, len(self.masks), delays), dtype=np.int32)
        count_overlaps(masks, self.masks, table)
        return table


class _PartlySeen(_Tabled):
    """For units with spans of their own: each pair counts the samples in which both were seen."""

    def _total_sources(self, trains: Trains, slots: Trains, entries: Ints) -> None:
        question = self.question
        spans = [question.sample_spans(source) for source in question.sources]
        self.spans = np.concatenate(spans)
        self.span_owners = np.repeat(np.arange(len(spans)), list(map(len, spans)))
        self.stride = question.length + 2 * question.lead + 1
        self.keys = np.sort(np.concatenate(slots) * self.stride + np.concatenate(trains))
        # Near the ends of its spans, a source's word points at bins that are none of its samples.
        strays = []
        for bins, words, own in zip(trains, slots, spans, strict=True):
            for column, delay in enumerate(range(question.delays, 0, -1)):
                at = np.flatnonzero(~inside(bins + delay, own))
                strays.append([bins[at] + delay, words[at], np.full(len(at), column)])
        self.strays = np.concatenate(strays, axis=1)

    def _own_spans(self, target: int) -> Ints:
        return self.question.sample_spans([target, *self.question.given])

    def _are_samples(self, bins: Ints, target: int) -> Bools:
        return inside(bins, self._own_spans(target))

    def _margins(self, table: Ints32, bins: Ints, rows: Ints, target: int) -> tuple[Ints, Ints]:
        own, delays = self._own_spans(target), self.question.delays
        totals = np.zeros((len(self.question.sources), len(table)), np.int64)
        for row in range(1, len(table)):
            within = np.diff(bins[rows == row].searchsorted(self.spans))[:, 0]
            np.add.at(totals[:, row], self.span_owners, within)
        if len(own):
            elapsed = np.append(0, np.repeat(np.cumsum(np.diff(own)), 2)[:-1])
            shared = np.diff(np.interp(self.spans, own.ravel(), elapsed).round())[:, 0]
            np.add.at(totals[:, 0], self.span_owners, shared.astype(np.int64))
            totals[:, 0] -= totals[:, 1:].sum(axis=1)
        ends = np.arange(self.owners[-1])[:, None, None] * self.stride + own
        source_totals = np.column_stack(
            [np.diff(self.keys.searchsorted(ends - at)).sum((1, 2)) for at in range(delays, 0, -1)]
        )
        reached, slots, columns = self.strays[:, inside(self.strays[0], own)]
        np.subtract.at(source_totals, (slots, columns), 1)
        hit = np.isin(reached, bins)
        np.subtract.at(table, (rows[bins.searchsorted(reached[hit])], slots[hit], columns[hit]), 1)
        return totals, source_totals


class _Sorted:
    """For histories whose table would not fit: each pair and delay on its own."""

    method: Method = "sorted"

    def __init__(self, question: Question) -> None:
        self.question = question

    def bits(self, target: int) -> Floats:
        question, everywhere = self.question, np.arange(self.question.length)
        samples = np.flatnonzero(
            inside(everywhere, question.sample_spans([target, *question.given]))
        )
        bits = np.full((len(question.sources), question.delays), np.nan)
        if not len(samples):
            return bits
        own = question.series([target])
        others = lagged(question.series(question.given), samples, [question.given_delay])
        past = states([states(lagged(own, samples, range(1, question.history + 1))), *others])
        future = states(lagged(own, samples, [0]))
        for at, source in enumerate(question.sources):
            if not (seen := inside(samples, question.sample_spans(source))).any():
                continue
            word = states(
                lagged(question.series(source), everywhere, range(question.source_history))
            )
            futures, pasts, shared = future[seen], past[seen], samples[seen]
            for delay in range(1, question.delays + 1):
                bits[at, delay - 1] = local_bits(futures, pasts, word[shared - delay]).mean()
        return np.asarray(np.maximum(bits, 0))


def _numbered(words: Ints) -> tuple[Ints, Ints]:
    """The distinct words in order, after the word 0, and each word's position among them."""
    if words.max(initial=0) >= 1 << 16:
        distinct, numbers = np.unique(words, return_inverse=True)
        return np.append(0, distinct), numbers + 1
    present = np.bincount(words, minlength=1) > 0
    present[0] = True
    return np.flatnonzero(present), (np.cumsum(present) - 1)[words]
