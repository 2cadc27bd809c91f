"""Times a job on a tiny, a usual and a ten times larger input: cold, warm, and from Python."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import NEGENT, Section, cold_environment, run_process, timed


class Job(NamedTuple):
    """`prepare(folder, size)` writes an input, and gives the command's arguments and the same
    job as a Python function that takes `threads`. `splits` says that the command takes it too."""

    name: str
    unit: str
    tiny: int
    usual: int
    prepare: Callable
    splits: bool = False


_COLUMNS = ["job", "tiny / usual", "cold, tiny", "cold", "tiny", "usual", "10x", "Python"]
_COLUMNS += ["Python, 10x", "growth", "MB", "MB, 10x", "two cores"]


def sweep(engine, jobs):
    """One row for each job. `NEGENT_JOB` picks the jobs whose names hold its text."""
    rows = [_row(job) for job in jobs if os.environ.get("NEGENT_JOB", "") in job.name]
    method = "Seconds, measured as [the sweep](../benchmarks.md#the-sweep) describes."
    return Section(f"The sweep: {engine}", method, _COLUMNS, rows)


def _row(job):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (tiny, _), (usual, call), (large, large_call) = (
            job.prepare(_made(folder / str(size)), size)
            for size in (job.tiny, job.usual, 10 * job.usual)
        )
        cold = [
            _command(arguments, cold_environment(folder / f"cache-{index}")).seconds
            for index, arguments in enumerate((tiny, usual))
        ]
        _command(tiny)
        call(threads=None)  # these two fill the ordinary cache
        small = sorted(_command(tiny).seconds for _ in range(5))[2]
        python = timed(lambda: call(threads=None)).seconds
        python_large = timed(lambda: large_call(threads=None)).seconds
        warm, warm_large = _command(usual), _command(large)
        speedup = None
        if job.splits:
            one_thread = timed(lambda: large_call(threads=1)).seconds
            speedup = f"{one_thread / python_large:.2f}x"
    sizes = f"{job.tiny:,} / {job.usual:,} {job.unit}"
    seconds = [*cold, small, warm.seconds, warm_large.seconds, python, python_large]
    growth = f"{python_large / python:.1f}x"
    return [f"`{job.name}`", sizes, *seconds, growth, warm.peak_mb, warm_large.peak_mb, speedup]


def _made(folder):
    folder.mkdir()
    return folder


def _command(arguments, env=None):
    return run_process([*NEGENT, *arguments], env=env)
