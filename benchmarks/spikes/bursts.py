"""Network bursts against a threshold on the population's rate, and with each stage left out."""

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter1d, label

from benchmarks.harness import Section, case
from benchmarks.spikes._recordings import noise, with_bursts
from benchmarks.spikes._scoring import retina, span_f1
from negent.spikes import read
from negent.spikes._bursts.api import find
from negent.spikes._bursts.settings import Settings

SEED = 1000
PLANTED = {
    "50 ms": {"length": 0.05, "gain": 0.6},
    "1 s": {"length": 1, "gain": 3},
    "4 s, in 8 units": {"length": 4, "gain": 60, "units": 8, "rate": 0.1},
    "200 ms, in 40 of 200 units": {"units": 200, "share": 0.2, "gain": 1},
    "three bursts in all": {"count": 3},
}
WITHOUT = {
    "negent": {},
    "without the level between bursts": {"rounds": 0},
    "without joining reverberations": {"reverberation": 0},
    "without a test that there are any": {"surest": -np.inf},
}


def _by_threshold(recording, smoothing):
    """Where the smoothed rate of all units is above its mean, and peaks 3 deviations above it."""
    borders = np.arange(recording.start, recording.stop + 0.005, 0.005)
    rate = gaussian_filter1d(1.0 * np.histogram(recording.times, borders)[0], smoothing / 0.005)
    runs = (run for (run,) in find_objects(label(rate > rate.mean())[0]))
    peak = rate.mean() + 3 * rate.std()
    return [(borders[run.start], borders[run.stop]) for run in runs if rate[run].max() > peak]


def _ours(recording, changes):
    return [(each.start, each.stop) for each in find(recording, Settings(**changes)).bursts]


@case
def quality(data):
    known = [retina(data)[:2], *(with_bursts(SEED, **shape) for shape in PLANTED.values())]
    quiet = [noise(kind, SEED + at) for kind in ("poisson", "own") for at in range(10)]
    plate, rows = read(data / "spikes/mea_plate/spikes.csv.xz"), []
    methods = {name: (_ours, changes) for name, changes in WITHOUT.items()}
    methods |= {f"threshold, smoothed by {s} s": (_by_threshold, s) for s in (0.02, 0.5)}
    for name, (method, option) in methods.items():
        scores = [span_f1(method(recording, option), truth) for recording, truth in known]
        false = sum(len(method(recording, option)) for recording in quiet)
        wells = find(plate, Settings(**option)).bursts if method is _ours else None
        share = wells and sum(each.spikes for each in wells) / len(plate.times)
        rows.append([name, *scores, false, wells and len(wells), share])
    method = """F1, where a burst and a true one match if they overlap, one to one. The retina's 19
    waves are model-labelled. The planted bursts lie beside a unit at 100 Hz. False bursts are
    counted in 20 recordings of independent units. The plate has 21 wells, and no labels. The method
    was developed on the retina, the plate, and other seeds of the planted bursts."""
    columns = ["method", "retina", *PLANTED, "false", "plate, bursts", "plate, share of spikes"]
    return Section("Bursts", method, columns, rows)
