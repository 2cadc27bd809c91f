"""The usual workflow, as tables of what normal sessions do, and what breaking each one costs.

An outcome that n sessions never had costs ln((n + 1) / (singletons + ½)).

References
----------
Good, "The population frequencies of species and the estimation of population parameters", 1953.
Lou, Fu, Yang, Xu and Li, "Mining Invariants from Console Logs for System Problem Detection", 2010,
for steps that come equally often. Van der Aalst, Weijters and Maruster, "Workflow mining:
discovering process models from event logs", 2004, for telling concurrent steps.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from negent.core.arrays import Array, Bools, Floats32, Ints, Ints32
from negent.patterns._sessions import _kernels
from negent.patterns._sessions._kernels import BEFORE, MORE, NEXT, REPEATS, STEP, TABLES, TOGETHER
from negent.patterns._sessions.settings import Settings

MAX_STEPS = 1500
"""Templates in sessions. Past that, the rarest count as one step."""
MAX_RUNS = 2000
_NAMES = ("step", "together", "repeats", "more", "before", "next")
_OCTAVES, _QUOTED = 40, 80


class Workflow:
    """Learns from batches of sessions, in which session i is `steps[starts[i]:starts[i + 1]]`.

    With `is_own`, the sessions to be scored are those that it learns from.
    """

    def __init__(
        self, names: Sequence[str], errors: Bools, is_own: bool, settings: Settings
    ) -> None:
        self.names, self._errors, self._own, self._settings = names, errors, int(is_own), settings
        size = max(len(names), _OCTAVES)
        self.tables = np.zeros((TABLES, size, size), np.int32)
        self.runs = Counter[bytes]()
        """The commonest sequences of steps."""
        self._totals = np.zeros(size)

    @property
    def sessions(self) -> int:
        return int(self.tables[STEP, 0, 0])

    def learn(self, steps: Ints32, starts: Ints, chosen: Bools) -> None:
        _kernels.count_sessions(steps, starts, chosen, self.tables, np.empty_like(self.tables[0]))
        self._totals += np.bincount(steps, np.repeat(chosen, np.diff(starts)), len(self._totals))
        if not self.runs:  # a batch is a fair sample
            spans = zip(starts[:-1][chosen][: 10 * MAX_RUNS], starts[1:][chosen], strict=False)
            runs = Counter(steps[start:end].tobytes() for start, end in spans)
            self.runs.update(dict(runs.most_common(MAX_RUNS)))

    def settle(self) -> None:
        """End the learning, and forget the runs that are themselves abnormal."""
        self._costs = self._all_costs()
        step, partners = np.nonzero(self._costs[TOGETHER, :, 1:])
        self._partners = partners + 1, np.searchsorted(step, np.arange(len(self._totals) + 1))
        runs = list(self.runs)
        steps = np.frombuffer(b"".join(runs), np.int32).copy()
        starts = np.cumsum([0, *map(len, runs)]) // steps.itemsize
        worst = self.score(steps, starts, np.zeros((2, len(runs)), bool))[0][:, :, 0].max(axis=1)
        for at in np.flatnonzero(worst[1:] > self._settings.abnormal_above).tolist():
            del self.runs[runs[at + 1]]

    def score(self, steps: Ints32, starts: Ints, at_edge: Bools) -> tuple[Floats32, Bools]:
        """Each session's costliest outcome in each table, and whether it is whole."""
        worst, whole = np.zeros((len(starts) - 1, TABLES, 4), np.float32), at_edge[0].copy()
        _kernels.score_sessions(steps, starts, at_edge, self._costs, *self._partners, worst, whole)
        return worst, whole

    def _all_costs(self) -> Floats32:
        """Of each outcome. Row and column 0 of TOGETHER mark unusual first and last steps."""
        tables, settings = self.tables, self._settings
        present, more, before, follows = (
            tables[STEP, :, 0],
            tables[MORE],
            tables[BEFORE],
            tables[NEXT],
        )
        both, costs = before + before.T, np.zeros(tables.shape, np.float32)
        costs[STEP, :, 0] = self._step_costs()
        either = present[:, None] + present - both
        costs[TOGETHER] = self._cost(either - both + more + more.T, either, 0) * (both > 0)
        as_many = np.cumsum(tables[REPEATS, :, :_OCTAVES][:, ::-1], axis=1)[:, ::-1]
        costs[REPEATS, :, 2:_OCTAVES] = self._cost(as_many[:, 1:-1], present[:, None], 0)
        costs[MORE] = self._cost(more, both, (more.T == 1) * 1 + (both - more - more.T == 1))
        costs[BEFORE] = self._cost(before, both, before.T == 1)
        total = follows.sum(axis=1, keepdims=True)
        rare = follows * (follows <= np.maximum(settings.rare_outcome * total * self._own, 1))
        costs[NEXT] = self._cost(follows, total, rare.sum(axis=1, keepdims=True) - rare)
        is_usual = costs[NEXT] == 0
        is_usual &= follows > 0
        if settings.concurrency:
            swaps = is_usual & is_usual.T & ~np.eye(len(follows), dtype=bool)
            is_loose = np.r_[False, swaps[1:, 1:].any(axis=1)]
            costs[NEXT] *= ~(is_loose[:, None] & is_loose)
        costs[[name not in settings.tables for name in _NAMES]] = 0
        costs[TOGETHER, 0], costs[TOGETHER, :, 0] = ~is_usual[0], ~is_usual[:, 0]
        return costs

    def _cost(self, count: Array, total: Array, singles: Array | int) -> Array:
        """Zero for an outcome that is usual. A session does not vouch for itself."""
        most = np.maximum(self._settings.rare_outcome * total, 1) * self._own
        odds = (np.maximum(total - self._own, 0) + 1) / (
            singles + (count - self._own).clip(0) + 0.5
        )
        return np.where((count <= most) & (total > self._own), np.log(np.maximum(odds, 1)), 0)

    def _step_costs(self) -> Array:
        """A rare kind of request is no fault, so a step must be rarer than other outcomes."""
        present, settings = self.tables[STEP, :, 0], self._settings
        singles = (present == 1).sum() - (present == 1)
        costs = self._cost(present, np.array(self.sessions), singles) * (present <= self._own)
        order = np.sort(present)
        as_rare = np.cumsum(order)[np.searchsorted(order, present + 1, "right") - 1]
        is_error = np.pad(self._errors, (0, len(present) - len(self._errors))) * self._own
        limit = np.where(is_error, settings.rare_error, settings.rare_step)
        share = (np.where(is_error, present, as_rare) + 0.5) / (self.sessions + 1)
        return np.asarray(np.maximum(costs, settings.abnormal_above + np.log(limit / share)))

    def why(self, steps: Ints32, worst: Floats32) -> tuple[str, str, int]:
        """The plainest of a session's broken rules: its kind, its words, and its place."""
        table = int(np.argmax(worst[:, 0] > self._settings.abnormal_above))
        a, b, at = worst[table, 1:].astype(int).tolist()
        name, counts = self._quoted, np.bincount(steps, minlength=len(self._totals))
        if table == STEP:
            others = self.tables[STEP, a, 0] - self._own
            how = f"only {others:,} of {self.sessions:,} sessions have" if others > 0 else "is new"
            return "extra", f"extra step {name(a)}, which {how}", at
        if table == BEFORE:
            return "order", f"out of order: {name(a)} comes before {name(b)}", at
        if table == NEXT:
            return self._why_next(steps.tolist(), a, b, at)
        usual = self._totals / np.maximum(self.tables[STEP, :, 0], 1)
        if table == REPEATS or (counts[b] and counts[a] - usual[a] > usual[b] - counts[b]):
            times = f"{counts[a]:,} times, and usually {usual[a]:.2g}"
            return "extra", f"extra step: {name(a)} comes {times}", at
        if counts[b]:
            times = f"{counts[b]:,} times, against {counts[a]:,} of {name(a)}"
            return "missing", f"missing step: {name(b)} comes {times}", at
        lacking = self._first_lacking(a, b, counts)
        return "missing", f"missing step {name(lacking)}, which goes with {name(a)}", at

    def _first_lacking(self, a: int, b: int, counts: Ints) -> int:
        """Of the absent steps that go with a as b does, the one that usually comes first."""
        before = self.tables[BEFORE]
        both = before[a] + before[:, a]
        lacking = np.flatnonzero(
            (counts == 0) & (both >= (1 - self._settings.rare_outcome) * both[b])
        )
        return int(lacking[before[np.ix_(lacking, lacking)].sum(axis=1).argmax()])

    def _why_next(self, steps: list[int], a: int, b: int, at: int) -> tuple[str, str, int]:
        follows, name = self.tables[NEXT], self._quoted
        after = [*steps[at + 1 : at + 3], 0, 0]
        place = f"after {name(a)}" if a else "at the start"
        if b and follows[a, after[0]] and follows[after[0], b] and follows[b, after[1]]:
            return "order", f"out of order: {name(b)} comes before {name(after[0])}", at
        if b and (a == b or follows[a, after[0]] > self._own):
            return "extra", f"extra step {name(b)} {place}", at
        between = np.minimum(follows[a], follows[:, b])
        between[0] = 0
        if between.any() or not b:
            lacking = int(between.argmax() if between.any() else follows[a].argmax())
            return "missing", f"missing step {name(lacking)} {place}", min(at, len(steps) - 1)
        return "order", f"out of order: {name(b)} comes {place}", at

    def _quoted(self, step: int) -> str:
        text = self.names[step]
        return f"“{text if len(text) <= _QUOTED else text[: _QUOTED - 1] + '…'}”"
