import math
from dataclasses import replace

import numpy as np
import pytest

from negent.teams import Model, datasets
from negent.teams.model.lowering import lower
from negent.teams.rows.agents import RowAgents, Schedule
from negent.teams.rows.automata import Division, compile_rows
from negent.teams.rows.settings import RowSettings
from tests.teams.small_problems import every_decision


def divided(lowered, **changes):
    *_, division = compile_rows(lowered, replace(RowSettings(), **changes))
    return division if isinstance(division, Division) else None


def played(division, sweeps=200, **changes):
    schedule = Schedule.of(division, replace(RowSettings(), **changes))
    agents = RowAgents(division, range(len(division.rows)), schedule, np.random.default_rng(0))
    agents.sweep(schedule.at(np.arange(sweeps) / sweeps))
    return agents, agents.state.best[np.argsort(agents.variables)]


def random_rows(seed, rows, length, values):
    """Rules of order, long sums and shared sums of every kind, on variables in a random order."""
    rng, model = np.random.default_rng(seed), Model()
    x = model.variables("x", rows * length, values)[rng.permutation(rows * length)].reshape(
        rows, -1
    )
    unit = rng.choice([1, 1, 0.5, 0.37])
    model.costs(x, unit * rng.integers(-3, 9, (rows, length, values)))

    def bound(scope):
        numbers = rng.integers(-2, 4, values) * rng.choice([1, 0.25, 1 / 7])
        total, middle = scope.map(dict(enumerate(numbers))).sum(), numbers.mean() * len(scope)
        kind, limit = rng.integers(6), round(middle + rng.normal())
        if kind == 0:
            model.minimize((total - limit) ** 2)
        elif kind == 1:
            model.minimize(3 * (total >= limit))
        else:
            weight = rng.choice([2, math.inf])
            model.add(total <= limit + 1, weight=weight)
            if kind > 3:
                model.add(total >= limit - 1, weight=weight)

    for row in x:
        table = np.where(rng.random((values, values)) < 0.1, np.inf, rng.integers(3, size=values))
        model.factors(np.column_stack([row[:-1], row[1:]]), table * (1 + np.eye(values)))
        model.runs(
            row, [0], at_least=2, at_most=3, open_ends=True, weight=rng.choice([3, math.inf])
        )
        for _ in range(rng.integers(1, 4)):
            bound(row)
    for column in x.T if rows > 1 else ():
        bound(column)
    if rows > 1:
        model.factor(x[:2, 0], rng.integers(4, size=(values, values)))
    return lower(model.build())


@pytest.mark.parametrize("cells", [1, 1000])
@pytest.mark.parametrize("shape", [(1, 8, 3), (2, 4, 3), (2, 7, 2)])
def test_bounds_and_records_against_enumeration(shape, cells):
    tried = solved = 0
    for seed in range(12):
        lowered = random_rows(seed, *shape)
        if len(lowered.variables) < 3 or not (division := divided(lowered, row_cells=cells)):
            continue
        least = min(map(lowered.cost, every_decision(lowered)))
        agents, best = played(division)
        bound, record, tried = agents.bound()[0], agents.state.record[0], tried + 1
        if least >= lowered.graph.forbidden:
            assert record == math.inf
            solved += 1
            continue
        assert bound <= least + 1e-9
        assert record == math.inf or record == pytest.approx(lowered.cost(best), abs=1e-4)
        solved += record == pytest.approx(least, abs=1e-4)
        if not len(division.priced):  # dynamic programming alone is exact
            assert bound == pytest.approx(least, abs=1e-3) and record == pytest.approx(least)
    assert tried >= 5 and solved >= 0.75 * tried


def people_of(division, days):
    """The people, by the user's variables, that each row holds."""
    own = [division.lowered.variables[row.variables] for row in division.rows]
    return [set(days[variables[variables < len(days)]].tolist()) for variables in own]


def ward(people, days, rules):
    rng, model = np.random.default_rng(0), Model()
    order = rng.permutation(people * days)
    x = model.variables("x", people * days, ["off", "day", "night"])[order].reshape(people, days)
    model.costs(x, rng.integers(5, size=(people, days, 3)))
    model.add((x == "night").sum(axis=0) == people // 4)
    model.add((x == "day").sum(axis=0) >= people // 3, weight=20)
    rules(model, x)
    return lower(model.build()), np.argsort(order) // days


def windows(model, x):
    for row in x:
        model.window(row, "off", 7, at_least=2)


def automata(model, x):
    steps = {(k, "off"): 0 for k in range(4)}
    steps |= {(k, shift): k + 1 for k in range(3) for shift in ("day", "night")}
    for row in x:
        model.regular(row, steps, 0, range(4))


def weekends_and_a_budget(model, x):
    works = x != "off"
    model.add((x[:, :-1] == "night").implies(x[:, 1:] != "day"))
    model.add(works.reshape(len(x), -1, 7)[:, :, 5:].any(axis=2).sum(axis=1) <= 3)
    model.add(works.sum() <= 0.65 * x.size)
    model.add(~(works[0] & works[1]))
    for row in x:
        model.runs(row, ["day", "night"], at_least=2, at_most=5, open_ends=True)


@pytest.mark.parametrize("people", [5, 12])
@pytest.mark.parametrize("rules", [windows, automata, weekends_and_a_budget])
def test_rows_are_found_among_shuffled_variables(rules, people):
    lowered, person = ward(people, 28, rules)
    division = divided(lowered)
    assert sorted(map(list, people_of(division, person))) == [[k] for k in range(people)]
    assert max(row.nodes.max() for row in division.rows) <= 40
    agents, best = played(division, 600)
    assert agents.bound()[0] <= lowered.cost(best) < lowered.graph.forbidden


def test_rows_are_found_among_yes_or_no_variables():
    model = Model()
    x = model.variables("x", (10, 21, 3))
    model.add(x.sum(axis=2) <= 1)
    model.add(x[:, :-1, 2] + x[:, 1:, 0] <= 1)
    model.add(x.sum(axis=(1, 2)) <= 14)
    model.add(x.sum(axis=0) >= 2, weight=10)
    for day in range(16):
        model.add(x[:, day : day + 6].sum(axis=(1, 2)) <= 5)
    division = divided(lower(model.build()))
    assert sorted(map(list, people_of(division, np.arange(630) // 63))) == [[k] for k in range(10)]
    assert division.lowered.cost(played(division)[1]) == 0


def test_a_long_count_does_not_fold_a_row_with_helpers():
    model, shape = Model(), (3, 90)
    duty, works, late = (model.variables(n, shape, k) for n, k in [("d", 3), ("w", 2), ("l", 2)])
    for helper, table in (works, [0, 1, 1]), (late, [0, 0, 1]):
        pairs = np.column_stack([duty.ravel(), helper.ravel()])
        model.factors(pairs, np.where(np.eye(2)[table], 0, np.inf))
    for person in range(3):
        for days in duty[person, :30], duty[person, 32:]:  # as if two days off cut the row
            model.factors(np.column_stack([days[:-1], days[1:]]), np.eye(3))
        for days in works[person, :30], works[person, 32:]:
            model.window(days, 0, 6, at_least=1)
        model.count(duty[person], 1, at_most=30)
        model.count(late[person], 1, at_most=20)
    for day in duty.T:
        model.count(day, 1, at_least=1, weight=3)
    assert max(row.nodes.max() for row in divided(lower(model.build())).rows) <= 30


def test_problems_without_rows():
    assert divided(lower(datasets.spin_glass(10).build())) is None
    assert divided(lower(datasets.task_assignment(60, 5).build())) is None


def test_prices_matter():
    lowered = lower(datasets.shift_roster(20, 28).build())
    division = divided(lowered)
    agents, best = played(division, 400)
    assert lowered.cost(best) + lowered.constant < 1.01 * (agents.bound()[0] + lowered.constant)
    unpriced = played(division, 400, perception=0, price_moves=(0, 0))[1]
    assert lowered.cost(unpriced) > lowered.cost(best)
