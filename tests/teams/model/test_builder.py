import math
import pickle

import networkx as nx
import numpy as np
import pytest
import scipy.sparse

from negent import InputError
from negent.teams import Model, Problem, coloring, from_graph, ising, max_cut, qubo
from negent.teams.model import constraints
from negent.teams.model.tables import Tables
from tests.teams.small_problems import Twin


@pytest.mark.parametrize("seed", range(40))
def test_scoring_equals_plain_functions(seed):
    twin = Twin(seed)
    assert twin.problem.totals(twin.decisions()) == pytest.approx(twin.costs(), abs=1e-9)


@pytest.mark.parametrize("default", [0, 2.5, 9, math.inf])
def test_sparse_factor_stays_sparse_and_equals_its_mapping(default):
    rng = np.random.default_rng(0)
    model = Model()
    x = model.variables("x", 40, 3)
    rows = np.where(rng.random((30, 40)) < 0.05, rng.integers(3, size=(30, 40)), 0)
    listed = {tuple(row): rng.choice([1, 4, 7, math.inf]) for row in rows.tolist()}
    model.factor(x, listed, default=default)
    problem = model.build()
    assert len(problem.tables.costs) <= 1
    near = np.where(rng.random(rows.shape) < 0.03, rng.integers(3, size=rows.shape), rows)
    tried = np.vstack([rows, near])
    assert problem.totals(tried) == [listed.get(tuple(row), default) for row in tried.tolist()]


def test_the_last_of_repeated_tuples_counts():
    for arity in 2, 30:
        tables, sums = constraints.sparse(range(arity), [2] * arity, [[0] * arity] * 2, [5, 3], 0)
        assert Problem([2] * arity, tables, sums).total(np.zeros(arity, int)) == 3


def test_names_handles_and_labels_are_interchangeable():
    model = Model(maximize=True)
    size = model.variable("size", [1, 2, 5])
    duty = model.variables("duty", (["Ann", "Bo"], 2), ["off", "on"])
    model.factor(["size", "duty[Bo,1]"], lambda size, duty: size * (duty == "on"))
    model.factor([size], {5: -1})
    model.require([duty[0, 0], size], lambda duty, size: duty == "off" or size < 5, weight=10)
    model.count(duty[0], "on", at_least=2, weight=0.5)
    problem = pickle.loads(pickle.dumps(model.build()))
    assignment = {"size": 5, "duty[Ann,0]": "on", "duty[Ann,1]": "off"}
    assignment |= {"duty[Bo,0]": "off", "duty[Bo,1]": "on"}
    assert list(problem.names) == list(assignment)
    assert problem.cost(assignment) == 5 - 1 - 10 - 0.5
    assert problem.given({"size": "2"}).cost(assignment) == -math.inf


def test_a_model_does_not_follow_later_changes_to_its_arrays():
    model, costs = Model(), np.array([[1.0, 2.0]])
    model.costs(model.variables("x", 1), costs)
    costs[:] = 0
    assert model.build().cost({"x[0]": 1}) == 2


def test_fractions_meet_a_hard_limit():
    model = Model()
    model.linear(model.variables("x", 3), [0.1, 0.1, 0.1], exactly=0.3)
    assert model.build().totals(np.array([[1, 1, 1], [1, 1, 0]])) == [0, math.inf]


def test_all_different_compares_labels_not_places():
    model = Model()
    a, b = model.variable("a", ["-", "x", "y"]), model.variable("b", ["y", "x", "-"])
    model.all_different([a, b], exempt=["-"])
    costs = [model.build().cost({"a": a, "b": b}) for a, b in ["yy", "-y", "--"]]
    assert costs == [math.inf, 0, 0]


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda m: m.variable("a"), "already a variable 'a'"),
        (lambda m: m.variable("x[1]"), "already a variable"),
        (lambda m: m.variables("x", 2), "already variables"),
        (lambda m: m.variable("c", []), "needs 1 to"),
        (lambda m: m.variable("c", [1, 1]), "twice"),
        (lambda m: m.variables("big", (10**6, 10**6)), "values"),
        (lambda m: m.factor(["c"], [0, 1]), "no variable 'c'"),
        (lambda m: m.factor([99], [0, 1]), "handles"),
        (lambda m: m.factor(["a"], [0, 1, 2]), r"shape \(2,\)"),
        (lambda m: m.factor(["a"], ["one", "two"]), "must be numbers"),
        (lambda m: m.factor(["a"], [0, math.nan]), "NaN"),
        (lambda m: m.factor(["a"], [0, -math.inf]), "infinitely good"),
        (lambda m: m.factor(["a"], {"maybe": 1}), "no value 'maybe'"),
        (lambda m: m.factor(range(41), lambda *values: 0), "too large"),
        (lambda m: m.factors([[0, 1]], np.zeros((3, 2, 2))), "expected costs"),
        (lambda m: m.linear(["a"], at_most=1), "must be numbers"),
        (lambda m: m.count(["a"], "maybe", at_most=1), "has the value 'maybe'"),
        (lambda m: m.count(["a"], "no"), "give either"),
        (lambda m: m.count(["a"], "no", at_least=2, at_most=1), "limits"),
        (lambda m: m.count(["a"], "no", at_most=0, weight=-1), "weight"),
        (lambda m: m.require(["a"], bool, weight=-1), "weight"),
        (lambda m: m.window(["a"], "no", 2, at_most=1), "length"),
    ],
)
def test_mistakes_are_named(act, cause):
    model = Model()
    model.variable("a", ["no", "yes"])
    model.variables("x", 40)
    with pytest.raises(InputError, match=cause):
        act(model)
        model.build()


def test_flat_arrays_are_checked_before_any_kernel_sees_them():
    with pytest.raises(InputError, match="fewer costs"):
        Problem([3, 3], Tables.stacked([[0, 1]], np.zeros((2, 2))))
    with pytest.raises(InputError, match="does not exist"):
        Problem([2], Tables.stacked([[0, 1]], np.zeros((2, 2))))


def test_graphs():
    graph = nx.Graph([("a", "b", {"weight": 2}), ("b", (1, 2), {"weight": -3}), ("a", (1, 2))])
    sides = {"a": 0, "b": 1, (1, 2): 0}
    assert max_cut(graph).build().cost(sides) == nx.cut_size(graph, {"b"}, weight="weight")
    assert coloring(graph, 2).build().cost(sides) == 1
    assert coloring(graph, 2, hard=True).build().cost(sides) == math.inf
    assert from_graph(graph, 2, [[0, 1], [5, math.inf]]).build().cost(sides) == 2 - 15


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array, dict])
def test_matrices(form):
    rng = np.random.default_rng(0)
    matrix, fields = rng.integers(-5, 6, (5, 5)), rng.integers(-5, 6, 5)
    given = dict(np.ndenumerate(matrix)) if form is dict else form(matrix)
    for x in rng.integers(2, size=(8, 5)):
        s = 2 * x - 1
        assert qubo(given, maximize=True).build().cost(dict(enumerate(x))) == x @ matrix @ x
        assert ising(given, fields).build().cost(dict(enumerate(s))) == s @ matrix @ s + fields @ s
