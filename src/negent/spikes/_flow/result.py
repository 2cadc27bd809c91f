"""The directed network that was found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.core.results import Listing, Result, counted

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.figure import Figure


class FlowEdge(NamedTuple):
    """`delay` is in rows, and `bits` per row."""

    source: str
    target: str
    delay: int
    bits: float
    p: float


@dataclass(frozen=True, repr=False, eq=False)
class Flow(Result):
    """The significant `edges`, and the test of every ordered pair as [source, target].

    Attributes
    ----------
    samples
        The rows that were used for each target.
    left_out
        Columns that are not among the `signals`, each with the reason.
    cycles
        The periods, in rows, of the steady cycles that were taken out of all signals.
    """

    signals: tuple[str, ...]
    delay: Ints
    bits: Floats
    p: Floats
    significant: Bools
    estimator: str
    delays: int
    samples: tuple[int, ...]
    left_out: Mapping[str, str]
    cycles: tuple[float, ...]

    @cached_property
    def edges(self) -> tuple[FlowEdge, ...]:
        """The significant pairs, the strongest first."""
        columns, order = self._columns(self.significant), np.argsort(-self.bits[self.significant])
        return tuple(map(FlowEdge, *(columns[name][order].tolist() for name in FlowEdge._fields)))

    def to_networkx(self) -> nx.DiGraph[str]:
        """All signals, and the significant edges."""
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.signals)
        for source, target, delay, bits, p in self.edges:
            graph.add_edge(source, target, delay=delay, bits=bits, p=p)
        return graph

    def _columns(self, chosen: Bools) -> dict[str, Array]:
        sources, targets = np.array(self.signals, object)[np.array(np.nonzero(chosen))]
        fields = ("delay", "bits", "p", "significant")
        return {"source": sources, "target": targets} | {
            n: getattr(self, n)[chosen] for n in fields
        }

    def summary(self) -> str:
        left_out = f"; {counted(len(self.left_out), 'column')} left out" if self.left_out else ""
        return (
            f"{counted(len(self.edges), 'edge')} among {len(self.signals):,} signals, by the "
            f"{self.estimator} estimator at delays up to {self.delays} on "
            f"{int(np.median(self.samples)):,} rows{left_out}"
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "signals": list(self.signals),
            "edges": [edge._asdict() for edge in self.edges],
            "estimator": self.estimator,
            "delays": self.delays,
            "samples": list(self.samples),
            "left_out": [{"column": name, "reason": why} for name, why in self.left_out.items()],
            "cycles": list(self.cycles),
        }

    def to_frame(self) -> pd.DataFrame:
        """One row per ordered pair."""
        import pandas as pd

        return pd.DataFrame(self._columns(~np.eye(len(self.signals), dtype=np.bool_)))

    def listings(self) -> list[Listing]:
        edges = [(*edge[:3], *(float(f"{x:.3g}") for x in edge[3:])) for edge in self.edges]
        periods = sorted({(round(period, 2),) for period in self.cycles}, reverse=True)
        others = [
            Listing("Left out", ("column", "reason"), list(self.left_out.items())),
            Listing("Cycles taken out", ("period (rows)",), periods),
        ]
        first = Listing("Edges", ("source", "target", "delay (rows)", "bits", "p"), edges)
        return [first, *(listing for listing in others if listing.rows)]

    def figures(self) -> dict[str, Figure]:
        from negent.spikes._flow import plots

        bits = np.where(self.significant, self.bits, np.nan)
        arrows = [edge[:2] for edge in sorted(self.edges, key=lambda edge: edge.p)]
        return {"Information flow": plots.matrix_and_graph(self.signals, bits, self.delay, arrows)}
