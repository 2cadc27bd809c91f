"""`negent spikes train`."""

from pathlib import Path
from typing import Literal

from negent.cli.output import DEFAULT_OUTPUT, Output
from negent.cli.spikes._reading import DEFAULT_READING, Reading


def command(
    file: Path | None = None,
    /,
    *,
    rule: Literal["lazy", "hebb"] | None = None,
    trials: int | None = None,
    contexts: int | None = None,
    condition: str | None = None,
    delay: float | None = None,
    neurons: int | None = None,
    model: Path | None = None,
    save: Path | None = None,
    seed: int = 0,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Train a spiking network with a local rule until it forms assembly sequences.

    Parameters
    ----------
    file
        Your own input spikes, with --epochs as the trials. By default, a sequence memory task.
    rule
        The learning rule; lazy by default.
    trials
        How many to train on; by default, one per neuron.
    contexts
        Cues to remember in the memory task; 2 by default.
    condition
        The column of --epochs that the network must hold through a silence after each trial.
    delay
        Seconds to remember a cue or a condition for; 0.3 by default.
    neurons
        A multiple of 5. By default, enough for the task.
    model
        Go on from this saved network, with its task and seed.
    save
        Save the network.
    seed
        Fixes the task, the first weights and all spikes.
    """
    from negent.spikes import train

    inputs = [] if file is None else reading.inputs(file)
    if model is not None and model != save:  # going on in place is no loss
        inputs.append(model)
    with output.working(inputs=inputs, outputs=[save]) as progress:
        result = train(
            file,
            rule=rule,
            trials=trials,
            contexts=contexts,
            condition=condition,
            delay=delay,
            neurons=neurons,
            model=model,
            seed=seed,
            progress=progress,
            **reading.options(),
        )
    if save is not None:
        result.save(save)
    output.emit(result)
