"""Replay planted on real rest, against rank correlations, and with each choice changed."""

from dataclasses import replace

import numpy as np
from scipy.stats import spearmanr

from benchmarks.harness import Section, case, timed
from benchmarks.spikes._recordings import with_replay
from benchmarks.spikes._scoring import matched, track
from negent.spikes import read, sequences
from negent.spikes._replay.api import find
from negent.spikes._replay.settings import Settings

SEEDS = (1000, 1001, 1002)
CHANGED = {
    "no outliers": {"outliers": 1e-6},
    "one error at all speeds": {"error": (0.01, 0)},
    "tight candidates": {"reach": 0.02, "padding": 0},
}


def on_track(data):
    """The linear track's rest, and the sequences of its laps."""
    return read(data / "spikes/linear_track/spikes.csv", start=5400), sequences(track(data)[0])


def _spans(events):
    return np.reshape([(event.start, event.stop) for event in events], (-1, 2))


def line_fit(recording, model, truth, settings):
    """Found and false with the events given, the speed's error, and both without them."""
    given = find(recording, model, settings, truth[["start", "stop"]].to_numpy()).to_frame()
    right = given.significant & (given.direction == truth.direction)
    right &= (given.sequence == truth.sequence) & truth.is_replay
    error = np.abs(np.log(given.speed / truth.speed))[right].median()
    own = find(recording, model, settings).events
    sure = [event for event in own if event.significant]
    true = truth[truth.is_replay]
    hits = sum(
        (sure[at].sequence, sure[at].direction) == tuple(true.iloc[row][["sequence", "direction"]])
        for at, row in matched(_spans(sure), true[["start", "stop"]].to_numpy())
    )
    others = set(range(len(own))) - set(
        matched(_spans(own), true[["start", "stop"]].to_numpy())[:, 0]
    )
    false = np.mean([own[at].significant for at in others])
    shuffled = given.significant[~truth.is_replay].mean()
    return right.sum() / len(true), shuffled, np.expm1(error), hits / len(true), false


def rank_correlation(recording, orders, truth, summary):
    """Spearman's test of lag against `summary` of each unit's spikes, with Bonferroni's bound."""
    right, significant = [], []
    for event in truth.itertuples():
        tests = []
        for units, lags in orders:
            trains = [recording.train(unit) for unit in units]
            trains = [train[(train >= event.start) & (train < event.stop)] for train in trains]
            points = [
                (t, lag)
                for own, lag in zip(trains, lags, strict=True)
                if len(own)
                for t in summary(own)
            ]
            test = spearmanr(points) if len({lag for _, lag in points}) > 3 else (0, 1)
            tests.append((test[1] * len(orders), "forward" if test[0] > 0 else "reverse"))
        p, direction = min(tests)
        significant.append(p <= 0.05)
        is_own = (tests.index((p, direction)), direction) == (event.sequence, event.direction)
        right.append(p <= 0.05 and is_own)
    is_replay = truth.is_replay.to_numpy()
    return np.mean(right, where=is_replay), np.mean(significant, where=~is_replay)


@case
def planted(data):
    rest, laps = on_track(data)
    orders = [(each.units, each.lags) for each in laps.sequences]
    cases = [with_replay(rest, orders, seed) for seed in SEEDS]
    rows = []
    for name, changes in {"negent": {}, **CHANGED}.items():
        settings = replace(Settings(), **changes)
        scores = [line_fit(recording, laps.model, truth, settings) for recording, truth in cases]
        rows.append([name, *np.mean(scores, axis=0).tolist()])
    slow = with_replay(rest, orders, SEEDS[0], spans=(0.5, 1.5))
    rows.append(
        ["negent, 0.5 to 1.5 s", *map(float, line_fit(slow[0], laps.model, slow[1], Settings()))]
    )
    for name, summary in (("first spikes", lambda own: own[:1]), ("all spikes", list)):
        scores = [rank_correlation(each, orders, truth, summary) for each, truth in cases]
        rows.append([f"rank correlation of {name}", *np.mean(scores, axis=0).tolist(), *[None] * 3])
    real = timed(lambda: find(rest, laps.model, Settings()))
    method = f"""The linear track's two sequences, compressed to 0.1 to 0.5 s, are added to its real
    rest 180 times; a member takes part with a chance of 0.7, by a burst. As many events have the
    lags shuffled. Found means significant, with the right sequence and direction. Without events,
    false is the share of the other candidates that are significant, so it counts any real replay.
    The line's settings were chosen on the W-maze's rest, and the candidates' on this one, with
    other seeds. The rest itself gives {real.value.summary()}, in {real.cpu_seconds:.1f} CPU s."""
    columns = ["method", "found", "false", "speed error", "found, no events", "false, no events"]
    return Section("Replay: planted on real rest", method, columns, rows)
