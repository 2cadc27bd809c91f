"""The controller's own small model, from step tests in the plant's dreams.

It is a Hammerstein model: a curve for each control, and then linear step responses. A plan through
the members themselves would seek out their faults.
"""

import numpy as np

from negent.core.arrays import Floats
from negent.core.errors import InputError
from negent.dreams.control.goal import Goal
from negent.dreams.control.portable import Design
from negent.dreams.control.settings import Settings
from negent.dreams.plant.ensemble import consensus
from negent.dreams.plant.model import Plant
from negent.dreams.plant.responses import settling_steps, step_responses

_FAR = 1e9
_LONGEST = 2000


def untuned(plant: Plant, goal: Goal, settings: Settings) -> Design:
    """A design that still lacks its gains, its price of a move and its margins."""
    inputs, count = [*goal.moved, *goal.measured], settings.levels
    shares = np.linspace(0.02, 0.98, count) if count > 1 else [0.5]
    levels = np.quantile(plant.log.controls, shares, 0).T
    longest = max(min(len(plant.log.starts) // 2, _LONGEST), settings.ahead[0]) + 1
    tests = [
        [step_responses(plant, i, j, levels[j], longest) for j in inputs] for i in goal.outputs
    ]
    # As (outputs, inputs, levels, steps).
    responses = np.array([[consensus(members)[0] for members in row] for row in tests])
    usual = responses[:, :, count // 4 : count - count // 4].mean(2)
    strongest = np.abs(usual[:, : len(goal.moved)]).max(2).argmax(1)
    steps = max(_horizon(usual[i, j], settings) for i, j in enumerate(strongest))
    for i, output in enumerate(goal.tracked):
        ends = tests[i][strongest[i]][:, count // 2, steps - 1]
        if np.mean(ends * usual[i, strongest[i], steps - 1] > 0) < settings.agreed:
            cause = f"does not show which way {plant.outputs[output]} answers the controls"
            raise InputError(f"the plant's log {cause}; step them, and fit again")

    every = -(-steps // settings.ahead[1])
    ahead = max((steps - 1) // every, settings.ahead[0])
    coarse = usual[..., 1 : ahead * every + 1].reshape(*usual.shape[:2], ahead, every).mean(3)
    early = (
        responses[: len(goal.tracked), ..., : steps // 2],
        usual[: len(goal.tracked), :, : steps // 2],
    )
    slopes = np.einsum("ojls,ojs->jl", *early) / ((early[1] ** 2).sum((0, 2))[:, None] + 1e-30)
    curves = [
        _curve(plant, goal, j, levels[j], slopes[k], settings) for k, j in enumerate(goal.moved)
    ]
    names, outputs = (
        np.array([*plant.controls, *plant.outputs]),
        np.add(goal.outputs, len(plant.controls)),
    )
    kinds = np.split(np.append(inputs, outputs), np.cumsum([len(kind) for kind in goal[:3]]))
    columns = np.concatenate(kinds)
    moved, measured, tracked, limited = (names[kind].tolist() for kind in kinds)
    return Design(
        moved,
        measured,
        tracked,
        limited,
        every=every * plant.stride,
        centres=plant.centres[columns],
        scales=plant.scales[columns],
        start=_start(plant, goal),
        levels=np.array(curves)[:, 0],
        effects=np.array(curves)[:, 1],
        responses=coarse.transpose(0, 2, 1),
        tails=np.array([_tail(coarse[i, j]) for i, j in enumerate(strongest)]),
        limits=((goal.limits - plant.centres) / plant.scales)[:, outputs].clip(-_FAR, _FAR),
        margins=np.zeros(len(outputs)),
        gains=None,
        calm=None,
    )


def _horizon(response: Floats, settings: Settings) -> int:
    speeds = np.abs(np.diff(response, prepend=0))
    # What the members make of a slow drift says nothing of when the plant is fastest.
    fastest = int(np.argmax(speeds >= 0.7 * speeds[: len(speeds) // 2].max()))
    steps = min(settling_steps(response, settings.settled), settings.horizon * (fastest + 1))
    return int(np.clip(max(steps, 3 * fastest), settings.ahead[0], len(response) - 1))


def _tail(response: Floats) -> float:
    width = len(response) // 8
    before, last = np.diff(response[[-1 - 2 * width, -1 - width, -1]])
    return float(min(last / before, 1) ** (1 / width)) if before * last > 0 else 0.0


def _curve(
    plant: Plant, goal: Goal, control: int, levels: Floats, slopes: Floats, settings: Settings
) -> Floats:
    """Levels from one end of the control's trusted range to the other, and their effects."""
    low, high = trusted_range(plant, control, settings)
    ends = np.array([max(low, goal.limits[0, control]), min(high, goal.limits[1, control])])
    if not ends[0] < ends[1]:
        cause = f"lies outside {low:g} to {high:g}, where the plant's model is trusted"
        raise InputError(f"the limit on {plant.controls[control]} {cause}")
    ends = (ends - plant.centres[control]) / plant.scales[control]
    grid = np.linspace(ends[0], ends[1], 4 * settings.levels)
    own = np.interp(
        (grid[1:] + grid[:-1]) / 2, levels, slopes.clip(1 / settings.bend, settings.bend)
    )
    return np.array([grid, np.append(0, np.cumsum(own * np.diff(grid)))])


def trusted_range(plant: Plant, control: int, settings: Settings) -> tuple[float, float]:
    """A little more than in the log, but not past a stop, nor past 0, 1 or 100."""
    low, high = plant.ranges[:, control]
    values = plant.centres[control] + plant.scales[control] * plant.log.controls[:, control]
    stops = [np.mean(np.abs(values - end) < 1e-6 * (high - low)) for end in (low, high)]
    below, above = np.where(np.array(stops) > settings.stop, 0, settings.beyond * (high - low))
    lowest = max([low - below, *(end for end in (0, -1, -100) if end <= low)])
    return float(lowest), float(min([high + above, *(end for end in (0, 1, 100) if end >= high)]))


def _start(plant: Plant, goal: Goal) -> Floats:
    terms = np.column_stack([plant.log.outputs[:, goal.outputs], np.ones(len(plant.log.starts))])
    whole = np.isfinite(terms).all(1)
    controls = plant.log.controls[whole][:, goal.moved]
    return np.asarray(np.linalg.lstsq(terms[whole], controls, rcond=0.05)[0], float)
