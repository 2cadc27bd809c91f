"""Generated problems of kinds that nothing was tuned on, and their files in each text format."""

import json
from itertools import product

import numpy as np

from negent.teams import Model

LABELS = ["low", "mid", "high"]


def _small_world(count, rng):
    """Each node is tied to the next, to the third after it and, one in three, to any other."""
    nodes = np.arange(count)
    far = np.c_[nodes[::3], (nodes[::3] + rng.integers(1, count, len(nodes[::3]))) % count]
    return np.r_[np.c_[nodes, (nodes + 1) % count], np.c_[nodes, (nodes + 3) % count], far]


def small_world(count):
    """Three values each, with costs from 0 to 2 on the ties."""
    rng, model = np.random.default_rng(count), Model()
    edges = _small_world(count, rng)
    costs = rng.integers(21, size=(len(edges), 3, 3)) / 10
    model.factors(model.variables("x", count, 3)[edges], costs)
    return model


def _tables(count):
    rng = np.random.default_rng(count)
    edges = _small_world(count, rng)
    return enumerate(
        zip(edges.tolist(), rng.integers(99, size=(len(edges), 9)).tolist(), strict=True)
    )


def cfn(count):
    functions = {
        f"c{k}": {"scope": [f"x{u}", f"x{v}"], "costs": costs}
        for k, ((u, v), costs) in _tables(count)
    }
    variables = {f"x{k}": LABELS for k in range(count)}
    problem = {"name": "ring", "mustbe": "<1000000000"}
    return json.dumps({"problem": problem, "variables": variables, "functions": functions})


def pydcop(count):
    """Half of the constraints list their tuples, and half are functions."""
    lines = ["name: ring", "objective: min", "domains:", "  d: {values: [0, 1, 2]}", "variables:"]
    lines += [f"  x{k}: {{domain: d}}" for k in range(count)] + ["constraints:"]
    for k, ((u, v), costs) in _tables(count):
        lines.append(f"  c{k}:")
        if k % 2:
            lines += ["    type: intention", f"    function: {costs[0]} * abs(x{u} - x{v} - 1)"]
            continue
        lines += ["    type: extensional", f"    variables: [x{u}, x{v}]", "    values:"]
        pairs = product(range(3), repeat=2)
        for place, (cost, (a, b)) in enumerate(zip(costs, pairs, strict=True)):
            lines.append(f"      {cost}.{place}: {a} {b}")
    return "\n".join(lines)


def xcsp(count):
    variables = "".join(f'<variable name="x{k}" domain="d"/>\n' for k in range(count))
    relations, constraints = [], []
    for k, ((u, v), costs) in _tables(count):
        pairs = zip(costs, product(range(3), repeat=2), strict=True)
        rows = "|".join(f"{cost}: {a} {b}" for cost, (a, b) in pairs)
        relations.append(
            f'<relation name="r{k}" semantics="soft" defaultCost="0">{rows}</relation>'
        )
        constraints.append(f'<constraint name="c{k}" scope="x{u} x{v}" reference="r{k}"/>')
    parts = {"relations": relations, "constraints": constraints}
    body = "".join(f"<{tag}>" + "\n".join(items) + f"</{tag}>" for tag, items in parts.items())
    domains = '<domains><domain name="d">0..2</domain></domains>'
    return f"<instance>{domains}<variables>{variables}</variables>{body}</instance>"


def _families(count):
    """A Bayesian network in which each variable has two parents among the five before it."""
    rng = np.random.default_rng(count)
    for child in range(count):
        parents = (child - 1 - rng.permutation(5)[:2]).tolist() if child >= 5 else []
        rows = rng.dirichlet([1] * 3, 3 ** len(parents))
        yield f"x{child}", [f"x{k}" for k in parents], [[f"{p:.6f}" for p in row] for row in rows]


def bif(count):
    values = f"{{ type discrete [ 3 ] {{ {', '.join(LABELS)} }}; }}"
    lines = ["network chain {\n}", *(f"variable x{k} {values}" for k in range(count))]
    for child, parents, rows in _families(count):
        given = " | " + ", ".join(parents) if parents else ""
        keys = [f"({a}, {b})" for a, b in product(LABELS, repeat=2)] if parents else ["table"]
        body = [f"  {key} {', '.join(row)};" for key, row in zip(keys, rows, strict=True)]
        lines += [f"probability ( {child}{given} ) {{", *body, "}"]
    return "\n".join(lines)


def xmlbif(count):
    outcomes = "".join(f"<OUTCOME>{label}</OUTCOME>" for label in LABELS)
    lines = [
        f'<VARIABLE TYPE="nature"><NAME>x{k}</NAME>{outcomes}</VARIABLE>' for k in range(count)
    ]
    for child, parents, rows in _families(count):
        given = "".join(f"<GIVEN>{parent}</GIVEN>" for parent in parents)
        table = " ".join(" ".join(row) for row in rows)
        lines.append(f"<DEFINITION><FOR>{child}</FOR>{given}<TABLE>{table}</TABLE></DEFINITION>")
    return '<BIF VERSION="0.3"><NETWORK><NAME>chain</NAME>' + "\n".join(lines) + "</NETWORK></BIF>"


TEXTS = {".cfn": cfn, ".yaml": pydcop, ".xcsp": xcsp, ".bif": bif, ".bifxml": xmlbif}
