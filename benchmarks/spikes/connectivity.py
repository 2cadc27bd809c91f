"""Connectivity against Elephant's TSPE, a plain correlogram test, and SpikeInterface."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import NEGENT, Section, case, run_process, timed
from benchmarks.spikes._networks import glm_network, lif_network, synapse_pairs
from negent.spikes import connectivity, read
from negent.spikes.datasets import wired_network
from negent.spikes.fdr import discovery_threshold

_network = partial(wired_network, 30, 900)
_decay = partial(_network, burst_shape="decay")
BURSTING = {
    "bursts, sd 20 ms": partial(_network, bursts=0.5, burst_seconds=0.02),
    "bursts, sd 8 ms": partial(_network, bursts=0.5, burst_seconds=0.008),
    "bursts, sd 3 ms": partial(_network, bursts=0.3, burst_seconds=0.003),
    "sudden bursts, staggered": partial(_decay, bursts=0.5, burst_latency=0.004),
    "bursts, inhibition, uneven rates": partial(
        _network, bursts=0.4, inhibitory=0.25, rate=8, rate_spread=0.8
    ),
    "multiplying synapses, sudden bursts": glm_network,
    "integrate-and-fire, pulses, 25% unseen": lif_network,
}
OTHERS = {
    "drift, inhibition": partial(_network, drift=0.8, inhibitory=0.25, rate=8),
    "45 Hz rhythm": partial(glm_network, gain=0, gamma=0.8),
    "doublets, 1 Hz": partial(_network, doublets=0.5, rate=1),
    "staggered bursts that saturate units": partial(
        _decay, rate=10, rate_spread=0.8, bursts=0.5, burst_seconds=0.02, burst_latency=0.008
    ),
}
# Without their synapses, these would tell nothing new.
BY_WIRING = {
    "strong chains and common drivers": partial(_network, strength=0.25, density=0.05, rate=8),
    "widely spread weights": partial(_network, strength_spread=0.9),
    "half the network unseen": partial(_network, hidden=30, strength=0.08),
    "half unseen, widely spread weights": partial(_network, hidden=30, strength_spread=0.9),
    "80% unseen": partial(_network, hidden=120, strength=0.08, density=0.03),
    "integrate-and-fire, 60% unseen": partial(lif_network, units=75, push=0.2),
}
PAIRS = {
    "no bursts": synapse_pairs,
    "the source bursts": partial(synapse_pairs, source_bursts=0.5),
    "both burst": partial(synapse_pairs, source_bursts=0.5, target_bursts=0.4),
    "the synapse tires in a burst": partial(synapse_pairs, source_bursts=0.5, tiring=0.35),
    "network bursts": partial(synapse_pairs, shared=0.3),
}
PUBLISHED_PAIRS = {
    "excitatory_strong_bursts": 0.0398,
    "excitatory_weak": 0.0053,
    "inhibitory_strong": -0.0046,
    "inhibitory_weak_bursts": -0.0018,
}
# No setting was chosen on these.
FIRST_SEED = 100


def quality(scores, chosen, weights):
    """Average precision and Matthews' correlation over the ordered pairs."""
    others = ~np.eye(len(weights), dtype=bool)
    truth = weights[others] != 0
    ranked = truth[np.argsort(-scores[others], kind="stable")]
    precision = (np.cumsum(ranked) / np.arange(1, len(ranked) + 1))[ranked].mean()
    correlation = np.corrcoef(chosen[others], truth)[0, 1] if chosen[others].any() else 0.0
    return [float(precision), float(correlation)]


def tspe(recording, signed):
    """Scores as [source, target], and those above the mean by one standard deviation."""
    # IDTxl brings mpi4py, and with no MPI library Elephant would then fail to load.
    sys.modules["mpi4py"] = None
    import neo
    import quantities as pq
    from elephant.conversion import BinnedSpikeTrain
    from elephant.functional_connectivity import total_spiking_probability_edges

    trains = [
        neo.SpikeTrain(recording.train(unit), recording.stop, "s") for unit in recording.units
    ]
    binned = BinnedSpikeTrain(trains, bin_size=1 * pq.ms, tolerance=None)
    scores = total_spiking_probability_edges(binned)[0].T
    scores = scores if signed else np.abs(scores)
    others = scores[~np.eye(len(scores), dtype=bool)]
    return scores, scores > others.mean() + others.std()


def neighbouring_lags(wiring):
    """Each 3 ms of lags from 1 to 10 against the 5 ms on either side, as a binomial test."""
    from scipy.stats import binom

    count = len(wiring.units)
    p = np.ones((count, count))
    for pair in zip(*np.nonzero(~np.eye(count, dtype=bool)), strict=True):
        lags, counts, *_ = wiring.correlogram(*pair)
        starts = np.flatnonzero(lags > 0)[:8]
        total = np.append(0, np.cumsum(counts))
        inner, outer = total[starts + 3] - total[starts], total[starts + 8] - total[starts - 5]
        tails = binom.sf(inner - 1, outer, 3 / 13), binom.cdf(inner, outer, 3 / 13)
        p[pair] = min(16 * np.min(tails), 1)
    return -p, p <= discovery_threshold(p[~np.eye(count, dtype=bool)], 0.02)


def _known_file(data):
    return next((data / "spikes/connectivity").glob("*.npz"))


_TSPE_PROGRAM = """
import sys, neo, numpy as np, quantities as pq
sys.modules["mpi4py"] = None
from elephant.conversion import BinnedSpikeTrain
from elephant.functional_connectivity import total_spiking_probability_edges
file = np.load(sys.argv[1])
times, ids = file["times"], file["ids"]
trains = [neo.SpikeTrain(times[ids == unit], 3600, "s") for unit in np.unique(ids)]
total_spiking_probability_edges(BinnedSpikeTrain(trains, bin_size=1 * pq.ms, tolerance=None))
"""


@case
def known_wiring(data):
    path, weights = _known_file(data), np.zeros((20, 20))
    with np.load(path) as file:
        for source, target, weight in file["marked_edges"]:
            weights[int(source), int(target)] = weight > 0
    recording = read(path)
    connectivity(recording)
    tspe(recording.restrict([(0, 60)]), signed=True)
    ours = timed(lambda: connectivity(recording, threads=1), 3)
    peer = timed(lambda: tspe(recording, signed=True), 3)
    command = run_process([*NEGENT, "spikes", "connectivity", path, "--threads", 1, "--json"])
    program = run_process([sys.executable, "-c", _TSPE_PROGRAM, path])
    wiring = ours.value

    def cost(call, process):
        return call.cpu_seconds, process.cpu_seconds, process.peak_mb

    return Section(
        "Connectivity on the file with known wiring",
        """20 units of a simulated network for an hour, 18 true edges (Donner et al. 2024). One
        thread; a call is the median of 3. TSPE is ranked by its signed score, as all true edges
        excite; it has no threshold, so it is cut at its mean plus one standard deviation.
        This file was in view while our defaults were chosen.""",
        ["method", "AP", "MCC", "call, CPU s", "command, CPU s", "peak MB"],
        [
            ["negent", *quality(wiring.score, wiring.significant, weights), *cost(ours, command)],
            ["Elephant TSPE", *quality(*peer.value, weights), *cost(peer, program)],
            ["neighbouring lags", *quality(*neighbouring_lags(wiring), weights), None, None, None],
        ],
    )


def network20(data):
    folder, weights = data / "spikes/known_wiring", np.zeros((20, 20))
    known = np.loadtxt(folder / "network20_edges.csv", delimiter=",", skiprows=1)
    weights[tuple(known[:, :2].astype(int).T)] = known[:, 2]
    return read(folder / "network20.csv.xz"), weights


def ca1(data):
    return read(data / "spikes/ca1/CA1_Data.mat", rate=20_000)


def strength_errors(wiring, weights):
    """For each true edge found: its strength over the truth, and whether its interval has that."""
    true = [(edge, weights[edge[:2]]) for edge in wiring.edges if weights[edge[:2]]]
    return [(e.strength / size, e.strength_low <= size <= e.strength_high) for e, size in true]


@case
def published(data):
    def interval(edge):
        return f"{edge.strength:.4f} ({edge.strength_low:.4f} to {edge.strength_high:.4f})"

    recording, weights = network20(data)
    wiring = connectivity(recording)
    ours = quality(wiring.score, wiring.significant, weights)[1]
    peer = quality(*tspe(recording, signed=False), weights)[1]
    rows = [["network20: MCC", ours, f"Elephant's TSPE: {peer:.3f}"]]
    for name, truth in PUBLISHED_PAIRS.items():
        (edge,) = connectivity(data / f"spikes/known_wiring/pair_{name}.csv.xz").edges
        rows.append([f"pair, {name.replace('_', ' ')}", interval(edge), f"true: {truth}"])
    edges = {edge[:2]: edge for edge in connectivity(ca1(data)).edges}
    for (source, target), theirs in {(4, 6): 0.061, (3, 5): 0.021}.items():
        found = interval(edges[source, target])
        rows.append([f"CA1: {source} to {target}", found, f"the authors': {theirs}"])
    echoes = sum(edge.sign > 0 and edge.source > 4 for edge in edges.values())
    rows.append(["CA1: excitatory edges from interneurons", echoes, "expected: 0"])
    return Section(
        "Connectivity on others' data",
        """network20 is a simulation with 38 edges of both signs (Ren et al. 2020). The four
        simulated pairs and the six units of mouse CA1 are those of Spivak et al. (2022); strengths
        are in spikes per spike, with 95% intervals. All were in view while our defaults were
        chosen.""",
        ["what", "negent", "against"],
        rows,
    )


@case
def strengths(data):
    rows, halves = [], {"epochs": [(0, 900), (900, 1800)], "compare": ["first", "second"]}
    for name, simulate in PAIRS.items():
        errors, false, changes = [], 0, []
        for seed in range(2 * FIRST_SEED, 2 * FIRST_SEED + 5):
            network = simulate(seed=seed)
            wiring = connectivity(network.recording, **halves)
            errors += strength_errors(wiring, network.weights)
            false += sum(network.weights[edge[1::-1]] > 0 for edge in wiring.edges)
            changes += [each.p < 0.05 for each in wiring.comparisons]
        ratios, covered = np.transpose(errors)
        measured = np.median(ratios), np.mean(abs(ratios - 1)), covered.mean(), np.mean(changes)
        rows.append([name, len(errors), false, *map(float, measured)])
    columns = ["pairs", "found of 100", "echoes", "median strength / true", "mean error"]
    return Section(
        "Connectivity: strengths and their intervals",
        """Pairs with one synapse of 0.02 to 0.2 spikes per spike, for 30 minutes, on seeds on which
        no setting was chosen. An echo is an edge back. No synapse changes between the two halves,
        which are compared.""",
        [*columns, "in the 95% interval", "halves with p < 0.05"],
        rows,
    )


@case
def simulated(data):
    rows = []
    for name, simulate in (BURSTING | OTHERS | BY_WIRING).items():
        runs = []
        for seed in range(FIRST_SEED, FIRST_SEED + 3):
            network = simulate(seed=seed)
            wiring = connectivity(network.recording)
            ours = wiring.score, wiring.significant
            peer = tspe(network.recording, signed=network.weights.min() >= 0)
            methods = ours, peer, neighbouring_lags(wiring)
            runs.append([x for method in methods for x in quality(*method, network.weights)])
        rows.append([name, *np.mean(runs, axis=0).tolist()])
    return Section(
        "Connectivity on simulated networks",
        """30 units for 10 or 15 minutes, from three simulators; means of 3 seeds on which no
        setting was chosen. TSPE is told whether there is inhibition: it is ranked by its signed
        score if not, and is cut at its mean plus one standard deviation. "Lags" is a
        binomial test of 3 ms of a correlogram against the 5 ms on either side, at our
        false-discovery rate.""",
        ["network", "AP", "MCC", "TSPE AP", "TSPE MCC", "lags AP", "lags MCC"],
        rows,
    )


@case
def no_synapses(data):
    rows = []
    for name, simulate in (BURSTING | OTHERS).items():
        networks = (simulate(density=0, seed=FIRST_SEED + run) for run in range(10))
        edges = np.array([len(connectivity(each.recording).edges) for each in networks])
        rows.append([name, np.count_nonzero(edges), int(edges.sum())])
    return Section(
        "Connectivity where there are no synapses",
        "The same networks without their synapses: 10 runs each, of 870 ordered pairs.",
        ["network", "runs with a false edge", "false edges in all"],
        rows,
    )


_CORRELOGRAM_PROGRAM = """
import sys, numpy as np
from spikeinterface.core import NumpySorting
from spikeinterface.postprocessing import compute_correlograms
file = np.load(sys.argv[1])
samples = (file["times"] * 30_000).astype(np.int64)
sorting = NumpySorting.from_samples_and_labels([samples], [file["ids"]], 30_000.0)
compute_correlograms(sorting, window_ms=100.0, bin_ms=1.0, method="numba", fast_mode="on", n_jobs=2)
"""


@case
def large(data):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "spikes.npz")
        for units, seconds in ((400, 360), (400, 3600)):
            options = {"density": 0.02, "strength": 0.02, "bursts": 0.2, "burst_seconds": 0.03}
            network = wired_network(
                units, seconds, rate=4, inhibitory=0.05, seed=FIRST_SEED, **options
            )
            recording = network.recording
            order = np.argsort(recording.times)
            ids = np.repeat(recording.units, np.diff(recording.offsets))
            np.savez(path, times=recording.times[order], ids=ids[order])
            ours = run_process([*NEGENT, "spikes", "connectivity", path, "--threads", 2, "--json"])
            peer = run_process([sys.executable, "-c", _CORRELOGRAM_PROGRAM, path])
            chosen = np.zeros((units, units))
            for edge in json.loads(ours.out)["edges"]:
                chosen[edge["source"], edge["target"]] = 1
            name = f"{units} units, {seconds} s, {len(ids):,} spikes"
            correlation = quality(chosen, chosen, network.weights)[1]
            rows.append([name, *ours[1:], correlation, peer.seconds, peer.peak_mb])
    return Section(
        "Connectivity of a large recording",
        """The whole command on two threads, from a .npz file of a bursting network. SpikeInterface,
        in its fast mode on two threads, only counts the same correlograms.""",
        ["input", "s", "CPU s", "peak MB", "MCC", "SpikeInterface, s", "its peak MB"],
        rows,
    )
