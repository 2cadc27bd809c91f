"""CHUNK: which strings deserve a pattern neuron, and with what weights.

Each sweep gives every occurrence of every candidate a gain, lets overlapping ones compete, and
counts the winners. An occurrence never counts as evidence for itself, and all counts are lower
bounds, so that a chance repeat earns nothing. docs/patterns/paper.md has the formulas.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints, Ints32
from negent.core.progress import Progress
from negent.patterns.induction._counting import bounded_count, number, tally
from negent.patterns.induction._lattice import (
    CONTEXT_PRIOR,
    drop_unlikely,
    link_gains,
    span_gains,
    weigh_paths,
)
from negent.patterns.induction.candidates import EDGE, Candidates, Spans, find_candidates
from negent.patterns.induction.spelling import Speller, Spelling
from negent.patterns.induction.templates import PHRASES, WORDS, TemplateNetwork


class Recipe(NamedTuple):
    """What may grow, and the weights of the two cues that add to the information gain."""

    templates: TemplateNetwork
    longest: int
    least_count: int  # occurrences that a candidate of two or more symbols needs
    shape: float  # for being spelled like the other chunks
    autonomy: float  # for ending where the next symbol is hard to guess
    plain_sweeps: int  # without the cues, which would else lock in pieces that are too short
    sweeps: int


WORD_RECIPE = Recipe(
    WORDS, longest=12, least_count=1, shape=1.0, autonomy=0.25, plain_sweeps=4, sweeps=12
)
PHRASE_RECIPE = Recipe(
    PHRASES, longest=5, least_count=2, shape=0.0, autonomy=0.25, plain_sweeps=1, sweeps=2
)

# Sweeps split a stored pair of chunks only slowly, so likely pairs start at a loss.
_START_AUTONOMY, _START_COST, _CHANCE_COST = 0.5, 2.5, 6.0
_NOVELTY = 1.5  # the weight of unseen chunks, per chunk seen
_SHARD = 1 << 15  # about as many edges as a thread takes at once
_NEGLIGIBLE = 1e-5
_EARLY = _NEGLIGIBLE / 10  # before the counts have settled
_THINNINGS = (1, 3, 7)  # the context sweeps before which unlikely occurrences are dropped


class Estimate(NamedTuple):
    """What the sweeps learned. Rows are `strings`, the first of them the single symbols."""

    candidates: Candidates
    strings: Ints
    uses: Floats
    log_probability: Floats  # where the chunk before gives no hint
    bonus: Floats  # the cues, less the background
    backoff: Floats  # ln of the share that is left for chunks not seen after this one
    pairs: Ints32  # rows (left, right)
    pair_weights: Floats
    log_novelty: float  # ln P(an unseen chunk)
    spelling: Spelling  # of unseen chunks
    shape: Spelling  # of running text


def estimate_chunks(text: Ints32, recipe: Recipe, pool: Executor, progress: Progress) -> Estimate:
    """Learn from `text`: symbols from 1 up, with EDGE before, between and after the records."""
    longest = recipe.longest if recipe.templates.grows("chunk") else 1
    lattice = _Lattice(*find_candidates(text, longest, recipe.least_count), recipe, pool)
    total, context = recipe.plain_sweeps + recipe.sweeps, None
    for sweep in range(total):
        progress("learning", sweep, total)
        cued = sweep - recipe.plain_sweeps
        if cued < 0:
            lattice.sweep(cues=False)
            lattice.prune(_NEGLIGIBLE if cued == -1 else _EARLY)
        elif not recipe.templates.connects("chunk", "chunk"):
            lattice.sweep(cues=True)
        else:
            if context is None or cued in _THINNINGS:
                if context:
                    lattice.prune(10 * _NEGLIGIBLE)
                context = _Context(lattice)
            context.sweep()
    return context.estimate() if context else lattice.estimate(lattice.counts())


class _Lattice:
    """The occurrences still in play. Their `string` is a row of `strings`."""

    def __init__(
        self, candidates: Candidates, spans: Spans, recipe: Recipe, pool: Executor
    ) -> None:
        self.candidates, self.spans, self.recipe, self._pool = candidates, spans, recipe, pool
        self.strings = np.arange(len(candidates.length))
        start = _START_AUTONOMY * candidates.length * candidates.autonomy - _START_COST
        start -= _CHANCE_COST * candidates.is_chance
        self.probability = np.empty(len(spans.string))
        self._compete(lambda strings, gains: start.take(strings, out=gains, mode="wrap"))
        self.prune(_EARLY)

    def in_shards(self, task: Callable[[slice], None], targets: Ints32, edges: Ints) -> None:
        """Run `task` on slices of `targets` that end with a record, at one of these `edges`."""
        ends = np.searchsorted(targets, edges.astype(np.int32), "right")
        _, firsts = np.unique(ends // _SHARD, return_index=True)
        bounds = sorted({0, *ends[firsts].tolist(), len(targets)})
        list(self._pool.map(task, [slice(*pair) for pair in pairwise(bounds)]))

    def _compete(self, set_gains: Callable[[Ints32, Floats], object]) -> None:
        (start, end, string), probability = self.spans, self.probability

        def task(shard: slice) -> None:
            set_gains(string[shard], probability[shard])
            weigh_paths(start[shard], end[shard], probability[shard])

        self.in_shards(task, end, np.flatnonzero(self.candidates.text == EDGE) + 1)

    def prune(self, floor: float) -> None:
        """Drop the occurrences whose probability is at most `floor`."""
        alive = np.arange(len(self.strings)) < self.candidates.alphabet
        count = drop_unlikely(*self.spans, self.probability, floor, alive)
        start, end, string = (column[:count].copy() for column in self.spans)
        self.spans = Spans(start, end, (np.cumsum(alive, dtype=np.int32) - 1).take(string))
        self.probability, self.strings = self.probability[:count].copy(), self.strings[alive]
        self.speller = Speller(self.candidates, self.strings, self.recipe.templates.grows("place"))

    def counts(self) -> Floats:
        return tally(self.spans.string, self.probability, len(self.strings))

    def unseen(self, counts: Floats) -> tuple[float, Spelling, Floats]:
        """The pseudo-count of unseen chunks, their spelling, and each string's part of it."""
        types = np.minimum(_without_edge(counts), 1)
        weight, spelling = _NOVELTY * max(types.sum(), 1.0), self.speller.fit(types)
        return weight, spelling, weight * np.exp(self.speller.score(spelling)) + 1e-300

    def bonus(self, counts: Floats, cues: bool = True) -> Floats:
        background = self.candidates.background[self.strings]
        bonus = -background
        # A chunk's uses share the cost of spelling it once; else two chunks that are often
        # neighbours lose nothing by being stored again as one.
        repeats = np.maximum(counts - 1, 0)
        rent = background * repeats / (repeats + 1) ** 2
        rent[: self.candidates.alphabet] = 0
        bonus += rent / 2 if cues else rent
        if cues:
            bonus += self.recipe.autonomy * self.candidates.autonomy[self.strings]
        if cues and self.recipe.shape:
            shape = self.speller.score(self.speller.fit(_without_edge(counts)))
            bonus += self.recipe.shape * (shape - background)
        return _without_edge(bonus)

    def sweep(self, cues: bool) -> None:
        counts = self.counts()
        weight, _, prior = self.unseen(counts)
        bonus = self.bonus(counts, cues) - np.log(counts.sum() + weight)
        rows = np.column_stack([counts, prior, bonus])
        self._compete(lambda strings, gains: span_gains(strings, gains, rows))

    def estimate(self, evidence: Floats) -> Estimate:
        counts = self.counts()
        weight, spelling, prior = self.unseen(counts)
        log_total = np.log(evidence.sum() + weight)
        return Estimate(
            self.candidates,
            self.strings,
            counts,
            np.log(bounded_count(evidence - 1) + prior) - log_total,
            self.bonus(counts),
            np.zeros(len(counts)),
            np.zeros((0, 2), np.int32),
            np.zeros(0),
            float(np.log(weight) - log_total),
            spelling,
            self.speller.fit(_without_edge(counts)),
        )


class _Context:
    """Links between neighbouring occurrences: a chunk's probability depends on the one before."""

    def __init__(self, lattice: _Lattice) -> None:
        self.lattice = lattice
        (start, end, string), probability = lattice.spans, lattice.probability
        first = np.cumsum(np.bincount(end + 1))
        fan_in = np.diff(first).take(start)
        self.right = np.repeat(np.arange(len(start), dtype=np.int32), fan_in)
        shift = (first.take(start) - np.cumsum(fan_in) + fan_in).astype(np.int32)
        self.left = np.arange(len(self.right), dtype=np.int32) + shift.take(self.right)
        cut = np.maximum(tally(end, probability, end[-1] + 1), 1e-300)
        self.probability = (probability / cut.take(end)).take(self.left)
        self.probability *= probability.take(self.right)
        ends = string.take(self.left), string.take(self.right)
        self.pair, firsts = number(ends[0].astype(np.int64) * len(lattice.strings) + ends[1])
        self.pairs = np.stack([side.take(firsts) for side in ends])
        self._edges = np.flatnonzero(string == EDGE)

    def _counts(self) -> tuple[Floats, Floats, Floats]:
        """Per pair, its count. Per string, its distinct predecessors and repeated successors."""
        size = len(self.lattice.strings)
        together = tally(self.pair, self.probability, self.pairs.shape[1])
        predecessors = tally(self.pairs[1], np.minimum(together, 1), size)
        repeated = np.flatnonzero(together > 1)
        kept = tally(self.pairs[0, repeated], bounded_count(together[repeated] - 1), size)
        return together, predecessors, kept

    def sweep(self) -> None:
        lattice, string = self.lattice, self.lattice.spans.string
        counts = lattice.counts()
        weight, _, prior = lattice.unseen(counts)
        together, predecessors, kept = self._counts()
        rows = np.column_stack([counts, prior, lattice.bonus(counts), predecessors, kept])
        scale, before = 1 / (predecessors.sum() + weight), lattice.probability.copy()

        def task(shard: slice) -> None:
            left, right, links = self.left[shard], self.right[shard], self.probability[shard]
            link_gains(
                left, right, self.pair[shard], links, together,
                string, before, rows, scale, np.empty(right[-1] - left[0] + 1),
            )  # fmt: skip
            lattice.probability[right[0] : right[-1] + 1] = weigh_paths(left, right, links)

        lattice.in_shards(task, self.right, self._edges)

    def estimate(self) -> Estimate:
        together, predecessors, kept = self._counts()
        plain = self.lattice.estimate(predecessors)
        left_over = np.maximum(plain.uses - kept, 0) + CONTEXT_PRIOR
        repeated = np.flatnonzero(together > 1.5)
        left, right = self.pairs[:, repeated]
        expected = np.log(left_over[left]) + plain.log_probability[right]
        return plain._replace(
            backoff=np.log(left_over / (plain.uses + CONTEXT_PRIOR)),
            pairs=np.stack([left, right], axis=1),
            pair_weights=np.logaddexp(np.log(bounded_count(together[repeated] - 1)) - expected, 0),
        )


def _without_edge(values: Floats) -> Floats:
    values = values.copy()
    values[EDGE] = 0
    return values
