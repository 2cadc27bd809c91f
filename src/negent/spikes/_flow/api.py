"""`flow`: the directed network of continuous signals, by conditional transfer entropy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from negent.core.arrays import Bools, Floats
from negent.core.errors import InputError, check_limits
from negent.core.parallel import Pool, workers
from negent.core.progress import Progress, silent
from negent.spikes._flow.covariance import Covariance, history_by_aic, lag_product
from negent.spikes._flow.gaussian import Gaussian
from negent.spikes._flow.reading import Columns, read_columns
from negent.spikes._flow.result import Flow
from negent.spikes._flow.selection import Estimator, Tests, select
from negent.spikes._flow.settings import Settings
from negent.spikes._flow.signals import MIN_ROWS, Signals, prepare
from negent.spikes.fdr import discovery_threshold

Method: TypeAlias = Literal["gaussian", "ksg"]

MAX_DELAYS = 200
MAX_CANDIDATES = 20_000


class Question(NamedTuple):
    """What the user chose."""

    estimator: Method = "gaussian"
    delays: int = 5
    fdr: float = 0.05
    seed: int = 0


def flow(
    source: Any,
    *,
    estimator: Method = "gaussian",
    delays: int = 5,
    fdr: float = 0.05,
    ignore: str | Sequence[str] = (),
    time: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Flow:
    """Find which signals drive which, by transfer entropy given the other drivers.

    Parameters
    ----------
    source
        A table with a row for each time step and a column for each signal: a CSV, Parquet or
        .npy file, a DataFrame, a dict of series or an array.
    estimator : {"gaussian", "ksg"}
        "gaussian" finds linear influence. "ksg" finds any, and is far slower.
    delays
        Try delays of 1 to this many rows.
    fdr
        The share of false edges that is accepted.
    ignore
        Columns to leave out.
    time, day_first
        The time column, if it is not found by itself; and how to read dates such as 01/02/2024.
    seed
        Fixes the shifts and the order of ties of "ksg".

    Returns
    -------
    Flow
        The significant `edges`, and `bits`, `p` and `delay` as [source, target].

    References
    ----------
    Novelli, Wollstadt, Mediano, Wibral and Lizier (2019), Large-scale directed network inference
    with multivariate transfer entropy and hierarchical statistical testing, Network Neuroscience
    3, 827.
    Barnett, Barrett and Seth (2009), Granger causality and transfer entropy are equivalent for
    Gaussian variables, Physical Review Letters 103, 238701.
    Kraskov, Stögbauer and Grassberger (2004), Estimating mutual information, Physical Review E
    69, 066138.
    Frenzel and Pompe (2007), Partial mutual information for coupling analysis of multivariate
    time series, Physical Review Letters 99, 204101.

    Examples
    --------
    >>> a, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> [edge[:3] for edge in flow({"a": a, "b": np.roll(a, 2) + noise}).edges]
    [('a', 'b', 2)]
    """
    if estimator not in get_args(Method):
        raise InputError(f"the estimator must be gaussian or ksg, not {estimator!r}")
    if not isinstance(delays, int | np.integer) or not 1 <= delays <= MAX_DELAYS:
        raise InputError(f"delays must be a whole number from 1 to {MAX_DELAYS}, not {delays}")
    if not 0 < fdr < 1:
        raise InputError(f"fdr must lie between 0 and 1, not {fdr}")
    check_limits(seed=seed)
    ignore = ignore.split(",") if isinstance(ignore, str) else ignore
    names, settings = [name for one in ignore if (name := str(one).strip())], Settings()
    reach = max(delays, settings.longest_history)
    columns = read_columns(source, names, time, day_first, encoding, reach)
    with workers(threads, cluster) as pool:
        return infer(columns, Question(estimator, int(delays), fdr, seed), settings, pool, progress)


def infer(
    columns: Columns,
    question: Question,
    settings: Settings,
    pool: Pool,
    progress: Progress = silent,
) -> Flow:
    """Clean the signals, find each target's parents, and control false discoveries over all."""
    count, length = columns.values.shape
    if length < (least := MIN_ROWS + 4 * question.delays):
        cause = f"has {length:,} rows, but {question.delays} delays need {least}"
        raise InputError(f"{cause}; a row is a time step, and a column a signal", columns.file)
    if count * question.delays > MAX_CANDIDATES:
        cause = f"{count:,} signals at {question.delays} delays are past the limit"
        raise InputError(f"{cause} of {MAX_CANDIDATES:,} in all", columns.file)
    signals = prepare(columns, settings, for_ranks=question.estimator == "ksg")
    if len(signals.names) < 2:
        reasons = "".join(f"; {name} {why}" for name, why in list(signals.left_out.items())[:5])
        cause = f"needs two or more signals, each in a column, but has {len(signals.names)}"
        raise InputError(cause + reasons, columns.file)

    longest = min(settings.longest_history, length // settings.rows_per_history)
    lags = range(max(longest, question.delays) + 1)
    products = np.array(list(pool.each("covariances", lag_product, signals.values, lags, progress)))
    job, targets = _Job(signals, products, longest, question, settings), range(len(signals.names))
    found, samples = zip(*pool.each("targets", _into, job, targets, progress), strict=True)

    others = ~np.eye(len(targets), dtype=np.bool_)
    delay, bits, p = np.zeros(others.shape, np.int64), *np.full((2, *others.shape), np.nan)
    for matrix, field in zip((delay, bits, p), zip(*found, strict=True), strict=True):
        matrix.T[others] = np.concatenate(field)
    return Flow(
        signals=tuple(signals.names),
        delay=delay,
        bits=bits,
        p=p,
        significant=p <= discovery_threshold(p[others], question.fdr),
        estimator=question.estimator,
        delays=question.delays,
        samples=samples,
        left_out=signals.left_out,
        cycles=tuple(signals.cycles),
    )


class _Job(NamedTuple):
    signals: Signals
    products: Floats
    longest_history: int
    question: Question
    settings: Settings

    def covariance(self, rows: Bools) -> Covariance:
        return Covariance(self.signals.values, self.products, rows, self.settings.ridge)

    def estimator(self, rows: Bools, target: int, history: int) -> Estimator:
        estimator, delays, _, seed = self.question
        if estimator == "gaussian":
            return Gaussian(self.covariance(rows), target, history, delays, self.settings)
        from negent.spikes._flow.ksg import Ksg  # Numba takes longer to load than the other to run

        return Ksg(self.signals.values, rows, target, delays, self.settings, seed)


def _into(job: _Job, target: int) -> tuple[Tests, int]:
    """The test of every other signal as a source, and the rows used."""
    signals, settings, delays = job.signals, job.settings, job.question.delays
    known, steps = signals.known[target], np.arange(signals.known.shape[1])
    sources = [source for source in range(len(signals.names)) if source != target]
    rows = known & (steps >= max(job.longest_history, delays))
    if (count := np.count_nonzero(rows)) < MIN_ROWS // 2 + 2 * delays:
        return Tests(np.ones(len(sources), int), np.zeros(len(sources)), np.ones(len(sources))), 0
    longest = int(np.clip(count // settings.rows_per_history, 1, job.longest_history))
    history = history_by_aic(job.covariance(rows), target, longest)
    # A value that was only filled in hides what another signal may give away.
    least = max(settings.least_kept * count, MIN_ROWS + 2 * (delays + history))
    own = [(target, lag) for lag in range(1, history + 1)]
    history = max(history, delays)
    rows = signals.complete(known & (steps >= history), own, least)
    estimator = job.estimator(rows, target, history)
    parents, tests = select(estimator, sources, settings.entry_level)
    if not np.array_equal(fewer := signals.complete(rows, parents, least), rows):
        estimator = job.estimator(fewer, target, history)
        _, tests = select(estimator, sources, settings.entry_level)
    return tests, estimator.count
