"""The counting pass: tally records by masked line, learn templates from those, add them up."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from negent.core.arrays import Bytes, Ints
from negent.core.errors import InputError
from negent.core.progress import Progress, note
from negent.patterns._logs._kernels import tally_records
from negent.patterns._logs.joined import JoinedLine, JoinedLines
from negent.patterns._logs.occurrences import Occurrence, occurrence_at
from negent.patterns._logs.settings import Settings
from negent.patterns._logs.shortlist import Shortlist
from negent.patterns._logs.surprise import Fillers, template_costs
from negent.patterns.induction.slot_tokens import Tokens
from negent.patterns.logfiles.header_fields import LEVELS
from negent.patterns.logfiles.masked_lines import MOST_ROOM, Placement
from negent.patterns.logfiles.reader import Lines, Reader
from negent.patterns.logfiles.sieve import Sieve

_EXAMPLES = 3
_SIDES = 2


@dataclass
class Tally:
    """A template's records: by side and level, their span of time, and examples with counts."""

    counts: Ints = field(default_factory=lambda: np.zeros((_SIDES, len(LEVELS)), np.int64))
    first: float = np.inf
    last: float = -np.inf
    examples: list[tuple[int, Occurrence]] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.counts = self.counts + other.counts
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        self.examples = sorted(self.examples + other.examples, key=_commonest)[:_EXAMPLES]


class RecordCounter:
    """Counts the records that a reader gives. `side` puts each line on one side of a comparison."""

    def __init__(
        self,
        reader: Reader,
        settings: Settings,
        *,
        surprising: int = 0,
        side: Callable[[Lines], Bytes] | None = None,
        on_new: Callable[[int, str], None] | None = None,
    ) -> None:
        self.reader, self.table, self.model = reader, reader.table, reader.table.model
        self._surprising, self._side, self._on_new = surprising, side, on_new
        self._settings, self._known = settings, set(self.model.templates)
        self._announced = {(id, "") for id in self._known}
        self.interrupted = False
        self.joined = JoinedLines(reader, side is not None)
        self.lines, self.has_times = 0, False
        self.tallies: dict[int, Tally] = {}
        self.fillers = Fillers(settings)
        self.shortlist = Shortlist(self.table, settings, surprising)
        self._blocks = 0
        self._early_blocks = 0
        self._early_tallies: dict[int, Tally] = {}
        self._framing_words: set[bytes] = set()
        self._forget_masked_lines()

    def _forget_masked_lines(self) -> None:
        self._counts = np.zeros((0, _SIDES, len(LEVELS)), np.int64)
        self._spans, self._is_new = np.zeros((0, 2)), np.zeros(0, bool)
        self._occurrences: dict[int, Occurrence] = {}
        self._unlearned: list[int] = []

    def take(self, progress: Progress, keep_scans: bool = False) -> None:
        """Read everything. After Ctrl-C, what was read so far is the result."""
        for _ in self.blocks(progress, keep_scans, live=False):
            pass
        if (self.reader.options.since, self.reader.options.until) != (None, None):
            self.require_times()

    def require_times(self) -> None:
        if self.lines and not (self.has_times or self.interrupted):
            cause = "has no timestamps at the start of its lines, so it cannot be cut"
            raise InputError(cause, ", ".join(self.reader.sources.names[:3]))

    def blocks(self, progress: Progress, keep_scans: bool, live: bool) -> Iterator[Lines]:
        """`take`, which if `live` learns from each block at once, and gives it."""
        try:
            yield from self._read(progress, keep_scans, live)
        except KeyboardInterrupt:
            self.interrupted = True
            self.reader.sources.stop_after(self._blocks)
            note(f"interrupted; the result covers the first {self.lines:,} lines")
        progress("learning templates", 0, None)
        self._settle()
        if self.interrupted:
            self._add(self.tallies, self._early_tallies.items())
        elif self._early_blocks:
            self._recount(progress)

    def counts(self) -> dict[int, int]:
        return {id: int(tally.counts.sum()) for id, tally in self.tallies.items()}

    def unseen(self) -> dict[int, list[JoinedLine]]:
        """For each template, the joined lines that are new under it."""
        old = {id for id, tally in self.tallies.items() if self._side and tally.counts[0].any()}
        unseen = self.joined.unseen(self._known | old, self._settings.expected_novelty)
        if self.model.joined is None:
            return {id: lines for id, lines in unseen.items() if id not in self._known}
        return unseen

    def _templates_of(self, masked_lines: list[int]) -> list[int]:
        return [placement.template for placement in self.table.place(masked_lines)]

    def _read(self, progress: Progress, keep_scans: bool, live: bool) -> Iterator[Lines]:
        done, total = 0, self.reader.sources.size()
        for lines in self.reader.first_pass(keep_scans):
            sides = self._tally(lines)
            if self._settings.compare_joined:
                self.joined.add(lines, sides)
            self._blocks += 1
            self.lines += int(lines.places[-1] - lines.places[0]) + 1
            self.has_times |= not np.isnan(lines.moments[-1])
            progress("reading", done := done + len(lines.block.chunk), total)
            if live:
                self._learn()
                yield lines
            if self.table.is_full:
                self._make_room()
            elif lines.block.pause and self._on_new:
                masked_lines = self._unlearned
                self._learn()
                self.joined.settle(self._templates_of, forget=False)
                self._announce(self.table.place(masked_lines))

    def _make_room(self) -> None:
        """Empty the table, and from now on let lines that differ only in fillers be one.

        A log of many templates gains little by that, so its table first grows.
        """
        if self.table.room == 1 and self.reader.sources.can_replay:
            self._learn()
            if len(self.model.templates) * self._settings.lines_a_template > len(self.table):
                self.table.room = MOST_ROOM
                return
        self._settle()
        self._framing_words |= self.table.framing_words()
        fillers = [word.encode() for word in self.fillers.common_words()]
        if self._settings.sieve:
            self.reader.sieve = Sieve(self.model, [*self._framing_words, *fillers])
        self.table.clear()
        if self.reader.sources.can_replay:
            # These records went to templates that may still change, so they are counted again.
            self._add(self._early_tallies, self.tallies.items())
            self.tallies, self.fillers, self.shortlist.ranked = {}, Fillers(self._settings), []
            self._early_blocks = self._blocks

    def _recount(self, progress: Progress) -> None:
        for done, lines in enumerate(islice(self.reader.later_pass(), self._early_blocks), 1):
            self._tally(lines)
            progress("counting", done, self._early_blocks)
            if self.table.is_full:
                self._settle()
                self.table.clear()
        self._settle()

    def _add(self, tallies: dict[int, Tally], more: Iterable[tuple[int, Tally]]) -> None:
        """Add tallies up under their templates' current ids."""
        additions = [*tallies.items(), *more]
        tallies.clear()
        for id, tally in additions:
            tallies.setdefault(self.model.current_id(id), Tally()).add(tally)

    def _tally(self, lines: Lines) -> Bytes:
        if (more := len(self.table) - len(self._counts)) > 0:
            self._counts = np.pad(self._counts, ((0, more), (0, 0), (0, 0)))
            self._spans = np.vstack([self._spans, np.tile([np.inf, -np.inf], (more, 1))])
            self._is_new = np.pad(self._is_new, (0, more), constant_values=True)
        sides = self._side(lines) if self._side else np.zeros(len(lines.roles), np.uint8)
        first_lines, is_new = np.full(len(self.table), -1), self._is_new
        tally_records(
            lines.masked_lines, lines.roles, lines.times, lines.levels, sides,
            self._counts, self._spans, first_lines,
        )  # fmt: skip
        new = np.flatnonzero((first_lines >= 0) & is_new)
        for masked, row in zip(new.tolist(), first_lines[new].tolist(), strict=True):
            self._occurrences[masked] = occurrence_at(lines, row, self.table)
            self._unlearned.append(masked)
        is_new[new] = False
        if self._surprising:
            self.shortlist.add(lines)
        return sides

    def _learn(self) -> None:
        counts: Counter[Tokens] = Counter()
        examples = {}
        masked_lines = self.table.unplaced(self._unlearned)
        for masked, count in zip(
            masked_lines, self._counts[masked_lines].sum((1, 2)).tolist(), strict=True
        ):
            counts[tokens := self.table.message(masked).tokens] += count
            examples[tokens] = self._occurrences[masked].text
        self.model.learn(counts, examples)
        self._unlearned = []

    def _announce(self, placements: list[Placement]) -> None:
        if not self._on_new:
            return
        found = {(each.template, "") for each in placements}
        found |= {(id, line.text) for id, lines in self.unseen().items() for line in lines}
        for id, joined in sorted(found - self._announced):
            self._announced.add((id, joined))
            self._on_new(id, self.model.templates[id].text + f", with: {joined}" * bool(joined))

    def _settle(self) -> None:
        """Learn from the masked lines at hand, and move their tallies to their templates."""
        self._learn()
        masked_lines = list(self._occurrences)
        placements = self.table.place(masked_lines)
        self.joined.settle(self._templates_of, forget=True)
        self._announce(placements)
        counts = self._counts[masked_lines].sum((1, 2)).tolist()
        seen = list(zip(counts, self._occurrences.values(), strict=True))
        members: dict[int, list[int]] = {}
        for index, placement in enumerate(placements):
            members.setdefault(placement.template, []).append(index)
        self.fillers.add(placements, counts)
        additions = []
        for id, indices in members.items():
            rows = [masked_lines[index] for index in indices]
            first, last = self._spans[rows, 0].min(), self._spans[rows, 1].max()
            examples = [seen[index] for index in indices]
            additions.append((id, Tally(self._counts[rows].sum(0), first, last, examples)))
        self._add(self.tallies, additions)
        if self._surprising:
            self.shortlist.settle(template_costs(self.model, self.counts()), self.fillers)
        self._forget_masked_lines()


def _commonest(example: tuple[int, Occurrence]) -> tuple[int, Occurrence]:
    return -example[0], example[1]
