"""Choosing the bins and the duration from a grid of scales, where the user does not."""

import math
from collections.abc import Iterator
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from negent.core.errors import InputError
from negent.core.parallel import Pool
from negent.core.progress import Progress
from negent.spikes._sequences.em import span_of
from negent.spikes._sequences.grid import MAX_BINS, MAX_WINDOW, MIN_WINDOW, Scale, lay_out
from negent.spikes._sequences.mixture import Part, total, worth
from negent.spikes._sequences.search import additions
from negent.spikes._sequences.settings import Settings
from negent.spikes.recording.recording import Recording

_SHORTEST_FRAME = 0.0019  # seconds; a finer step is a clock's


class ScaleGrid(NamedTuple):
    """Turns durations into scales: with the user's bins, or whole frames if `frame` is not 0."""

    bin_width: float | None
    frame: float
    settings: Settings
    used: tuple[float, ...] = ()
    """Durations that were searched already. Only those far from them are offered."""

    def scale(self, duration: float) -> Scale:
        width = self.bin_width or duration / self.settings.window
        if self.frame and not self.bin_width:
            width = self.frame * max(1, round(width / self.frame))
        window = round(min(duration / width, 1e18))
        if not MIN_WINDOW <= window <= MAX_WINDOW:
            raise InputError(
                f"a duration of {duration:g} s is {window:,} bins of {width:g} s, but must be "
                f"{MIN_WINDOW} to {MAX_WINDOW:,}"
            )
        return Scale(width, window)

    def scales(self, recording: Recording) -> list[Scale]:
        """Doubling durations, up to where the recording could hold no more than a few events."""
        settings, (shortest, count) = self.settings, self.settings.durations
        shortest = max(settings.windows[0] * (self.bin_width or self.frame), shortest)
        longest = recording.duration / settings.fewest_windows
        longest = min(longest, 2 * float(np.diff(recording.epochs).max()))
        if self.bin_width is None:
            needed = recording.duration * settings.window / (MAX_BINS // 5)
            shortest *= 2 ** max(0, math.ceil(math.log2(needed / shortest)))
        else:
            most = settings.windows[1] * self.bin_width
            shortest, longest = min(shortest, most), min(longest, most)
        durations = shortest * 2.0 ** np.arange(count)
        is_far = np.abs(np.log(durations[:, None] / self.used)) >= math.log(settings.far)
        durations = durations[(durations <= max(longest, shortest)) & is_far.all(axis=1)]
        return [self.scale(each) for each in durations.tolist()]


def frame_of(recording: Recording) -> float:
    """The seconds per column of a matrix, the step of spike times on a coarse grid, or else 0."""
    step = recording.time_step()
    return step if recording.bin_width or step >= _SHORTEST_FRAME else 0.0


class Attempt(NamedTuple):
    """A hasty search at one scale, as far as it has come."""

    scale: Scale
    generator: np.random.Generator
    parts: list[Part]

    def best(self, count: int) -> list[Part]:
        ordered = [part for part in self.parts if part.evidence.is_ordered]
        return sorted(ordered, key=worth, reverse=True)[:count]


def go_on(job: tuple[Recording, int, Settings], attempt: Attempt) -> Attempt:
    """Search until there are so many sequences."""
    (recording, count, settings), (scale, generator, parts) = job, attempt
    if len(attempt.best(count)) < count:
        grid = lay_out(recording, scale, settings)
        *_, parts = parts, *additions(grid, count, generator, patience=1, start=parts)
    return attempt._replace(parts=parts)


def best_scale(
    recording: Recording, grid: ScaleGrid, count: int, seed: int, pool: Pool, progress: Progress
) -> Scale | None:
    """The scale whose sequences are worth most, lengthened if they may be cut off. None if none."""
    settings, best, parts = grid.settings, None, list[Part]()
    for excerpt in islice(_excerpts(recording, settings.excerpt[0]), 1 if grid.used else None):
        if not (scales := grid.scales(excerpt)):
            continue
        attempts = [Attempt(scale, np.random.default_rng(seed), []) for scale in scales]
        best, parts = _compare((excerpt, count, settings), attempts, pool, progress)
        if (
            total(parts) > settings.excerpt[1]
            and parts[0].evidence.is_ordered
            and best != scales[-1]
        ):
            break
    if best is None or total(parts) <= 0:
        return None
    share, factor = settings.tight
    is_tight = _span(parts[0], best) > share * best.duration
    return grid.scale(best.duration * (factor if is_tight else 1))


def _span(part: Part, scale: Scale) -> float:
    return span_of(part.fit.template) * scale.bin_width


def _excerpts(recording: Recording, size: int) -> Iterator[Recording]:
    """Ever larger parts from the middle of a long recording, and at last all of it."""
    spikes = len(recording.times)
    while 3 * size < spikes:
        sample, half = recording.times[:: spikes // 50_000 + 1], size / spikes / 2
        start, stop = np.quantile(sample, [0.5 - half, 0.5 + half])
        if start < stop:
            yield recording.restrict([(start, stop)])
        size *= 5
    yield recording


def _compare(
    job: tuple[Recording, int, Settings], attempts: list[Attempt], pool: Pool, progress: Progress
) -> tuple[Scale, list[Part]]:
    """Rule out most scales by their first sequence, and pick among the rest by several.

    A long window holds two sequences that often follow each other, and outweighs either alone.
    """
    recording, count, settings = job
    for stage, most in (("trying durations", 1), ("comparing durations", count)):
        attempts = list(pool.each(stage, go_on, (recording, most, settings), attempts, progress))
        worths = np.array([total(attempt.best(most)) for attempt in attempts])
        if not worths.any():  # no more than population bursts, which may yet have an order
            best = max(attempts, key=lambda attempt: total(attempt.parts[:1]))
            return best.scale, best.parts[:1]
        best = attempts[worths.argmax()]
        shares = np.where(np.arange(len(attempts)) <= worths.argmax(), *settings.rivals)
        attempts = list(compress(attempts, worths > shares * worths.max()))
        if len(attempts) < 2 or most == count:
            break
    longer = _longer(best, attempts, most, settings) if settings.prefer_longer else None
    return longer or (best.scale, best.best(most))


def _longer(
    best: Attempt, attempts: list[Attempt], count: int, settings: Settings
) -> tuple[Scale, list[Part]] | None:
    """A longer scale, if it loses no sequence and has one that the best misses or cuts in pieces.

    That sequence comes first. Short ones are worth less in wide bins, so totals would not tell.
    """

    def sure(attempt: Attempt) -> list[Part]:
        return [part for part in attempt.best(count) if part.evidence.repeats > settings.sure]

    choice, most_gain, (least_mass, share) = None, settings.sure, settings.piece
    for attempt in attempts:
        for part in sure(attempt):
            masses = part.fit.template.sum(axis=1)
            rows = masses > least_mass * masses.max()
            pieces = [
                p for p in sure(best) if p.fit.template[rows].sum() > share * p.fit.template.sum()
            ]
            # As in a split, several sequences must outweigh one by a margin.
            gain = worth(part) - total(pieces) / (settings.split[3] if len(pieces) > 1 else 1)
            loses_none = len(sure(attempt)) > len(sure(best)) - len(pieces)
            if loses_none and gain > most_gain and _span(part, attempt.scale) > best.scale.duration:
                others = [other for other in attempt.best(count) if other is not part]
                choice, most_gain = (attempt.scale, [part, *others]), gain
    return choice
