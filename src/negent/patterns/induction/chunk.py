"""CHUNK: which strings deserve a pattern neuron, and with what weights.

Each sweep gives every occurrence of every candidate a gain, lets overlapping ones compete, and
counts the winners. An occurrence never counts as evidence for itself, and all counts are lower
bounds, so that a chance repeat earns nothing. docs/patterns/paper.md has the formulas.
"""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints, Ints32
from negent.core.progress import Progress
from negent.patterns.induction._lattice import number, path_probabilities
from negent.patterns.induction.candidates import EDGE, Candidates, Spans, find_candidates
from negent.patterns.induction.counting import bounded_count, tally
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
_CONTEXT_PRIOR = 10.0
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
    pairs: Ints  # rows (left, right)
    pair_weights: Floats
    log_novelty: float  # ln P(an unseen chunk)
    spelling: Spelling  # of unseen chunks
    shape: Spelling  # of running text


def estimate_chunks(text: Ints32, recipe: Recipe, progress: Progress) -> Estimate:
    """Learn from `text`: symbols from 1 up, with EDGE before, between and after the records."""
    longest = recipe.longest if recipe.templates.grows("chunk") else 1
    lattice = _Lattice(*find_candidates(text, longest, recipe.least_count), recipe)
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

    def __init__(self, candidates: Candidates, spans: Spans, recipe: Recipe) -> None:
        self.candidates, self.spans, self.recipe = candidates, spans, recipe
        self.strings = np.arange(len(candidates.length))
        start = _START_AUTONOMY * candidates.length * candidates.autonomy - _START_COST
        start -= _CHANCE_COST * candidates.is_chance
        self._compete(start[spans.string])
        self.prune(_EARLY)

    def _compete(self, gains: Floats) -> None:
        self.probability = path_probabilities(self.spans.start, self.spans.end, gains)[0]

    def _spell(self) -> None:
        by_place = self.recipe.templates.grows("place")
        self.speller = Speller(self.candidates, self.strings, by_place)

    def prune(self, floor: float) -> None:
        """Drop unlikely occurrences. Single symbols stay, so that some reading always remains."""
        keep = (self.probability > floor) | (self.spans.string < self.candidates.alphabet)
        spans, self.probability = self.spans.where(keep), self.probability[keep]
        alive = np.arange(len(self.strings)) < self.candidates.alphabet
        alive[spans.string] = True
        self.strings = self.strings[alive]
        self.spans = spans._replace(string=(np.cumsum(alive, dtype=np.int32) - 1)[spans.string])
        self._spell()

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
        counts, string = self.counts(), self.spans.string
        weight, _, prior = self.unseen(counts)
        gains = np.log(bounded_count(counts[string] - self.probability) + prior[string])
        self._compete(gains + (self.bonus(counts, cues) - np.log(counts.sum() + weight))[string])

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
            np.zeros((0, 2), np.int64),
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
        first = np.searchsorted(end, np.arange(end[-1] + 2))
        fan_in = np.diff(first)[start]
        self.right = np.repeat(np.arange(len(start), dtype=np.int32), fan_in)
        shift = first[start] - (np.cumsum(fan_in) - fan_in)
        self.left = (np.arange(len(self.right)) + shift[self.right]).astype(np.int32)
        ends = string[self.left].astype(np.int64), string[self.right]
        self.pair, firsts = number(ends[0] * len(lattice.strings) + ends[1])
        self.pairs = np.stack([side[firsts] for side in ends])
        cut = np.maximum(tally(end, probability), 1e-300)
        self.probability = (probability / cut[end])[self.left] * probability[self.right]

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
        together = together[self.pair]
        own = tally(self.right, self.probability / np.maximum(together, 1), len(string))
        alone = bounded_count(predecessors[string] - own) + prior[string]
        alone /= predecessors.sum() + weight
        others = np.maximum(counts[string] - lattice.probability, 0)
        left_over = np.maximum(others - kept[string], 0) + _CONTEXT_PRIOR
        mass = bounded_count(together - self.probability) + left_over[self.left] * alone[self.right]
        # Every path through an occurrence leaves it once, so its denominator can be paid on entry.
        entry = lattice.bonus(counts)[string] - np.log(others + _CONTEXT_PRIOR)
        self.probability, lattice.probability = path_probabilities(
            self.left, self.right, np.log(mass) + entry[self.right]
        )

    def estimate(self) -> Estimate:
        together, predecessors, kept = self._counts()
        plain = self.lattice.estimate(predecessors)
        left_over = np.maximum(plain.uses - kept, 0) + _CONTEXT_PRIOR
        repeated = np.flatnonzero(together > 1.5)
        left, right = self.pairs[:, repeated]
        expected = np.log(left_over[left]) + plain.log_probability[right]
        return plain._replace(
            backoff=np.log(left_over / (plain.uses + _CONTEXT_PRIOR)),
            pairs=np.stack([left, right], axis=1),
            pair_weights=np.logaddexp(np.log(bounded_count(together[repeated] - 1)) - expected, 0),
        )


def _without_edge(values: Floats) -> Floats:
    values = values.copy()
    values[EDGE] = 0
    return values
