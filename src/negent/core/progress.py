"""How long work reports on itself. The library never prints."""

import logging
from collections.abc import Callable

Progress = Callable[[str, float, float | None], None]
"""Called with a stage's name, the amount done, and the total if that is known."""

logger = logging.getLogger("negent")


def silent(stage: str, done: float, total: float | None) -> None:
    """The default progress callback."""


def note(text: str) -> None:
    """Tell the user something that is not part of the result."""
    logger.info("%s", text)
