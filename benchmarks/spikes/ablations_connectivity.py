"""`connectivity` with each of its stages switched off."""

import numpy as np

from benchmarks.harness import Section, case
from benchmarks.spikes._networks import split_neurons
from benchmarks.spikes._recordings import rhythm
from benchmarks.spikes.connectivity import (
    BURSTING,
    BY_WIRING,
    OTHERS,
    PAIRS,
    ca1,
    network20,
    quality,
    strength_errors,
)
from negent.core.parallel import workers
from negent.spikes import read
from negent.spikes._connectivity.api import infer
from negent.spikes._connectivity.settings import Settings

SEED = 800
WITHOUT = {
    "nothing": {},
    "rhythmic backgrounds": {"rhythms": ()},
    "the learned background": {"learn_backgrounds": False},
    "latencies": {"latencies": False},
    "adapted responses": {"adapt_responses": False},
    "overdispersion": {"overdispersion": False},
    "strong peaks": {"strong_peaks": False},
    "masking the reverse edge": {"mask_reverse": False},
    "masking mutual edges": {"mask_mutual": False},
    "dips": {"dips": False},
    "duplicates": {"duplicates": False},
    "splits": {"splits": False},
    "deconvolution": {"deconvolution": False},
    "the source's sign": {"dale": False},
    "the overlap of responses": {"overlaps": 0},
    "synchrony": {"synchrony": False},
    "the conditional test": {"conditioning": False},
    "marks of bursts": {"burst_marks": False},
    "hidden units": {"hidden_units": False},
}


def _unconnected(seed):
    staggered = BURSTING["sudden bursts, staggered"], OTHERS["staggered bursts that saturate units"]
    bursting = [*staggered, *staggered, BURSTING["bursts, sd 3 ms"], OTHERS["doublets, 1 Hz"]]
    networks = [simulate(density=0, seed=seed + at) for at, simulate in enumerate(bursting)]
    return [each.recording for each in networks] + [rhythm(hertz, seed, 8) for hertz in (90, 220)]


def _echoing(seed):
    """Unit 0 fires in doublets and drives unit 1."""
    generator = np.random.default_rng(seed)
    first = generator.uniform(0, 900, 2700)
    source = np.append(first, generator.normal(first + 0.006, 0.0005))
    evoked = generator.normal(generator.choice(source, 1000, replace=False) + 0.002, 0.0004)
    return read([source, np.append(evoked, generator.uniform(0, 900, 3600))])


def ablate(data, variants, seed=SEED):
    folder, known, cells = data / "spikes", network20(data), ca1(data)
    pairs = PAIRS["both burst"](seed=seed)
    real = [read(folder / name) for name in ("w_maze/spikes.csv.xz", "linear_track/spikes.csv")]
    networks = [simulate(seed=seed) for simulate in (BURSTING | OTHERS | BY_WIRING).values()]
    unconnected, echoing = [*_unconnected(seed), split_neurons(seed)], _echoing(seed)
    for name, changes in variants.items():
        with workers(1) as pool:

            def run(recording, changes=changes, pool=pool):
                return infer(recording, Settings(**changes), pool)

            def mcc(recording, weights):
                found = run(recording)
                return quality(found.score, found.significant, weights)[1]

            scores = [mcc(each.recording, each.weights) for each in networks]
            false = sum(len(run(each).edges) for each in unconnected)
            false += sum(edge.source == 1 for edge in run(echoing).edges)
            echoes = sum(edge.sign > 0 and edge.source > 4 for edge in run(cells).edges)
            ratios = np.array(strength_errors(run(pairs.recording), pairs.weights))[:, 0]
            simulated = float(np.mean(scores)), min(scores), false
            yield [
                name,
                *simulated,
                float(np.mean(abs(ratios - 1))),
                mcc(*known),
                echoes,
                *(len(run(r).edges) for r in real),
            ]


@case
def stages(data):
    method = """Each row leaves out one stage. MCC is over the 17 simulated networks, with a seed on
    which nothing was chosen. False edges are counted in 8 networks without synapses, with bursts
    or rhythms, between the halves of split neurons, and back to a bursting source. The error of
    strength is the mean relative one, in 20 bursting pairs. network20 is a simulation by Ren et al.
    (2020). In CA1 (Spivak et al. 2022), excitatory edges from the two putative interneurons are
    most likely false. These two files showed which stages could go. The W-maze and the track have
    no known wiring; on their tetrodes, edges are most likely marks of sorting."""
    columns = ["without", "mean MCC", "worst MCC", "false edges", "error of strength"]
    columns += ["network20 MCC", "CA1, false", "W-maze edges", "track edges"]
    return Section("Connectivity: ablations", method, columns, list(ablate(data, WITHOUT)))
