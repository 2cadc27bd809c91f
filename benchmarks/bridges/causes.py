"""`negent causes` on generated logs, beside co-occurrence counting and a Granger test."""

import json
import tempfile
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.harness import NEGENT, Section, case, run_process, timed
from negent import bridges

SETTINGS = [
    ("200,000 lines, a day, milliseconds", 200_000, 86_400, False),
    ("200,000 lines, a day, whole seconds", 200_000, 86_400, True),
    ("200,000 lines, an hour, whole seconds", 200_000, 3_600, True),
    ("20,000 lines, a day, milliseconds", 20_000, 86_400, False),
    ("1,000,000 lines, a day, milliseconds", 1_000_000, 86_400, False),
]
GRANGER_SAMPLE = 300


def scores(found, links):
    right = len(set(found) & set(links))
    return f"{right / max(len(found), 1):.2f} / {right / len(links):.2f}"


def co_occurrence(times, links):
    """Pairs ranked by lift within a window, at the window and the cut that score best."""
    best, best_f1 = [], 0
    span = max(train[-1] for train in times.values() if len(train))
    for window in (0.1, 1, 10, 60):
        lifts = {}
        for a, b in permutations(times, 2):
            source, target = times[a][:: len(times[a]) // 1000 + 1], times[b]
            near = (target.searchsorted(source + window) - target.searchsorted(source)).sum()
            lifts[a, b] = near / (1 + len(source) * len(target) * window / span)
        ranked = sorted(lifts, key=lifts.get, reverse=True)
        hits = np.cumsum([pair in links for pair in ranked])
        f1 = 2 * hits / (np.arange(1, len(hits) + 1) + len(links))
        if f1.max() > best_f1:
            best, best_f1 = ranked[: f1.argmax() + 1], f1.max()
    return scores(best, links)


def granger(times, links, seconds):
    """Every true link and a sample of the other pairs, which is scaled up for the precision."""
    from statsmodels.tools.sm_exceptions import InfeasibleTestError
    from statsmodels.tsa.stattools import grangercausalitytests

    counts = {kind: np.histogram(train, 8640, (0, seconds))[0] for kind, train in times.items()}
    others = [pair for pair in permutations(times, 2) if pair not in links]
    sample = np.random.default_rng(0).choice(others, GRANGER_SAMPLE, replace=False)

    def passes(a, b):
        try:
            result = grangercausalitytests(np.column_stack([counts[b], counts[a]]), [3])
        except InfeasibleTestError:  # a periodic target that its own past predicts exactly
            return False
        return result[3][0]["ssr_ftest"][1] < 0.05 / (len(others) + len(links))

    right = sum(passes(*pair) for pair in links)
    wrong = np.mean([passes(*pair) for pair in sample]) * len(others)
    return f"{right / max(right + wrong, 1):.2f} / {right / len(links):.2f}"


@case
def generated(data):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "app.log")
        path.write_text(bridges.datasets.linked_log(20, 5000).text)
        bridges.causes(path)  # compiles
        for seed, (name, lines, seconds, whole) in enumerate(SETTINGS, 100):
            text, links = bridges.datasets.linked_log(
                200, lines, seconds=seconds, whole_seconds=whole, seed=seed
            )
            path.write_text(text)
            run = run_process([*NEGENT, "causes", path, "--json"])
            call = timed(lambda: bridges.causes(path))
            found = {
                (edge["source_example"].split()[2], edge["target_example"].split()[2])
                for edge in json.loads(run.out)["edges"]
            }
            times, by_kind = bridges.datasets.linked_events(200, lines, seconds=seconds, seed=seed)
            peers = [co_occurrence(times, by_kind), granger(times, by_kind, seconds)]
            rows.append(
                [name, scores(found, links), *peers, call.seconds, run.seconds, run.peak_mb]
            )
    return Section(
        "Causes in generated logs",
        f"""Precision / recall of the links in `linked_log` with 200 templates, on seeds that were
        not used in development; two threads. Both peers get the true templates and exact times.
        Co-occurrence ranks pairs by lift, with the window (0.1 to 60 s) and the cut chosen on the
        truth. Granger is statsmodels' pairwise F test on 8,640 bins with 3 lags and Bonferroni's
        correction; its false links are scaled up from {GRANGER_SAMPLE} sampled pairs.""",
        ["log", "negent", "co-occurrence", "Granger", "call, s", "command, s", "peak MB"],
        rows,
    )
