"""What `teams solve` loses without each of its stages."""

import math
from dataclasses import replace
from statistics import mean

import networkx as nx
import numpy as np

from benchmarks.harness import Section, case
from benchmarks.teams import held_out
from negent.teams import datasets, max_cut, read
from negent.teams._solve.api import Limits, optimize
from negent.teams._solve.settings import Settings
from negent.teams.model.lowering import lower

WORK = 400_000
STAGES = {
    "reduction": {"least_reducible": 2},
    "elimination at once": {"at_once": (0, 0, 0)},
    "long annealing": {"long_share": (0, 0)},
    "racing of schedules": {"rivals": 0},
    "short annealing": {"short_share": 0},
    "its head start": {"head_start": (0, 0)},
    "reheats": {"reheat_share": 0},
    "stiffening of hard constraints": {"stiffening": (1, 1, 0)},
    "perturbed beliefs": {"belief_share": 0},
    "priced annealing": {"priced_share": 0},
    "swaps": {"longest_swap": 0},
    "repair": {"repair_share": 0},
    "fusion": {"fusion_limit": 0},
    "adaptive shares of work": {"rank_weights": (3, 3, 3), "improver_weights": (3, 3)},
    "the proof": {"proof_priorities": ()},
    "its adaptive share": {"proof_priorities": (64, 5.6, 5.6, 5.6, 5.6)},
    "its elimination": {"order_tries": 0},
    "its branching": {"branching": False},
}
PLANNING_STAGES = {
    "row agents": {"row_share": 0},
    "their perception": {"perception": 0},
    "their prices": {"perception": 0, "price_moves": (0, 0)},
    "their corridor": {"corridor": (4, 10**6)},
    "Kempe chains": {"kempe_share": 0},
    "matching": {"matching_share": 0},
    "constraint weighting": {"weighting_share": (0, 0)},
    "propagation": {"propagation_share": 0},
    "the fitted run": {"trial_share": 1},
}
NEEDS_SUMS = {"perturbed beliefs": False, "priced annealing": True, "swaps": True, "repair": True}


def _runs(problem, change, seeds):
    """For each seed, the cost and the work of its proof. Lower is better in both."""
    settings = replace(Settings(), **change)
    found = [optimize(problem, settings, Limits(work=WORK), seed=seed) for seed in range(seeds)]
    return [
        (round(one.cost, 6) if one.feasible else math.inf, one.work if one.optimal else math.inf)
        for one in found
    ]


def _loss(full, without):
    (cost, work), (worse, longer) = (map(mean, zip(*runs, strict=True)) for runs in (full, without))
    if worse == math.inf:
        return "nothing feasible"
    if worse > cost + 1e-6:
        return f"{(worse - cost) / max(abs(cost), 1):+.2%}"
    return "no proof" if longer == math.inf else f"proof +{(longer - work) / 1000:.0f}k"


@case
def stages(data):
    problems = held_out.problems(data)
    has_sums = {name: lower(problem).rows is not None for name, problem in problems.items()}
    full = {name: _runs(problem, {}, 4) for name, problem in problems.items()}
    rows = []
    for stage, change in STAGES.items():
        chosen = [
            name for name in problems if NEEDS_SUMS.get(stage, has_sums[name]) == has_sums[name]
        ]
        runs = {name: _runs(problems[name], change, 2) for name in chosen}
        worse = [name for name in runs if min(runs[name]) > max(full[name])]
        better = [name for name in runs if max(runs[name]) < min(full[name])]
        losses = "; ".join(f"{name} {_loss(full[name], runs[name])}" for name in worse)
        rows.append([stage, len(runs), losses or "none", ", ".join(better)])
    method = f"""{len(problems)} problems that `solve` was not tuned on: the likeliest explanations
        of four Bayesian networks, six public planning problems, and generated ones with a fresh
        seed. Each run has one thread and {WORK:,} units of work. A problem is listed if both of
        two seeds without the stage are worse, or better, than all of four with it, in cost and
        then in the work of a proof. By chance alone that happens once in 15 each way."""
    columns = ["without", "problems", "worse on", "better on"]
    return Section("teams solve without each stage", method, columns, rows)


@case
def planning_stages(data):
    plans, rng = held_out.planning, np.random.default_rng(held_out.SEED)
    roster, ward = read(plans.roster_path(data, 17)), datasets.shift_roster(seed=held_out.SEED)
    cut = max_cut(nx.gnm_random_graph(20_000, 50_000, seed=held_out.SEED))
    clauses = read(data / "teams" / "planning" / "maxsat" / "staff-scheduling-1.wcnf.xz")
    packing = plans.packing(plans.packing_cases(data)[4]["sizes"], 150, 60)
    cases = {
        "roster 17": (roster, ["row agents", "their perception", "their prices", "their corridor"]),
        "ward": (ward.build(), ["row agents"]),
        "hec-s-92": (plans.exams(data, "hec-s-92"), ["Kempe chains"]),
        "wil50": (plans.quadratic_assignment(data, "wil50"), ["Kempe chains"]),
        "assignment": (plans.assignment(rng.integers(1000, size=(300, 300))), ["matching"]),
        "u120_08": (packing, ["constraint weighting"]),
        "staff-scheduling-1": (clauses, ["propagation"]),
        "max-cut (maximised)": (cut.build(), ["the fitted run"]),
    }

    def cost(problem, change):
        solution = optimize(problem, replace(Settings(), **change), Limits(work=5 * WORK))
        return solution.cost if solution.feasible else "nothing feasible"

    rows = []
    for name, (problem, stages) in cases.items():
        full = cost(problem, {})
        rows += [[stage, name, full, cost(problem, PLANNING_STAGES[stage])] for stage in stages]
    method = f"""One run each, with one thread and {5 * WORK:,} units of work. hec-s-92, wil50,
        staff-scheduling-1 and the max-cut graph were used in tuning."""
    columns = ["without", "problem", "cost with it", "without it"]
    return Section("teams solve without each stage for plans", method, columns, rows)
