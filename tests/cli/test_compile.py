import os
import subprocess
import sys

import pytest

from negent import bridges
from negent.cli._warm_ups import WARM_UPS


@pytest.mark.parametrize("name", WARM_UPS)
def test_a_warm_up_runs_its_jobs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert WARM_UPS[name]() is None  # a command that fails raises SystemExit


def test_a_first_run_on_another_input_has_nothing_left_to_compile(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NEGENT_CACHE_DIR", str(tmp_path / "cache"))
    assert cli("compile", "motifs").code == 0
    kept = set((tmp_path / "cache").rglob("*.nbc"))
    bridges.datasets.machine_trace(45, seed=9).frame.to_csv(tmp_path / "other.csv", index=False)
    command = [sys.executable, "-m", "negent", "motifs", tmp_path / "other.csv"]
    subprocess.run(command, env=os.environ, capture_output=True, check=True)
    assert kept and set((tmp_path / "cache").rglob("*.nbc")) == kept


def test_a_cache_that_cannot_be_written_is_refused(cli, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NEGENT_CACHE_DIR", str(tmp_path / "file" / "cache"))
    done = cli("compile")
    assert (done.code, "cannot be written" in done.err) == (1, True)
