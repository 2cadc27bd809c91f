from dataclasses import replace

import numpy as np
import pytest

from negent.teams import Model
from negent.teams.model.lowering import lower
from tests.teams.small_problems import Twin, every_decision, lowered_twins


def feasible_costs(lowered):
    """{the problem's decision: total} as the lowered arrays see it."""
    costs = {
        tuple(lowered.expand(decision)): lowered.cost(decision) + lowered.constant
        for decision in every_decision(lowered)
        if lowered.cost(decision) < lowered.graph.forbidden
    }
    return costs if lowered.constant < np.inf else {}


@pytest.mark.parametrize("seed", range(80))
def test_every_feasible_decision_keeps_its_cost(seed):
    twin = Twin(seed, sums=seed % 4 > 0)
    evidence = {0: twin.sizes[0] - 1} if seed % 3 == 0 else {}
    expected = {
        tuple(decision): cost
        for decision, cost in zip(twin.decisions(), twin.costs(), strict=True)
        if cost < np.inf and all(decision[k] == value for k, value in evidence.items())
    }
    assert feasible_costs(lower(replace(twin.problem, evidence=evidence))) == pytest.approx(
        expected
    )


def test_restriction_keeps_the_costs_of_what_is_left():
    rng = np.random.default_rng(0)
    for lowered, decisions, costs in lowered_twins(30):
        alive = rng.random(len(lowered.values)) < 0.85
        kept = alive[lowered.graph.first[:-1] + decisions].all(axis=1)
        kept &= costs < lowered.graph.forbidden
        expected = dict(zip(map(tuple, decisions[kept]), costs[kept], strict=True))
        assert feasible_costs(lowered.restricted(alive)) == pytest.approx(expected)


def test_equal_tables_are_stored_once_and_covered_ones_are_added_in():
    model = Model()
    x = model.variables("x", 300, 20)
    model.factors(np.column_stack([x[:-1], x[1:]]), np.tile(np.eye(20), (299, 1, 1)))
    assert len(lower(model.build()).graph.table) == 400
    model.factor(x[[2, 0, 1]], np.arange(8000))
    assert len(lower(model.build()).graph.table_start) == 299 - 2 + 1


def test_a_shared_table_keeps_its_direction_and_its_floor():
    rng, model = np.random.default_rng(0), Model()
    x = model.variables("x", 30, 9)
    model.factors(rng.choice(x, (80, 2)), rng.integers(5, 99, (9, 9)))
    model.require([x[0]], lambda value: value != 3)
    problem = model.build()
    lowered = lower(problem)
    for decision in rng.integers(8, size=(20, 30), dtype=np.int32):
        assert lowered.cost(decision) + lowered.constant == problem.total(lowered.expand(decision))


def test_tables_outgrow_the_first_pool():
    model = Model()
    x = model.variables("x", 60, 3)
    pairs = np.column_stack([x[:-1], x[1:]])
    for k in range(1, 8):
        model.factors(pairs[::k], np.arange(9).reshape(3, 3) ** k % 11)
    problem, decision = model.build(), np.arange(60, dtype=np.int32) % 3
    lowered = lower(problem)
    assert lowered.cost(decision) + lowered.constant == problem.total(decision)
