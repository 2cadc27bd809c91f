"""The log dreamed again, with its own set points, loads and noise, under the new controller."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from negent.core.arrays import Floats
from negent.dreams.control.dreaming import Dreams
from negent.dreams.control.portable import Design, Policy
from negent.dreams.control.settings import Settings
from negent.dreams.plant.model import Plant


class Replay(NamedTuple):
    """Each column's steps, in its own units."""

    setpoints: dict[str, Floats]
    guessed: bool
    """Whether the log has no set point, so that a running median of its readings stands in."""
    logged: dict[str, Floats]
    dreamed: dict[str, Floats]
    """As (dreams, steps)."""


def replay(design: Design, dreams: Dreams, settings: Settings) -> Replay:
    plant, goal, count = dreams.plant, dreams.goal, dreams.count
    first = max(len(plant.log.starts) - settings.replayed * dreams.every, 0)
    window = 2 * design.responses.shape[1] * dreams.every + 1
    wanted, found = zip(
        *(_setpoints(plant, output, window) for output in goal.tracked), strict=True
    )
    setpoints = np.column_stack(wanted)[first:]
    policy = Policy(design._replace(calm=design.calm.repeat(count)))
    dreamed = np.concatenate(dreams.run(policy, 1, dreams.as_logged(setpoints)), 3)[0]
    logged = np.column_stack(
        [plant.log.controls[:, goal.moved], plant.log.outputs[:, goal.outputs]]
    )
    names = design.moved + design.measured + design.tracked + design.limited

    def named(own: list[str], values: Floats) -> dict[str, Floats]:
        at = [names.index(name) for name in own]
        return dict(
            zip(
                own,
                np.moveaxis(design.centres[at] + design.scales[at] * values, -1, 0),
                strict=True,
            )
        )

    shown = design.moved + design.tracked + design.limited
    return Replay(
        named(design.tracked, setpoints),
        not all(found),
        named(shown, logged[first:]),
        named(shown, dreamed),
    )


def _setpoints(plant: Plant, output: int, window: int) -> tuple[Floats, bool]:
    """The logged set point that the output stayed nearest to, and whether there is one."""
    (centre, scale), readings = plant.units(output), _held(plant.log.outputs[:, output])
    logged = [_held((own - centre) / scale) for own in plant.demands.T if np.isfinite(own).any()]
    near = [(np.abs(own - readings).mean(), index) for index, own in enumerate(logged)]
    if near and min(near)[0] < 1.5:
        return logged[min(near)[1]], True
    return median_filter(readings, window, mode="nearest"), False


def _held(values: Floats) -> Floats:
    known = np.isfinite(values)
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))]
