"""`simulate`: read the inputs, encode the warm-up, run every member freely, and name the phases."""

from dataclasses import replace

import numpy as np

from negent.core.arrays import Floats
from negent.core.errors import InputError, check_limits
from negent.core.io.files import PathLike
from negent.core.parallel import workers
from negent.core.progress import Progress, note, silent
from negent.dreams._simulate.phases import phases
from negent.dreams._simulate.result import Simulation
from negent.dreams._simulate.settings import Settings
from negent.dreams.plant import grid
from negent.dreams.plant.grid import Grid
from negent.dreams.plant.model import Plant, as_plant
from negent.dreams.plant.reading import read_log
from negent.dreams.plant.signals import Signals
from negent.dreams.sensors.log import SensorLog
from negent.dreams.sensors.reading import Reader, Source


def simulate(
    plant: Plant | PathLike,
    inputs: "Source",
    *,
    warm_up: int | None = None,
    time: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Simulation:
    """Answer "what if": run a fitted plant freely under the controls of a table.

    Parameters
    ----------
    plant
        The `model` of a `fit`, or its file.
    inputs
        A CSV or Parquet file or a DataFrame, with a column for each control.
    warm_up
        The outputs are read in the first so many rows only, 20 by default. One that has no
        reading there starts at rest.
    time
        The time column, if it is not found.
    day_first
        Whether 01/02/2024 is in February, if the dates leave it open.
    encoding
        That of a text file which is not UTF-8.

    Returns
    -------
    Simulation
        Each output, its 90% band and the phase of each row; see `to_frame()`.

    References
    ----------
    Pereira, Energy-Based Dynamics in Consciousness: the phases. Rao, Rawlings and Mayne (2003),
    Constrained state estimation for nonlinear discrete-time systems: the encoder.
    """
    check_limits(warm_up=warm_up)
    plant, settings = as_plant(plant), Settings()
    reader = Reader((), None, time, day_first, encoding, threads)
    log = read_log(inputs, reader, [*plant.controls, *plant.outputs])
    for name in (*plant.controls, *plant.outputs):
        if name in reader.modes:
            raise InputError(f"has text in {name!r}, where the plant had numbers", log.file)
    if absent := [
        n for n in plant.controls if n not in log.channels or not len(log.channels[n].rows)
    ]:
        raise InputError(f"has no numbers for the plant's control {absent[0]!r}", log.file)
    rows = min(settings.warm_up if warm_up is None else warm_up, log.length)
    return free_run(plant, log, rows, settings, threads, progress)


def free_run(
    plant: Plant,
    log: SensorLog,
    warm_up: int,
    settings: Settings,
    threads: int | None = None,
    progress: Progress = silent,
) -> Simulation:
    """The stages of `simulate`, after reading."""
    places, rows, stride = _places(plant, log), np.arange(log.length), plant.stride
    channels = {
        name: series if name in plant.controls else series.where(series.rows < warm_up)
        for name, series in log.channels.items()
    }
    fine = grid.resample(replace(log, channels=channels), plant.controls, plant.outputs, places)
    steps = plant.standard(_prolonged(fine, 2 * stride - 2).coarser(stride))
    with workers(threads) as pool:
        outputs = range(len(plant.outputs))
        dreamed = list(pool.each("dreaming", _dream, (plant, steps, settings), outputs, progress))
    means, spreads = np.transpose(dreamed, (1, 2, 0))
    codes = phases(plant, steps.controls, means, spreads, settings)

    centres = np.maximum(np.arange(len(means)) * stride - (stride - 1) / 2, 0)
    predicted, bands = {}, {}
    for index, (name, ensemble) in enumerate(zip(plant.outputs, plant.ensembles, strict=True)):
        centre, scale = plant.units(index)
        predicted[name] = centre + scale * np.interp(places, centres, means[:, index])
        half = scale * np.interp(places, centres, ensemble.half_width(spreads[:, index]))
        bands[name] = predicted[name] - half, predicted[name] + half
    controls = dict(zip(plant.controls, log.matrix(plant.controls, rows).T, strict=True))
    actual = dict(zip(plant.outputs, log.dense(plant.outputs, rows)[0], strict=True))
    codes = codes[(places // stride).astype(np.int64)]
    return Simulation(predicted, bands, codes, controls, actual, warm_up, log.stamps)


def _places(plant: Plant, log: SensorLog) -> Floats:
    """Each row's time, in the plant's intervals."""
    comparable = grid.is_dated(log) == plant.dated
    waits = grid.intervals(log, plant.interval if comparable else np.nan)
    if log.times is not None and not comparable and not np.isnan(plant.interval):
        note("the times are not of the log's kind, so each row is taken as one of the log's")
    elif len(waits) and abs(np.median(waits) - 1) > 0.1:
        note(f"by their times, the rows are {np.median(waits):.3g} of the log's rows apart")
    if (waits < 0).any():
        row = int(np.argmax(waits < 0)) + 1
        note(f"the time goes back in row {row}, which is taken to follow the row before it")
    return np.append(0, np.cumsum(np.where(waits < 0, 1, waits)))


def _prolonged(log: Grid, steps: int) -> Grid:
    after = ((0, steps), (0, 0))
    outputs = np.pad(log.outputs, after, constant_values=np.nan)
    return Grid(np.pad(log.controls, after, "edge"), outputs, np.pad(log.starts, after[0]))


def _dream(shared: tuple[Plant, Grid, Settings], output: int) -> Floats:
    """An output's mean and spread at each step."""
    plant, steps, settings = shared
    signals, ensemble = plant.signals(output, steps), plant.ensembles[output]
    known = signals.past_dead_time(ensemble.dead_times().max())
    total, read = len(signals.output), np.flatnonzero(np.isfinite(known.output))
    if not len(read):
        note(f"{plant.outputs[output]} has no reading in the warm-up, so it starts at rest")
        controls = np.pad(signals.controls, ((settings.rest, 0), (0, 0)), "edge")
        values, starts = np.full(len(controls), np.nan), np.arange(len(controls)) == 0
        values[0] = 0
        resting = Signals(controls, values, starts)
        return np.array(ensemble.dream(resting, np.array([[0, len(values)]]), 1))[
            :, settings.rest :
        ]
    # A long warm-up is followed piece by piece, and its last piece starts the free run.
    wanted = np.maximum(
        np.arange(read[-1] + 1 - settings.encoded, -settings.encoded, -settings.encoded), 0
    )
    firsts = np.unique(read[np.searchsorted(read, wanted)])
    spans = np.column_stack([firsts, [*firsts[1:], total]])
    run = ensemble.dream(signals, spans, np.minimum(spans[:, 1], read[-1] + 1) - firsts)
    mean, spread = np.pad(run, ((0, 0), (firsts[0], 0)), "edge")
    early = np.flatnonzero(np.isfinite(signals.output[: firsts[0]]))
    mean[early] = signals.output[early]
    return np.array([mean, spread])
