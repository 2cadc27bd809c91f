"""The heuristics for plans: rows, Kempe chains, matching, weighting, propagation; the horizon."""

import math
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from benchmarks.teams import planning_problems as plans
from negent.teams import Model, datasets, max_cut, read, solve
from negent.teams._solve import api, kempe, matching, propagation, weighting
from negent.teams._solve.fusion import Incumbent
from negent.teams._solve.goal import Goal
from negent.teams._solve.horizon import Pace
from negent.teams._solve.relaxation import Relaxation
from negent.teams._solve.settings import Settings
from negent.teams._solve.volume import volume_bound
from negent.teams.inference.landscape import Landscape, glass_temperature
from negent.teams.inference.ordering import loopiness
from negent.teams.model.lowering import lower
from tests.teams.small_problems import every_decision, lowered_twins


def incumbent(lowered, start=None):
    rng, settings = np.random.default_rng(0), Settings()
    landscape, goal = Landscape.of(lowered, rng, settings), Goal(lowered.graph.forbidden, 0, False)
    return Incumbent(landscape, goal, landscape.valley if start is None else start, rng, settings)


def alone(heuristic, best, work=3e6):
    """The best cost that one heuristic reaches, or infinity."""
    for draw in heuristic(best):
        if draw is not None:
            best.accept(draw)
        if best.work > work:
            break
    return best.cost if best.feasible else math.inf


def least_of(lowered):
    least = min(map(lowered.cost, every_decision(lowered)))
    return least if least < lowered.graph.forbidden else math.inf


def test_weighting_alone_finds_the_optimum():
    found = [
        alone(weighting.weighted_search, incumbent(lowered))
        == pytest.approx(costs.min() if costs.min() < lowered.graph.forbidden else math.inf)
        for lowered, _, costs in lowered_twins(60)
        if lowered.rows is not None
    ]
    assert len(found) > 10 and np.mean(found) > 0.8


@pytest.mark.parametrize("seed", range(12))
def test_propagation_alone_finds_the_optimum(seed):
    rng, model = np.random.default_rng(seed), Model()
    x = model.variables("x", 11)
    model.costs(x, rng.integers(6, size=(11, 2)))
    for arity in [2, 3, 4] * 3:
        table = np.where(rng.random(2**arity) < 0.12, np.inf, rng.integers(4, size=2**arity))
        model.factor(x[rng.permutation(11)[:arity]], table)
    for weight in math.inf, 2:
        model.linear(x, rng.integers(-3, 4, 11), at_least=-1, at_most=2, weight=weight)
    lowered = lower(model.build())
    assert alone(propagation.propagating_anneals, incumbent(lowered), 2e7) == least_of(lowered)


@pytest.mark.parametrize("seed", range(6))
def test_kempe_chains_keep_the_rules_and_count_the_cost(seed):
    rng, model = np.random.default_rng(seed), Model()
    x = model.variables("x", 9, 5)
    model.costs(x, np.where(rng.random((9, 5)) < 0.1, np.inf, rng.integers(9, size=(9, 5))))
    for pair in combinations(range(9), 2):
        differ = np.where(np.eye(5) * (rng.random() < 0.3), np.inf, 0)
        model.factor(x[list(pair)], rng.integers(9, size=(5, 5)) + differ)
    model.all_different(x[:4])
    model.count(x, 0, at_most=2)
    model.count(x, 1, at_least=3, weight=4)
    lowered, exact = lower(problem := model.build()), solve(problem, work=10**6, threads=1)
    best = incumbent(lowered, lowered.contract(exact.decision))
    chains = kempe._Chains(best, kempe._classes(lowered))
    chains.start(best.decision)
    costs = set()
    for _ in range(50):
        chains.sweep(np.array([20.0]))
        assert (
            chains.walk.table_cost == lowered.cost(chains.walk.decision) < lowered.graph.forbidden
        )
        costs.add(chains.walk.table_cost)
    assert len(costs) > 10


def test_a_quadratic_assignment_against_enumeration():
    (flow, distance), model = np.random.default_rng(0).integers(9, size=(2, 8, 8)), Model()
    place = model.variables("place", 8, 8)
    model.factors(place[np.argwhere(flow)], flow[flow != 0][:, None, None] * distance)
    model.all_different(place)
    orders, lowered = np.array(list(permutations(range(8)))), lower(model.build())
    least = (flow * distance[orders[:, :, None], orders[:, None]]).sum(axis=(1, 2)).min()
    best = incumbent(lowered, np.arange(8, dtype=np.int32))
    assert alone(kempe.kempe_anneals, best, 5e7) + lowered.constant == least


@pytest.mark.parametrize("seed", range(20))
def test_a_matching_is_a_bound_and_without_tables_the_optimum(seed):
    rng, model = np.random.default_rng(seed), Model()
    x = model.variables("x", 6, 4)
    model.costs(x, np.where(rng.random((6, 4)) < 0.1, np.inf, rng.integers(20, size=(6, 4))))
    for value in range(3 + seed % 2):
        model.count(x, value, at_most=rng.integers(1, 3))
    if tables := seed % 3 == 0:
        model.factor(x[:2], rng.integers(9, size=(4, 4)))
    best = incumbent(lowered := lower(model.build()))
    cost, least = alone(matching.matchings, best), least_of(lowered)
    assert best.bound <= least and (tables or (cost == least and best.settled))


def test_a_large_assignment_is_proved():
    costs = np.random.default_rng(0).integers(1, 1000, size=(300, 300))
    costs[np.arange(300), np.random.default_rng(1).permutation(300)] = 0
    costs += np.arange(300)
    solution = solve(plans.assignment(costs), work=10**5, threads=1)
    assert solution.optimal and solution.cost == sum(range(300))


@pytest.mark.parametrize("seed", range(10))
def test_the_volume_bound_against_enumeration(seed):
    sizes = np.random.default_rng(seed).integers(2, 8, 6)
    lowered = lower(plans.packing(sizes, 10, 4))
    assert volume_bound(lowered) == pytest.approx(sizes.sum() / 10)
    assert volume_bound(lowered) <= least_of(lowered) + 1e-9


def test_a_tight_packing_is_found_and_proved():
    cuts = np.sort(np.random.default_rng(0).integers(1, 100, (15, 3)))
    sizes = np.diff(cuts, prepend=0, append=100).ravel()
    solution = solve(plans.packing(sizes[sizes > 0], 100, 20), work=3 * 10**6, threads=1)
    assert solution.optimal and solution.cost == 15


def test_fair_loads_against_enumeration():
    hours = np.random.default_rng(0).integers(1, 30, (9, 3))
    owners = np.array(list(product(range(3), repeat=9)))
    loads = ((owners[:, :, None] == np.arange(3)) * hours).sum(axis=1)
    least = min(zip(loads.max(axis=1), (loads**2).sum(axis=1), strict=True))
    assert tuple(solve(plans.fair_loads(hours), work=10**6, threads=1).costs) == least


@pytest.mark.parametrize("seed", range(16))
def test_squares_are_bounded_and_branched_on_against_enumeration(seed, monkeypatch):
    rng, model = np.random.default_rng(seed), Model()
    hours, wanted = rng.integers(-4, 20, (7, 3)) / (1 + seed % 2), rng.integers(40, size=3) / 2
    loads = ((model.variables("x", 7, 3)[:, None] == np.arange(3)) * hours).sum(axis=0)
    model.minimize((np.array([1, 2, 3]) * (loads - wanted) ** 2).sum())
    owners = np.array(list(product(range(3), repeat=7)))
    misses = ((owners[:, :, None] == np.arange(3)) * hours).sum(axis=1) - wanted
    least = (misses**2 @ [1, 2, 3]).min()
    monkeypatch.setattr(api, "Settings", lambda: Settings(at_once=(0, 0, 0), order_tries=0))
    solution = solve(model, work=10**6, threads=1)
    assert solution.optimal and solution.cost == pytest.approx(least)
    assert all(bound <= least + 1e-9 for _, bound in solution.bound_history)
    relaxation = Relaxation(lowered := lower(model.build()), 0.15, Settings())
    for _ in range(60):
        relaxation.step()
    assert relaxation.bound + lowered.constant <= least + 1e-9


def test_the_bound_on_squared_loads_is_that_of_even_loads():
    hours, model = np.random.default_rng(0).integers(5, 100, (40, 1)), Model()
    loads = ((model.variables("x", 40, 6)[:, None] == np.arange(6)) * hours).sum(axis=0)
    model.minimize((loads**2).sum())
    even = (hours.sum() + np.arange(6)) // 6
    solution = solve(model, work=10**6, threads=1)
    assert solution.optimal and solution.bound == even @ even


@pytest.mark.parametrize("seed", range(8))
def test_a_matching_equals_scipys(seed):
    rng = np.random.default_rng(seed)
    costs = rng.integers(10 ** (1 + seed % 3), size=(30, 30 + seed % 2 * 9)).astype(float)
    costs[rng.random(costs.shape) < 0.3] = np.inf
    best = incumbent(lowered := lower(plans.assignment(costs)))
    cost = alone(matching.matchings, best, math.inf) + lowered.constant
    assert cost == costs[linear_sum_assignment(costs)].sum() and best.settled


def test_the_glass_temperature_of_a_regular_graph():
    best = incumbent(lower(max_cut(nx.random_regular_graph(5, 200, seed=0)).build()))
    # A cut edge gains 1, so J is 1/2; and freezing begins where 4 tanh(J / T)^2 = 1.
    assert glass_temperature(best.landscape) == pytest.approx(0.5 / math.atanh(0.5), rel=0.1)


def test_a_grid_has_more_loops_than_a_random_graph():
    rng, graphs = (
        np.random.default_rng(0),
        [nx.grid_graph((70, 70)), nx.gnm_random_graph(5000, 10**4, 0)],
    )
    grid, random = (loopiness(lower(max_cut(one).build()).graph, 200, rng) for one in graphs)
    assert grid > 1 > Settings().tree_like[1] > random


def test_a_run_is_hurried_to_end_at_the_horizon():
    best = incumbent(lower(datasets.spin_glass(5).build()))
    best.horizon, pace, steps = 1e9, Pace(best, 1e12), []
    for progress in pace:
        pace.spend(1e5 * len(progress))
        best.work += 2e5 * len(progress)  # the other heuristics
        steps += progress.tolist()
    assert best.work == pytest.approx(1e9, rel=0.02) and steps == sorted(steps)
    assert steps[len(steps) // 2] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("threads", [1, 2])
def test_the_work_of_a_stopped_run_names_its_horizon(threads):
    def interrupt(stage, done, total):
        if done >= 300_000:
            raise KeyboardInterrupt

    model = datasets.random_tables(150, 8, 900)
    stopped = solve(model, work=500_000, threads=threads, progress=interrupt)
    again = solve(model, work=stopped.work, threads=threads)
    assert (again.work, again.assignment) == (stopped.work, stopped.assignment)
    assert [cost for _, cost in again.history] == [cost for _, cost in stopped.history]


@pytest.mark.parametrize("state", [read, plans.roster_with_helpers])
def test_a_public_roster(data, state):
    path = plans.roster_path(data, 7)
    solution = solve(state(path), work=10**6, threads=1)
    duties = np.reshape(list(solution.assignment.values())[: 20 * 28], (20, 28))
    assert plans.roster_cost(path, duties.tolist()) == solution.cost <= 1.03 * 1056
    assert 0.95 * 1056 < solution.bound <= 1056
