"""Small random problems with every kind of factor, and their costs worked out the obvious way."""

import math
from itertools import combinations, product

import numpy as np

from negent.teams import Model


class Twin:
    """A model, and beside it each factor as a plain function of a tuple of values."""

    def __init__(self, seed, *, variables=6, sums=True, hard=0.15, whole=None, factors=None):
        self.rng = rng = np.random.default_rng(seed)
        self.hard, self.whole = hard, rng.random() < 0.6 if whole is None else whole
        self.sizes = rng.choice([1, 2, 2, 3, 3, 4], variables).tolist()
        self.model, self.functions = Model(), []
        for k, size in enumerate(self.sizes):
            self.model.variable(f"v{k}", size)
        for _ in range(factors or rng.integers(2, 3 * variables)):
            self.add_table()
        kinds = [self.add_linear, self.add_count, self.add_window, self.add_all_different]
        for _ in range(rng.integers(1, 4) if sums else 0):
            kinds[rng.integers(4)]()
        self.problem = self.model.build()

    def cost(self, values):
        return math.fsum(function(values) for function in self.functions)

    def decisions(self):
        return np.array(list(product(*map(range, self.sizes))), np.int32)

    def costs(self):
        return np.array([self.cost(values) for values in product(*map(range, self.sizes))])

    def add_table(self):
        scope = self.rng.integers(len(self.sizes), size=self.rng.choice([0, 1, 2, 2, 2, 2, 3]))
        shape = [self.sizes[k] for k in scope]
        table = np.array(self.rng.uniform(-3, 9, shape).round(0 if self.whole else 5))
        if len(scope):
            table[self.rng.random(shape) < self.hard * self.rng.integers(2)] = np.inf
        self.model.factor(scope, table)
        self.functions.append(lambda values: table[tuple(values[k] for k in scope)])

    def add_linear(self):
        scope, weight = self.scope(), self.weight()
        factors = self.rng.integers(-4, 6, len(scope)) / (1 if self.whole else 4)
        low = self.rng.integers(-3, 5)
        high = low + self.rng.integers(0, 9)
        self.model.linear(scope, factors, at_least=low, at_most=high, weight=weight)

        def total(values):
            return sum(factor * values[k] for factor, k in zip(factors, scope, strict=True))

        self.functions.append(lambda values: charge(weight, miss(total(values), low, high)))

    def add_count(self):
        scope, weight, wanted = self.scope(), self.weight(), self.rng.integers(1, 4)
        self.model.count(scope, 0, exactly=wanted, weight=weight)
        self.functions.append(
            lambda values: charge(weight, abs(sum(values[k] == 0 for k in scope) - wanted))
        )

    def add_window(self):
        scope, weight = self.scope(), self.weight()
        self.model.window(scope, 0, 3, at_least=1, at_most=2, weight=weight)

        def misses(values):
            zeros = [values[k] == 0 for k in scope]
            return sum(miss(sum(zeros[k : k + 3]), 1, 2) for k in range(len(scope) - 2))

        self.functions.append(lambda values: charge(weight, misses(values)))

    def add_all_different(self):
        scope, weight, pairs = self.scope()[:4], self.weight(), self.rng.random() < 0.5
        self.model.all_different(scope, weight=weight, pairs=pairs)

        def clashes(values):
            taken = [values[k] for k in scope]
            equal = sum(a == b for a, b in combinations(taken, 2))
            return equal if pairs else len(taken) - len(set(taken))

        self.functions.append(lambda values: charge(weight, clashes(values)))

    def scope(self):
        return self.rng.permutation(len(self.sizes))[: self.rng.integers(4, len(self.sizes) + 1)]

    def weight(self):
        return math.inf if self.rng.random() < 2 * self.hard else float(self.rng.integers(1, 6))


def miss(total, low, high):
    return max(low - total, total - high, 0)


def charge(weight, distance):
    return weight * distance if distance else 0


def every_decision(lowered):
    return np.array(list(product(*map(range, lowered.graph.size))), np.int32)


def lowered_twins(count, **options):
    """Lowered problems that have variables left, with all their decisions and costs."""
    from negent.teams.model.lowering import lower

    for seed in range(count):
        lowered = lower(Twin(seed, **options).problem)
        if len(lowered.variables) > 1:
            decisions = every_decision(lowered)
            yield lowered, decisions, np.array([lowered.cost(decision) for decision in decisions])
