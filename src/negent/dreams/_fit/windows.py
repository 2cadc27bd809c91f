"""The windows of a log on which a member is fitted."""

import numpy as np

from negent.core.arrays import Ints
from negent.dreams._fit.settings import Settings
from negent.dreams.plant.signals import Signals


def draw(
    signals: Signals, length: int, observed: bool, settings: Settings, rng: np.random.Generator
) -> Ints:
    """Spans of about `length` steps. A short log is cut up several times, and a long one sampled.

    One that is `observed` never bridges a gap, whose far end is more than a step ahead.
    """
    total = len(signals.output)
    if observed:
        signals = signals.cut_at_gaps(settings.gap)
    cuts = [signals.spans(length)]
    for _ in range(0 if observed else min(settings.few_steps // total, settings.recuts)):
        starts = signals.starts.copy()
        starts[rng.integers(total, size=1 + total // length)] = True
        cuts.append(signals._replace(starts=starts).spans(length))
    return within(rng.permutation(np.concatenate(cuts)), settings.steps)


def within(spans: Ints, steps: int) -> Ints:
    """The first spans, of about so many `steps` in all."""
    lengths = spans[:, 1] - spans[:, 0]
    return spans[np.cumsum(lengths) - lengths // 2 <= max(steps, lengths[0])]
