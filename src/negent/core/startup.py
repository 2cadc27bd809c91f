"""Short cuts to a quick start, which only a process that negent owns may take."""

import gc
import os
import sys
from importlib import import_module

_owned = False


def own_process() -> None:
    """Tune this process for one short job. The command calls this first."""
    global _owned
    _owned = True
    # Numba and JAX make so many lasting objects that collecting them is a quarter of a short run.
    gc.set_threshold(100_000, 20, 100)
    # Jobs run their own threads, which --threads limits; the linear algebra's would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def skip_blas_probe() -> None:
    """Keep Numba from importing SciPy's linear algebra just to see whether it is there.

    That is a fifth of start-up, and the answer only picks the inner loop of `np.correlate`.
    """
    probed = "scipy.linalg.cython_blas"
    if _owned and probed not in sys.modules:
        sys.modules[probed] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[probed]
