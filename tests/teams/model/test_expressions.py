import copy
import functools
import operator
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from negent import InputError
from negent.teams import Model, beliefs, marginals, run, sample, solve
from negent.teams._solve.losses import marks
from negent.teams.model.lowering import lower

VALUES = np.array([[3, 0, 2], [1, 1, 3]])
LIKE_NUMPY = """x + 1; 2 - x; w * x; x / w; -x; abs(x - 2); x ** 2; x ** 3; x * x[::-1]; x @ w
w @ x.T; x @ x.T; x.dot(w); np.dot(w, x[0]); np.int64(2) * x[0, 0]; sum(x); sum(x.flat)
sum(x[0]) + sum(x[1]); x.sum(axis=(0, 1)); x.sum(-1, keepdims=True); np.sum(x, axis=0); x.mean(0)
x.max(); np.min(x, axis=1); np.ptp(x); x.cumsum(); np.cumsum(x, 1); np.diff(x); np.diff(x, 2)
np.clip(x, 1, 2); np.square(x); np.maximum(w, x); np.minimum(x, x[0]); np.triu(x)
np.count_nonzero(x, axis=1); np.isin(x + 1, [1, 4]); x == w; w != x; w < x; 2 >= x; x[0] > x[1]
x == 9; x <= [np.inf, -np.inf, 2]; x[:, None] == x; (x > 0) & (w > 1); (w > 1) | (x > 2)
(x > 0) ^ (x > 2); ~(x == 1); np.logical_and(x > 0, x < 3); (x > 2).any(0); np.all(x > 0, axis=1)
(x > 2).max(); np.where(x > 1, x, w); np.where(w > 1, x, 7); np.concatenate([[5], x[0] + 1])
np.append(x[0] * 2, 1); np.insert(x[0], 1, 9); np.column_stack([w, x[0]])
(x + 1).T.reshape(-1)[::2]; (2 * x)[VALUES > 1]; np.roll(x + w, 1); np.tile(x[0] > 0, 2)
x[:0].sum(0); np.array([x[0], x[1]]) * 2; np.sum([x[0], x[1]], axis=0); np.array([x, x]).sum()
sum(x.tolist()[0]); np.dot([x[0, 0], x[1, 1]], [1, 2]); np.c_[x[0], x[1]].sum(1)
x[0] + [x[1, 0], 2, x[0, 0] > 1]; x[0] == [x[1, 2], 0, 1]; pd.Series(w) * x[0]
x * pd.DataFrame(VALUES); (x[:0] > 0).all(0); x[:0] <= 1"""


@pytest.fixture(scope="module")
def solved():
    model = Model()
    x = model.variables("x", (2, 3), 4)
    model.add(x == VALUES)
    return x, solve(model, threads=1)


@pytest.mark.parametrize("text", LIKE_NUMPY.replace("\n", ";").split(";"))
def test_an_expression_has_the_value_that_numpy_gives(solved, text):
    x, solution = solved
    names = {"np": np, "pd": pd, "w": np.array([1, 2, 4]), "VALUES": VALUES}
    expression, expected = (eval(text.strip(), names | {"x": array}) for array in (x, VALUES))
    assert np.array_equal(solution[expression], expected)
    assert (np.asarray(solution[expression]).dtype == bool) == (np.asarray(expected).dtype == bool)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bool(n[0] <= 1)", "neither true nor false"),
        ("0 <= n.sum() <= 5", "neither true nor false"),
        ("any(x == 'a')", "neither true nor false"),
        ("max(n)", "neither true nor false"),
        ("x[0] == 'a' and x[1] == 'b'", "neither true nor false"),
        ("np.sum([n, n], axis=0) <= 1", "np.stack"),
        ("n + other", "another model"),
        ("n == other", "another model"),
        ("np.stack([n, other])", "another model"),
        ("model.add(other.sum() <= 1)", "another model"),
        ("model.minimize(other)", "another model"),
        ("solve(model)[other + 1]", "another model"),
        ("solve(model)[model.variable('late') + 1]", "added later"),
        ("x + 1", "'a', 'b' are no numbers"),
        ("x == 'c'", "none of these variables has the value 'c'"),
        ("x == 1", "none of these variables has the value 1"),
        ("x.isin(['a', 'c'])", "none of these"),
        ("x.map({'a': 1})", "a number for the value 'b'"),
        ("x.map({'A': 1}, default=0)", "none of these"),
        ("x.map([1, 2, 3])", "each of 2 values"),
        ("x.map([1, np.inf])", "finite"),
        ("n * np.nan", "finite"),
        ("n + [1, 2]", "do not broadcast"),
        ("n @ [1, 2]", "no matrix product"),
        ("n / n", "divided only by numbers"),
        ("n ** 0.5", "power"),
        ("n % 2", "map"),
        ("np.sqrt(n)", "np.sqrt does not take"),
        ("np.sort(n)", "np.sort does not take"),
        ("[5, 6, 7][n[0]]", r"x.map\(table\)"),
        ("n[n[0]]", r"x.map\(table\)"),
        ("np.asarray(n, int)", "no value"),
        ("np.zeros(3).__iadd__(n)", "cannot hold an expression"),
        ("model.add(n.sum())", "expected a condition"),
        ("n == 1 & n", "expected a condition"),
        ("model.add(n <= 1, weight=-1)", "0 or more"),
        ("model.add(n <= 1, weight=np.ones((2, 3)))", "cannot have"),
        ("model.add(n <= 1, priority=1)", "give it a `weight`"),
        ("model.minimize(n, priority='high')", "must be a number"),
        ("model.count(n + 1, 1, at_most=1)", "expected variables"),
        ("model.runs(x, 'a', at_least=3, at_most=2)", "the lesser first"),
        ("model.runs(x, at_most=2)", "expected a condition"),
        ("model.regular(x, {(0, 'c'): 0}, 0, [0])", "has the value 'c'"),
        ("model.regular(x, {(0, 'a'): 0}, 0, [1])", "accepting state 1"),
        ("model.regular(x, {(0, 'a'): 0}, 1, [0])", "leaves the start"),
        ("model.add((n @ [1e5, 1, 1]) ** 2 <= 5) or model.build()", "evenly spaced"),
    ],
)
def test_a_slip_is_named(text, message):
    model = Model()
    x, n = model.variables("x", 3, ["a", "b"]), model.variables("n", 3, 3)
    names = {"model": model, "x": x, "n": n, "other": Model().variables("n", 3, 3)}
    with pytest.raises(InputError, match=message):
        eval(text, globals() | names)


def test_labels_of_any_kind():
    model = Model()
    a, b = model.variable("a", ["x", (1, 2), None]), model.variable("b", [None, "y", "x"])
    both = np.stack([a, b])
    model.add(a != (1, 2), a != b, both.isin([None]).sum() == 1, weight=5)
    model.minimize(both.map({"x": [1, 3], "y": 2}, default=0))
    found = solve(model)
    assert (found.cost, found.assignment) == (1, {"a": "x", "b": None})
    assert found[both[:, None] == ["x", "y"]].tolist() == [[True, False], [False, False]]


def ward(people=("Ada", "Ben", "Cy"), days=7):
    model = Model()
    x = model.variables("duty", (people, days), ["off", "early", "late"])
    works = x != "off"
    model.add(x.map({"off": 0, "early": 8, "late": 10}).sum(axis=1) <= 40, name="contract")
    model.add((x == "early").sum(axis=0) >= 1, weight=100, name="cover")
    model.add((x[:, :-1] == "late").implies(x[:, 1:] != "early"), name="rest")
    model.add((works[:, 5] | works[:, 6]).sum() <= 1, name="weekend")
    model.runs(x, ["early", "late"], at_least=2, at_most=5, open_ends=True, name="stretch")
    return model, x


def test_a_conflict_is_in_the_users_own_words():
    model, x = ward()
    model.add(x[:2, 6] == "late", name="party")
    clash = {rule.name: rule.variables for rule in solve(model, threads=1).conflict}
    assert sorted(clash) == ["party[Ada]", "party[Ben]", "weekend"]
    assert clash["weekend"] == [f"duty[{who},{k}]" for who in ("Ada", "Ben", "Cy") for k in (5, 6)]


def test_broken_wishes_are_named_and_marked():
    model, x = ward()
    model.add(x[:, 2] != "early")
    model.add(x[1, 2] == "early", weight=3, name="Ben's wish")
    model.add((x != "off").sum(axis=1)[2] >= 6, weight=2)
    found = solve(model, work=300_000, target=105, threads=1)
    losses = [(factor.name, factor.cost) for factor in found.explain()]
    assert losses == [("cover[2]", 100), ("Ben's wish", 3), ("constraint 8", 2)]
    expected = np.zeros((4, 8))
    expected[3, 2], expected[1, 2], expected[2, 7] = 100, 3, 2
    assert marks(found._losses, x.indices).tolist() == expected.tolist()
    assert next(iter(found.figures())) == "The decision: duty"
    assert found.picture(x == "off").axes[0].get_yticklabels()[1].get_text() == "Ben"


def test_no_result_shows_a_helper():
    model, x = ward(people=("Ada", "Ben"))
    model.regular(x[0, :3], {(0, "off"): 0, (0, "early"): 1, (1, "early"): 0}, 0, [0])
    team = run(model, agents=2, rounds=20, threads=1)
    inferred = marginals(model), beliefs(model), sample(model, count=2)
    for result in solve(model, threads=1), team, *inferred:
        shown = result.to_dict(), result.to_frame().to_string(), result.previews(999)
        assert "helper" not in str(shown)
    assert len(team.owners) == x.size


def test_a_copy_of_a_model_goes_its_own_way():
    model = Model()
    x = model.variables("x", 3, 3)
    model.add(x.sum() >= 2)
    model.minimize(x.sum())
    twin, (thawed, y) = copy.deepcopy(model), pickle.loads(pickle.dumps((model, x)))
    twin.add(x.sum() >= 4)
    thawed.add(y.sum() >= 5)
    assert [solve(one).cost for one in (model, twin, thawed)] == [2, 4, 5]


def test_long_chains_need_no_recursion_and_no_helper():
    model = Model()
    x = model.variables("x", 1100, 3)
    model.add(functools.reduce(operator.or_, x == 2))
    total = sum(x)
    more, less = total + x[0], total - x[1]
    problem = model.build()
    assert len(problem.sums) == 1 and not problem.definitions
    assert [e.evaluate(np.ones(1100, int)) for e in (total, more, less)] == [1100, 1101, 1099]


def test_common_forms_need_no_helper_and_no_large_table():
    model = Model()
    x, queens = model.variables("x", (30, 20), 50), model.variables("queen", 60, 60)
    load, (i, j) = x.sum(axis=1), np.triu_indices(60, 1)
    model.add(load.max() <= 900, abs(load - 500) <= 400, (x[:, 0] == 1).implies(load == 300))
    model.add(load == 400, (x[:, 1] == 2).implies(load >= 100), weight=2)
    model.minimize((load - 9) ** 2 + abs(load - 5) + np.maximum(load - 600, 0) ** 2 + (load > 700))
    model.add(abs(queens[i] - queens[j]) != j - i)
    problem = model.build()
    assert not problem.definitions
    assert len(problem.tables.costs) == 59 * 60**2


def test_an_automaton_of_many_states():
    model = Model()
    x = model.variables("x", 6, 4)
    moves = {(rest, v): (4 * rest + v) % 1999 for rest in range(1999) for v in range(4)}
    model.regular(x, moves, 0, [7])
    problem, digits = model.build(), np.indices([4] * 6).reshape(6, -1).T[::500]
    assert len(problem.tables.costs) < 20_000
    for word in [*digits, [0, 0, 0, 0, 1, 3], [1, 3, 3, 1, 1, 2]]:
        # Pruning alone finds the states, so each has just one value.
        lowered = lower(replace(problem, evidence=dict(enumerate(word))))
        assert not len(lowered.variables)
        assert (lowered.constant == 0) == (np.polyval(word, 4) % 1999 == 7)
