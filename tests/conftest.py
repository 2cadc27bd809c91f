import json
import os
import signal
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from negent.cli.dreams._jax import configure_jax
from negent.cli.main import main

configure_jax()

DATA = Path(os.environ.get("NEGENT_DATA", Path(__file__).parents[2] / "shared" / "data"))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture(autouse=True)
def _usual_signals():
    """A background job ignores Ctrl-C, and CP-SAT leaves it set to kill; nohup ignores SIGHUP."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are absent; NEGENT_DATA names their folder")
    return DATA


@pytest.fixture
def cli(capsys):
    """Run a command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Run(code, *capsys.readouterr())

    return run


def loopback_cluster():
    from distributed import LocalCluster

    return LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        dashboard_address=None,
        worker_dashboard_address=None,
        # Without a port of its own, the scheduler's status server takes 8787.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    )


@pytest.fixture(scope="session")
def cluster():
    """The address of a Dask cluster of two worker processes on loopback."""
    with loopback_cluster() as local:
        yield local.scheduler_address
