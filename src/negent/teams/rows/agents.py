"""Row agents: each decides its whole row by dynamic programming, against the prices that it hears.

This is an augmented Lagrangian with best responses in turn. Compare Martins et al., "AD3:
alternating directions dual decomposition for MAP inference in graphical models" (2015).
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from negent.core.arrays import Array, Floats, Ints, Ints32
from negent.teams.inference.dual_bound import cheapest_totals, curvatures
from negent.teams.inference.landscape import largest_cost, soft_steps
from negent.teams.model._compile import FloatMatrix, new_stream
from negent.teams.model.lowering import group_by
from negent.teams.model.ragged import offsets, reduce_rows, row_of, spans
from negent.teams.model.slots import Slots, pick_rows, pick_terms, term_sizes
from negent.teams.model.sums import Shape, Sums
from negent.teams.rows import _agents as kernels
from negent.teams.rows._agents import Automata, Space, State
from negent.teams.rows.automata import LARGEST_COST, Division
from negent.teams.rows.settings import RowSettings


class Schedule(NamedTuple):
    """Perception and then control, at the scale of a problem's small and large steps of cost."""

    small: float
    large: float
    settings: RowSettings

    @classmethod
    def of(cls, division: Division, settings: RowSettings) -> Self:
        graph, large = division.lowered.graph, largest_cost(division.lowered)
        costs = np.concatenate([graph.unary, graph.table, soft_steps(division.lowered)])
        costs = costs[(costs > 1e-9 * large) & (costs < graph.forbidden)]
        small = np.percentile(costs, settings.gap_percentiles[0]) if len(costs) else large
        return cls(float(small), large, settings)

    def at(self, progress: Floats) -> FloatMatrix:
        """A line for each point of a run that goes from 0 to 1."""
        split = self.settings.perception
        early, late = progress[progress < split], progress[progress >= split]
        return np.vstack(
            [self._perception(early / split), self._control((late - split) / (1 - split))]
        )

    def _perception(self, done: Floats) -> FloatMatrix:
        (small, large, settings), stages = self, np.zeros((len(done), 7))
        (first, last), (rate, averaging) = settings.perceiving_stiffness, settings.perceiving_rates
        stages[:, kernels.MODE], stages[:, kernels.RATE] = kernels.PERCEPTION, rate
        stages[:, kernels.STIFFNESS] = _between(first * large, last * small, done)
        stages[:, kernels.GAIN] = gain = _between(*settings.perceiving_gains, done)
        stages[:, kernels.AVERAGED], stages[:, kernels.HARDENING] = averaging * gain, 1
        return stages

    def _control(self, done: Floats) -> FloatMatrix:
        (small, large, settings), stages = self, np.zeros((len(done), 7))
        (first, last), (rate, step) = settings.stiffness, settings.price_moves
        stages[:, kernels.MODE], stages[:, kernels.NOISE] = (
            kernels.CONTROL,
            settings.row_noise * small,
        )
        stages[:, kernels.STIFFNESS] = stiffness = _between(first * small, last * large, done)
        stages[:, kernels.RATE] = np.minimum(rate, step * small / stiffness)
        stages[:, kernels.GAIN] = _between(settings.first_gain, 1, np.minimum(2 * done, 1))
        stages[:, kernels.HARDENING] = np.where(done > 0.5, settings.hardening, 1)
        return stages


def _between(first: float, last: float, done: Floats) -> Floats:
    return first * (last / first) ** done


class RowAgents:
    """Some rows of a division, with their own view of the priced sums that they touch.

    Attributes
    ----------
    variables
        Of the lowered problem, in the order of `state.decision`.
    numbers, sums
        The priced sums: their indices in the division, and their terms over these rows.
    """

    def __init__(
        self, division: Division, rows: Sequence[int], schedule: Schedule, rng: np.random.Generator
    ) -> None:
        graph, priced, own = (
            division.lowered.graph,
            division.priced,
            [division.rows[k] for k in rows],
        )
        self.variables = np.concatenate([row.variables for row in own])
        layer_start, sizes = (
            offsets([len(row.variables) for row in own]),
            graph.size[self.variables],
        )
        layer = np.full(len(graph.size), -1, np.int32)
        layer[self.variables] = np.arange(len(self.variables))
        holder = np.append(row_of(layer_start), -1)[layer[priced.variable]]
        lowest, highest = (
            reduce_rows(f, holder, priced.term_start, -1) for f in (np.minimum, np.maximum)
        )
        private = np.where((lowest == highest) & (priced.weight == np.inf), highest, -1)
        self.numbers = np.flatnonzero(highest >= 0)
        self.numbers = self.numbers[np.argsort(private[self.numbers], kind="stable")]
        sums = pick_rows(priced, self.numbers)
        gauges = gauges_of(sums, division, schedule.settings)
        sums = pick_terms(sums, layer[sums.variable] >= 0)
        self.sums = sums = replace(sums, variable=layer[sums.variable])
        first = offsets(sizes)
        use_start, uses = group_by((first[sums.variable] + sums.value).astype(np.int32), first[-1])

        def joined(name: str, parts: Sequence[tuple[object, ...]] = own) -> Array:
            return np.hstack([getattr(part, name) for part in parts])

        cells, unary = (
            [row.cells for row in own],
            graph.unary[spans(graph.first[self.variables], sizes)],
        )
        final = joined("final", cells)
        self.rows = Automata(
            layer_start,
            joined("inner", cells),
            joined("corridor", cells),
            offsets([len(one.final) for one in cells]),
            np.searchsorted(private[self.numbers], np.arange(len(own) + 1)),
            first,
            offsets(joined("nodes")),
            joined("low", cells),
            joined("high", cells),
            offsets(joined("arcs")),
            joined("value"),
            joined("target"),
            joined("cost"),
            np.where(final < np.inf, np.minimum(final, LARGEST_COST), final).astype(np.float32),
            unary,
            joined("shift", cells),
            joined("allowed", cells),
            use_start,
            row_of(sums.term_start).astype(np.int32)[uses],
            sums.coefficient[uses],
        )
        decision, best = np.zeros((2, len(sizes)), np.int32)
        unknown, turns = np.full(len(own), np.inf), np.arange(len(own))
        self.state = State(
            decision,
            best,
            np.zeros(first[-1]),
            unknown,
            np.full(1, np.inf),
            gauges,
            turns,
            new_stream(rng),
        )
        settings, self._scale = schedule.settings, gauges[:, kernels.SCALE].copy()
        self._tuned = settings.beam, np.array(settings.resource_steps) * [schedule.small, 1, 1]
        self._space = _space_for(self.rows, settings.beam)
        self.resume(decision, self.state.shares, unknown, gauges, kernels.PERCEPTION)

    def resume(
        self, decision: Ints32, shares: Floats, rules_cost: Floats, gauges: FloatMatrix, mode: float
    ) -> None:
        """Take up these rows where others left them. Loads and totals are those of these alone."""
        state, sums, self._mode = self.state, self.sums, mode
        state.decision[:], state.shares[:], state.rules_cost[:] = decision, shares, rules_cost
        state.gauges[:] = gauges
        taken = (
            shares[self.rows.first[sums.variable] + sums.value],
            decision[sums.variable] == sums.value,
        )
        totals = reduce_rows(np.add, sums.coefficient * taken, sums.term_start, 0)
        state.gauges[:, [kernels.LOAD, kernels.TOTAL]] = totals.T

    def enter(self, stage: Floats) -> None:
        """Get ready for the phase of this line of a schedule."""
        if stage[kernels.MODE] != self._mode:
            self._mode = stage[kernels.MODE]
            start_phase(self.state.gauges, self._scale)

    def sweep(self, stages: FloatMatrix) -> float:
        """A sweep for each line of a schedule. Returns the work."""
        work, split = 0.0, np.count_nonzero(stages[:, kernels.MODE] == kernels.PERCEPTION)
        for part in filter(len, (stages[:split], stages[split:])):
            self.enter(part[0])
            work += 60_000 + kernels.sweep(self.rows, self.state, self._space, part, *self._tuned)
        return work

    def bound(self) -> tuple[float, float]:
        """The Lagrangian bound at the settled prices, if these are all the rows; and the work."""
        gauges, stage = self.state.gauges.copy(), np.zeros(7)
        prices = gauges[:, kernels.PRICE] = gauges[:, kernels.MEAN]
        stage[kernels.MODE], ends = kernels.BOUND, gauges[:, [kernels.LEAST, kernels.MOST]].T
        state = self.state._replace(gauges=gauges)
        rows, work = kernels.least_cost(self.rows, state, self._space, stage)
        sizes = reduce_rows(np.add, np.abs(self.sums.coefficient), self.sums.term_start, 0)
        rounding = 1e-13 * (np.abs(prices) @ sizes)
        totals = cheapest_totals(self.sums, prices, *ends)
        kept = (self.sums.penalties(totals) - prices * totals).min(axis=0).sum()
        return float(rows + kept - rounding), work + 2e5


def start_phase(gauges: FloatMatrix, scale: Floats) -> None:
    """Either phase starts from the settled prices, and from the first stiffness."""
    gauges[:, kernels.PRICE], gauges[:, kernels.SCALE] = gauges[:, kernels.MEAN], scale


def gauges_of(sums: Sums, division: Division, settings: RowSettings) -> FloatMatrix:
    """Priced sums with no load and no price. See `_agents` for the columns."""
    slots, unit = Slots(sums, division.lowered.graph.size), term_sizes(sums)
    row, count = row_numbers(division), len(division.rows)
    touched = np.bincount(
        np.unique(slots.row * count + row[slots.variable]) // count, minlength=len(sums)
    )
    spread, curve = np.diff(slots.row_start) / touched, curvatures(sums)
    cap = np.where(sums.shape == Shape.FLAT, sums.weight / unit, sums.weight)
    gauges = np.zeros((len(sums), 16))
    for column, numbers in {
        kernels.LOW: sums.low,
        kernels.HIGH: sums.high,
        kernels.CAP: np.where(curve > 0, np.inf, cap),
        kernels.CURVE: curve,
        kernels.SCALE: 1 / (unit**2 * spread**settings.spread_power),
        kernels.SPREAD: spread > 1,
        kernels.WEIGHT: sums.weight,
        kernels.SHAPE: sums.shape,
        kernels.LEAST: slots.row_low,
        kernels.MOST: slots.row_high,
    }.items():
        gauges[:, column] = numbers
    return gauges


def row_numbers(division: Division) -> Ints:
    """The row of each variable."""
    variables = [row.variables for row in division.rows]
    return row_of(offsets(list(map(len, variables))))[np.argsort(np.concatenate(variables))]


def _space_for(rows: Automata, beam: int) -> Space:
    layers, values = np.diff(rows.layer_start).max(), np.diff(rows.first).max()
    literals, limits = (
        np.diff(rows.first[rows.layer_start]).max(),
        np.diff(rows.private_start).max(),
    )
    width, nodes = rows.high - rows.low, np.append(np.diff(rows.node_start)[1:], 1)
    cells = np.add.reduceat(width * nodes, rows.layer_start[:-1]).max() + width.max() + 1
    return Space(
        np.empty(literals),
        np.empty(literals, np.float32),
        np.empty((layers + 1, 3), np.int32),
        np.empty(cells, np.float32),
        np.empty(values * width.max(), np.float32),
        np.empty(values, np.int64),
        np.empty((values + 2, limits + 1)),
        np.empty((2 * beam, 6 + limits)),
        np.empty((layers * beam, 2), np.int32),
        np.empty(layers, np.int32),
        np.empty(limits),
    )
