"""The counting pass: tally records by shape, learn templates from the shapes, add them up."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bytes, Ints
from negent.core.progress import Progress, note
from negent.patterns.induction.slot_costs import Tokens
from negent.patterns.logfiles._folding import SHAPE_BYTES
from negent.patterns.logfiles._roles import tally_records
from negent.patterns.logfiles.header_fields import LEVELS
from negent.patterns.logfiles.reader import Lines, Reader
from negent.patterns.logfiles.shapes import Placement
from negent.patterns.logfiles.surprise import Fillers, template_costs

_EXAMPLES = 3
_SIDES = 2


class Sighting(NamedTuple):
    """The first record of a shape."""

    file: int
    line: int
    text: bytes


class Candidate(NamedTuple):
    """A shape that may be among the most surprising."""

    sighting: Sighting
    placement: Placement
    count: int


@dataclass
class Tally:
    """A template's records: by side and level, their span of time, and examples with counts."""

    counts: Ints = field(default_factory=lambda: np.zeros((_SIDES, len(LEVELS)), np.int64))
    first: float = np.inf
    last: float = -np.inf
    examples: list[tuple[int, Sighting]] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.counts = self.counts + other.counts
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        self.examples = sorted(self.examples + other.examples, key=_commonest)[:_EXAMPLES]


class Census:
    """Counts the records that a reader gives. `side` puts each line on one side of a comparison."""

    def __init__(
        self,
        reader: Reader,
        *,
        surprising: int = 0,
        side: Callable[[Lines], Bytes] | None = None,
        on_new: Callable[[int, str], None] | None = None,
    ) -> None:
        self.reader, self.table, self.model = reader, reader.table, reader.table.model
        self._surprising, self._side, self._on_new = surprising, side, on_new
        self._announced = set(self.model.templates)
        self.complete = True
        self._start_again()

    def _start_again(self) -> None:
        self.tallies: dict[int, Tally] = {}
        self.fillers = Fillers()
        self.candidates: list[Candidate] = []
        self.lines = self.bytes = self._blocks = self._spills = 0
        self.has_times = False
        self._forget_shapes()

    def _forget_shapes(self) -> None:
        self._counts = np.zeros((0, _SIDES, len(LEVELS)), np.int64)
        self._spans = np.zeros((0, 2))
        self._sightings: dict[int, Sighting] = {}
        self._unlearned: list[int] = []

    def take(self, progress: Progress, keep_scans: bool = False) -> None:
        """Read everything. After Ctrl-C, what was read so far is the result."""
        sources = self.reader.sources
        try:
            self._count(self.reader.first_pass(keep_scans), "reading", sources.size(), progress)
        except KeyboardInterrupt:
            self.complete = False
            sources.stop_after(self._blocks)
            note(f"interrupted; the result covers the first {self.lines:,} lines")
        progress("learning templates", 0, None)
        self._settle()
        if self._spills and sources.can_replay and self.complete:
            # Early shapes were added to templates that may have changed since.
            total = self.bytes
            self.table.clear()
            self._start_again()
            self._count(self.reader.later_pass(), "counting", total, progress)
            self._settle()

    def counts(self) -> dict[int, int]:
        return {id: int(tally.counts.sum()) for id, tally in self.tallies.items()}

    def _count(
        self, blocks: Iterable[Lines], stage: str, total: int | None, progress: Progress
    ) -> None:
        for lines in blocks:
            self._tally(lines)
            progress(stage, self.bytes, total)
            if self.table.is_full:
                self._settle()
                self.table.clear()
                self._spills += 1
            elif lines.block.pause and self._on_new:
                shapes = self._unlearned
                self._learn()
                self._announce(self.table.place(shapes))

    def _tally(self, lines: Lines) -> None:
        if (more := len(self.table) - len(self._counts)) > 0:
            self._counts = np.pad(self._counts, ((0, more), (0, 0), (0, 0)))
            self._spans = np.vstack([self._spans, np.tile([np.inf, -np.inf], (more, 1))])
        sides = self._side(lines) if self._side else np.zeros(len(lines.roles), np.uint8)
        first_lines = np.full(len(self.table), -1)
        tally_records(
            lines.shapes, lines.roles, lines.times, lines.levels, sides,
            self._counts, self._spans, first_lines,
        )  # fmt: skip
        self._blocks, self.lines = self._blocks + 1, self.lines + len(lines.roles)
        self.bytes += len(lines.block.chunk)
        self.has_times |= not np.isnan(lines.moments[-1])
        for shape in np.flatnonzero(first_lines >= 0).tolist():
            if shape not in self._sightings:
                at = int(first_lines[shape])
                text = lines.line(at)[: 2 * SHAPE_BYTES]
                self._sightings[shape] = Sighting(lines.block.file, lines.first_number + at, text)
                self._unlearned.append(shape)

    def _learn(self) -> None:
        counts: Counter[Tokens] = Counter()
        shapes = self.table.unplaced(self._unlearned)
        for shape, count in zip(shapes, self._counts[shapes].sum((1, 2)).tolist(), strict=True):
            counts[self.table.message(shape).tokens] += count
        self.model.learn(counts)
        self._unlearned = []

    def _announce(self, placements: list[Placement]) -> None:
        for id in sorted({each.template for each in placements} - self._announced):
            self._announced.add(id)
            if self._on_new:
                self._on_new(id, self.model.templates[id].text)

    def _settle(self) -> None:
        """Learn from the shapes at hand, and move their tallies to their templates."""
        self._learn()
        shapes = list(self._sightings)
        placements = self.table.place(shapes)
        self._announce(placements)
        counts = self._counts[shapes].sum((1, 2)).tolist()
        seen = list(map(Candidate, self._sightings.values(), placements, counts))
        members: dict[int, list[int]] = {}
        for index, (_, placement, count) in enumerate(seen):
            members.setdefault(placement.template, []).append(index)
            self.fillers.add(placement, count)
        additions, self.tallies = list(self.tallies.items()), {}
        for id, indices in members.items():
            rows = [shapes[index] for index in indices]
            first, last = self._spans[rows, 0].min(), self._spans[rows, 1].max()
            examples = [(seen[index].count, seen[index].sighting) for index in indices]
            additions.append((id, Tally(self._counts[rows].sum(0), first, last, examples)))
        for id, tally in additions:
            self.tallies.setdefault(self.model.current_id(id), Tally()).add(tally)
        if self._surprising:
            self.candidates = self._most_surprising(self.candidates + seen)
        self._forget_shapes()

    def _most_surprising(self, candidates: list[Candidate]) -> list[Candidate]:
        """One record for each distinct message, the most surprising first."""
        costs = template_costs(self.model, self.counts())
        distinct: dict[object, Candidate] = {}
        for each in sorted(candidates, key=lambda each: each.sighting):
            key = each.placement.template, *each.placement.fillers
            first = distinct.get(key, each._replace(count=0))
            distinct[key] = first._replace(count=first.count + each.count)

        def rank(each: Candidate) -> tuple[float, int]:
            id = self.model.current_id(each.placement.template)
            level = np.flatnonzero(self.tallies[id].counts.sum(0))[-1]
            return -round(costs[id] + sum(self.fillers.costs(each.placement)), 9), -level

        # Spare ones are kept, as later counts may change the order.
        return sorted(distinct.values(), key=rank)[: 4 * self._surprising + 100]


def _commonest(example: tuple[int, Sighting]) -> tuple[int, Sighting]:
    return -example[0], example[1]
