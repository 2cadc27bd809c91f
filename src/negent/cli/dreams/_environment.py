"""How the agent's commands take an environment."""

import json
import sys
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Any

from negent.core.errors import InputError


def environment_options(env: str | None, env_kwargs: str | None) -> dict[str, Any] | None:
    """The options in `--env-kwargs`. A module that the user names may lie in this folder."""
    if env is not None and ":" in env and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    if env_kwargs is None:
        return None
    try:
        options = json.loads(env_kwargs)
    except (ValueError, RecursionError):
        options = None
    if not isinstance(options, dict):
        raise InputError(
            f"""--env-kwargs takes a JSON object such as '{{"g": 9.8}}', not {env_kwargs}"""
        )
    return options


def chatter_aside() -> AbstractContextManager[Any]:
    """Send what an environment prints to standard error, out of the result's way."""
    return redirect_stdout(sys.stderr)
