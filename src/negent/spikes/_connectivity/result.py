"""The wiring that was found."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.core.errors import InputError
from negent.core.io.files import PathLike, atomic_write
from negent.core.results import Listing, Result, counted
from negent.spikes._connectivity.conditioning import Verdict
from negent.spikes._connectivity.regions import Projection, projections
from negent.spikes._connectivity.wiring import Z_95, Correlogram, Wiring
from negent.spikes.fdr import discovery_threshold
from negent.spikes.formats.groups import Group
from negent.spikes.recording.recording import Unit, rows_of

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.figure import Figure

_CORRELOGRAMS_SHOWN = 8
_AUTOCORRELOGRAMS_SHOWN = 24
_KINDS = {1: "excitatory", -1: "inhibitory", 0: None}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")

_is_edge = attrgetter("significant")


class Edge(NamedTuple):
    """`delay` is in seconds, `bits` per bin, `sign` 1 or -1, and `strength` the spikes that one
    of the source adds to the target, with its 95% interval.
    """

    source: Unit
    target: Unit
    delay: float
    bits: float
    p: float
    sign: int
    strength: float
    strength_low: float
    strength_high: float
    group: Group


class Change(NamedTuple):
    """An edge's strength `before`, in the first condition, and `after`, in this `condition`."""

    source: Unit
    target: Unit
    difference: float
    p: float
    difference_low: float
    difference_high: float
    before: float
    after: float
    condition: str
    group: Group


@dataclass(frozen=True, repr=False, eq=False)
class Connectivity(Result):
    """The significant `edges`, and a `score` for every ordered pair as [source, target].

    `conditions` are those that were compared, the first one first. Pairs that join two groups are
    not judged, and have a score of 0.
    """

    units: tuple[Unit, ...]
    attributes: Mapping[str, tuple[Any, ...]]
    conditions: tuple[str, ...]
    fdr: float
    _wirings: Sequence[Wiring]

    @property
    def bin_width(self) -> float:
        return self._wirings[0].evidence.model.lags.width

    @property
    def groups(self) -> dict[Group, tuple[Unit, ...]]:
        """The units of each well or other group; empty if the recording was not split."""
        return {each.group: each.units for each in self._wirings if each.group is not None}

    @cached_property
    def score(self) -> Floats:
        """Evidence for a direct edge of either sign: -log10 p where p is small."""
        return self._matrix("score", 0.0)

    @property
    def significant(self) -> Bools:
        return self._matrix("significant", False)

    @property
    def sign(self) -> Ints:
        return self._matrix("sign", 1)

    @property
    def duplicates(self) -> dict[Unit, Unit]:
        """Units that repeat the spikes of a larger one, with that one."""
        return {
            each.units[copy]: each.units[unit]
            for each in self._wirings
            for copy, unit in enumerate(each.originals.tolist())
            if copy != unit
        }

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        """The significant pairs, the surest first."""
        return tuple(map(Edge._make, self._rows(_is_edge, Edge._fields)))

    @cached_property
    def unit_signs(self) -> dict[Unit, int]:
        """1 for a putative excitatory unit, -1 for an inhibitory one, by most of its edges; 0 if
        it has none, or as many of each.
        """
        totals = dict.fromkeys(self.units, 0)
        for edge in self.edges:
            totals[edge.source] += edge.sign
        return {unit: int(np.sign(total)) for unit, total in totals.items()}

    @cached_property
    def comparisons(self) -> tuple[Change, ...]:
        """Every edge in each later condition against the first, the surest difference first."""
        rows = []
        for each in self._wirings:
            for (source, target), name, before, after, p in each.comparisons:
                step = after.value - before.value
                margin = Z_95 * float(np.hypot(before.error, after.error))
                sizes = step - margin, step + margin, before.value, after.value
                ends = each.units[source], each.units[target]
                rows.append(Change(*ends, step, p, *sizes, name, each.group))
        return tuple(sorted(rows, key=lambda change: change.p))

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        """The significant `comparisons`."""
        limit = discovery_threshold(np.array([change.p for change in self.comparisons]), self.fdr)
        return tuple(change for change in self.comparisons if change.p <= limit)

    @cached_property
    def regions(self) -> list[Projection]:
        """The edges within and between regions, and in each group. Empty if there are neither."""
        if "region" not in self.attributes and not self.groups:
            return []
        region_of = dict(zip(self.units, self.attributes.get("region", ()), strict=False))
        return [row for each in self._wirings for row in projections(each, region_of)]

    def correlogram(self, source: Unit, target: Unit) -> Correlogram:
        """The evidence on one pair."""
        (wiring, first), (other, second) = self._place(source), self._place(target)
        if wiring is not other:
            raise InputError(f"{source} is in group {wiring.group}, but {target} in {other.group}")
        if first == second:
            raise InputError("a correlogram needs two different units; see autocorrelogram")
        return wiring.correlogram((first, second))

    def autocorrelogram(self, unit: Unit) -> tuple[Floats, Floats]:
        """Lags in seconds, and the pairs of the unit's spikes that lie so far apart; none at 0."""
        wiring, row = self._place(unit)
        axis = wiring.evidence.model.lags.axis
        counts = wiring.evidence.correlograms.between(row, row) * (axis != 0)
        return axis.astype(np.float64) * self.bin_width, counts

    def to_networkx(self) -> nx.DiGraph[Unit]:
        """All units, with what is known of them, and the significant edges."""
        import networkx as nx

        def known(values: Mapping[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in values.items() if value is not None}

        graph: nx.DiGraph[Unit] = nx.DiGraph()
        for row, unit in enumerate(self._unit_rows()):
            own = {name: column[row] for name, column in self.attributes.items()}
            own |= {"spikes": unit["spikes"], "sign": unit["sign"]}
            graph.add_nodes_from([(unit["unit"], known(own))])
        for edge in self.edges:
            graph.add_edge(*edge[:2], **known(dict(zip(Edge._fields[2:], edge[2:], strict=True))))
        return graph

    def write_graphml(self, path: PathLike) -> None:
        """Write `to_networkx()` for Gephi, Cytoscape and the like."""
        import networkx as nx

        def writable(value: Any) -> Any:
            if isinstance(value, int | float):
                return value
            return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], str(value))

        graph = nx.relabel_nodes(self.to_networkx(), {unit: writable(unit) for unit in self.units})
        for *_, known in [*graph.nodes(data=True), *graph.edges(data=True)]:
            known.update({name: writable(value) for name, value in known.items()})
        with atomic_write(path) as stream:
            nx.write_graphml_xml(graph, stream)

    @cached_property
    def _places(self) -> dict[Unit, tuple[Wiring, int]]:
        return {unit: (each, row) for each in self._wirings for row, unit in enumerate(each.units)}

    def _place(self, unit: Unit) -> tuple[Wiring, int]:
        return self._places[self.units[rows_of(self.units, [unit])[0]]]

    def _matrix(self, name: str, between_groups: float) -> Array:
        whole = np.full((len(self.units), len(self.units)), between_groups)
        row_of = dict(zip(self.units, count()))
        for each in self._wirings:
            rows = [row_of[unit] for unit in each.units]
            whole[np.ix_(rows, rows)] = getattr(each, name)
        return whole

    def _columns(self, choose: Callable[[Wiring], Bools]) -> dict[str, Array]:
        parts = [each.columns(choose(each)) for each in self._wirings]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _rows(self, choose: Callable[[Wiring], Bools], names: Sequence[str]) -> Iterator[Any]:
        columns = self._columns(choose)
        order = np.argsort(-columns["score"], kind="stable")
        return zip(*(columns[name][order].tolist() for name in names), strict=True)

    def _dropped(self) -> list[tuple[Unit, Unit, float, str, Group]]:
        names = "source", "target", "delay", "dropped", "group"
        return list(self._rows(lambda each: each.verdicts > Verdict.EDGE, names))

    def _unit_rows(self) -> Iterator[dict[str, Any]]:
        targets = Counter(edge.source for edge in self.edges)
        sources = Counter(edge.target for edge in self.edges)
        for unit, sign in self.unit_signs.items():
            wiring, row = self._places[unit]
            spikes = int(wiring.evidence.correlograms.spikes[row, row])
            yield {
                **{"unit": unit, "sign": sign, "putative": _KINDS[sign], "spikes": spikes},
                **{"targets": targets[unit], "sources": sources[unit], "group": wiring.group},
            }

    def summary(self) -> str:
        inhibitory = sum(edge.sign < 0 for edge in self.edges)
        groups = f" in {counted(len(self.groups), 'group')}" if self.groups else ""
        changes = (
            self.conditions
            and f"; {counted(len(self.changes), 'change')} from {self.conditions[0]}"
        )
        return (
            f"{counted(len(self.edges), 'edge')} ({inhibitory:,} inhibitory) "
            f"among {counted(len(self.units), 'unit')}{groups}{changes or ''}"
        )

    def to_dict(self) -> dict[str, Any]:
        compared = {
            "conditions": list(self.conditions),
            "changes": [change._asdict() for change in self.changes],
            "comparisons": [change._asdict() for change in self.comparisons],
        }
        return {
            "units": list(self.units),
            "bin_width": self.bin_width,
            "edges": [edge._asdict() for edge in self.edges],
            "dropped": [
                {"source": source, "target": target, "reason": reason, "group": group}
                for source, target, _, reason, group in self._dropped()
            ],
            "duplicates": [{"unit": copy, "of": unit} for copy, unit in self.duplicates.items()],
            "unit_signs": list(self._unit_rows()),
            "regions": [row._asdict() for row in self.regions],
            **(compared if self.conditions else {}),
        }

    def to_frame(self) -> pd.DataFrame:
        """One row per ordered pair within a group."""
        import pandas as pd

        return pd.DataFrame(self._columns(lambda each: ~np.eye(len(each.units), dtype=bool)))

    def listings(self) -> list[Listing]:
        edges = ("source", "target", "delay (s)", "bits", "p", "sign", "strength", "low", "high")
        changes = (*Change._fields[:4], "low", "high", *Change._fields[6:])
        signed = [tuple(row.values()) for row in self._unit_rows() if row["targets"]]
        units = ("unit", "sign", "putative", "spikes", "targets", "sources", "group")
        tables: list[tuple[str, Sequence[str], Sequence[Sequence[Any]]]] = [
            ("Changes", changes, self.changes),
            ("Edges", (*edges, "group"), self.edges),
            ("By region or group", Projection._fields, self.regions),
            ("Units with targets", units, signed),
            ("Duplicate units", ("unit", "repeats"), list(self.duplicates.items())),
            ("Dropped", ("source", "target", "delay (s)", "reason", "group"), self._dropped()),
        ]
        return [_listing(*table) for table in tables if table[2] or table[0] == "Edges"]

    def figures(self) -> dict[str, Figure]:
        from negent.spikes._connectivity import plots

        arrows = [(edge.source, edge.target, edge.sign) for edge in self.edges]
        # A plate's matrix would be all but empty, so it shows just the units that have edges.
        linked = {unit for edge in self.edges for unit in edge[:2]} if self.groups else set()
        shown_units = [unit for unit in self._places if unit in linked] or self._wirings[0].units
        signs = {unit: self.unit_signs[unit] for unit in shown_units}
        row_of, signed = dict(zip(signs, count())), np.zeros((len(signs), len(signs)))
        for source, target, sign, score in self._rows(
            _is_edge, ("source", "target", "sign", "score")
        ):
            signed[row_of[source], row_of[target]] = sign * score
        figures = {"Wiring": plots.matrix_and_graph(signs, signed, arrows)}
        if self.comparisons:
            changed = set(self.changes)
            points = [
                (*each[6:8], each in changed, f"{each[0]} → {each[1]}") for each in self.comparisons
            ]
            figures["Strengths by condition"] = plots.strengths(points, self.conditions)
        # From the surest edge to the least sure, so that the threshold can be judged by eye.
        ranks = np.linspace(0, len(arrows) - 1, min(len(arrows), _CORRELOGRAMS_SHOWN)).round()
        if pairs := [arrows[int(rank)][:2] for rank in ranks]:
            shown = {pair: self.correlogram(*pair) for pair in pairs}
            figures["Correlograms behind the edges"] = plots.correlograms(shown)
        first = dict.fromkeys([*(unit for pair in pairs for unit in pair), *self.units])
        figures["Autocorrelograms"] = self.plot_autocorrelograms(
            list(first)[:_AUTOCORRELOGRAMS_SHOWN]
        )
        return figures

    def plot_autocorrelograms(self, units: Sequence[Unit]) -> Figure:
        """The figure of these units' `autocorrelogram`, coloured by their putative sign."""
        from negent.spikes._connectivity import plots

        own = [self.units[row] for row in rows_of(self.units, units)]
        return plots.autocorrelograms(
            {unit: (*self.autocorrelogram(unit), self.unit_signs[unit]) for unit in own}
        )

    def plot_correlogram(self, source: Unit, target: Unit) -> Figure:
        """The figure of `correlogram`."""
        from negent.spikes._connectivity import plots

        return plots.correlograms({(source, target): self.correlogram(source, target)})


def _listing(title: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Listing:
    """With three digits, and without the columns that are empty."""
    kept = [
        at for at in range(len(columns)) if not rows or any(row[at] is not None for row in rows)
    ]
    cells = [
        [float(f"{row[at]:.3g}") if isinstance(row[at], float) else row[at] for at in kept]
        for row in rows
    ]
    return Listing(title, [columns[at] for at in kept], cells)
