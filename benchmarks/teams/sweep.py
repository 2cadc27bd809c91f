"""Every command of `teams` on a tiny, a usual and a ten times larger problem."""

from functools import partial

from benchmarks.harness import case
from benchmarks.sweep import Job, sweep
from benchmarks.teams import inputs
from negent import teams


def _ring(folder, size):
    return teams.convert(inputs.small_world(size), folder / "ring.uai").file


def _network(folder, size):
    (folder / "chain.bif").write_text(inputs.bif(size))
    return folder / "chain.bif"


def _job(name, write, tiny, usual, options, splits=False):
    """`options(folder, size)` gives what both the command and the function are told."""
    command = name.split()[0].rstrip(",")

    def prepare(folder, size):
        path, given = write(folder, size), options(folder, size)
        flags = [part for key, value in given.items() for part in (f"--{key}", value)]
        call = partial(getattr(teams, command), path, **given)
        return ["teams", command, path, *flags], call if splits else lambda threads: call()

    return Job(name, "variables", tiny, usual, prepare, splits)


@case
def jobs(data):
    return sweep(
        "teams",
        [
            _job("solve", _ring, 8, 10_000, lambda _, size: {"work": 50 * size}, splits=True),
            _job("marginals, exact", _network, 8, 5000, lambda *_: {}),
            _job("marginals, 16 rounds", _ring, 8, 2000, lambda *_: {"work": 16}, splits=True),
            _job("beliefs", _ring, 8, 10_000, lambda *_: {"sweeps": 100}),
            _job("sample", _ring, 8, 2000, lambda *_: {"count": 20}),
            _job("run", _ring, 8, 5000, lambda *_: {"rounds": 90}, splits=True),
            _job("convert", _ring, 8, 20_000, lambda folder, _: {"to": folder / "ring.wcsp"}),
        ],
    )
