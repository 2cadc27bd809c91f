"""JAX's settings for the command's own process. The library leaves them to its host."""

import os
from contextlib import suppress
from functools import cache

from negent.core.cache import cache_folder, prune
from negent.core.progress import note


def configure_jax() -> None:
    """Keep compiled code between runs. This must precede JAX's import; the user's settings win."""
    # JAX would take three quarters of a GPU's memory, where an agent needs megabytes.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    folder = cache_folder() / "jax"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


@cache
def announce_compiling() -> None:
    """Say so, once, if JAX finds a kernel missing from its cache."""
    from negent.dreams.world_model.runtime import jax

    @cache
    def on_first_miss() -> None:
        note("compiling the networks for a task of this size; later runs reuse them")
        prune("jax")

    def listen(event: str, **_: str | int) -> None:
        if event == "/jax/compilation_cache/cache_misses":
            on_first_miss()

    jax.monitoring.register_event_listener(listen)
