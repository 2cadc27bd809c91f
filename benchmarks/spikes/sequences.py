"""The sequence finder: quality, false finds and speed."""

import json
import tempfile
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks
from scipy.stats import spearmanr

from benchmarks.harness import NEGENT, Section, case, run_peer, run_process, timed
from benchmarks.spikes._recordings import (
    noise,
    shuffled_rest,
    two_spans,
    with_assemblies,
    with_bursts,
)
from benchmarks.spikes._scoring import co_smoothing, event_ap, events_of, retina, songbird, track
from negent.spikes import read, sequences
from negent.spikes.datasets import calcium_traces, planted_sequences

FIRST_SEED = 1000
_KINDS = ("sequences", "assemblies")
HARDER = {
    "15 events each": {"events": 15},
    "20 members": {"members": 20},
    "participation 0.35": {"participation": 0.35},
    "warped by up to 1.4": {"warp": 1.4},
    "45 units, so most are shared": {"units": 45},
    "6 sequences": {"count": 6},
}


def _seqnmf(counts, count, window, penalty, seed):
    """Seconds, templates and activations."""
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "counts.npy"), Path(folder, "out.npz")
        np.save(path, counts)
        run = run_peer("spikes/_seqnmf.py", path, count, window, penalty, seed, out)
        with np.load(out) as fit:
            return run["seconds"], fit["templates"], fit["activations"]


def _peaks(templates, activations, binned):
    """seqnmf's events: peaks of H, moved to the template's centre of mass."""
    window, events = templates.shape[2], []
    for template, activation in zip(templates, activations, strict=True):
        smooth = gaussian_filter1d(activation, 2)
        peaks = find_peaks(smooth, distance=window // 2)[0]
        centre = template.sum(axis=0) @ np.arange(window) / max(template.sum(), 1e-12)
        events.append((binned.time_of(peaks + centre + 0.5), smooth[peaks]))
    return events


def _row(name, ours, peers):
    """`ours` and `peers` are lists of (quality, seconds)."""
    quality, seconds = map(float, np.median(ours, axis=0))
    peer_quality, peer_seconds = map(float, np.median(peers, axis=0))
    return [name, quality, peer_quality, seconds, peer_seconds, peer_seconds / seconds]


def _event_row(name, recording, truths, width, window, peer_seeds):
    count, binned, ours, peers = len(truths), recording.bin(width), [], []
    for seed in range(5):
        options = {"seed": seed, "threads": 1}
        run = timed(lambda o=options: sequences(recording, count, width * window, width, **o))
        ours.append((event_ap(events_of(run.value), truths, 10 * width), run.seconds))
    for seed in range(peer_seeds):
        peer = _seqnmf(binned.dense(), count, window, 0.001, seed)
        peers.append((event_ap(_peaks(*peer[1:], binned), truths, 10 * width), peer[0]))
    return _row(name, ours, peers)


@case
def peer(data):
    (train, test), ours, peers = songbird(data), [], []
    for seed in range(5):
        run = timed(lambda seed=seed: sequences(train, 2, 20, seed=seed, threads=1).factors())
        ours.append((co_smoothing(run.value.templates, train, test), run.seconds))
        fit = _seqnmf(train, 2, 20, 0.005, seed)
        peers.append((co_smoothing(fit[1], train, test), fit[0]))
    planted = planted_sequences(seed=FIRST_SEED)
    rows = [
        _row("songbird HVC, bits per spike", ours, peers),
        _event_row("linear track, AP", *track(data), 0.2, 30, peer_seeds=3),
        _event_row("planted, AP", planted.recording, planted.times, 0.01, 50, peer_seeds=1),
    ]
    method = """Both are given the count, bins and duration, on one thread. Medians of 5 seeds;
    seqnmf 0.1.2 (100 iterations, counts smoothed by 1 bin) has 3 on the track and 1 on the planted
    set. AP ranks events by strength, and a hit is within 10 bins of a true event: a lap's middle,
    or a planted one. HVC is fitted on 500 frames; on the other 166, each quarter of the units is
    predicted from the rest with the templates of `factors()`, whose two constants were chosen on
    this file. PP-Seq is not on PyPI, and was not run."""
    columns = ["data", "negent", "seqnmf", "negent, s", "seqnmf, s", "ratio"]
    return Section("Sequences: against seqnmf", method, columns, rows)


def _planted_row(name, seeds, shape, prepare=lambda recording: recording, **options):
    scores, exact = [], 0
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        planted = planted_sequences(seed=seed, **shape)
        result = sequences(prepare(planted.recording), **options)
        scores.append(event_ap(events_of(result), planted.times, 0.1))
        exact += len(result.sequences) == len(planted.times)
    return [name, float(np.median(scores)), min(scores), f"{exact} of {seeds}"]


@case
def quality(data):
    recording, laps = track(data)
    on_track = sequences(recording)
    rows = [
        _planted_row("planted, with count and duration", 20, {}, count=3, duration=0.5),
        _planted_row("planted", 20, {}),
        *(_planted_row(name, 5, shape) for name, shape in HARDER.items()),
        _planted_row("as calcium traces", 5, {}, calcium_traces, rate=30),
        [
            "linear track",
            event_ap(events_of(on_track), laps, 2),
            None,
            f"{len(on_track.sequences)} found, of 2",
        ],
    ]
    method = """No option is given, except in the first row. Planted: 100 units at 1 Hz for 100 s; 3
    sequences of 30 units over 0.4 s, with 30 events each, in which a member fires half the time
    with 15 ms of jitter. Later rows change one thing. No setting was tuned on these seeds. A
    sequence that is not found scores 0."""
    columns = ["data", "median AP", "worst AP", "right count"]
    return Section("Sequences: default settings", method, columns, rows)


@case
def two_lengths(data):
    rows = []
    for spans in ((0.2, 0.8), (0.2, 1.5), (0.1, 1.5), (0.15, 3), (0.1, 5)):
        scores = []
        for seed in range(FIRST_SEED, FIRST_SEED + 8, 2):
            recording, truths = two_spans(spans, seed)
            events, limits = events_of(sequences(recording)), (0.1, spans[1] / 8)
            scores.append([event_ap(events, [truths[at]], limits[at]) for at in range(2)])
        found = f"{np.sum(np.min(scores, axis=1) > 0.7)} of {len(scores)}"
        rows.append([*spans, *np.median(scores, axis=0).tolist(), found])
    method = """A short and a long sequence of 22 units in 80, with 40 events each; default
    settings. Medians of 4 seeds that no setting was tuned on. Found means an AP over 0.7."""
    columns = ["short, s", "long, s", "AP of the short", "AP of the long", "both found"]
    return Section("Sequences: two lengths in one recording", method, columns, rows)


@case
def false_finds(data):
    maze, taus = read(data / "spikes/w_maze/spikes.csv.xz"), (0.01, 0.05, 0.2, 1)
    kinds = {
        "Poisson": lambda seed: noise("poisson", seed),
        "population bursts": lambda seed: noise("bursts", seed, taus[seed % 4]),
        "a shared wandering rate": lambda seed: noise("rate", seed, taus[seed % 4]),
        "each unit wanders on its own": lambda seed: noise("own", seed, taus[seed % 4]),
        "bursts beside a fast unit": lambda seed: with_bursts(seed, seconds=150, count=90)[0],
        "the same in a third of the units": lambda seed: with_bursts(
            seed, units=60, share=1 / 3, seconds=100, count=60, length=(0.05, 0.3)[seed % 2]
        )[0],
        "three groups, each synchronous": with_assemblies,
        "one onset, and decays that differ fourfold": lambda seed: with_assemblies(
            seed, count=1, events=200, decay=0.04, spread=2
        ),
        "a rat's rest, its order shuffled away": lambda seed: shuffled_rest(maze, seed, 1700),
    }
    rows = []
    for name, make in kinds.items():
        results = [sequences(make(FIRST_SEED + seed)) for seed in range(6)]
        found = (sum(bool(getattr(each, kind)) for each in results) for kind in _KINDS)
        rows.append([name, *(f"{count} of {len(results)}" for count in found)])
    method = """Recordings with no order, of 24 to 60 units for 100 to 500 s; default settings.
    Rates change over 10 ms to 1 s. In the rest, the labels of all spikes but those of a unit at
    100 Hz are permuted within each 250 ms. No setting was tuned on these seeds."""
    columns = ["recording", "runs with a sequence", "runs with an assembly"]
    return Section("Sequences: no order", method, columns, rows)


@case
def waves(data):
    (recording, _, places), rows = retina(data), []
    for index, each in enumerate(sequences(recording).sequences):
        correlation = spearmanr(each.lags, [places[unit] for unit in each.units]).statistic
        rows.append([index, len(each.units), len(each.times), float(correlation)])
    method = """The retina of Wong et al. (1993), default settings. Most of its 19 waves travel up
    or down the array. The test for opposite orders was developed on this recording."""
    columns = ["sequence", "units", "events", "rank correlation of lag and position"]
    return Section("Sequences: retinal waves", method, columns, rows)


def _scaling_row(units, seconds, rate, flags, folder):
    shape = {"members": max(30, units // 6), "events": int(0.3 * seconds), "participation": 0.7}
    planted = planted_sequences(units=units, seconds=seconds, rate=rate, seed=FIRST_SEED, **shape)
    recording, path = planted.recording, Path(folder, "spikes.npz")
    np.savez(path, times=recording.times, ids=np.repeat(range(units), np.diff(recording.offsets)))
    run = run_process([*NEGENT, "spikes", "sequences", path, *flags, "--json"])
    events = [
        [[event[key] for event in each["events"]] for key in ("time", "strength")]
        for each in json.loads(run.out)["sequences"]
    ]
    sizes = [units, seconds, f"{len(recording.times):,}", " ".join(flags) or "none"]
    return [*sizes, event_ap(events, planted.times, 0.1), run.seconds, run.cpu_seconds, run.peak_mb]


@case
def scaling(data):
    given = ["--duration", "0.5"]
    sizes = [(100, 100, 1, given), (100, 100, 1, []), (100, 1000, 1, given), (100, 1000, 1, [])]
    sizes += [(400, 3600, 2, given), (400, 3600, 2, [])]
    with tempfile.TemporaryDirectory() as folder:
        _scaling_row(*sizes[0], folder)
        rows = [_scaling_row(*size, folder) for size in sizes]
    method = "The whole command on planted sequences, on all cores, with compiled kernels."
    columns = ["units", "seconds", "spikes", "options", "AP", "wall s", "CPU s", "peak MB"]
    return Section("Sequences: size", method, columns, rows)
