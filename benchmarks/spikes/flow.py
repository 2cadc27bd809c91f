"""Networks of continuous signals, against IDTxl and tigramite."""

import contextlib
import io
import json
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.harness import NEGENT, Section, case, run_process, timed
from benchmarks.spikes._signals import f1, published, recordings, strangers, unrelated
from negent.spikes import flow
from negent.spikes.datasets import coupled_signals

DELAYS = {"var_a": 5, "var_b": 5, "lorenz96_a": 2, "lorenz96_b": 2}
DELAYS |= {"returns_a": 3, "returns_b": 3, "fmri_sim7": 2, "fmri_sim19": 2}


def _idtxl(values, delays, estimator="JidtGaussianCMI", targets="all"):
    from idtxl import estimators_jidt
    from idtxl.data import Data
    from idtxl.multivariate_te import MultivariateTE

    estimator = getattr(estimators_jidt, estimator)  # by name, IDTxl would first load MPI
    settings = {"cmi_estimator": estimator, "max_lag_sources": delays, "min_lag_sources": 1}
    settings |= {"verbose": False, "fdr_correction": False}
    numpy_1 = mock.patch.dict(np.__dict__, issubclass_=issubclass)  # gone from NumPy 2
    with numpy_1, contextlib.redirect_stdout(io.StringIO()):
        found = MultivariateTE().analyse_network(settings, Data(values, "sp"), targets)
    edges = np.zeros((values.shape[1],) * 2, bool)
    for target in found.targets_analysed:
        edges[found.get_target_sources(target, fdr=False).astype(int), target] = True
    return edges


def _pcmci(values, delays):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    pcmci = PCMCI(DataFrame(values), ParCorr())
    p = pcmci.run_pcmci(tau_min=1, tau_max=delays, fdr_method="fdr_bh")["p_matrix"]
    return (p[:, :, 1:] <= 0.05).any(axis=2) & ~np.eye(len(p), dtype=bool)


@case
def known(data):
    warm = coupled_signals(2, 100).values
    flow(warm, estimator="ksg"), _idtxl(warm, 1), _pcmci(warm, 1)
    rows = []
    for name, delays in DELAYS.items():
        path, truth = published(data, name)
        values = pd.read_csv(path).to_numpy()
        ours = partial(flow, values, delays=delays, threads=1)
        runs = [timed(lambda ours=ours: ours().significant, 3), None, None, None]
        if name.startswith("lorenz"):
            runs[1] = timed(lambda ours=ours: ours(estimator="ksg").significant)
        if name.startswith("var"):
            runs[2] = timed(partial(_idtxl, values, delays))
        if not name.startswith("returns"):
            runs[3] = timed(partial(_pcmci, values, delays))
        cells = [run and f"{f1(run.value, truth):.2f} in {run.cpu_seconds:.3g} s" for run in runs]
        rows.append([name, "{1} x {0:,}".format(*values.shape), delays, *cells])
    method = """F1 of the ordered pairs and CPU time, from an array in memory, all warm. The files
    are Khanna and Tan's (2020) linear and Lorenz-96 systems, Kleinberg's (2013) returns, which
    have hidden common factors, and Smith et al.'s (2011) simulated fMRI. The linear and
    Lorenz-96 files were looked at in choosing the tests; the others were not. IDTxl has its
    Gaussian estimator and no correction across targets. PCMCI is tigramite's, with partial
    correlation and a false discovery rate of 0.05."""
    columns = ["file", "signals x rows", "delays", "gaussian", "ksg", "IDTxl", "PCMCI"]
    return Section("Flow: known networks", method, columns, rows)


@case
def ksg_speed(data):
    """IDTxl takes some eight CPU minutes."""
    values = pd.read_csv(published(data, "lorenz96_b")[0]).to_numpy()
    flow(values[:100, :2], estimator="ksg"), _idtxl(values[:100, :2], 1)
    ours = timed(lambda: flow(values, estimator="ksg", delays=2, threads=1)).cpu_seconds / 10
    peer = timed(lambda: _idtxl(values, 2, "JidtKraskovCMI", [0])).cpu_seconds
    method = """CPU seconds for a target of lorenz96_b at 2 delays: our mean over all ten, and
    IDTxl's first, with its own defaults (4 neighbours, 200 to 500 permutations)."""
    row = [ours, peer, peer / ours]
    return Section("Flow: speed of KSG", method, ["negent", "IDTxl", "ratio"], [row])


@case
def quiet(data):
    counts = {}
    for seed in range(1000, 1040):
        for name, values in unrelated(seed).items():
            counts.setdefault(name, [[], []])[0].append(len(flow(values, threads=1).edges))
    for seed in range(1000, 1006):
        for name, values in unrelated(seed, 800, 3).items():
            counts[name][1].append(len(flow(values, estimator="ksg", delays=2, threads=1).edges))
    folders = [tables[1::2] or tables for tables in recordings(data)]
    seeds, choices = range(1000, 1200), np.random.default_rng(0)
    triples = (choices.permutation(strangers(folders, seed, 800).T)[:3].T for seed in seeds[:60])
    counts["real signals"] = [
        [len(flow(strangers(folders, seed), threads=1).edges) for seed in seeds],
        [len(flow(values, estimator="ksg", delays=2, threads=1).edges) for values in triples],
    ]
    rows = [
        [name, *(f"{np.count_nonzero(runs)} of {len(runs)}" for runs in both)]
        for name, both in counts.items()
    ]
    method = """Tables with any edge, where no signal drives another; one in 20 is the aim. The
    Gaussian estimator gets 10 signals of 2,000 rows, and KSG 3 of 800 at 2 delays. The kinds
    were used in development, and the seeds were not. Shared spells of noise have a hidden driver
    that KSG rightly sees. Each real signal is a stretch of another source: plants, servers, a
    water network, heartbeats, spacecraft and more. Many have rhythms, some the same daily one.
    Where a source has several files, these are the half that was not used in development."""
    return Section("Flow: unrelated signals", method, ["signals", "gaussian", "ksg"], rows)


@case
def plants(data):
    folder, rows = data / "dreams/plants", []
    for name, plant in json.loads((folder / "plants.json").read_text()).items():
        edges = flow(folder / f"{name}-train.csv.gz", delays=10).edges
        forward, back = (
            [edge for edge in edges if edge.source in plant[one] and edge.target in plant[other]]
            for one, other in (("controls", "outputs"), ("outputs", "controls"))
        )
        bits = [sum(edge.bits for edge in found) + 0.0 for found in (forward, back)]
        rows.append([name, len(forward), bits[0], len(back), bits[1]])
    method = """Logs of plants whose controls are known, at 10 delays. They served to check the
    test's variance. An edge back to a control is false, unless a feedback loop was closed, as in
    emps."""
    columns = ["plant", "edges from controls to outputs", "their bits", "edges back", "their bits"]
    return Section("Flow: plants", method, columns, rows)


@case
def scaling(data):
    rows = []
    sizes = [(10, 1000), (10, 100_000), (10, 1_000_000), (100, 100_000), (500, 5000)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "signals.parquet")
        for estimator, size in [*(("gaussian", size) for size in sizes), ("ksg", (5, 200_000))]:
            values, delays = coupled_signals(*size, seed=1000)
            pd.DataFrame(values).rename(columns=str).to_parquet(path)
            flags = ["--estimator", estimator, "--threads", 1, "--json"]
            done, found = run_process([*NEGENT, "spikes", "flow", path, *flags]), delays < 0
            for edge in json.loads(done.out)["edges"]:
                found[int(edge["source"]), int(edge["target"])] = True
            rows.append([estimator, *size, f1(found, delays > 0), done.cpu_seconds, done.peak_mb])
    method = "The whole command on a Parquet file of `coupled_signals`, with one thread."
    columns = ["estimator", "signals", "rows", "F1", "CPU s", "peak MB"]
    return Section("Flow: time and memory", method, columns, rows)
