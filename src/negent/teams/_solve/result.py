"""What `solve` returns."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from negent.core.arrays import Ints32
from negent.core.errors import InputError
from negent.core.results import Listing, Result, cell_text, counted
from negent.teams._solve.losses import Losses, cell_variables, grids, losses_by_priority, marks
from negent.teams.display import LazyRows, value_column
from negent.teams.model.expressions import ANOTHER_MODEL, Expression, as_expression
from negent.teams.model.handles import Handles, indices_of
from negent.teams.model.problem import Problem

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_NAMED_VARIABLES = 6
_PICTURES = 3


class FactorCost(NamedTuple):
    """A factor, its variables, and what it adds to the objective; None if it is broken."""

    name: str
    variables: list[Hashable]
    cost: float | None
    excess: float | None  # how much worse that is than the factor's own best


@dataclass(frozen=True, repr=False, eq=False)
class Solution(Result):
    """The best decision found.

    Index it with a variable's name, with handles or with any expression to get values.

    Attributes
    ----------
    decision
        The index of each variable's value. If not `feasible`, the nearest miss.
    cost
        The objective, scored from the problem as it was given; None unless `feasible`.
    costs
        The objective of each priority, from the highest; `cost` and `bound` are for that one.
    bound
        No decision is better than this; None if `infeasible`.
    optimal, infeasible
        Whether that has been proved. Costs that are not whole are optimal within 1e-7 of their
        size. A run that merely found nothing is neither `feasible` nor `infeasible`.
    conflict
        If `infeasible`: constraints that cannot hold together.
    history, bound_history
        (seconds, objective) at each improvement.
    work
        Give it as `work`, with the same seed and threads, to repeat this run.
    alternatives
        Other decisions, if they were asked for, the best first.
    """

    problem: Problem
    decision: Ints32
    cost: float | None
    bound: float | None
    optimal: bool
    seconds: float
    history: Sequence[tuple[float, float]]
    bound_history: Sequence[tuple[float, float]] = ()
    work: int = 0
    infeasible: bool = False
    conflict: Sequence[FactorCost] = ()
    interrupted: bool = False
    lower_costs: Sequence[float] = ()
    alternatives: Sequence[Solution] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "decision", self.decision[: self.problem.shown])

    @cached_property
    def costs(self) -> Sequence[Any]:
        return [] if self.cost is None else [self.cost, *self.lower_costs]

    @property
    def feasible(self) -> bool:
        return self.cost is not None

    @cached_property
    def assignment(self) -> dict[Hashable, Hashable]:
        """{variable: value}, in the user's own names."""
        return self.problem.assignment(self.decision)

    def __getitem__(self, variables: Any) -> Any:
        problem = self.problem
        if isinstance(variables, list):
            return [self[variable] for variable in variables]
        if isinstance(variables, np.ndarray) and variables.dtype.kind == "O":
            variables = as_expression(variables)
        if isinstance(variables, Expression) and not isinstance(variables, Handles):
            if variables.space is None or variables.space.token != problem.owner:
                raise InputError(ANOTHER_MODEL)
            return variables.evaluate(self.decision)
        if not isinstance(variables, Handles | np.ndarray | np.integer) and (
            not isinstance(variables, int) or variables in self.assignment
        ):
            return self.assignment[variables]
        indices = indices_of(variables, problem.owner, problem.shown)
        values = [problem.labels_of(k)[self.decision[k]] for k in indices.ravel().tolist()]
        if not indices.ndim:
            return values[0]
        plain = set(map(type, values)) in ({str}, {int}, {float}, {bool})
        return (np.array(values) if plain else np.fromiter(values, object)).reshape(indices.shape)

    def explain(self, count: int = 20) -> list[FactorCost]:
        """The factors that lose most against their own best, broken constraints first.

        With priorities, those of a higher one come first.
        """
        found = (
            describe(losses.problem, k, losses.costs[k], losses.excess[k])
            for losses in self._losses
            for k in losses.losers.tolist()
        )
        return list(islice(found, count))

    def picture(self, array: Any = None) -> Figure:
        """Draw a two-dimensional array of variables or expressions, with its broken wishes marked.

        By default it is the model's first array of two axes.
        """
        from negent.teams._solve.plots import decision_figure

        if array is None and (array := next(grids(self.problem), None)) is None:
            raise InputError("this problem has no array of two axes; give variables in that shape")
        array = as_expression(array)
        if array.ndim != 2 or not array.size:
            raise InputError(f"a picture needs an array of two axes, not of shape {array.shape}")
        values, axes = self[array], array.axes or (None, None)
        labels = [axis or range(length) for axis, length in zip(axes, array.shape, strict=True)]
        cells = cell_variables(array)
        order = self.problem.labels_of(cells[0, 0]) if isinstance(array, Handles) else ()
        return decision_figure(values, order, labels, marks(self._losses, cells), self.headline())

    @cached_property
    def _losses(self) -> list[Losses]:
        return losses_by_priority(self.problem, self.decision, self.feasible)

    def summary(self) -> str:
        if self.infeasible:
            if not self.conflict:
                return "infeasible: no decision stays within the problem's limit on the total"
            if len(self.conflict) == 1:
                return f"infeasible: {self.conflict[0].name} cannot hold"
            return f"infeasible: {len(self.conflict)} constraints clash"
        if not self.feasible:
            return f"no feasible decision found in {self.seconds:.2f} s, though one may exist"
        status = "optimal" if self.optimal else f"bound {cell_text(self.bound)}"
        others = f"; {counted(len(self.alternatives), 'alternative')}" * bool(self.alternatives)
        lower = f" (then {cell_text(self.lower_costs)})" * bool(self.lower_costs)
        return f"{self._found()}{lower}, {status}, in {self.seconds:.2f} s{others}"

    def _found(self) -> str:
        return f"{self.problem.objective_name} {cell_text(self.cost)}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "assignment": self.assignment,
            "cost": self.cost,
            "costs": list(self.costs),
            "bound": self.bound,
            "optimal": self.optimal,
            "feasible": self.feasible,
            "infeasible": self.infeasible,
            "seconds": self.seconds,
            "history": [list(point) for point in self.history],
            "bound_history": [list(point) for point in self.bound_history],
            "work": self.work,
            "interrupted": self.interrupted,
            "conflict": [{"name": f.name, "variables": f.variables} for f in self.conflict],
            "costliest": [factor._asdict() for factor in self.explain()],
            "alternatives": [
                {"assignment": other.assignment, "cost": other.cost, "costs": other.costs}
                for other in self.alternatives
            ],
        }

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        names, values = self.assignment, self.assignment.values()
        columns = {"variable": value_column(names), "value": value_column(values)}
        for rank, other in enumerate(self.alternatives, 1):
            columns[f"alternative_{rank}"] = value_column(other.assignment.values())
        return pd.DataFrame(columns)

    def listings(self) -> list[Listing]:
        problem = self.problem
        if self.conflict:
            rows = [(factor.name, _some(factor.variables)) for factor in self.conflict]
            return [Listing("Constraints that clash", ["constraint", "variables"], rows)]
        title = "Decision" if self.feasible else "Nearest miss"
        values = LazyRows(
            len(self.decision), lambda k: (problem.names[k], problem.labels_of(k)[self.decision[k]])
        )
        factors = [
            (name, _some(variables), "broken" if cost is None else cost, excess)
            for name, variables, cost, excess in self.explain()
        ]
        columns = ["factor", "variables", problem.objective_name, "off its best by"]
        costliest = [Listing("Costliest factors", columns, factors)] if factors else []
        listings = [Listing(title, ["variable", "value"], values), *costliest]
        if self.alternatives:
            others = [
                (rank, other.costs, int((other.decision != self.decision).sum()))
                for rank, other in enumerate(self.alternatives, 1)
            ]
            columns = ["alternative", problem.objective_name, "variables changed"]
            listings.append(Listing("Alternatives", columns, others))
        return listings

    def figures(self) -> dict[str, Figure]:
        return self._pictures() | {"Best decision and bound over time": self.plot()}

    def plot(self) -> Figure:
        """The best decision and the bound over time."""
        from negent.teams._solve.plots import progress_figure

        bound = "upper bound" if self.problem.maximize else "lower bound"
        lines = {"best decision": self.history, bound: self.bound_history}
        return progress_figure(lines, self.seconds, self.problem.objective_name, self.headline())

    def _pictures(self) -> dict[str, Figure]:
        arrays = () if self.infeasible else islice(grids(self.problem), _PICTURES)
        stems = ((str(self.problem.names[int(a[0, 0])]).partition("[")[0], a) for a in arrays)
        return {f"The decision: {stem}": self.picture(array) for stem, array in stems}


def describe(
    problem: Problem, factor: int, cost: float = np.inf, excess: float = np.inf
) -> FactorCost:
    name = problem.factor_name(factor)
    variables = [problem.names[variable] for variable in problem.shown_scope(factor).tolist()]
    if cost == np.inf:
        return FactorCost(name, variables, None, None)
    return FactorCost(name, variables, problem.objective(cost), abs(problem.objective(excess)))


def _some(variables: Sequence[Hashable]) -> str:
    more = len(variables) - _NAMED_VARIABLES
    return ", ".join(map(str, variables[:_NAMED_VARIABLES])) + (f" and {more} more" * (more > 0))
