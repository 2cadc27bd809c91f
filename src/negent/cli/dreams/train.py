from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from negent.cli.dreams._environment import chatter_aside, environment_options
from negent.cli.dreams._jax import announce_compiling, configure_jax
from negent.cli.flags import Encoding
from negent.cli.output import DEFAULT_OUTPUT, Output
from negent.core.errors import InputError
from negent.dreams._train.seeds import MAX_SEEDS, path_for_seed
from negent.dreams.agent.settings import Device, Kind, Part


def command(
    env: str,
    /,
    *,
    track: str = "",
    limit: tuple[str, ...] = (),
    measured: str = "",
    steps: int = 1000,
    env_kwargs: str | None = None,
    save: Path | None = None,
    model: Path | None = None,
    transitions: Path | None = None,
    encoding: Encoding = None,
    export: Path | None = None,
    world_model: Kind | None = None,
    without: tuple[Part, ...] = (),
    seed: int = 0,
    seeds: int = 1,
    device: Device | None = None,
    batched: Annotated[bool | None, Parameter(negative="--no-batched")] = None,
    threads: int | None = None,
    cluster: str | None = None,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Learn a controller for a fitted plant, or for a Gymnasium task from few real steps.

    Parameters
    ----------
    env
        A Gymnasium id such as Pendulum-v1, module:Class, or a plant that `fit --save` wrote.
    track
        The plant's outputs that are to follow set points, with commas between them.
    limit
        A bound on one of its columns, such as "temperature<=75". It may be given again.
    measured
        Those of its controls that can be read but not moved.
    steps
        The most real steps to take.
    env_kwargs
        Options for the environment, as a JSON object.
    save
        Keep the agent in this file, which is also the checkpoint.
    model
        Go on training this saved agent.
    transitions
        Start from these logged steps (.npz, CSV or Parquet).
    export
        Write the policy as a .py module that needs NumPy alone.
    world_model
        The invertible pair or the paper's BiGAN. By default the agent chooses.
    without
        Switch off a part of the agent, to see what it is worth.
    seed
        The same seed gives the same agent.
    seeds
        Train this many agents, with seeds counting up. File names get -SEED.
    device
        Where the networks run. By default, on a GPU only for a wide task or many seeds.
    batched
        Join the agents' gradient steps by vmap, as is the default on a GPU.
    threads
        How many agents to train at a time.
    cluster
        Train the agents on the Dask cluster at this address.
    """
    from negent import dreams
    from negent.dreams.control.dispatch import is_for_plant, refuse_options
    from negent.dreams.exporting import check_export_path

    configure_jax()
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds must be from 1 to {MAX_SEEDS}, not {seeds}")
    if export is not None:
        check_export_path(export)
    if is_for_plant(env, track, limit, measured):
        from negent.dreams.control.api import control

        refuse_options(
            steps=steps != 1000,
            env_kwargs=env_kwargs,
            model=model,
            transitions=transitions,
            world_model=world_model,
            without=without,
            seeds=seeds != 1,
        )
        with output.working(inputs=[env], outputs=[save, export]) as progress:
            result = control(env, track, ",".join(limit), measured, save, seed, progress)
        if export is not None:
            result.agent.export(export)
        output.emit(result)
        return
    numbers = range(seed, seed + seeds)
    files = [path_for_seed(f, n, seeds) for f in (save, export) if f is not None for n in numbers]
    options: dict[str, Any] = {
        "env_kwargs": environment_options(env, env_kwargs),
        "model": model,
        "transitions": transitions,
        "encoding": encoding,
        "save": save,
        "world_model": world_model,
        "without": without,
        "device": device,
    }
    with output.working(inputs=[model, transitions], outputs=files) as progress, chatter_aside():
        announce_compiling()
        options["progress"] = progress
        if seeds == 1 and cluster is None:
            runs = {seed: dreams.train(env, steps, seed=seed, **options)}
        else:
            options |= {"batched": batched, "threads": threads, "cluster": cluster}
            population = dreams.train_many(env, steps, seeds=numbers, **options)
            runs = population.runs
    if export is not None:
        for number, run in runs.items():
            run.agent.export(path_for_seed(export, number, seeds))
    output.emit(runs[seed] if seeds == 1 else population)
