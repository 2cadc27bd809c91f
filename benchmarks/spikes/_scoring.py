"""How well found sequences match known ones; for the tests and the benchmarks."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def average_precision(times, strengths, truth, tolerance):
    """Events are taken strongest first; a hit is near a true event that no other has hit."""
    free, hits = np.ones(len(truth), bool), []
    for time in np.asarray(times)[np.argsort(-np.asarray(strengths), kind="stable")]:
        distances = np.where(free, np.abs(truth - time), np.inf)
        hits.append(distances.min() <= tolerance)
        free[distances.argmin()] &= not hits[-1]
    hits = np.array(hits, float)
    return float((hits * hits.cumsum() / np.arange(1, len(hits) + 1)).sum() / len(truth))


def event_ap(found, truths, tolerance):
    """The mean AP over true sequences, each matched with one found (times, strengths) at most."""
    table = np.zeros((len(found), len(truths)))
    for row, (times, strengths) in enumerate(found):
        table[row] = [average_precision(times, strengths, truth, tolerance) for truth in truths]
    return float(table[linear_sum_assignment(-table)].sum() / len(truths))


def events_of(result):
    return [(sequence.times, sequence.strengths) for sequence in result.sequences]


def co_smoothing(templates, train, test):
    """Bits per held-out spike over the training rate, for templates as [sequence, unit, lag].

    Each quarter of the units is predicted from events that EM infers from the other three.
    """
    count, units, window = templates.shape
    templates = templates / templates.sum((1, 2), keepdims=True) + 1e-3 / (units * window)
    rate = np.maximum(train.sum(1), 0.5)[:, None] / train.shape[1]
    frames = test.shape[1]
    design = np.zeros((units, frames, count, frames + window - 1))
    for frame in range(frames):
        design[:, frame, :, frame : frame + window] = templates.transpose(1, 0, 2)[..., ::-1]
    design = design.reshape(units, frames, -1)
    gain = 0.0
    for fold in range(4):
        held = np.arange(units) % 4 == fold
        seen = design[~held].reshape(-1, design.shape[2])
        base = np.repeat(0.2 * rate[~held], frames)
        events = np.full(design.shape[2], test[~held].mean() * units / count)
        for _ in range(30):
            events *= (test[~held].ravel() / (base + seen @ events)) @ seen / seen.sum(0)
        predicted = 0.2 * rate[held] + design[held] @ events
        gain += (test[held] * np.log(predicted / rate[held]) - predicted + rate[held]).sum()
    return float(gain / np.log(2) / test.sum())


def track(data):
    """The linear track while the rat runs, and the times of its laps in each direction."""
    from negent.spikes import read

    folder = data / "spikes" / "linear_track"
    laps = np.genfromtxt(folder / "laps.csv", delimiter=",", names=True, dtype=None)
    truths = [laps["time"][laps["direction"] == way] for way in ("left", "right")]
    return read(folder / "spikes.csv", start=4430, stop=5380), truths


def songbird(data):
    """The HVC events as 75 units x 666 frames, split at frame 500."""
    units, times = np.loadtxt(data / "spikes" / "hvc" / "songbird_spikes.txt").T
    counts = np.zeros((75, 666))
    np.add.at(counts, (units.astype(int) - 1, np.round(times * 30).astype(int) - 1), 1)
    return np.split(counts, [500], axis=1)


def matched(found, truths):
    """Pairs of a found and a true span that overlap, each span in one pair at most."""
    found = np.reshape(found, (-1, 2))
    overlaps = np.minimum(found[:, 1:], truths[:, 1]) - np.maximum(found[:, :1], truths[:, 0])
    pairs = np.column_stack(linear_sum_assignment((overlaps > 0) * (1e6 + overlaps), True))
    return pairs[overlaps[tuple(pairs.T)] > 0]


def span_f1(found, truths):
    return 2 * len(matched(found, truths)) / (len(found) + len(truths))


def retina(data):
    """The recording, its model-labelled waves, and each channel's place along their usual axis."""
    from negent.spikes import read

    folder = data / "spikes" / "retina"
    recording = read(folder / "spikes.csv.xz")
    waves = np.loadtxt(folder / "waves.csv", delimiter=",", skiprows=1, usecols=(0, 1))
    rows = np.loadtxt(folder / "positions.csv", str, delimiter=",", skiprows=1, quotechar='"')
    return recording, waves, {str(name): float(y) for name, _, y in rows}
