"""`teams solve` and `run` on plans, beside CP-SAT; and max-cut beside dwave-samplers."""

from statistics import mean
from time import process_time
from types import SimpleNamespace
from unittest import mock

import networkx as nx
import numpy as np

from benchmarks.harness import Section, case, timed
from benchmarks.teams import planning_problems as plans
from negent.core.io.files import read_text
from negent.teams import clock, max_cut, read, run, solve

SECONDS = 10
PEER = "CP-SAT 9.15 has one worker and a hand-written model, whose building is not timed."


def _solved(problem, seconds=SECONDS, **options):
    """Within CPU seconds, as the peers are. Also returns those that it took."""
    with mock.patch.object(clock, "time", SimpleNamespace(perf_counter=process_time)):
        solution = solve(problem, time=seconds, threads=1, **options)
    return solution, f"{solution.seconds:.1f}"


def _peer(model, seconds=SECONDS, level=2):
    from benchmarks.teams import cpsat

    found = cpsat.run(model, seconds, level)
    return found.trace[-1][1] if found.trace else None, found.proved is not None


def _marked(cost, proved):
    return "none" if cost is None else f"{cost:,}" + "*" * proved


def _checked(path, solution):
    """The cost, which must be what the file's rules give."""
    if not solution.feasible:
        return None
    table = plans.roster_tables(path)
    people, days = len(table["STAFF"]), int(table["HORIZON"][0][0])
    duties = np.reshape(list(solution.assignment.values())[: people * days], (people, days))
    assert plans.roster_cost(path, duties.tolist()) == solution.cost
    return solution.cost


@case
def rosters(data):
    from benchmarks.teams import cpsat

    rows, gaps = [], []
    for number, best in plans.ROSTERS.items():
        path, times = plans.roster_path(data, number), 6 if number == 23 else 1
        ours, seconds = _solved(problem := read(path), times * SECONDS)
        gaps += [_checked(path, ours) / best - 1]
        theirs = _peer(cpsat.public_roster(plans.roster_tables(path)), times * SECONDS)
        helped = team = None
        if number <= 21:
            found, took = _solved(plans.roster_with_helpers(path), target=1.03 * best)
            helped = f"{_marked(_checked(path, found), False)} in {took} s"
            team = _marked(_checked(path, run(problem, threads=1)), False)
        cells = _marked(ours.cost, ours.optimal), f"{gaps[-1]:+.1%}", f"{ours.bound:,}", seconds
        rows.append([number, f"{best:,}", *cells, _marked(*theirs), helped, team])
    method = f"""Curtois and Qu's shift scheduling, on one thread; each roster is scored again from
        its file. `solve` and CP-SAT have {SECONDS} CPU seconds each, or six times that on 23.
        {PEER} It runs at linearization level 2. * is proved. "Helpers" is `solve` on a model of
        tables and helper variables, until it is within 3%; `run` has its defaults. Up to 21,
        `solve` ends {mean(gaps[:-1]):.2%} above the best known on average. Rosters 1, 3, 5, 11
        and 17 were not used in tuning."""
    columns = ["roster", "best known", "`solve`", "above", "bound", "CPU s", "CP-SAT"]
    return Section("Public rosters", method, [*columns, "helpers", "`run`"], rows)


@case
def other_plans(data):
    from benchmarks.teams import cpsat

    rows = []

    def compare(name, best, problem, model, level=1):
        ours, seconds = _solved(problem, target=None if name.startswith("exams") else best)
        cells = _marked(ours.cost, ours.optimal), f"{ours.cost / best - 1:+.2%}", seconds
        rows.append([name, f"{best:,.0f}", *cells, _marked(*_peer(model, level=level))])

    for name, (slots, best) in plans.EXAMS.items():
        pairs, shared, students = plans.exam_pairs(data, name)
        model = cpsat.exams(pairs, shared, slots)
        compare(f"exams, {name}", best * students, plans.exams(data, name), model)
    for name, best in plans.QAP.items():
        model = cpsat.quadratic_assignment(*plans.qap_matrices(data, name))
        compare(f"QAP, {name}", best, plans.quadratic_assignment(data, name), model)
    for one in plans.packing_cases(data)[:5]:
        facts = one["sizes"], one["capacity"], 60
        least = -(-sum(one["sizes"]) // one["capacity"])
        compare(f"packing, {one['name']}", least, plans.packing(*facts), cpsat.packing(*facts), 2)
    path = data / "teams" / "planning" / "maxsat" / "staff-scheduling-1.wcnf.xz"
    compare("staff-scheduling-1.wcnf", 607, read(path), cpsat.clauses(read_text(path)))
    method = f"""One thread and {SECONDS} CPU seconds each. {PEER} Its
        models of exams and QAP look costs up in tables, which does not suit it. * is proved. The
        best known costs of hec-s-92 and ear-f-83 are approximate. Except on exams, `solve` stops
        at the best known cost. nug30 and the packings were not used in tuning."""
    columns = ["problem", "best known", "`solve`", "above", "CPU s", "CP-SAT"]
    return Section("Exams, QAP, packing and clauses", method, columns, rows)


@case
def loads(data):
    from benchmarks.teams import cpsat

    rows, rng = [], np.random.default_rng(2027)
    for tasks, people, alike in (20, 4, True), (24, 6, True), (30, 5, False), (60, 8, False):
        hours = rng.integers(5, 100, (tasks, 1 if alike else people)) * np.ones(people, int)
        ours, seconds = _solved(plans.fair_loads(hours), SECONDS / 2)
        heaviest = _peer(cpsat.fair_loads(hours), SECONDS / 2)
        squares = _peer(cpsat.fair_loads(hours, heaviest[0]), SECONDS / 2)
        name = f"{tasks} tasks, {people} {'like' if alike else 'unlike'} people"
        costs = " then ".join(f"{cost:,}" for cost in ours.costs) + "*" * ours.optimal
        rows.append([name, costs, seconds, f"{_marked(*heaviest)} then {_marked(*squares)}"])
    ours, seconds = _solved(plans.assignment(rng.integers(1000, size=(1000, 1000))))
    rows.append(["assignment, 1,000 x 1,000", _marked(ours.cost, ours.optimal), seconds, "not run"])
    method = f"""The heaviest load, then the sum of squared loads, on generated cases. One thread;
        `solve` has {SECONDS // 2} CPU seconds, and CP-SAT as many for each priority. * is
        proved."""
    return Section("Fair loads", method, ["problem", "`solve`", "CPU s", "CP-SAT"], rows)


@case
def cuts(data):
    from dwave.samplers import SimulatedAnnealingSampler

    names = "G1", "G11", "G14", "G22", "G55"
    problems = {n: read(next((data / "teams" / "maxcut").glob(f"{n}.mc*"))) for n in names}
    graphs = {
        "random, 10,000 x 20,000": nx.gnm_random_graph(10_000, 20_000, seed=7),
        "3-regular, 20,000": nx.random_regular_graph(3, 20_000, seed=7),
        "scale-free, 10,000": nx.barabasi_albert_graph(10_000, 4, seed=7),
        "random, 7,000 x 41,000": nx.gnm_random_graph(7000, 41_000, seed=8),
        "random, 50,000 x 150,000": nx.gnm_random_graph(50_000, 150_000, seed=8),
    }
    problems |= {name: max_cut(graph).build() for name, graph in graphs.items()}
    rows = []
    for name, problem in problems.items():
        tables, couplings = problem.tables, {}
        for (one, two), start in zip(
            tables.scope.reshape(-1, 2).tolist(), tables.table_start, strict=True
        ):
            couplings[one, two] = tables.costs[start] - tables.costs[start + 1]

        def sampled(sweeps, couplings=couplings):
            sampler = SimulatedAnnealingSampler()
            return timed(lambda: sampler.sample_ising({}, couplings, num_sweeps=sweeps, seed=1))

        trial = 50_000_000 // len(problem.sizes)
        found = sampled(int(5 * trial / (sampled(trial).cpu_seconds - sampled(1).cpu_seconds)))
        theirs = round((sum(couplings.values()) - found.value.first.energy) / 2)
        ours, seconds = _solved(problem, 1)
        cells = f"{theirs:,}", f"{found.cpu_seconds:.1f}", f"{ours.cost / theirs - 1:+.2%}"
        rows.append([name, f"{ours.cost:,}", seconds, *cells])
    method = """One thread. `solve` has one CPU second; dwave-samplers 1.8 has one run of
        simulated annealing with about 5 s of sweeps. Higher is better.
        The last two graphs are fresh; the others were used in tuning."""
    columns = ["graph", "`solve`", "CPU s", "dwave-samplers", "CPU s", "we are ahead by"]
    return Section("Max-cut against dwave-samplers", method, columns, rows)
