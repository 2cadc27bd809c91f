"""To which world new steps belong: the active one, one that is back, or a new one."""

import numpy as np

from negent.core.progress import note
from negent.dreams.agent.change_detection import (
    contradicts,
    explains_better,
    far_steps,
    is_alarming,
    is_far_off,
)
from negent.dreams.agent.learner import Learner
from negent.dreams.agent.update import Update
from negent.dreams.agent.world import Forecasts, Impression


def take_in(learner: Learner) -> bool:
    """Place the new experience in a world. False if that must wait for more evidence."""
    if learner.cycles and learner.learned < learner.experience.size:
        if (impression := _place(learner)) is None:
            return False
        learner.record(impression)
    return True


def _place(learner: Learner) -> Impression | None:
    fresh = learner.experience.select(slice(learner.learned, None))
    impressions = [world.impression(fresh) for world in learner.worlds]
    now = impressions[learner.active]
    if not learner.settings.uses("alarm"):
        return now
    for symbol, (world, theirs) in enumerate(zip(learner.worlds, impressions, strict=True)):
        if explains_better(world, theirs.forecasts, now.forecasts):
            note(f"step {learner.steps}: world {symbol} is back, and its model with it")
            return _move_to(learner, symbol, theirs, 1)
    if _has_changed(learner, now.forecasts):
        note(f"step {learner.steps}: the world has changed; learning world {len(learner.worlds)}")
        blank = now.forecasts.latest(0)
        learner.worlds.append(learner.world._replace(forecasts=blank))
        return _move_to(learner, len(learner.worlds) - 1, now._replace(forecasts=blank), 2)
    return None if learner.suspicious else now


def _has_changed(learner: Learner, now: Forecasts) -> bool:
    """Whether the errors of an alarm have lasted another cycle, and learning does not end them."""
    experience, world, statistics = learner.experience, learner.world, learner.reward_statistics()
    known = experience.select(
        np.flatnonzero(experience.worlds[: learner.learned] == learner.active)
    )
    if not learner.suspicious:
        # An agent with no aim yet seeks surprises, and has no skill to protect.
        watching = not statistics.aimless
        learner.suspicious = watching and is_alarming(world, known, now, statistics.dense)
        return False
    learner.suspicious = False
    if not is_far_off(world, now):
        return False
    wrong = learner.learned + far_steps(world, now)[-learner.settings.cycle_lengths[1] :]
    return contradicts(Update(learner, False).woken(), known, experience.select(wrong))


def _move_to(learner: Learner, symbol: int, impression: Impression, windows: int) -> Impression:
    """The change came somewhere in the new steps, so only the `windows` that showed it are used."""
    sure, worlds = windows * learner.settings.window, learner.experience.worlds[learner.learned :]
    worlds[:], worlds[-sure:] = -1, symbol
    learner.active, learner.suspicious = symbol, False
    return impression._replace(forecasts=impression.forecasts.latest(sure))
