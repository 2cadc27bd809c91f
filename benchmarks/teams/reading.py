"""How fast problem files are read."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import Section, case, run_process
from benchmarks.teams import inputs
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


# A library's way to load `path`. Only toulbar2 and pyAgrum go on to build a problem.
_PEERS = {
    ".cfn": ("toulbar2", "import pytoulbar2", "pytoulbar2.CFN(verbose=-1).Read(path)"),
    ".yaml": ("PyYAML", "import yaml", "yaml.load(open(path), yaml.CSafeLoader)"),
    ".xcsp": ("ElementTree", "from xml.etree import ElementTree", "ElementTree.parse(path)"),
    ".bif": ("pyAgrum", "import pyagrum", "pyagrum.loadBN(path)"),
    ".bifxml": ("pyAgrum", "import pyagrum", "pyagrum.loadBN(path)"),
}
_PEER = """
import sys, time
{}
path, start = sys.argv[1], time.perf_counter()
{}
print("\\n", time.perf_counter() - start)
"""


@case
def named_formats(data):
    rows = []
    for suffix, text_of in inputs.TEXTS.items():
        with tempfile.TemporaryDirectory() as folder:
            small, large = Path(folder, f"small{suffix}"), Path(folder, f"large{suffix}")
            small.write_text(text_of(8))
            large.write_text(text_of(10_000))
            ours = json.loads(run_process([sys.executable, "-c", _READ, large, small]).out)
            peer, *code = _PEERS[suffix]
            out = run_process([sys.executable, "-c", _PEER.format(*code), large]).out
            rows.append([suffix, large.stat().st_size / 1e6, ours, peer, float(out.split()[-1])])
    method = """Seconds to read 10,000 named variables of three values, with small tables, which is
        the slowest case for each byte. Ours ends with a checked `Problem`; PyYAML and ElementTree
        only parse the text."""
    columns = ["format", "MB", "ours", "peer", "its seconds"]
    return Section("Reading formats with names", method, columns, rows)
