"""CP-SAT on one worker: hand-written models for planners, and any problem of tables."""

import time
from typing import NamedTuple

import numpy as np
from ortools.sat.python import cp_model

from negent.teams.datasets.planning import BACKWARD_ROTATIONS, SHIFTS
from negent.teams.model.lowering import lower

# Costs that are not whole are rounded to this many parts of one.
PRECISION = 10**6


class Run(NamedTuple):
    """`trace` holds (seconds, cost), without the time to build the model."""

    trace: list
    bound: float
    proved: float | None

    def cost_at(self, seconds):
        return next((cost for when, cost in reversed(self.trace) if when <= seconds), None)


class _Tracer(cp_model.CpSolverSolutionCallback):
    def __init__(self, score):
        super().__init__()
        self.score, self.trace, self.began = score, [], time.perf_counter()

    def on_solution_callback(self):
        self.trace.append((time.perf_counter() - self.began, self.score(self)))


def run(model, seconds, linearization=2, score=lambda solver: round(solver.objective_value)):
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.linearization_level = linearization
    solver.parameters.max_time_in_seconds = seconds
    tracer = _Tracer(score)
    proved = solver.solve(model, tracer) == cp_model.OPTIMAL
    return Run(tracer.trace, solver.best_objective_bound, solver.wall_time if proved else None)


def _one_hot(model, shape):
    choice = np.array([model.new_bool_var("") for _ in range(np.prod(shape))]).reshape(shape)
    for row in choice.reshape(-1, shape[-1]):
        model.add_exactly_one(row.tolist())
    return choice


def _dot(variables, weights):
    return cp_model.LinearExpr.weighted_sum(variables.ravel().tolist(), weights.ravel().tolist())


def roster(data):
    model = cp_model.CpModel()
    people, days = data.leave.shape
    duty = _one_hot(model, (people, days, len(SHIFTS)))
    off, night = duty[..., SHIFTS.index("off")], duty[..., SHIFTS.index("night")]
    model.add_bool_and(off[data.leave].tolist())
    for (day, shift), wanted in np.ndenumerate(data.demand):
        model.add(sum(duty[:, day, shift + 1]) == int(wanted))
    for person in range(people):
        model.add_linear_constraint(days - sum(off[person]), *data.shifts)
        model.add(sum(night[person]) <= data.nights)
        for day in range(days - 1):
            for today, tomorrow in BACKWARD_ROTATIONS:
                first, second = SHIFTS.index(today), SHIFTS.index(tomorrow)
                model.add_at_most_one([duty[person, day, first], duty[person, day + 1, second]])
        for day in range(days - 5):
            model.add_bool_or(off[person, day : day + 6].tolist())
        for day in range(days - 3):
            model.add(sum(night[person, day : day + 4]) <= 3)
    model.minimize(_dot(duty, data.dislike))
    return model


def workload(data):
    model = cp_model.CpModel()
    owner = _one_hot(model, data.cost.shape)
    for person, capacity in enumerate(data.capacity):
        model.add(_dot(owner[:, person], data.hours[:, person]) <= int(capacity))
    model.minimize(_dot(owner, data.cost))
    return model


def run_tables(problem, seconds):
    """The tight encoding: a variable for each value and each allowed tuple, tied by equalities.

    If all tables only forbid, they become clauses.
    It starts from our lowering, so it gets our pruning for free. Costs are re-scored by us.
    """
    lowered = lower(problem)
    graph, model = lowered.graph, cp_model.CpModel()
    values = [_one_hot(model, (size,)) for size in graph.size]
    literals, costs = [*values], [graph.unary]
    only_forbidding = not graph.table[graph.table < graph.forbidden].any()
    for factor, start in enumerate(graph.table_start):
        scope = graph.scope[graph.scope_start[factor] : graph.scope_start[factor + 1]]
        table = graph.table[start : start + graph.size[scope].prod()].reshape(graph.size[scope])
        allowed = table < graph.forbidden
        if only_forbidding:  # from clauses, CP-SAT builds strong clique constraints
            for nogood in np.argwhere(~allowed):
                model.add_bool_or([~values[k][a] for k, a in zip(scope, nogood, strict=True)])
            continue
        tuples = np.array([model.new_bool_var("") for _ in range(allowed.sum())])
        for variable, column in zip(scope, allowed.nonzero(), strict=True):
            for value, literal in enumerate(values[variable]):
                model.add_exactly_one([*tuples[column == value], ~literal])
        literals.append(tuples)
        costs.append(table[allowed])
    scale = 1 if lowered.integral else PRECISION
    weights = np.rint(np.concatenate(costs) * scale).astype(np.int64)
    model.minimize(_dot(np.concatenate(literals), weights))

    def score(solver):
        decision = [np.argmax([solver.value(literal) for literal in row]) for row in values]
        return problem.objective(problem.total(lowered.expand(np.array(decision, np.int32))))

    result = run(model, seconds, score=score)
    return result._replace(bound=problem.objective(result.bound / scale + lowered.constant))
