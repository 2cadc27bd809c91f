"""CP-SAT on one worker: hand-written models for planners, and any problem of tables."""

import threading
import time
from typing import NamedTuple

import numpy as np
from ortools.sat.python import cp_model

from negent.teams.datasets.planning import BACKWARD_ROTATIONS, SHIFTS
from negent.teams.model.lowering import lower

# Costs that are not whole are rounded to this many parts of one.
PRECISION = 10**6


class Run(NamedTuple):
    """`trace` holds (CPU seconds, cost), without the time to build the model."""

    trace: list
    bound: float
    proved: float | None

    def cost_at(self, seconds):
        return next((cost for when, cost in reversed(self.trace) if when <= seconds), None)


class _Tracer(cp_model.CpSolverSolutionCallback):
    def __init__(self, score):
        super().__init__()
        self.score, self.trace, self.began = score, [], time.process_time()

    def on_solution_callback(self):
        self.trace.append((time.process_time() - self.began, self.score(self)))


def run(model, seconds, linearization=2, score=lambda solver: round(solver.objective_value)):
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.linearization_level = linearization
    tracer, done = _Tracer(score), threading.Event()

    def stop_in_time():
        """Its own limit is wall time, which on a busy machine would leave it less of a core."""
        while not done.wait(0.02):
            if time.process_time() - tracer.began > seconds:
                solver.stop_search()

    threading.Thread(target=stop_in_time, daemon=True).start()
    try:
        proved = solver.solve(model, tracer) == cp_model.OPTIMAL
    finally:
        done.set()
    spent = time.process_time() - tracer.began
    return Run(tracer.trace, solver.best_objective_bound, spent if proved else None)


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


def public_roster(table):
    """One-hot shifts, with clauses for the runs. `table` holds the file's sections."""
    model, days = cp_model.CpModel(), int(table["HORIZON"][0][0])
    shift = {"off": 0} | {row[0]: k + 1 for k, row in enumerate(table["SHIFTS"])}
    minutes = np.array([0] + [int(row[1]) for row in table["SHIFTS"]])
    duty = {row[0]: _one_hot(model, (days, len(shift))) for row in table["STAFF"]}
    for name, counts, *limits in table["STAFF"]:
        most, least, longest, shortest, rest, weekends = map(int, limits)
        row, off = duty[name], duty[name][:, 0].tolist()
        for label, count in (item.split("=") for item in counts.split("|")):
            model.add(sum(row[:, shift[label]]) <= int(count))
        model.add_linear_constraint(_dot(row, np.tile(minutes, days)), least, most)
        worked = [model.new_bool_var("") for _ in range(days // 7)]
        model.add(sum(worked) <= weekends)
        for day in range(days):
            for label, _, banned in table["SHIFTS"] if day else ():
                later = [row[day, shift[after]] for after in banned.split("|") if after]
                model.add_at_most_one([row[day - 1, shift[label]], *later])
            if day % 7 >= 5:
                model.add_bool_or([off[day], worked[day // 7]])
            if day + longest < days:
                model.add_bool_or(off[day : day + longest + 1])
            for later in range(day + 2, min(day + shortest + 1, days)):
                model.add_bool_or([~off[day], off[day + 1], ~off[later]])
            for later in range(day + 2, min(day + rest + 1, days)):
                model.add_bool_or([off[day], ~off[day + 1], off[later]])
    model.add_bool_and([duty[name][int(d), 0] for name, *free in table["DAYS_OFF"] for d in free])
    costs = [int(w) * ~duty[p][int(d), shift[s]] for p, d, s, w in table["SHIFT_ON_REQUESTS"]]
    costs += [int(w) * duty[p][int(d), shift[s]] for p, d, s, w in table["SHIFT_OFF_REQUESTS"]]
    for day, label, wanted, under, over in table["COVER"]:
        short, extra = (model.new_int_var(0, len(duty), "") for _ in range(2))
        staff = sum(row[int(day), shift[label]] for row in duty.values())
        model.add(staff + short - extra == int(wanted))
        costs.append(int(under) * short + int(over) * extra)
    model.minimize(cp_model.LinearExpr.sum(costs))
    return model


def _looked_up(model, index, numbers):
    found = model.new_int_var(int(min(numbers)), int(max(numbers)), "")
    model.add_element(index, list(map(int, numbers)), found)
    return found


def exams(pairs, shared, slots):
    model, costs = cp_model.CpModel(), []
    slot = [model.new_int_var(0, slots - 1, "") for _ in range(pairs.max() + 1)]
    for (one, two), students in zip(pairs, shared.tolist(), strict=True):
        apart = model.new_int_var(1, slots - 1, "")
        model.add_abs_equality(apart, slot[one] - slot[two])
        costs.append(students * _looked_up(model, apart, 32 >> np.minimum(np.arange(slots), 6)))
    model.minimize(cp_model.LinearExpr.sum(costs))
    return model


def quadratic_assignment(flow, distance):
    model, count, costs = cp_model.CpModel(), len(flow), []
    place = [model.new_int_var(0, count - 1, "") for _ in flow]
    model.add_all_different(place)
    for one, two in np.argwhere(np.triu(flow + flow.T)):
        both = flow[one, two] * distance + (one != two) * flow[two, one] * distance.T
        costs.append(_looked_up(model, count * place[one] + place[two], both.ravel()))
    model.minimize(cp_model.LinearExpr.sum(costs))
    return model


def packing(sizes, capacity, bins):
    model = cp_model.CpModel()
    holds, used = _one_hot(model, (len(sizes), bins)), [model.new_bool_var("") for _ in range(bins)]
    for box in range(bins):
        model.add(_dot(holds[:, box], np.array(sizes)) <= capacity * used[box])
    model.minimize(sum(used))
    return model


def fair_loads(hours, heaviest=None):
    """The heaviest load; or, given that, the sum of the squares."""
    model, most = cp_model.CpModel(), heaviest or int(hours.sum())
    owner, top = _one_hot(model, hours.shape), model.new_int_var(0, most, "")
    squares = [model.new_int_var(0, most**2, "") for _ in hours.T]
    for person, square in enumerate(squares):
        load = model.new_int_var(0, most, "")
        model.add(load == _dot(owner[:, person], hours[:, person]))
        model.add(load <= top)
        if heaviest:
            model.add_multiplication_equality(square, [load, load])
    model.minimize(sum(squares) if heaviest else top)
    return model


def clauses(text):
    """Of a WCNF file in the format of 2022 whose soft clauses have one literal."""
    model = cp_model.CpModel()
    lines = [line.split()[:-1] for line in text.splitlines() if line[:1] not in ("", "c")]
    names = {abs(int(literal)) for _, *literals in lines for literal in literals}
    literal = {str(name): model.new_bool_var("") for name in sorted(names)}
    literal |= {f"-{name}": ~variable for name, variable in literal.items()}
    for weight, *literals in lines:
        if weight == "h":
            model.add_bool_or([literal[name] for name in literals])
    model.minimize(sum(int(line[0]) * (1 - literal[line[1]]) for line in lines if line[0] != "h"))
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
