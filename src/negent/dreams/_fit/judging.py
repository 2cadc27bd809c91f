"""Which members are kept, and how far their free runs can be trusted.

Each step is judged by the members that never saw it, chosen by the steps that they did see: the
out-of-bag error (Breiman 1996).
"""

from itertools import pairwise

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.dreams._fit.bagging import Candidate, warm_up
from negent.dreams._fit.settings import Settings
from negent.dreams.plant.ensemble import Ensemble, consensus
from negent.dreams.plant.responses import follow_log
from negent.dreams.plant.signals import Signals, steps_of

_NORMAL_90 = 1.645


def judge(
    candidates: list[Candidate], signals: Signals, settings: Settings
) -> tuple[Ensemble, Floats]:
    """The ensemble, and the held-back free run at each step that was judged, or NaN."""
    dead_time = np.median([one.dreamer.member.delays.max() for one in candidates])
    signals = signals.past_dead_time(int(dead_time))
    spans, lead = signals.spans(settings.lengths[-1]), warm_up(signals, settings)
    spans = spans[:: -(-len(signals.output) // settings.judged_steps)]
    steps, lengths = steps_of(spans), spans[:, 1] - spans[:, 0]
    leads = np.clip(lengths // 3, 1, lead)
    judged = (steps >= (spans[:, 0] + leads).repeat(lengths)) & np.isfinite(signals.output[steps])
    runs = np.array(
        [one.dreamer.dream(signals, spans, leads).outputs[judged] for one in candidates]
    )
    steps = steps[judged]
    held, actual = np.array([one.held[steps] for one in candidates]), signals.output[steps]
    squares = (runs - actual) ** 2
    # A member's own fifth is fair but short, and the whole log favours one that overfits.
    fair = _mean(squares, held | ~held.any(1, keepdims=True))
    seen, overall = _mean(squares, ~held), np.sqrt(squares.mean(1) * fair)
    if candidates[0].dreamer.member.gain.any():
        # Loads blur a free run, which also cannot show that an observer is unstable.
        single = np.zeros((len(candidates), len(signals.output)))
        for errors, one in zip(single, candidates, strict=True):
            known, run = follow_log(one.dreamer, signals)
            errors[known] = run.errors**2
        seen *= _mean(single[:, steps], ~held) ** settings.single_steps
        overall *= single.mean(1) ** settings.single_steps

    unseen, doubt = np.empty((2, len(steps)))
    changes = np.flatnonzero(np.diff(held).any(0)) + 1
    for first, end in pairwise([0, *changes, len(steps)]):
        holders = np.flatnonzero(held[:, first])
        chosen = holders[_best(seen[holders], settings)]
        unseen[first:end], doubt[first:end] = consensus(runs[chosen, first:end])

    kept = _best(overall, settings)
    floor = np.quantile(np.abs(consensus(runs[kept])[0] - actual), 0.9) + 1e-12
    misses = np.abs(unseen - actual)
    stretch = max(np.quantile(misses / np.hypot(floor, _NORMAL_90 * doubt), 0.9), 1)
    dreamers, error = tuple(candidates[i].dreamer for i in kept), np.sqrt(np.mean(misses**2))
    predicted = np.full(len(signals.output), np.nan)
    predicted[steps] = unseen
    band = float(stretch * floor), float(stretch * _NORMAL_90)
    return Ensemble(dreamers, float(error) + 1e-12, *band), predicted


def _mean(squares: Floats, where: Bools) -> Floats:
    return np.asarray((squares * where).sum(1) / np.maximum(where.sum(1), 1))


def _best(errors: Floats, settings: Settings) -> Ints:
    """The best share, but enough to outvote one that strays."""
    return np.argsort(errors)[: max(round(settings.kept * len(errors)), settings.pilots)]
