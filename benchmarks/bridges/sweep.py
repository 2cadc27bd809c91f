"""The joint jobs, from a tiny input to a large one."""

from benchmarks.harness import case
from benchmarks.sweep import Job, sweep
from negent import bridges


def causes(folder, lines):
    path = folder / "app.log"
    path.write_text(bridges.datasets.linked_log(min(120, lines // 50), lines, seed=300).text)
    return ["causes", path], lambda threads: bridges.causes(path, threads=threads)


def motifs(folder, runs):
    path = folder / "machine.csv"
    trace = bridges.datasets.machine_trace(runs, cycles=4, regimes=9, seed=300)
    trace.frame.to_csv(path, index=False, float_format="%.4f")
    return ["motifs", path], lambda threads: bridges.motifs(path)


@case
def jobs(data):
    return sweep(
        "bridges",
        [
            Job("causes", "lines", 300, 100_000, causes, splits=True),
            Job("motifs", "runs of 200 rows", 10, 500, motifs),
        ],
    )
