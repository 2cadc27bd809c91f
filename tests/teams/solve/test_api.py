import csv
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from negent import InputError
from negent.teams import Model, coloring, datasets, max_cut, read, solve
from negent.teams._solve import api, branch_and_bound
from negent.teams._solve.settings import Settings
from negent.teams.datasets.planning import workload_data
from tests.teams.small_problems import Twin


@pytest.fixture
def no_elimination(monkeypatch):
    """Leave the proof to the bound and the branching."""
    monkeypatch.setattr(api, "Settings", lambda: Settings(at_once=(0, 0, 0), order_tries=0))


def check_against_enumeration(problem, least):
    solution = solve(problem, work=10**6, threads=1)
    if least == math.inf:
        assert solution.infeasible and not (solution.feasible or solution.optimal)
        return
    assert solution.optimal
    assert solution.cost == solution.bound == problem.cost(solution.assignment)
    assert solution.cost == pytest.approx(least)
    assert all(bound <= least + 1e-9 for _, bound in solution.bound_history)


@pytest.mark.parametrize("seed", range(40))
def test_small_problems_are_solved_exactly(seed):
    twin = Twin(seed)
    check_against_enumeration(twin.problem, twin.costs().min())


@pytest.mark.parametrize("seed", range(40))
def test_search_agrees_with_enumeration(seed, no_elimination):
    twin = Twin(seed, variables=10, sums=seed % 2, hard=0.04, factors=45)
    check_against_enumeration(twin.problem, min(twin.problem.totals(twin.decisions())))


@pytest.mark.parametrize("seed", range(40))
def test_branching_alone_finds_the_optimum(seed):
    from negent.teams._solve import _branch_and_bound
    from negent.teams._solve.relaxation import Relaxation
    from negent.teams.model.lowering import lower

    twin = Twin(seed, variables=9, sums=seed % 2, hard=0.05, factors=30, whole=True)
    lowered, least = lower(twin.problem), min(twin.problem.totals(twin.decisions()))
    best = lowered.graph.forbidden
    if not len(lowered.variables):
        assert lowered.constant == least
        return
    relaxation = Relaxation(lowered, 0.15, Settings())
    for _ in range(seed % 4 * 10):
        relaxation.step()
    tree, status = branch_and_bound.Branching(lowered, relaxation, Settings()), None
    while status != _branch_and_bound.EXHAUSTED:
        assert tree.bound + lowered.constant <= least + 1e-9 or best + lowered.constant == least
        status, _ = tree.advance(best - 0.5, 2000.0)
        if status == _branch_and_bound.FOUND:
            assert lowered.cost(tree.decision) < best
            best = lowered.cost(tree.decision)
    assert (best + lowered.constant if best < lowered.graph.forbidden else math.inf) == least


@pytest.mark.parametrize("values", [3, 14])
def test_branching_equals_elimination(values, request):
    model = datasets.random_tables(60 // values + 2, values, 60, seed=values)
    exact = solve(model, work=10**6, threads=1)
    request.getfixturevalue("no_elimination")
    branched = solve(model, work=10**6, threads=1)
    assert exact.optimal and branched.optimal and exact.cost == branched.cost


def test_the_best_decision_is_not_made_of_the_likeliest_values():
    model = Model()
    with np.errstate(divide="ignore"):
        model.factor([model.variable("a"), model.variable("b")], -np.log([0, 3, 2, 2]))
    assert solve(model).assignment == {"a": 0, "b": 1}


def test_a_problem_without_variables_or_factors():
    assert solve(Model()).cost == 0
    model = Model()
    model.variable("a", ["only", "other"])
    assert solve(model).optimal


def test_reaching_the_upper_bound_is_infeasible(no_elimination):
    problem = datasets.random_tables(10, 3, 40).build()
    least = solve(problem, threads=1).cost
    assert solve(replace(problem, upper_bound=least + 1), threads=1).cost == least
    refused = solve(replace(problem, upper_bound=least), threads=1)
    assert refused.infeasible and not refused.conflict


def test_a_triangle_with_two_colours_names_its_three_edges():
    graph = nx.path_graph(30)
    graph.add_edge(11, 13)
    solution = solve(coloring(graph, 2, hard=True))
    assert solution.infeasible and solution.cost is None and solution.bound is None
    assert sorted(sorted(edge.variables) for edge in solution.conflict) == [
        [11, 12],
        [11, 13],
        [12, 13],
    ]


def test_too_few_people_is_proved_and_named():
    model = datasets.shift_roster(20, 7)
    model.count(np.arange(20) * 7 + 3, "off", at_least=12, name="training day")
    names = {constraint.name for constraint in solve(model, work=10**6, threads=1).conflict}
    assert "training day" in names
    assert names <= {"training day", *(f"{s} cover, day 3" for s in ("early", "late", "night"))}


def test_finding_nothing_is_not_infeasibility():
    rng, model = np.random.default_rng(0), Model()
    weights = rng.integers(10**12, size=60)
    model.linear(model.variables("x", 60), weights, exactly=weights[::2].sum())
    solution = solve(model, work=20_000, threads=1)
    assert not (solution.feasible or solution.infeasible or solution.optimal)
    assert solution.explain()[0].cost is None
    assert "may exist" in solution.summary()


def test_impossible_evidence_names_the_observations():
    model = Model()
    a, b, either, other = (model.variable(name) for name in ("a", "b", "either", "other"))
    model.require([a, b, either], lambda a, b, either: either == a | b)
    model.observe(other, 1)
    with pytest.raises(InputError, match=r"evidence is impossible: a=0, b=0, either=1$"):
        solve(model, evidence={"either": 1, "a": 0, "b": 0})


def test_the_costliest_factors_come_first():
    model = Model(maximize=True)
    a = model.variable("a")
    model.factor([a], [100, 110], name="gain")
    model.factor([a], [50, 49], name="slight")
    model.count([a], 1, at_most=0, weight=4, name="rule")
    assert solve(model).explain() == [("rule", ["a"], -4, 4), ("slight", ["a"], 49, 1)]


def test_a_roster_comes_within_a_percent_of_its_bound():
    model = datasets.shift_roster(12, 14)
    solution = solve(model, work=400_000, threads=1)
    assert solution.bound <= solution.cost <= 1.01 * solution.bound
    duty = solution[np.arange(12 * 14).reshape(12, 14)]
    assert not ((duty[:, :-1] == "night") & (duty[:, 1:] == "early")).any()


def test_an_assignment_agrees_with_an_integer_programme():
    from scipy.optimize import LinearConstraint, milp

    data = workload_data(24, 4)
    hours = LinearConstraint(np.tile(np.eye(4), 24) * data.hours.ravel(), ub=data.capacity)
    once = LinearConstraint(np.kron(np.eye(24), np.ones(4)), 1, 1)
    optimum = milp(data.cost.ravel(), constraints=[hours, once], integrality=1).fun
    solution = solve(data.model(), work=10**6, threads=1)
    assert solution.optimal and solution.cost == round(optimum)


def test_a_planted_colouring_is_found():
    solution = solve(datasets.planted_coloring(), work=10**6, threads=1)
    assert solution.optimal and solution.cost == 0


def test_long_clauses_stay_sparse_and_are_met():
    problem = datasets.random_clauses(200, 500, 60).build()
    assert solve(problem, work=10**5, threads=1).cost == 0


@pytest.mark.parametrize("threads", [1, 3])
def test_work_repeats_a_timed_run(threads):
    model = datasets.random_tables(150, 8, 900)
    timed = solve(model, time=0.1, threads=threads)
    again = solve(model, work=timed.work, threads=threads)
    assert (again.work, again.assignment) == (timed.work, timed.assignment)


def test_runs_do_not_affect_each_other():
    models = datasets.spin_glass(30), datasets.task_assignment(60, 5)

    def run(model):
        return solve(model, work=30_000, threads=2).assignment

    forwards = [run(model) for model in models]
    assert [run(model) for model in reversed(models)] == forwards[::-1]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, models)) == forwards


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_keeps_the_best_so_far(threads):
    def interrupt(stage, done, total):
        if done >= 20_000:
            raise KeyboardInterrupt

    model = datasets.spin_glass(40)
    stopped = solve(model, work=10**9, threads=threads, progress=interrupt)
    whole = solve(model, work=20_000, threads=threads)
    assert stopped.cost == whole.cost
    assert (stopped.to_dict()["interrupted"], whole.to_dict()["interrupted"]) == (True, False)


def test_ctrl_c_keeps_a_conflict_that_is_not_yet_small():
    def interrupt(stage, done, total):
        if stage == "naming the conflict":
            raise KeyboardInterrupt

    found = solve(coloring(nx.complete_graph(6), 2, hard=True), progress=interrupt)
    assert found.infeasible and found.interrupted and len(found.conflict) == 15


def test_whole_numbers_are_names_before_they_are_handles():
    model = coloring(nx.Graph([(2, 0), (0, 1)]), ["red", "blue"])
    model.observe(0, "red")
    solution = solve(model)
    assert solution[[0, 1, 2]] == ["red", "blue", "blue"]
    assert solution[np.arange(3)].tolist() == ["blue", "red", "blue"]


def test_a_target_stops_the_search():
    model = max_cut(nx.random_regular_graph(5, 400, seed=0))
    solution = solve(model, work=10**7, target=780, threads=1)
    assert solution.cost >= 780 and solution.work < 10**5


def test_a_start_survives_a_change():
    model = datasets.random_tables(150, 8, 900)
    before = solve(model, work=200_000, threads=1)
    assert solve(model, work=0, start=before).cost <= before.cost
    model.factor([0, model.variable("new", 3)], np.arange(24) % 5)
    model.require([1], lambda value: value != before[1])
    warm = solve(model, work=3000, threads=1, start=before)
    assert warm[1] != before[1]
    assert warm.cost < solve(model, work=3000, threads=1).cost
    assert (warm.decision[:150] == before.decision).mean() > 0.8


def test_a_start_decides_among_equals():
    model = coloring(nx.cycle_graph(6), ["red", "green", "blue"])
    start = dict(enumerate(["blue", "green", "red"] * 2))
    assert solve(model, start=start).assignment == start


@pytest.mark.parametrize(
    "options",
    [{"time": -1}, {"time": math.nan}, {"seed": -1}, {"threads": 0}, {"start": {"nobody": 1}}],
)
def test_bad_options(options):
    with pytest.raises(InputError):
        solve(datasets.spin_glass(3), **options)


def test_public_files(data):
    """No bound passes a known answer, and each of the small files is proved."""
    with (data / "teams" / "answers.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["task"] not in ("refuse", "marginals")]
    quick = "formats", "dcop/Simple", "dcop/graph", "pedigree/pedigree1", "protein/1aho"
    quick += "promedas/Promedas_70", "celar/CELAR6-SUB0", "colouring/queen"
    for row in rows:
        if not row["file"].startswith((*quick, "spot5", "maxsat", "maxcut/G11", "warehouse")):
            continue
        colors = int(row["task"][7:]) if row["task"].startswith("colour") else None
        problem, known = read(data / "teams" / row["file"], colors=colors), float(row["best_known"])
        proves = row["file"].startswith(quick)
        solution = solve(problem, work=10**6 if proves else 50_000, threads=1)
        sign = -1 if problem.maximize else 1
        assert sign * solution.bound <= sign * known + 1e-5 <= sign * solution.cost + 2e-5, row
        assert solution.optimal or not proves, row
