"""What `marginals` and `beliefs` return."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.core.results import Listing, Result
from negent.teams.model.problem import Problem
from negent.teams.model.ragged import offsets, reduce_rows

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_LISTED = 2000

ByValue = dict[Hashable, dict[Hashable, float]]


@dataclass(frozen=True, repr=False, eq=False)
class Distribution(Result):
    """A probability for each value of each variable, end to end in `probabilities`."""

    problem: Problem
    probabilities: Floats
    converged: bool

    @cached_property
    def marginals(self) -> ByValue:
        """{variable: {value: probability}}."""
        return self._by_value(self.probabilities)

    def __getitem__(self, variable: Hashable) -> dict[Hashable, float]:
        index = self.problem.variable_index(variable)
        shares = self.probabilities[self._first[index] : self._first[index + 1]].tolist()
        return dict(zip(self.problem.labels_of(index), shares, strict=True))

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self._pairs(), columns=["variable", "value"]).assign(**self._columns())

    def listings(self) -> list[Listing]:
        columns = self._columns()
        rows = zip(islice(self._pairs(), _LISTED), *columns.values(), strict=False)
        return [Listing("Beliefs", ["variable", "value", *columns], [(*p, *r) for p, *r in rows])]

    def figures(self) -> dict[str, Figure]:
        from negent.teams.plots.beliefs import plot_beliefs

        return {"Beliefs": plot_beliefs(self.problem, self.probabilities)}

    @cached_property
    def _first(self) -> Ints:
        return offsets(self.problem.sizes)

    def _columns(self) -> dict[str, Floats]:
        return {"probability": self.probabilities}

    def _pairs(self) -> Iterator[tuple[Hashable, Hashable]]:
        for index, name in enumerate(self.problem.names):
            yield from ((name, label) for label in self.problem.labels_of(index))

    def _by_value(self, numbers: Floats) -> ByValue:
        items = iter(numbers.tolist())
        return {
            name: dict(zip(self.problem.labels_of(index), items, strict=False))
            for index, name in enumerate(self.problem.names)
        }


@dataclass(frozen=True, repr=False, eq=False)
class Marginals(Distribution):
    """Marginal probabilities. ``result["rain"]`` gives those of one variable.

    Attributes
    ----------
    converged
        Whether the result is exact, or independent runs agree to a mean error of 0.01.
    log_z, log_z_error
        The natural logarithm of the total weight (for a Bayesian network, of the evidence's
        probability) and its standard error. None where a run could not estimate them.
    errors
        The standard error of each probability.
    work
        The rounds of tempering; 0 for an exact result.
    """

    log_z: float | None
    log_z_error: float | None
    errors: Floats
    work: int

    @property
    def exact(self) -> bool:
        return self.work == 0

    @property
    def error(self) -> float:
        """The mean, over the variables, of the largest standard error among their values."""
        largest = reduce_rows(np.maximum, self.errors, self._first, 0)
        return float(largest.sum() / max(len(largest), 1))

    def summary(self) -> str:
        text = f"marginals of {len(self.problem.sizes):,} variables"
        if self.exact:
            return f"exact {text}; ln Z = {self.log_z:.8g}"
        text = f"estimated {text}, with a mean error of about {self.error:.2g}"
        if self.log_z is not None:
            spread = "(Bethe)" if self.log_z_error is None else f"± {self.log_z_error:.2g}"
            text += f"; ln Z = {self.log_z:.6g} {spread}"
        return text if self.converged else f"{text}; not converged, so give it more time"

    def to_dict(self) -> dict[str, Any]:
        names = "marginals", "log_z", "exact", "converged", "error", "log_z_error", "work"
        return {name: getattr(self, name) for name in names}

    def _columns(self) -> dict[str, Floats]:
        return super()._columns() | ({} if self.exact else {"error": self.errors})


@dataclass(frozen=True, repr=False, eq=False)
class Beliefs(Distribution):
    """Loopy beliefs: marginals under the rule "sum", max-marginals under "max".

    Attributes
    ----------
    converged, sweeps
        Whether the messages settled, and after how many passes they stopped.
    free_energy
        Under "sum", the Bethe free energy: an estimate of -ln Z.
    gaps
        Under "max", `regrets` end to end.
    """

    sweeps: int
    free_energy: float | None
    gaps: Floats | None

    @cached_property
    def regrets(self) -> ByValue | None:
        """Under "max": by how much the best decision with a value is worse than the best of all."""
        return None if self.gaps is None else self._by_value(self.gaps)

    def summary(self) -> str:
        state = "settled in" if self.converged else "did not settle in"
        kind = "sum-product" if self.gaps is None else "max-product"
        text = (
            f"{kind} beliefs on {len(self.problem.sizes):,} variables {state} {self.sweeps} sweeps"
        )
        return (
            text
            if self.free_energy is None
            else f"{text}; Bethe free energy {self.free_energy:.8g}"
        )

    def to_dict(self) -> dict[str, Any]:
        names = "marginals", "regrets", "free_energy", "converged", "sweeps"
        return {name: getattr(self, name) for name in names}

    def _columns(self) -> dict[str, Floats]:
        return super()._columns() | ({} if self.gaps is None else {"regret": self.gaps})
