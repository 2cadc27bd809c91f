"""What other agents leave to their users: action repeat, cycle length, discount, exploration."""

from collections.abc import Sequence

import numpy as np

from negent.dreams.agent.experience import Experience
from negent.dreams.agent.rewards import RewardStatistics, appraise
from negent.dreams.agent.settings import MAX_REPEAT, Settings


def discount_for(settings: Settings, limit: int, repeat: int) -> float:
    return float(np.clip(1 - settings.horizons * repeat / limit, *settings.discounts))


def action_repeat(settings: Settings, experience: Experience, limit: int) -> int:
    """For how many steps to hold an action, judged from random steps."""
    spread = experience.states.std(0)
    moves = np.sqrt(np.mean((experience.next_states - experience.states) ** 2, 0))
    moving = (spread > 0) & (moves > 0)
    if experience.terminated.any() or not moving.any():
        return 1  # a task that random actions can end needs quick reactions
    speed = np.median(moves[moving] / spread[moving])
    aimless = appraise(experience, settings.discounts[1]).aimless
    repeat = round(settings.stride / speed)
    if not aimless:
        longest = settings.long_stride * settings.stride / speed
        repeat = max(repeat, min(limit // settings.most_decisions, round(longest)))
    return int(max(1, min(repeat, limit // settings.fewest_decisions[aimless], MAX_REPEAT)))


def cycle_length(settings: Settings, decisions: int, surprised: bool) -> int:
    """Decisions until the next update: more once much is known, fewer after a surprise."""
    return int(np.clip(decisions * settings.cycle_shares[surprised], *settings.cycle_lengths))


def epochs_for(settings: Settings, decisions: int, inputs: int) -> int:
    """How many epochs of training new decisions deserve."""
    epochs = np.clip(round(decisions / settings.decisions_per_epoch), 1, settings.most_epochs)
    return int(epochs) + (inputs > settings.wide)


def wants_to_explore(
    settings: Settings, rewards: RewardStatistics, cycles: int, returns: Sequence[float]
) -> bool:
    """Always until there is something to aim for, then less, and again on a plateau."""
    if rewards.aimless:
        return True
    if not rewards.dense and rewards.successes < settings.successes:
        return cycles % 2 == 0
    stalled = len(returns) - 1 - int(np.argmax(returns)) if returns else 0
    on_plateau = stalled >= settings.plateau and cycles % settings.plateau == 0
    return on_plateau or cycles in settings.early_explorations
