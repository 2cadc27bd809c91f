"""How fast problem files are read."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import Section, case, run_process
from negent.teams import convert, datasets
from negent.teams.formats.rendering import lines

_READ = """
import json, sys, time
from negent.teams import read
read(sys.argv[2])
start = time.perf_counter()
read(sys.argv[1])
print(json.dumps(time.perf_counter() - start))
"""


def _write(path, side):
    if path.suffix in (".LG", ".wcsp"):
        convert(datasets.spin_glass(side), path)
    elif path.suffix == ".uai":
        convert(datasets.changing_problems("grid", side * side, 1, values=2, unevenness=0)[0], path)
    else:
        rng, count = np.random.default_rng(0), side * side
        rows = rng.integers(1, count + 1, (3 * count, 4))
        if path.suffix == ".mc":
            head, rows = f"{count} {len(rows)}\n", np.c_[rows[:, :2], rows[:, 2] % 9]
        else:
            head, rows = (
                f"p cnf {count} {len(rows)}\n",
                rows * rng.choice([-1, 1], rows.shape) * [1, 1, 1, 0],
            )
        path.write_bytes(
            head.encode() + lines(rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1])
        )


@case
def speed(data):
    rows = []
    for suffix in ".uai", ".LG", ".wcsp", ".mc", ".cnf":
        with tempfile.TemporaryDirectory() as folder:
            small, large = Path(folder, f"small{suffix}"), Path(folder, f"large{suffix}")
            _write(small, 4)
            _write(large, 1000)
            process = run_process([sys.executable, "-c", _READ, large, small])
            megabytes, seconds = large.stat().st_size / 1e6, json.loads(process.out)
            rows.append([suffix, megabytes, seconds, megabytes / seconds, process.peak_mb])
    method = """`read` on a generated file of a million variables, with compiled kernels, up to a
        checked `Problem`. The .uai file has 17-digit numbers; the others have short whole ones."""
    return Section("Reading", method, ["format", "MB", "seconds", "MB/s", "peak MB"], rows)
