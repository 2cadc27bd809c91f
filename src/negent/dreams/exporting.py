"""A policy as a Python module that needs NumPy alone."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from negent.core.errors import InputError
from negent.core.io.files import PathLike, atomic_write


def export_policy(path: PathLike, module: ModuleType, parts: Sequence[Any]) -> None:
    """Write the source of `module`, and then `policy = Policy(*parts)`."""
    check_export_path(path)
    arguments = "".join(f"    {_literal(part)},\n" for part in parts)
    with atomic_write(path) as stream:
        stream.write(f"{inspect.getsource(module)}\n\npolicy = Policy(\n{arguments})\n".encode())


def _literal(value: Any) -> str:
    """Python that makes `value` again in an exported module."""
    if isinstance(value, np.ndarray):
        return f"np.array({value.tolist()!a})"
    if not isinstance(value, list | tuple):
        return ascii(value)
    items = ", ".join(map(_literal, value))
    return f"[{items}]" if isinstance(value, list) else f"{type(value).__name__}({items})"


def check_export_path(path: PathLike) -> None:
    if Path(path).suffix != ".py":
        raise InputError("a policy is exported as a Python module; end the name with .py", path)
