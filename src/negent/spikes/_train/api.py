"""`train`: a network learns a task from its input spikes alone."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from negent.core.errors import InputError
from negent.core.io.files import PathLike
from negent.core.progress import Progress, silent
from negent.spikes._train import surprise
from negent.spikes._train.recall import RecallTask
from negent.spikes._train.responses import respond
from negent.spikes._train.result import Checkpoint, Training
from negent.spikes._train.settings import Settings
from negent.spikes._train.tasks import RecordedTask, Task, memory_task
from negent.spikes.formats.reading import ReadOptions, Source, read
from negent.spikes.network.network import MAX_NEURONS, Network
from negent.spikes.network.settings import STEP, Rule
from negent.spikes.network.settings import Settings as NetworkSettings
from negent.spikes.recording.quantities import in_unit

MAX_TRIALS = 1_000_000
DEFAULT_DELAY = 0.3


def train(
    source: Task | Source = None,
    *,
    rule: Rule | None = None,
    trials: int | None = None,
    contexts: int | None = None,
    condition: str | Sequence[Any] | None = None,
    delay: float | None = None,
    neurons: int | None = None,
    settings: NetworkSettings | None = None,
    model: Network | PathLike | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **reading: Unpack[ReadOptions],
) -> Training:
    """Train a recurrent spiking network with a local rule, and test what it has learned.

    Parameters
    ----------
    source
        A `Task`, or input spikes in any form that `read` takes, with `epochs` as the trials.
        By default, the sequence memory task.
    rule : {"lazy", "hebb"}
        The learning rule; lazy by default.
    trials
        How many to train on. By default, one per neuron.
    contexts
        Of the memory task; 2 by default.
    condition
        The column of `epochs` that names each trial's condition, or a list of those names. Each
        trial then becomes a short cue, whose condition must outlast a silence of `delay`.
    delay
        Seconds for which a cue must be held; 0.3 by default.
    neurons
        By default, one per 3 ms of each context's trial, from 400 to 2,000; more with over
        5 groups.
    settings
        The other constants of the network.
    model
        Go on from this network, or its file, with its seed. It is not changed.

    Returns
    -------
    Training
        The network, its accuracy on test trials and its learning curve. After Ctrl-C, it is
        `interrupted` and holds the network so far.

    References
    ----------
    Kappel, Tetzlaff and Wörgötter, Maximizing transfer entropy promotes spontaneous formation of
    assembly sequences in recurrent spiking networks (poster).
    Nessler, Pfeiffer, Buesing and Maass (2013), Bayesian computation emerges in generic cortical
    microcircuits through spike-timing-dependent plasticity, PLoS Computational Biology 9, e1003037.

    Examples
    --------
    >>> result = train(rule="hebb", trials=20)
    >>> result.free_energy[-1] < result.free_energy[0]
    True
    """
    if trials is not None and not 0 <= trials <= MAX_TRIALS:
        raise InputError(f"trials must be from 0 to {MAX_TRIALS:,}, not {trials}")
    if source is not None and contexts is not None:
        raise InputError("contexts shape the memory task; your own trials have a condition")
    if source is not None and delay is not None and condition is None:
        raise InputError("a delay is for the memory task, or for trials with a --condition")
    given = {**reading, "condition": condition}
    stray = [name for name, value in given.items() if value is not None and value is not False]
    if stray and (source is None or isinstance(source, Task)):
        raise InputError(f"{stray[0]} has no meaning without a recording to read")
    network = None if model is None else _resumed(model, rule, neurons, settings)
    shape = None
    if source is None:
        shape = {"contexts": 2, "delay": DEFAULT_DELAY, **(network.task or {} if network else {})}
        shape |= {
            k: v for k, v in (("contexts", contexts), ("delay", in_unit(delay))) if v is not None
        }
        source = memory_task(**shape, seed=network.seed if network else seed)
    if condition is not None:
        source = _recall_task(source, condition, in_unit(delay), reading)
    task = source if isinstance(source, Task) else _recorded_task(source, network, reading)
    if network is None:
        settings = settings or NetworkSettings()
        settings = replace(settings, rule=rule or settings.rule)
        size = _neurons_for(task, settings.groups, Settings()) if neurons is None else neurons
        network = Network(task.inputs, size, settings, seed)
    elif list(map(str, task.inputs)) != list(map(str, network.inputs)):
        raise InputError("the model was trained on other input units than this task has")
    network.task = shape
    return learn(network, task, trials, Settings(), progress)


def learn(
    network: Network,
    task: Task,
    trials: int | None,
    settings: Settings,
    progress: Progress = silent,
) -> Training:
    """Present trials under fading plasticity, probe now and then, and test a frozen copy."""
    if trials is None:
        trials = min(network.neurons, -(-settings.most_steps // task.steps))
    curve, interrupted = [_checkpoint(network, task, settings)], False
    stops = set(np.ceil(np.linspace(0, trials, settings.checkpoints + 1)).astype(int))
    try:
        for done in range(1, trials + 1):
            inputs = task.training_trial(network.trials, network.seed)
            network.advance(inputs, _plasticity(network.trials / network.neurons, settings))
            network.trials += 1
            if done in stops:
                curve.append(_checkpoint(network, task, settings))
            progress("training", done, trials)
    except KeyboardInterrupt:
        interrupted = True
        curve.append(_checkpoint(network, task, settings))
    responses = respond(network, task, settings.test_trials)
    return Training(network, responses.accuracy(), tuple(curve), responses, interrupted)


def _resumed(
    model: Network | PathLike,
    rule: Rule | None,
    neurons: int | None,
    settings: NetworkSettings | None,
) -> Network:
    network = model.copy() if isinstance(model, Network) else Network.load(model)
    own = {"rule": network.settings.rule, "neurons": network.neurons, "settings": network.settings}
    for (name, value), given in zip(own.items(), (rule, neurons, settings), strict=True):
        if given not in (None, value):
            raise InputError(f"the model has {name} {value}, which cannot change to {given}")
    return network


def _recall_task(
    source: Source, condition: str | Sequence[Any], delay: float | None, reading: ReadOptions
) -> Task:
    from negent.spikes.formats.trials import read_trials

    recording = read(source, **reading)
    trials = read_trials(recording, reading.get("epochs"), condition, reading.get("encoding"))
    return RecallTask(recording, trials, DEFAULT_DELAY if delay is None else delay, Settings())


def _recorded_task(source: Source, network: Network | None, reading: ReadOptions) -> Task:
    recording = read(source, column_width=STEP, **reading)
    if network is not None:
        recording = recording.select(network.inputs)
    epochs = reading.get("epochs")
    if not (isinstance(epochs, str | os.PathLike) and Path(epochs).is_file()):
        return RecordedTask(recording)
    from negent.spikes.formats.trials import read_contexts

    trials = recording.epochs if recording.trials is None else recording.trials
    return RecordedTask(recording, read_contexts(epochs, trials, reading.get("encoding")))


def _neurons_for(task: Task, groups: int, settings: Settings) -> int:
    wanted = len(task.contexts) * task.steps // settings.steps_per_neuron
    wanted = np.clip(wanted, *settings.neuron_range) * np.sqrt(
        max(groups / settings.usual_groups, 1)
    )
    return min(int(np.ceil(wanted / groups)), MAX_NEURONS // groups) * groups


def _plasticity(age: float, settings: Settings) -> float:
    """Full until half a trial per neuron, then fading. Stopping and going on changes nothing."""
    return float(np.clip(settings.fade ** (2 * age - 1), settings.least_plasticity, 1))


def _checkpoint(network: Network, task: Task, settings: Settings) -> Checkpoint:
    responses = respond(network, task, settings.probe_trials)
    probe = responses.test
    tally = surprise.tally(network, probe.inputs, responses.raster)
    return Checkpoint(
        network.trials,
        responses.accuracy(),
        tally.free_energy(network.weights),
        tally.shared_free_energy(),
        surprise.transfer_entropy(network, probe.inputs, responses.raster, settings),
        *network.gains,
    )
