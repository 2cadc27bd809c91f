"""The proof: raise the bound, prune values, then eliminate or search the rest depth first."""

import numpy as np

from negent.teams._solve import _branch_and_bound
from negent.teams._solve.fusion import Heuristic, Incumbent
from negent.teams._solve.relaxation import Relaxation
from negent.teams._solve.settings import Settings
from negent.teams.inference.blocks import Blocks
from negent.teams.inference.ordering import Order, whole_orders
from negent.teams.model.lowering import Lowered

# Numbers that exact elimination may keep (800 MB), and that the open branches may (256 MB).
MAX_MESSAGE_ENTRIES = 10**8
_MAX_STACK_ENTRIES = 2**25
_MAX_ORDERED_VARIABLES = 10**5


class Prover:
    """`priority` says how much work it deserves beside the heuristics."""

    def __init__(self, best: Incumbent) -> None:
        self.best, self.settings, self._relaxation = best, best.settings, best.relaxation
        self.priority = best.settings.proof_priorities[2]
        self._orders = whole_orders(best.lowered, 2**24, best.rng)
        self._order: Order | None = None
        self._tries, self._order_debt = 0, 0.0
        self._search: Branching | None = None
        self._rising = True

    def steps(self) -> Heuristic:
        best, settings = self.best, self.settings
        budget, growth, most = settings.proof_budgets
        while True:
            yield from self._ascend(budget)
            yield from self._find_order(budget / 2)
            if self._order is not None and self._order.buckets < max(
                best.work, settings.proof_trial[0]
            ):
                yield from self._eliminate(self._order)
            if settings.branching:
                yield from self._branch(budget)
            best.work += 20_000
            budget = min(growth * budget, most)
            yield None

    @property
    def _cutoff(self) -> float:
        """No feasible decision reaches half of `forbidden`."""
        return min(self.best.cutoff, 0.75 * self.best.lowered.graph.forbidden)

    def _close(self) -> Heuristic:
        """There is nothing better than the best. The worker does not go on after this."""
        self.best.bound = self.best.cutoff
        while True:
            yield None

    def _ascend(self, budget: float) -> Heuristic:
        best, relaxation = self.best, self._relaxation
        spent, before = 0.0, relaxation.bound
        # A bound that has stalled often rises again after a plateau.
        while spent < budget * (1 if self._rising else self.settings.stalled_shares[0]):
            work = relaxation.step(self._cutoff)
            spent, best.work = spent + work, best.work + work
            if relaxation.bound >= self._cutoff:
                yield from self._close()
            best.raise_bound(relaxation.bound)
            self._rising = relaxation.rising(self._cutoff)
            yield None
        if relaxation.bound > before and best.lowered.rows is None:
            decision, work = relaxation.dual.decide()
            best.work += work
            yield best.score(decision)

    def _find_order(self, budget: float) -> Heuristic:
        lowered, best = self.best.lowered, self.best
        variables, tries = len(lowered.variables), self.settings.order_tries
        self._order_debt -= budget
        if variables > _MAX_ORDERED_VARIABLES or best.work < self.settings.order_work * variables:
            return
        if best.is_large_random_glass:
            return
        while self._order_debt < 0 and self._tries < tries:
            order = next(self._orders, None)
            if order is None:
                return
            self._order_debt += order.work + 50_000
            best.work += order.work + 50_000
            whole = len(order.variables) == variables
            # Far from whole: more tries of the same kinds will not help.
            near = len(order.variables) > variables - self.settings.nearly_ordered
            self._tries += 1 if near else tries // 4
            cheaper = self._order is None or order.buckets < self._order.buckets
            if whole and cheaper and order.entries <= MAX_MESSAGE_ENTRIES:
                self._order = order
                if order.buckets < order.work:
                    return
            yield None

    def _eliminate(self, order: Order) -> Heuristic:
        lowered, best = self.best.lowered, self.best
        self.priority = self.settings.proof_priorities[0]
        elimination = Blocks(lowered.graph, lowered.rows, best.rng).prepare(order)
        while not elimination.finished:
            best.work += 2 * elimination.advance(best.slice)
            yield None
        decision = np.empty(len(lowered.variables), np.int32)
        elimination.write(decision)
        best.accept(best.score(decision))
        yield from self._close()

    def _branch(self, budget: float) -> Heuristic:
        best, relaxation, search = self.best, self._relaxation, self._search
        settings, share = self.settings, self.settings.restart_share
        if search is None or relaxation.bound - search.root > share * (self._cutoff - search.root):
            search = self._search = Branching(best.lowered, relaxation, settings)
        spent, shallowest = 0.0, np.inf
        while search.possible and spent < budget * (
            settings.stalled_shares[1] if self._rising else 1
        ):
            status, work = search.advance(self._cutoff, best.slice / 4)
            spent, best.work = spent + work, best.work + work + 5000
            if status == _branch_and_bound.EXHAUSTED:
                yield from self._close()
            if status == _branch_and_bound.FOUND:
                yield best.score(search.decision.copy())
            best.raise_bound(search.bound)
            if search.backtracked:
                shallowest = min(shallowest, search.depth)
            yield None
        gap, (small, searched, tiny) = self._cutoff - relaxation.bound, settings.proof_gaps
        closing = search.possible and search.bound - search.root > searched * gap
        closing |= self._rising and gap < small * self._cutoff
        near = gap < tiny * self._cutoff or shallowest <= settings.near_depth
        near |= self._order is not None or best.work < settings.proof_trial[1]
        self.priority = settings.proof_priorities[1 if closing else 3 if near else 4]


class Branching:
    """A branch and bound that can be paused, from a copy of the relaxation's state."""

    def __init__(self, lowered: Lowered, relaxation: Relaxation, settings: Settings) -> None:
        self._tuned = settings.split_above, settings.node_gain
        dual, variables = relaxation.dual, len(lowered.variables)
        self.lowered, self.root = lowered, relaxation.bound
        needed = int(np.ceil(np.log2(lowered.graph.size)).sum()) + 2
        depth = min(needed, _MAX_STACK_ENTRIES // len(dual.state))
        self.possible = depth >= min(needed, 100)
        if self.possible:
            self._stack = np.empty((depth, len(dual.state)))
            self._stack[0] = dual.state
            self._prices, self._kept = relaxation.prices.price, relaxation.prices.kept()
            self._space = dual.space._replace(
                regret=dual.space.regret.copy(), failures=np.zeros(variables)
            )
            self._place = np.array([0, -1, -1])
            self.decision = np.empty(variables, np.int32)

    @property
    def depth(self) -> int:
        return int(self._place[0])

    @property
    def backtracked(self) -> bool:
        return bool(self._space.failures.any())

    @property
    def bound(self) -> float:
        return float(self._stack[: self.depth + 1, -1].min()) + self._kept

    def advance(self, cutoff: float, budget: float) -> tuple[int, float]:
        state = self._prices, self._stack, self._space, self._place
        status, work = _branch_and_bound.branch(
            self.lowered.graph,
            self.lowered.rows,
            *state,
            cutoff,
            budget,
            *self._tuned,
            self.decision,
        )
        self.possible = status != _branch_and_bound.TOO_DEEP
        return status, work
