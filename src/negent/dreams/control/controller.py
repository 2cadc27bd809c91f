"""A plant's controller, and its file. Acting, saving and loading need NumPy alone."""

from collections.abc import Mapping
from typing import Any, Final, Self

import numpy as np

from negent.core.errors import InputError
from negent.core.io.files import PathLike
from negent.core.store import load_model, save_model
from negent.dreams.control import portable
from negent.dreams.control.goal import MAX_COLUMNS
from negent.dreams.control.portable import Design, Policy
from negent.dreams.exporting import export_policy

KIND = "dreams.controller"
_META: Final = 5
"""The fields of a design that are no arrays."""
_MAX_AHEAD = 1000


class Controller:
    """Call `reset()`, and then `act(readings)` once in each of the log's intervals."""

    def __init__(self, design: Design) -> None:
        self.design, self._policy = design, Policy(design)

    @property
    def target(self) -> dict[str, float]:
        """The set point last pursued: the nearest that the limits and the trusted range allow."""
        return self._policy.target

    def reset(self) -> None:
        """Forget the past. The plant is taken to be at rest when `act` is next called."""
        self._policy.reset()

    def act(self, observation: Mapping[str, Any]) -> dict[str, float]:
        """The controls, for the readings and the `setpoint`. NaN or None is a missing reading."""
        try:
            return self._policy.act(observation)
        except KeyError as error:
            raise InputError(f"the readings lack {error}") from error
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"the readings cannot be used: {error}") from error

    def save(self, path: PathLike) -> None:
        """Write the controller to one file. It holds nothing of the log."""
        parts = list(self.design._asdict().items())
        save_model(path, KIND, dict(parts[_META:]), dict(parts[:_META]))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote."""
        with load_model(path, KIND) as (arrays, meta):
            parts: dict[str, Any] = meta | {n: part.astype(float) for n, part in arrays.items()}
            return cls(_checked(Design(**parts)))

    def export(self, path: PathLike) -> None:
        """Write the controller as a Python module that needs NumPy alone, with a `policy`."""
        export_policy(path, portable, [self.design])

    def __repr__(self) -> str:
        return (
            f"<Controller: {', '.join(self.design.moved)!a} for {', '.join(self.design.tracked)!a}>"
        )


def _checked(design: Design) -> Design:
    moved, measured, tracked, limited = map(len, design[:4])
    inputs, outputs = moved + measured, tracked + limited
    ahead, curve = design.responses.shape[1], (moved, design.levels.shape[1])
    shapes: list[tuple[int, ...]] = [(inputs + outputs,)] * 2 + [(outputs + 1, moved), curve, curve]
    shapes += [
        (outputs, ahead, inputs),
        (outputs,),
        (2, outputs),
        (outputs,),
        (1, outputs, ahead),
        (1,),
    ]
    arrays, names = design[_META:], design.moved + design.measured + design.tracked + design.limited
    if not (
        [part.shape for part in arrays] == shapes
        and all(np.isfinite(part).all() for part in arrays)
        and all(isinstance(name, str) for name in names)
        and 0 < tracked <= moved <= MAX_COLUMNS >= outputs
        and 2 < ahead <= _MAX_AHEAD
        and min(design.every, design.scales.min(), design.calm.min()) > 0
        and min(np.diff(design.levels).min(), np.diff(design.effects).min()) > 0
        and design.responses[:tracked, :, :moved].any()
    ):
        raise ValueError("its parts do not fit together")
    return design._replace(every=int(design.every))
