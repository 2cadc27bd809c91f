"""A log as a member sees it."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.dreams.plant.member import Windows


class Signals(NamedTuple):
    """The controls and one output, in standard units and at even steps."""

    controls: Floats
    output: Floats
    """NaN where there is no reading."""
    starts: Bools
    """The steps at which an unbroken stretch of the log begins."""

    def only(self, keep: Bools) -> "Signals":
        """The same, without the readings of other steps."""
        return self._replace(output=np.where(keep, self.output, np.nan))

    def past_dead_time(self, steps: int) -> "Signals":
        """The same, without the readings that answer controls from before their stretch.

        Each stretch keeps the later half of its readings at least.
        """
        stretch, counts = np.cumsum(self.starts) - 1, np.cumsum(np.isfinite(self.output))
        firsts = np.flatnonzero(self.starts)
        before = np.append(0, counts)[np.append(firsts, len(counts))]
        late = counts > ((before[:-1] + before[1:]) / 2)[stretch]
        return self.only(late | (np.arange(len(counts)) - firsts[stretch] >= steps))

    def cut_at_gaps(self, gap: int) -> "Signals":
        """The same, with a new stretch at both ends of each gap of so many usual waits."""
        read, starts = np.flatnonzero(np.isfinite(self.output)), self.starts.copy()
        late = np.flatnonzero(np.diff(read) > gap * np.median(np.diff(read)))
        starts[read[late] + 1] = starts[read[late + 1]] = True
        return self._replace(starts=starts)

    def spans(self, length: int) -> Ints:
        """The first and the end of even pieces of about `length`, each from its first reading."""
        edges = np.append(np.flatnonzero(self.starts), len(self.starts))
        counts = np.maximum(np.round(np.diff(edges) / length), 1).astype(np.int64)
        cuts = np.interp(np.arange(counts.sum() + 1), np.append(0, np.cumsum(counts)), edges)
        spans = np.column_stack([cuts[:-1], cuts[1:]]).astype(np.int64)
        read = np.append(np.flatnonzero(np.isfinite(self.output)), len(self.output))
        spans[:, 0] = read[np.searchsorted(read, spans[:, 0])]
        return np.asarray(spans[spans[:, 0] < spans[:, 1]])

    def windows(self, delays: Ints, spans: Ints, seen: Ints | int) -> Windows:
        """Windows that are judged throughout, and corrected by their first `seen` readings."""
        steps, lengths = steps_of(spans), spans[:, 1] - spans[:, 0]
        stretches = np.flatnonzero(self.starts)
        first = stretches[np.searchsorted(stretches, spans[:, 0], "right") - 1].repeat(lengths)
        # Before a stretch, the controls are taken to have stood.
        sent = np.maximum(steps[:, None] - delays, first[:, None])
        controls, output = np.take_along_axis(self.controls, sent, 0), self.output[steps]
        readings = np.where(steps < (spans[:, 0] + seen).repeat(lengths), output, np.nan)
        return Windows(controls, readings, output, np.append(0, np.cumsum(lengths)))


def steps_of(spans: Ints) -> Ints:
    """The steps of the spans, end to end."""
    lengths = spans[:, 1] - spans[:, 0]
    return np.arange(lengths.sum()) + np.repeat(spans[:, 1] - np.cumsum(lengths), lengths)
