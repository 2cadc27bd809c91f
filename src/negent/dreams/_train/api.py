"""`train`: act, detect a change, wake and dream in turn, until the real steps are spent."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, overload

from negent.core.io.files import PathLike
from negent.core.parallel import serial_algebra
from negent.core.progress import Progress, silent
from negent.dreams._train.devices import device_for_one
from negent.dreams._train.result import Training
from negent.dreams._train.session import Request, Session
from negent.dreams.agent.environment import TaskError, open_task
from negent.dreams.agent.placement import take_in
from negent.dreams.agent.review import reviewed
from negent.dreams.agent.settings import Device, Kind, Part, Settings
from negent.dreams.agent.trained import Agent
from negent.dreams.agent.update import Update, learn
from negent.dreams.control.dispatch import is_for_plant, refuse_options
from negent.dreams.world_model.runtime import running_on

if TYPE_CHECKING:
    from negent.dreams.control.result import Control


@overload
def train(env: Any, *, track: str | Sequence[str], **options: Any) -> "Control": ...
@overload
def train(env: Any, steps: int = ..., *, track: None = ..., **options: Any) -> Training: ...
def train(  # type: ignore[misc]
    env: Any,
    steps: int = 1000,
    *,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
    model: Agent | PathLike | None = None,
    transitions: Mapping[str, Any] | PathLike | None = None,
    encoding: str | None = None,
    save: PathLike | None = None,
    callback: Callable[[Agent], Any] | None = None,
    world_model: Kind | None = None,
    without: Iterable[Part] = (),
    device: Device | None = None,
    track: str | Sequence[str] | None = None,
    limit: str | Sequence[str] = (),
    measured: str | Sequence[str] = (),
    progress: Progress = silent,
) -> "Training | Control":
    """Learn a controller from at most `steps` real steps, all in `env`, or in a plant's dreams.

    Parameters
    ----------
    env
        A Gymnasium environment, its id, `module:Class`, or a function that makes one. Or a plant:
        the `model` of a `fit`, or its file. That takes `track`, `limit`, `measured`, `save` and
        `seed` alone.
    env_kwargs
        Options for making the environment.
    model
        An agent or its file, to go on from. `steps` are then further steps.
    transitions
        Logged steps to start from: `observations`, `actions`, `rewards`, `next_observations`
        and `terminations`, as a mapping of arrays, a DataFrame, or an .npz, CSV or Parquet file.
    encoding
        That of a text file of transitions, if it is not UTF-8.
    save
        A file for checkpoints: written every few seconds, at the end, and if `env` fails.
    callback
        Called with the agent after each cycle. Training stops if it returns true.
    world_model
        `invertible` or `bigan`. By default the agent takes the latter where outcomes branch.
    without
        Parts of the agent to switch off, to see what they are worth.
    device
        `cpu` or `gpu`. By default a GPU is used only for a task wide enough to gain from it.
    track
        The plant's outputs that are to follow set points.
    limit
        Bounds on its outputs or controls, such as `"temperature<=75"`. They win over a set point.
    measured
        Those of its controls that can be read but not moved.

    Returns
    -------
    Training
        The `agent`, and the record of its `episodes` and `cycles`. After Ctrl-C it holds the
        agent so far, and `interrupted` is set.
    Control
        For a plant: the `agent`, and how it does in the model against what the log did.

    References
    ----------
    Pereira, Energy-Based Dynamics in Consciousness: waking, dreaming and lucid phases.
    Sutton (1990), Integrated architectures for learning, planning, and reacting based on
    approximating dynamic programming: model-based reinforcement learning.
    Chua and others (2018), Deep reinforcement learning in a handful of trials using probabilistic
    dynamics models: the ensemble. Hafner and others (2020), Dream to control: the actor-critic.
    Sanchez-Gonzalez and others (2020), Learning to simulate complex physics with graph networks:
    denoising. Hu (1962), Visual pattern recognition by moment invariants: the pictures' moments.
    Lee, Morari and Garcia (1994), State-space interpretation of model predictive control, and
    Muske and Badgwell (2002), Disturbance modeling for offset-free linear model predictive control:
    a plant's controller.

    Examples
    --------
    >>> result = train("Pendulum-v1", steps=400)  # doctest: +SKIP
    >>> action = result.agent.act([1.0, 0.0, 0.0])  # doctest: +SKIP
    """
    if is_for_plant(env, track, limit, measured):
        refuse_options(
            steps=steps != 1000,
            env_kwargs=env_kwargs,
            model=model,
            transitions=transitions is not None,
            callback=callback,
            world_model=world_model,
            without=without,
        )
        from negent.dreams.control.api import control

        return control(env, track or (), limit, measured, save, seed, progress)
    request = Request(env, steps, env_kwargs, model, transitions, encoding, device)
    settings = Settings(world_model, tuple(without))
    return train_agents(request, settings, {seed: save}, callback, progress)[0]


def train_agents(
    request: Request,
    settings: Settings,
    files: Mapping[int, PathLike | None],
    callback: Callable[[Agent], Any] | None = None,
    progress: Progress = silent,
) -> list[Training]:
    """Train an agent for each seed in `files`, cycle by cycle, with batched gradient steps."""
    started, interrupted = time.perf_counter(), False
    with serial_algebra(), ExitStack() as stack:  # BLAS's rounding would vary with its threads
        tasks = [stack.enter_context(open_task(request.env, request.env_kwargs)) for _ in files]
        stack.enter_context(running_on(request.device or device_for_one(tasks[0].spaces)))
        pairs = zip(tasks, files.items(), strict=True)
        sessions = [Session(request, settings, task, *seed) for task, seed in pairs]
        try:
            while active := [session for session in sessions if not session.is_done]:
                _cycle(active, sessions)
                progress("training", sum(task.steps for task in tasks), request.steps * len(tasks))
                if callback is not None and callback(active[0].agent()):
                    break
        except KeyboardInterrupt:
            if not all(session.learner.cycles for session in sessions):
                for session in sessions:
                    session.save_first_steps()
                raise
            interrupted = True
        for session in sessions:
            session.save()
        return [session.result(started, interrupted) for session in sessions]


def _cycle(active: list[Session], sessions: list[Session]) -> None:
    for session in active:
        try:
            session.collect()
        except TaskError as error:
            raise _with_checkpoints(error, session, sessions) from error.__cause__
    ready = [session for session in active if take_in(session.learner)]
    drafts = {session: reviewed(session.learner) for session in ready}
    for config in dict.fromkeys(draft.config for draft in drafts.values()):
        alike = [s for s in sessions if drafts.get(s, s.learner).config == config]
        updates = [Update(drafts[s], not s.collector.steps_left) for s in alike if s in drafts]
        learn(updates, len(alike))
    for session, draft in drafts.items():
        session.learner.become(draft)
    for session in active:
        session.save(if_due=True)


def _with_checkpoints(error: TaskError, failed: Session, sessions: list[Session]) -> TaskError:
    for session in sessions:
        session.save()
    agent = failed.agent()
    if failed.file is not None and agent.steps:
        error = TaskError(f"{error}; the agent of step {agent.steps} is kept in {failed.file}")
    error.agent = agent
    return error
