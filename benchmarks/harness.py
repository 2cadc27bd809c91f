"""What every benchmark shares: timing, and the table that it hands back."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

NEGENT = [str(Path(sys.executable).with_name("negent"))]
DATA = Path(os.environ.get("NEGENT_DATA", Path(__file__).parents[2] / "shared" / "data"))
CASES = {}

# A child's peak memory counts that of the process it was forked from, so a small one starts it.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class DataFolder(type(Path())):
    """A path whose `glob` must find something, so that absent data skip a case, not empty it."""

    def glob(self, pattern):
        if not (found := list(super().glob(pattern))):
            raise FileNotFoundError(self / pattern)
        return iter(found)


class Section(NamedTuple):
    """One table of a page in docs/benchmarks, with how it was measured."""

    title: str
    method: str
    columns: list
    rows: list

    def markdown(self):
        def line(cells):
            return "| " + " | ".join(_cell(cell) for cell in cells) + " |\n"

        head = line(self.columns) + line(["---"] * len(self.columns))
        table = head + "".join(map(line, self.rows))
        return f"## {self.title}\n\n{' '.join(self.method.split())}\n\n{table}"


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    return "" if value is None else str(value).replace("|", "\\|")


def case(function):
    """Register a function that takes the data folder and returns a `Section`, or several."""
    CASES[f"{function.__module__.removeprefix('benchmarks.')}.{function.__name__}"] = function
    return function


class Timed(NamedTuple):
    value: Any
    seconds: float
    cpu_seconds: float


def timed(function, repeats=1):
    """Call `function`, and give the run with the median wall time."""
    runs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        value = function()
        runs.append(Timed(value, time.perf_counter() - wall, time.process_time() - cpu))
    return sorted(runs, key=lambda run: run.seconds)[repeats // 2]


class Process(NamedTuple):
    out: str
    seconds: float
    cpu_seconds: float
    peak_mb: float


def run_process(arguments, **options):
    """Run a whole command, start-up included. `options` go to `subprocess.run`."""
    with tempfile.NamedTemporaryFile("r") as figures:
        command = [sys.executable, "-S", "-c", _LAUNCHER, figures.name, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        if done.returncode:
            raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
        seconds, cpu_seconds, peak = map(float, figures.read().split())
    return Process(
        done.stdout, seconds, cpu_seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)
    )


def run_peer(script, *arguments):
    """The JSON that `ENGINE/_NAME.py` prints last, on one thread.

    Such a peer needs older libraries than negent does, so it has the environment build/peers/NAME.
    """
    script = Path(__file__).parent / script
    python = script.parents[2] / "build" / "peers" / script.stem.lstrip("_") / "bin" / "python"
    if not python.exists():
        raise FileNotFoundError(python)
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = run_process([python, "-P", script, *arguments], env=one_thread)
    return json.loads(done.out.splitlines()[-1])


def cold_environment(folder):
    """Variables under which a command finds every cache empty: ours, Numba's, JAX's, the fonts'."""
    names = "NEGENT_CACHE_DIR", "NUMBA_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR", "MPLCONFIGDIR"
    return os.environ | {name: str(Path(folder, name)) for name in names}
