"""`teams solve` against toulbar2 and CP-SAT, and how it scales."""

import json
import math
import statistics
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path

from benchmarks.harness import NEGENT, Section, case, cold_environment, run_process, timed
from benchmarks.teams import suite, toulbar2
from negent.teams import datasets, read, solve
from negent.teams.datasets.planning import roster_data, workload_data
from negent.teams.formats.writing import write

_MILLION = """
import json
from negent.teams import datasets, solve
solve(datasets.spin_glass(60), work=50_000, threads=1)
solution = solve(datasets.spin_glass({side}).build(), time={seconds}, threads=1)
print(json.dumps([solution.history[0], solution.cost, solution.seconds]))
"""


def _text(cost):
    return "none" if cost is None else f"{cost:.9g}"


def _at(solution, seconds):
    return next((cost for when, cost in reversed(solution.history) if when <= seconds), None)


def _compare(ours, theirs, maximize):
    """1 if ours is better, 0 if equal, -1 if worse."""
    if ours is None or theirs is None:
        return (ours is not None) - (theirs is not None)
    gain = (ours - theirs) * (1 if maximize else -1)
    return 0 if abs(gain) <= 1e-7 * abs(theirs) else int(math.copysign(1, gain))


def _time_to(problem, cost, seed):
    target = cost + (-1 if problem.maximize else 1) * 1e-7 * abs(cost)
    solution = solve(problem, time=suite.SECONDS, target=target, seed=seed, threads=1)
    reached = _compare(solution.cost, cost, problem.maximize) >= 0
    return solution.history[-1][0] if reached else math.inf


def _warm_up():
    for model in datasets.spin_glass(40), datasets.random_tables(), datasets.shift_roster(12, 14):
        solve(model, work=100_000, threads=1)


@case
def against_toulbar2(data):
    _warm_up()
    rows, ratios, verdicts, open_verdicts, slow_ratios = [], [], [], [], []
    for entry in suite.files(data):
        problem, runs = entry.problem(), entry.toulbar2()
        ours, early = solve(problem, time=3, threads=1), toulbar2.best_at(runs, 3)[0]
        final, when = toulbar2.best_at(runs, suite.SECONDS)
        sooner = statistics.median(_time_to(problem, final, seed) for seed in range(3))
        ratios.append(when / sooner)
        slow_ratios += ratios[-1:] * (when > 0.25)
        verdicts.append(_compare(_at(ours, 3), early, problem.maximize))
        proved = toulbar2.proof_time(runs)
        open_verdicts += verdicts[-1:] * (proved is None or proved > 3)
        costs = _text(_at(ours, 3)) + "*" * ours.optimal, _text(early)
        final = _text(final) + "*" * (proved is not None)
        rows.append([entry.name, *costs, final, when, sooner, ratios[-1]])
    count = len(rows)
    method = f"""One thread each, on the public files, which we also tuned on.
        toulbar2 is the best of four modes (default, VNS, PILS, INCOP),
        each given the full time; its times are CPU seconds, ours wall seconds, both after
        reading.
        * is proved optimal. Max-cut is maximised.
        Our time to reach its 10 s cost is the median of 3 seeds.
        At 3 s we are better, equal, worse on {verdicts.count(1)}, {verdicts.count(0)},
        {verdicts.count(-1)} of {count}; better on {open_verdicts.count(1)} of the
        {len(open_verdicts)} that it has not proved by then. We reach its 10 s cost within 10 s on
        {sum(ratio > 0 for ratio in ratios)}, {statistics.median(ratios):.1f} times sooner at the
        median, and 5 times or more on {sum(ratio >= 5 for ratio in ratios)}: on
        {sum(ratio >= 5 for ratio in slow_ratios)} of the {len(slow_ratios)} that take it over
        0.25 s."""
    columns = ["problem", "ours, 3 s", "toulbar2, 3 s", "toulbar2, 10 s", "it gets there, s"]
    return Section("teams solve against toulbar2", method, [*columns, "we do, s", "ratio"], rows)


@case
def generated_families(data):
    families = {
        "spin glass, 60 x 60": datasets.spin_glass(60, seed=71),
        "Potts, 40 x 40 x 8": datasets.potts_image(seed=71),
        "400 random tables, 100 x 10": datasets.random_tables(seed=71),
        "300 ternary tables, 150 x 4": datasets.random_tables(150, 4, 300, 3, seed=71),
        "planted colouring, 400 x 4": datasets.planted_coloring(400, seed=71),
        "weighted MaxSAT, 1,000 clauses": datasets.random_clauses(seed=71),
        "radio frequencies, 120 x 12": datasets.radio_frequencies(seed=71),
        "diagnosis, 200 faults": datasets.fault_diagnosis(200, 500, seed=71),
    }
    _warm_up()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, model in families.items():
            # Both solve the file, so that they agree on the unit of cost.
            write(model.build(), path := Path(folder, "family.wcsp"))
            problem, runs = read(path), toulbar2.run_modes(path, 3)
            ours, (cost, when) = solve(problem, time=3, threads=1), toulbar2.best_at(runs, 3)
            theirs = _text(cost) + "*" * (toulbar2.proof_time(runs) is not None)
            ratio = None if cost is None else when / _time_to(problem, cost, 0)
            rows.append([name, _text(_at(ours, 3)) + "*" * ours.optimal, theirs, when, ratio])
    method = """One thread and 3 s each, against the best of toulbar2's four modes, on a seed
        that was not used in tuning. Lower is better, and * is proved optimal."""
    columns = ["problem", "ours", "toulbar2", "it gets there, s", "we do, times sooner"]
    return Section("teams solve against toulbar2 on generated families", method, columns, rows)


@case
def proofs(data):
    _warm_up()
    rows, samples = [], []
    for small in False, True:
        for entry in suite.files(data, small=small):
            runs = [entry.toulbar2_mode("default")] if small else entry.toulbar2()
            if (proved := toulbar2.proof_time(runs)) is not None and proved <= 1:
                ours = solve(entry.problem(), time=10, threads=1)
                row = [entry.name, proved, ours.seconds if ours.optimal else "not in 10"]
                (samples if small and ours.optimal else rows).append(row)
    failed = sum(isinstance(row[2], str) for row in rows)
    total = len(rows) + len(samples)
    rows.append(
        [f"{len(samples)} small files, slowest", *map(max, [*zip(*samples, strict=True)][1:])]
    )
    method = f"""Seconds to prove optimality on one thread, for the files that toulbar2 proves
        within 1 s. We prove {total - failed} of {total}."""
    return Section("teams solve: proofs", method, ["problem", "toulbar2", "ours"], rows)


def _planning(title, cases):
    from benchmarks.teams import cpsat

    _warm_up()
    rows = []
    for name, facts, encode in cases:
        ours = solve(facts.model().build(), time=10, threads=1)
        model = getattr(cpsat, encode)(facts)
        runs = [cpsat.run(model, 10, level) for level in (2, 1)]
        first = min((run.trace[0][0] for run in runs if run.trace), default="none")
        costs = [
            min((cost for run in runs if (cost := run.cost_at(limit)) is not None), default=None)
            for limit in (5, 10)
        ]
        proved = min((run.proved for run in runs if run.proved), default=None)
        bound = max(run.bound for run in runs)
        our_costs = _at(ours, 5), _at(ours, 10), ours.bound
        rows.append([name, "ours", ours.history[0][0], *map(_text, our_costs), None])
        rows.append(["", "CP-SAT", first, *map(_text, [*costs, bound]), proved])
    method = """One thread each, 10 s, without building the model. CP-SAT has a hand-written model
        and the better of linearization levels 1 and 2. The seeds were not used in tuning."""
    columns = ["problem", "solver", "feasible, s", "5 s", "10 s", "bound", "proved, s"]
    return Section(title, method, columns, rows)


@case
def planning(data):
    cases = [
        ("roster, 30 x 28", roster_data(seed=100), "roster"),
        ("assignment, 200 x 10", workload_data(seed=100), "workload"),
        ("the same, correlated", workload_data(correlated=True, seed=100), "workload"),
    ]
    return _planning("teams solve against CP-SAT", cases)


@case
def planning_large(data):
    cases = [
        ("roster, 900 x 28", roster_data(900, seed=100), "roster"),
        ("assignment, 6000 x 10", workload_data(6000, seed=100), "workload"),
    ]
    return _planning("teams solve against CP-SAT, 30 times larger", cases)


@case
def cpsat_on_files(data):
    from benchmarks.teams import cpsat

    _warm_up()
    names = "505", "pedigree9", "Grids_26", "Grids_18"
    rows = []
    for entry in suite.files(data):
        if any(name in entry.name for name in names):
            ours = solve(problem := entry.problem(), time=10, threads=1)
            theirs = cpsat.run_tables(problem, 10)
            found = theirs.trace[-1][0] if theirs.trace else None
            our_proof = ours.seconds if ours.optimal else None
            their_cost = _text(theirs.cost_at(10))
            row = [_text(ours.cost), ours.history[-1][0], our_proof, their_cost]
            rows.append([entry.name, *row, found, theirs.proved])
    method = """One thread each, 10 s. CP-SAT has a variable for each value and each allowed tuple
        (or clauses, if all tables only forbid),
        linearization level 2, and starts from our pruned tables; building its model is not
        timed."""
    columns = [
        "problem",
        "our cost",
        "found, s",
        "proved, s",
        "CP-SAT cost",
        "found, s",
        "proved, s",
    ]
    return Section("teams solve against CP-SAT on the files", method, columns, rows)


def _work_rate(model, threads=1):
    solution = solve(model, time=3, threads=threads)
    return solution.work / solution.seconds


@case
def threads(data):
    _warm_up()
    rows = []
    models = {
        "spin glass, 100 x 100": datasets.spin_glass(100),
        "random tables, 100 x 10": datasets.random_tables(100, 10, 1000),
        "roster, 30 x 28": datasets.shift_roster(),
    }
    with get_context("spawn").Pool(2, _warm_up) as processes:
        processes.map(_work_rate, [datasets.spin_glass(40)] * 2, chunksize=1)
        for name, model in models.items():
            one, two = _work_rate(model), _work_rate(model, 2)
            apart = sum(processes.map(_work_rate, [model] * 2, chunksize=1))
            rows.append([name, one, two / one, apart / one])
    method = """Counted work per second over a 3 s run. Two separate processes at once show what
        the machine's second core can give."""
    columns = ["problem", "one thread", "two threads, ratio", "two processes, ratio"]
    return Section("teams solve on two threads", method, columns, rows)


@case
def scale(data):
    rows = []
    for side in 100, 316, 1000:
        run = run_process([sys.executable, "-c", _MILLION.format(side=side, seconds=side / 100)])
        (first, first_cost), cost, seconds = json.loads(run.out)
        per_spin = first_cost / side**2, cost / side**2
        rows.append([f"{side**2:,}", first, per_spin[0], seconds, per_spin[1], run.peak_mb])
    method = """A square spin glass on one thread, timed from the built problem. Costs are per
        variable; the peak is that of the whole process, building included."""
    columns = ["variables", "first decision, s", "its cost", "run, s", "cost", "peak MB"]
    return Section("teams solve up to a million variables", method, columns, rows)


@case
def commands(data):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "solve, 9 variables": (datasets.spin_glass(3), ["solve"]),
            "solve --time 1, 100 variables": (datasets.random_tables(), ["solve", "--time", 1]),
        }
        for index, (name, (model, (job, *options))) in enumerate(jobs.items()):
            write(model.build(), path := Path(folder, f"{index}.wcsp"))
            empty_cache = cold_environment(Path(folder, f"cache{index}"))
            command = [*NEGENT, "teams", job, path, *options, "--json"]
            cold, warm = (run_process(command, env=empty_cache) for _ in range(2))
            rows.append([name, cold.seconds, warm.seconds, warm.peak_mb])
    model = datasets.spin_glass(3)
    solve(model)
    rows.append(
        ["solve(model) in Python, 9 variables", None, timed(lambda: solve(model), 5).seconds, None]
    )
    method = "Wall seconds of the whole command: with every cache empty, and then again."
    return Section("teams solve: start-up", method, ["job", "first run", "later", "peak MB"], rows)
