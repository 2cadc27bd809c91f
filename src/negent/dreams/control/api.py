"""`train` on a plant: step tests, policy search in closed-loop dreams, and a replay."""

from collections.abc import Sequence

import numpy as np

from negent.core.errors import check_limits
from negent.core.io.files import PathLike
from negent.core.parallel import serial_algebra
from negent.core.progress import Progress, silent
from negent.dreams.control.controller import Controller
from negent.dreams.control.dreaming import Dreams
from negent.dreams.control.goal import Goal, read_goal
from negent.dreams.control.replay import replay
from negent.dreams.control.result import Control
from negent.dreams.control.settings import Settings
from negent.dreams.control.step_tests import untuned
from negent.dreams.control.tuning import tune
from negent.dreams.plant.model import Plant, as_plant


def control(
    plant: Plant | PathLike,
    track: str | Sequence[str],
    limit: str | Sequence[str],
    measured: str | Sequence[str],
    save: PathLike | None,
    seed: int,
    progress: Progress,
) -> Control:
    """See `train`."""
    check_limits(seed=seed)
    plant = as_plant(plant)
    with serial_algebra():
        result = learn(plant, read_goal(plant, track, limit, measured), Settings(), seed, progress)
    if save is not None:
        result.agent.save(save)
    return result


def learn(
    plant: Plant, goal: Goal, settings: Settings, seed: int = 0, progress: Progress = silent
) -> Control:
    """The stages, after reading."""
    progress("step tests", 0, None)
    design = untuned(plant, goal, settings)
    dreams = Dreams(plant, goal, settings.dreams, design.every)
    design, score = tune(design, dreams, settings, np.random.default_rng(seed), progress)
    progress("dreaming the log again", 0, None)
    ends = zip(plant.outputs, goal.limits.T[len(plant.controls) :].tolist(), strict=True)
    limits = {name: (low, high) for name, (low, high) in ends if np.isfinite([low, high]).any()}
    relative = {"error": float(score.error), "travel": float(score.travel)}
    return Control(
        Controller(design), replay(design, dreams, settings), limits, plant.stride, relative
    )
