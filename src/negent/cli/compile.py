"""`negent compile`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from negent.cli.flags import Threads
from negent.cli.terminal import print_line, progress_bar
from negent.core.cache import cache_folder
from negent.core.errors import InputError, NegentError


def command(
    engine: Literal["teams", "patterns", "spikes", "dreams", "causes", "motifs"] | None = None,
    /,
    *,
    threads: Threads = None,
) -> None:
    """Compile the jobs' kernels now, for an image or a server, so that no first run waits.

    Parameters
    ----------
    engine
        Compile only this engine's kernels.
    """
    from negent.cli._warm_ups import WARM_UPS
    from negent.core.parallel import workers

    cache = cache_folder().absolute()
    try:
        cache.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except OSError as error:
        cause = f"cannot be written: {error.strerror}; NEGENT_CACHE_DIR names another folder"
        raise InputError(cause, cache) from error
    chosen = [name for name in WARM_UPS if engine in (None, name.partition(".")[0])]
    with workers(threads) as pool, progress_bar() as progress:
        list(pool.each("compiling", _run, cache, chosen, progress))
    print_line(f"The kernels are in {cache}")


def _run(cache: Path, name: str) -> None:
    """Numba compiles one kernel at a time in a process, so each warm-up gets its own."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "negent.cli._warm_ups", name],
            cwd=folder,
            env=os.environ | {"NEGENT_CACHE_DIR": str(cache), "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            check=False,
        )
    if done.returncode:
        raise NegentError(f"compiling {name} failed: {done.stderr.strip()[-500:]}")
