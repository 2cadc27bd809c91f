"""`watch`: anomaly detection in a sensor log. Read, learn the normal rows, score, latch alarms."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from negent.core.arrays import Bools
from negent.core.errors import InputError, check_limits, require_extra
from negent.core.io.files import PathLike
from negent.core.io.streams import is_pipe
from negent.core.parallel import workers
from negent.core.progress import Progress, note, silent
from negent.dreams._watch.alarms import Alarm, Gatherer
from negent.dreams._watch.live import Pipe
from negent.dreams._watch.monitor import Monitor
from negent.dreams._watch.periods import Normal, Period
from negent.dreams._watch.result import WatchResult
from negent.dreams._watch.scanning import Scores
from negent.dreams._watch.settings import Settings
from negent.dreams.sensors import columns
from negent.dreams.sensors.log import SensorLog, Series, join
from negent.dreams.sensors.reading import Reader, Source, as_names

_PIECES_APART = 256


def watch(
    source: Source,
    *,
    train_rows: int | None = None,
    normal: "Source | None" = None,
    normal_period: Period | Sequence[Period] = (),
    model: Monitor | PathLike | None = None,
    accept: Period | Sequence[Period] = (),
    sensitivity: float | None = None,
    ignore: str | Sequence[str] = (),
    controls: str | Sequence[str] = (),
    running: str | None = None,
    time: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    neural: bool = False,
    save: PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    on_alarm: Callable[[Alarm], None] | None = None,
    progress: Progress = silent,
) -> WatchResult:
    """Say when, and in which channels, a system stopped behaving as it did while normal.

    Give at most one of `train_rows`, `normal`, `normal_period` and `model`. With none, the past is
    normal, and is learned as it grows. A row's energy and alarm depend on the normal data and the
    rows up to it alone.

    Parameters
    ----------
    source
        A CSV or Parquet file, a DataFrame, an array of (rows, channels), or a pipe (`-`).
    train_rows
        The first so many rows are normal.
    normal
        Another table that is normal, or whose `normal_period` is.
    normal_period
        `"START..END"`, a pair, or a list of those: the normal times, ends included.
    model
        The `.model` of an earlier result, or its file.
    accept
        Periods of this log, such as a harmless alarm's, that must raise no alarm now or later.
    sensitivity
        Higher raises more alarms. By default 1, or that of `model`.
    ignore
        Columns or tags to leave out.
    controls
        Inputs such as set points. They predict the other channels, and are not watched.
    running
        The column that says when the plant runs. Other rows are neither learned nor judged.
    time
        The time column, if it is not found.
    day_first
        Whether 01/02/2024 is in February, if the dates leave it open.
    encoding
        That of text files which are not UTF-8.
    neural
        Let the agent's neural world model compete for each channel. Needs the `dreams` extra.
    save
        A file for the model. It is written before the watch begins, and again at its end.
    on_alarm
        Called as each alarm rises, with what is known of it so far.

    Returns
    -------
    WatchResult
        The `alarms`, each row's `energy`, and the `model`. After Ctrl-C it holds the rows that
        were scored, and `interrupted` is set.

    References
    ----------
    Pereira, Energy-Based Dynamics in Consciousness. Anomaly detection by control charts on the
    residuals of a time-series model: Alwan and Roberts (1988), Time-series modeling for
    statistical process control. Hawkins (1991), Multivariate quality control based on
    regression-adjusted variables. Yeh et al. (2016), Matrix profile I.

    Examples
    --------
    >>> from negent.dreams import datasets, watch
    >>> plant = datasets.pump_log(seed=0)
    >>> watch(plant.frame, train_rows=plant.train_rows).alarms[0].columns
    ('flow',)
    """
    rule = Normal(train_rows, _periods(normal_period), day_first)
    ways = [train_rows is not None, normal is not None or bool(rule.periods), model is not None]
    if sum(ways) > 1:
        raise InputError("give one of train_rows, normal, normal_period and model, or none")
    if model is not None and (neural or as_names(controls)):
        raise InputError("a saved model keeps the controls and the kind that it was learned with")
    if not any(ways) and (neural or _periods(accept)):
        raise InputError("neural and accept need normal rows or a model")
    if sensitivity is not None and not 0 < sensitivity < np.inf:
        raise InputError(f"sensitivity must be a number over 0, not {sensitivity}")
    if neural:
        require_extra("dreams")
    check_limits(seed=seed)
    reader = Reader(as_names(ignore), running, time, day_first, encoding, threads)
    if model is None:
        monitor = fresh(reader, as_names(controls), Settings(), online=not any(ways))
    else:
        monitor = (model if isinstance(model, Monitor) else Monitor.load(model)).restarted()
        reader.running, reader.texts = running or monitor.running, dict(monitor.reader.texts)
        monitor.reader, ignored = reader, columns.named(list(reader.ignore))
        monitor.states["ignored"] = [ignored.find(n) is not None for n in monitor.learned.names]
    monitor.sensitivity = sensitivity or monitor.sensitivity
    if normal is not None:
        log = reader.read(normal)
        reader.day_first, reader.runs = day_first, np.nan  # the log is another table
        _learn(monitor, log, rule.mask(log), seed if neural else None, progress)
        if save is not None and is_pipe(source):  # which may be stopped before its first row
            monitor.save(save)
    accepted = Normal(None, _periods(accept), day_first)
    return run(monitor, source, rule, accepted, seed, neural, save, on_alarm, progress)


def fresh(reader: Reader, controls: tuple[str, ...], settings: Settings, online: bool) -> Monitor:
    """A monitor that has learned nothing. If it is `online`, it will learn as it goes."""
    history: Any = [] if online else None
    return Monitor(reader, controls, settings=settings, history=history, due=settings.first_fit)


def run(
    monitor: Monitor,
    source: Source,
    rule: Normal,
    accepted: Normal | None = None,
    seed: int = 0,
    neural: bool = False,
    save: PathLike | None = None,
    on_alarm: Callable[[Alarm], None] | None = None,
    progress: Progress = silent,
) -> WatchResult:
    """Read, learn the rows of `rule` if the monitor knows nothing, then score and gather alarms."""
    reader, piped, is_new = monitor.reader, is_pipe(source), not monitor.columns
    rules = [rule] * (is_new and monitor.history is None)
    rules += [accepted] if accepted and accepted.periods else []
    progress("reading", 0, None)
    least = rule.rows or 3
    pieces = Pipe(source, reader).pieces(least) if piped else iter([reader.read(source)])  # type: ignore[arg-type]
    log = next(pieces)
    while not all(each.is_complete(log) for each in rules) and (more := next(pieces, None)):
        log = join([log, more])
    normal = np.zeros(log.length, np.bool_)
    if is_new and monitor.history is None:
        scored = _learn(monitor, log, normal := rule.mask(log), seed if neural else None, progress)
    else:
        scored = log = monitor.matched(log, partial=piped)
        if is_new and not (piped and reader.long):
            _find_controls(monitor, log)
    _check_pace(monitor, log, normal)
    if accepted and accepted.periods:
        monitor.widen(log, marks := accepted.mask(log))
        normal |= marks
    if save is not None and monitor.columns:
        monitor.save(save)

    gatherer, interrupted = Gatherer(monitor, on_alarm), False
    logs, energies, forecasts = [log], [], list[SensorLog]()
    try:
        with workers(reader.threads) as pool:
            for count, piece in enumerate(chain([scored], map(monitor.matched, pieces))):
                first = monitor.rows
                logs += [piece] * (count > 0)
                for scores in monitor.score(piece, None if count else normal, pool):
                    progress("watching", scores.first, None if piped else log.length)
                    forecasts.append(_forecast(scores))
                    energies.append(scores.energy)
                    gatherer.add(scores, piece, first)
                for kept in (logs, forecasts) if count % _PIECES_APART == _PIECES_APART - 1 else ():
                    kept[-_PIECES_APART:] = [join(kept[-_PIECES_APART:])]
    except KeyboardInterrupt:  # the usual end of a live watch
        if not energies:
            raise
        interrupted = True
    if save is not None:
        monitor.save(save)
    energy = np.concatenate(energies)
    log = join(logs).part(0, len(energy)) if len(logs) > 1 or interrupted else log
    normal = np.pad(normal, (0, max(len(energy) - len(normal), 0)))[: len(energy)]
    if not (monitor.channels or interrupted):
        cause = f"needs over {monitor.settings.first_fit} rows with numbers, to learn as it goes"
        raise InputError(cause, log.file)
    if normal.all():
        note("every row was normal, so none was left to watch")
    elif np.isnan(energy[~normal]).all():  # silence must not pass for health
        note("no row could be judged: the plant stood still, or the readings are missing")
    return WatchResult(
        gatherer.alarms(),
        energy,
        normal,
        monitor,
        log,
        forecasts,
        seed,
        reader.skipped,
        interrupted,
    )


def _periods(period: Any) -> list[Period]:
    if isinstance(period, str):
        return [period]
    ends = [end for end in period if not isinstance(end, tuple | list) and ".." not in str(end)]
    return [period] if len(period) == len(ends) == 2 else list(period)


def _find_controls(monitor: Monitor, log: SensorLog) -> None:
    monitor.reader.check_names(log.file, list(log.channels))
    monitor.controls = columns.spelled(monitor.controls, log)


def _learn(
    monitor: Monitor, log: SensorLog, normal: Bools, neural_seed: int | None, progress: Progress
) -> SensorLog:
    _find_controls(monitor, log)
    try:
        return monitor.learn(log, normal, neural_seed, progress)
    except InputError as error:
        raise InputError(error.cause, log.file) from None


def _check_pace(monitor: Monitor, log: SensorLog, normal: Bools) -> None:
    """Refuse a log at a slower rate: each row would be a gap, and pass without an alarm."""
    slowness = []
    for name, wait in zip(
        monitor.learned.names, monitor.learned.tables.channels["wait"], strict=True
    ):
        rows = log.channels[name].rows[-1000:] if name in log.channels else np.zeros(0, np.int64)
        if len(rows := rows[~normal[rows]]) > 2:
            timed = log.times is not None and wait[1] == wait[1]
            moments = log.times[rows] if log.times is not None and timed else rows
            slowness.append(np.median(np.diff(moments)) / wait[int(timed)])
    if slowness and min(slowness) >= 1.5:
        cause = f"its rows are {min(slowness):.3g} times as far apart as those of the normal data"
        raise InputError(cause, log.file)


def _forecast(scores: Scores) -> SensorLog:
    """What was expected of each reading."""
    rows = np.arange(scores.expected.shape[1])
    pairs = zip(scores.names, scores.expected, strict=True)
    return SensorLog({n: Series(rows, own.copy()).where(own == own) for n, own in pairs}, len(rows))
