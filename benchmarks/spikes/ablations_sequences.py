"""`sequences` with each of its stages switched off."""

import numpy as np

from benchmarks.harness import Section, case
from benchmarks.spikes._recordings import (
    noise,
    shuffled_rest,
    two_spans,
    with_assemblies,
    with_bursts,
    with_orders,
)
from benchmarks.spikes._scoring import event_ap, events_of, track
from benchmarks.spikes.sequences import HARDER
from negent.core.parallel import workers
from negent.spikes import read
from negent.spikes._sequences.api import find
from negent.spikes._sequences.request import Request
from negent.spikes._sequences.settings import Settings
from negent.spikes.datasets import calcium_traces, planted_sequences

SEED = 3000
WITHOUT = {
    "nothing": {},
    "deconvolution": {"transient": (np.inf, 1.5)},
    "Fano factors": {"normalise": False},
    "preferring a longer duration": {"prefer_longer": False},
    "lengthening a tight duration": {"tight": (np.inf, 1)},
    "strict rounds": {"refine": (Settings.refine[1],) * 5},
    "explaining away": {"explain_away": False},
    "warping": {"warping": False},
    "splitting": {"splitting": False},
    "damping the first unit": {"own_weight": 1},
    "releasing weak members": {"core": 0},
    "the joint refit": {"joint_refit": False},
    "the null of a shared rate": {"least_order": -np.inf},
    "capping a fast unit in it": {"fast_rank": 1},
    "the test of order": {"order_level": 1, "rest_level": 1},
    "separate responses": {"separation": 0},
    "order within bursts": {"wave_share": np.inf},
    "a second duration": {"far": np.inf},
    "surrogates": {"surrogates": (0, 0)},
}


def _planted(seed):
    """Recordings, their true events, and the duration to give."""
    for at, shape in enumerate([*HARDER.values(), {"warp": 1.6, "jitter": 0.006}]):
        planted = planted_sequences(seed=seed + at, **shape)
        yield planted.recording, planted.times, 0.6
    planted = planted_sequences(2, units=60, members=20, participation=0.8, rate=0.3, seed=seed)
    yield read(calcium_traces(planted.recording), rate=30), planted.times, None
    yield *with_orders([range(25), range(24, -1, -1)], seed=seed), 0.6
    yield (
        *with_orders([range(20), range(20, 40)], rate=0, participation=1, jitter=0, seed=seed),
        0.6,
    )
    yield *two_spans((0.1, 1.5), seed), None
    yield *two_spans((0.15, 3), seed), None


def ablate(data, variants, seed=SEED):
    planted, (running, laps) = list(_planted(seed)), track(data)
    maze = read(data / "spikes/w_maze/spikes.csv.xz")
    orderless = [(noise(kind, seed), 0.5) for kind in ("bursts", "rate")]
    orderless.append((shuffled_rest(maze, seed, 1500), 0.25))
    orderless.append((with_bursts(seed, units=60, share=1 / 3, seconds=100, count=60)[0], 0.5))
    orderless.append((with_assemblies(seed, count=1, events=200, decay=0.04, spread=2), 0.4))
    real = [(read(data / "spikes/hvc/songbird_spikes.txt"), None)]
    real.append((read(data / "spikes/retina/spikes.csv.xz"), 6.4))
    for name, changes in variants.items():
        with workers(1) as pool:

            def run(recording, duration, changes=changes, pool=pool):
                return events_of(
                    find(recording, Settings(**changes), pool, Request(duration=duration))
                )

            runs = [(run(each, duration), truths) for each, truths, duration in planted]
            scores = [event_ap(found, truths, 0.15) for found, truths in runs]
            wrong = sum(len(found) != len(truths) for found, truths in runs)
            events = [sum(len(t) for t, _ in found) / sum(map(len, true)) for found, true in runs]
            yield [
                name,
                float(np.mean(scores)),
                wrong,
                float(np.mean(events)),
                sum(len(run(*each)) for each in orderless),
                event_ap(run(running, None), laps, 2),
                *(len(run(*each)) for each in real),
            ]


@case
def stages(data):
    method = """Each row leaves out one stage. The first three columns are over 12 planted
    recordings, with seeds on which nothing was chosen: the harder ones above, strong warps, calcium
    traces, a sequence and its reverse, no noise, and two pairs of lengths. The 5 orderless
    recordings have population bursts, a shared rate, a rat's rest with its order shuffled away,
    bursts in a third of the units, and one onset with unequal decays.
    The last two columns count sequences: HVC has 2, and the retina
    has waves in 2 opposite directions."""
    columns = ["without", "mean AP", "wrong counts", "events per true one", "found in orderless"]
    columns += ["track AP", "HVC", "retina"]
    return Section("Sequences: ablations", method, columns, list(ablate(data, WITHOUT)))
