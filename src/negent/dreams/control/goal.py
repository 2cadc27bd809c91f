"""What a controller is asked to do, checked against the plant."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats
from negent.core.errors import InputError
from negent.core.progress import note
from negent.dreams.plant.model import Plant
from negent.dreams.sensors import columns
from negent.dreams.sensors.reading import as_names

MAX_COLUMNS = 8
_SIGN = re.compile(r"(<=?|>=?|≤|≥)")


class Goal(NamedTuple):
    """Indices into the plant's controls and outputs."""

    moved: list[int]
    measured: list[int]
    tracked: list[int]
    limited: list[int]
    """The other outputs that have a limit."""
    limits: Floats
    """The lowest and highest of each control and then each output, in its own units."""

    @property
    def outputs(self) -> list[int]:
        return self.tracked + self.limited


def read_goal(
    plant: Plant,
    track: str | Sequence[str],
    limit: str | Sequence[str],
    measured: str | Sequence[str],
) -> Goal:
    """The goal that the user's words state."""
    names, inputs = [*plant.controls, *plant.outputs], len(plant.controls)
    tracked = list(dict.fromkeys(_find(name, plant.outputs, "output") for name in as_names(track)))
    if not tracked:
        raise InputError(f"name an output to track, among {', '.join(plant.outputs[:30])}")
    read = sorted({_find(name, plant.controls, "control") for name in as_names(measured)})
    moved = [i for i, n in enumerate(plant.controls) if i not in read and n not in plant.unexcited]
    weak = [f"{name}: {why}" for name, why in plant.unexcited.items()]
    if len(moved) < len(tracked):
        cause = f"needs a control to move for each tracked output, and has {len(moved)}"
        raise InputError("; the log does not excite ".join([f"the controller {cause}", *weak]))
    for one in weak:
        note(f"left as it is, since the log does not excite {one}")

    limits = np.outer([-np.inf, np.inf], np.ones(len(names)))
    for text in as_names(limit):
        name, low, high = _parse(text)
        column = _find(name, names, "column")
        if column < inputs and column not in moved:
            raise InputError(f"the limit {text!r} is on an input that the controller does not move")
        limits[:, column] = max(low, limits[0, column]), min(high, limits[1, column])
        if not limits[0, column] < limits[1, column]:
            raise InputError(f"the limits on {names[column]} leave no room")
    bounded = np.flatnonzero(np.isfinite(limits[:, inputs:]).any(0)).tolist()
    goal = Goal(moved, read, tracked, [i for i in bounded if i not in tracked], limits)
    if max(len(moved), len(goal.outputs)) > MAX_COLUMNS:
        raise InputError(f"a controller moves at most {MAX_COLUMNS} controls, for as many outputs")
    return goal


def _find(name: str, names: Sequence[str], kind: str) -> int:
    if (index := columns.named(list(names)).find(name)) is None:
        raise InputError(f"the plant has no {kind} {name!r}, only {', '.join(names[:30])}")
    return index


def _parse(text: str) -> tuple[str, float, float]:
    """The column of `a<=75`, `3<a` or `3<=a<=75`, and its lowest and highest value."""
    parts = [part.strip() for part in _SIGN.split(text)]
    rising, terms = {sign[0] in "<≤" for sign in parts[1::2]}, parts[::2]
    terms = terms if True in rising else terms[::-1]
    readings = [terms] if len(terms) == 3 else [["-inf", *terms], [*terms, "inf"]]
    for reading in readings if len(rising) == 1 else []:
        try:
            low, name, high = reading
            if float(low) < np.inf and float(high) > -np.inf:
                return name, float(low), float(high)
        except ValueError:
            continue
    raise InputError(f"the limit {text!r} is not of the form 'COLUMN<=75' or '20<=COLUMN<=75'")
