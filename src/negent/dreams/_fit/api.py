"""`fit`: read the logs, test for feedback, grow an ensemble for each output, and judge it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from negent.core.errors import InputError, check_limits
from negent.core.io.files import PathLike
from negent.core.parallel import Pool, workers
from negent.core.progress import Progress, note, silent
from negent.dreams._fit.bagging import Job, grow
from negent.dreams._fit.excitation import unexcited
from negent.dreams._fit.feedback import feedback_scores
from negent.dreams._fit.judging import judge
from negent.dreams._fit.preparation import Prepared, prepare
from negent.dreams._fit.result import PlantFit
from negent.dreams._fit.settings import Settings
from negent.dreams.plant.model import Plant
from negent.dreams.sensors.reading import Reader, Source, as_names


def fit(
    logs: "Source | Sequence[Source]",
    *more: "Source",
    controls: str | Sequence[str],
    ignore: str | Sequence[str] = (),
    running: str | None = None,
    time: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    save: PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> PlantFit:
    """Learn how a plant's other columns answer its controls: nonlinear system identification.

    Parameters
    ----------
    logs, more
        CSV or Parquet files or DataFrames, one or several. They may have gaps, and may have been
        logged under feedback.
    controls
        The inputs, with any measured disturbance.
    ignore
        Columns or tags to leave out.
    running
        The column that says when the plant runs. Other rows are left out.
    time
        The time column, if it is not found.
    day_first
        Whether 01/02/2024 is in February, if the dates leave it open.
    encoding
        That of text files which are not UTF-8.
    save
        A file for the model.

    Returns
    -------
    PlantFit
        The `model`, its `free_run_error` on held-back rows, and the `unexcited` controls.

    References
    ----------
    Ljung (1999), System identification: theory for the user. Schoukens (2021), Improved
    initialization of state-space artificial neural networks. Forssell and Ljung (1999),
    Closed-loop identification revisited. MacKay (1992), Bayesian interpolation. Breiman (1996),
    Bagging predictors.

    Examples
    --------
    >>> from negent.dreams import datasets, fit
    >>> fit(datasets.Heater().log(), controls="valve").dead_time["temperature"]  # doctest: +SKIP
    {'valve': 13}
    """
    sources = [*(logs if isinstance(logs, list | tuple) else [logs]), *more]
    if not sources or not as_names(controls):
        raise InputError("name at least one log, and the controls among its columns")
    check_limits(seed=seed)
    settings, reader = (
        Settings(),
        Reader(as_names(ignore), running, time, day_first, encoding, threads),
    )
    with workers(threads, cluster) as pool:
        progress("reading", 0, None)
        prepared = prepare(sources, as_names(controls), reader, settings)
        result = identify(prepared, settings, seed, pool, progress)
    for name, why in result.unexcited.items():
        note(f"the log does not excite {name} enough to learn from: {why}")
    if save is not None:
        result.model.save(save)
    return result


def identify(
    prepared: Prepared, settings: Settings, seed: int, pool: Pool, progress: Progress = silent
) -> PlantFit:
    """The stages of `fit`, after reading."""
    outputs, demands = np.hsplit(prepared.log.outputs, [len(prepared.outputs)])
    log = prepared.log._replace(outputs=outputs)
    values = np.column_stack([log.controls, outputs])
    ranges = np.array([np.nanmin(values, 0), np.nanmax(values, 0)])
    moves, last = ranges[0] < ranges[1], slice(-settings.judged_steps, None)
    centres = np.where(moves, np.nanmean(values, 0), ranges[0])
    scales = np.where(moves, np.nanstd(values, 0), 1.0)
    names = prepared.controls, prepared.outputs, prepared.setpoints
    clock = prepared.interval, prepared.dated, prepared.stride
    plant = Plant(*names, centres, scales, ranges, *clock, log, demands[last], ())
    standard = plant.standard(log)
    signals = [plant.signals(output, standard) for output in range(len(plant.outputs))]

    feedback = any(feedback_scores(own, settings).max() > settings.feedback for own in signals)
    candidates = grow(Job(signals, settings, seed), feedback, pool, progress)
    judged = list(pool.map(judge, candidates, signals, [settings] * len(signals)))
    ensembles, runs = zip(*judged, strict=True)

    feedback = feedback and any(own.dreamers[0].member.gain.any() for own in ensembles)
    plant = replace(plant, log=standard.take(last), ensembles=ensembles)
    plant = replace(plant, unexcited=unexcited(plant, feedback, settings))
    inputs = len(plant.controls)
    return PlantFit(
        plant, log, np.column_stack(runs) * scales[inputs:] + centres[inputs:], feedback
    )
