"""What each stage of `flow` gains."""

from dataclasses import replace

import numpy as np

from benchmarks.harness import Section, case
from benchmarks.spikes._signals import f1, lorenz96, networks, unrelated
from negent.core.parallel import workers
from negent.spikes._flow.api import Question, infer
from negent.spikes._flow.reading import Columns
from negent.spikes._flow.settings import Settings

SEEDS = range(2000, 2006)
CHANGES = {
    "none": {},
    "no other drivers given": {"entry_level": 0},
    "no trend": {"trend_degree": 0},
    "no cycles": {"most_cycles": 0},
    "wild values kept": {"wild_ranges": np.inf},
    "own past as long as the delays": {"longest_history": 1},
    "no unit-root test": {"unit_root_cost": 0},
    "usual variance": {"robust_below": 0},
    "filled rows used": {"least_kept": 1},
}


def _edges(values, changes, **question):
    columns = Columns(list(map(str, range(values.shape[1]))), values.T.copy(), {})
    with workers(1) as pool:
        return infer(
            columns, Question(**question), replace(Settings(), **changes), pool
        ).significant


@case
def stages(data):
    nulls, known, rows = list(map(unrelated, SEEDS)), list(map(networks, SEEDS)), []
    f1s = {}
    for name, changes in CHANGES.items():
        false = [[_edges(values, changes).sum() for values in one.values()] for one in nulls]
        scores = [[f1(_edges(v, changes), truth) for v, truth in one.values()] for one in known]
        false, scores = np.mean(false, axis=0), np.mean(scores, axis=0)
        losses = f1s.setdefault("whole", scores) - scores
        worst = f"{false.max():.1f}, {list(nulls[0])[false.argmax()]}"
        loss = f"{losses.max():.2f}, {list(known[0])[losses.argmax()]}" if losses.any() else None
        rows.append([name, false.mean(), worst, scores.mean(), loss])
    method = f"""The Gaussian estimator with one stage off, on {len(SEEDS)} seeds of generated
    tables that were not tuned on: {len(nulls[0])} kinds with no edge, and 9 with a known
    network, three of them nonlinear."""
    columns = ["change", "false edges with none true", "most, in", "F1", "largest loss, in"]
    return Section("Flow: ablations", method, columns, rows)


@case
def ksg(data):
    tables = [
        unrelated(seed, 800, 3)[kind] for seed in SEEDS for kind in ("on or off", "mostly zero")
    ]
    values, truth = networks(SEEDS[0], 1000, 6)["linear"]
    chaos, ring = lorenz96(np.random.default_rng(SEEDS[0]), 1000, 8, forcing=25)
    rows = [
        [
            name,
            sum(_edges(table, changes, estimator="ksg", delays=2).sum() for table in tables),
            f1(_edges(values, changes, estimator="ksg"), truth),
            f1(_edges(np.array(chaos), changes, estimator="ksg", delays=2), ring > 0),
        ]
        for name, changes in {
            "none": {},
            "switches detrended": {"tied_share": 1},
            "4 neighbours": {"neighbours": 4},
            "no test for chains within a row": {"relayed_below": 0},
        }.items()
    ]
    method = """False edges in 12 tables of 3 unrelated signals with many ties, and F1 on one table
    of 6 signals with linear edges and on a Lorenz-96 ring of 8 at a forcing of 25; none was tuned
    on."""
    columns = ["change", "false edges", "F1, linear", "F1, Lorenz-96"]
    return Section("Flow: ablations of KSG", method, columns, rows)
