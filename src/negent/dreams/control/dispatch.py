"""Whether `train` is asked for a plant's controller. It imports neither Numba nor JAX."""

import os
from typing import Any

from negent.core.errors import InputError
from negent.core.store import model_kind


def is_for_plant(env: Any, *goal: Any) -> bool:
    if isinstance(env, str | os.PathLike):
        return any(goal) or model_kind(env) is not None
    return any(goal) or hasattr(env, "ensembles")


def refuse_options(**options: Any) -> None:
    """Refuse what only the training in an environment can use."""
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"{given[0]} is for an environment, and has no meaning for a plant")
