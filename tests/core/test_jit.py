import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import negent
from negent.core import jit
from negent.core.jit import kernel

KERNEL = "from negent.core.jit import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
PROGRAM = """
import logging
logging.basicConfig(level="INFO", format="%(message)s")
from negent.core.outer import outer
print(outer())
"""


def test_the_cache_follows_a_callee_in_another_file_and_may_be_damaged_or_unwritable(tmp_path):
    core = tmp_path / "negent" / "core"
    shutil.copytree(Path(negent.__file__).parent / "core", core)
    (tmp_path / "negent" / "__init__.py").touch()
    (core / "outer.py").write_text(
        KERNEL.format("from negent.core.inner import inner", "outer", "inner()")
    )

    def run(value, cache=tmp_path / "cache"):
        (core / "inner.py").write_text(KERNEL.format("", "inner", value))
        env = {**os.environ, "NEGENT_CACHE_DIR": str(cache), "NUMBA_CACHE_DIR": ""}
        done = subprocess.run(
            [sys.executable, "-Bc", PROGRAM], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        return done.stdout.strip(), "compiling" in done.stderr

    assert run(1) == ("1", True)
    assert run(1) == ("1", False)
    assert run(2) == ("2", True)
    for suffix in ("nbc", "nbi"):
        for file in (tmp_path / "cache").rglob(f"*.{suffix}"):
            file.write_bytes(file.read_bytes()[:9])
        assert [run(2), run(2)] == [("2", True), ("2", False)]
    assert run(3, cache=core / "jit.py" / "not a folder") == ("3", True)


def test_code_that_was_saved_for_other_types_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setenv("NEGENT_CACHE_DIR", str(tmp_path))

    def double(x):
        return 2 * x

    assert [kernel(double)(x) for x in (1, 1.25)] == [2, 2.5]
    for_ints, for_floats = sorted(tmp_path.rglob("*.nbc"))
    shutil.copy(for_ints, for_floats)
    assert kernel(double)(1.25) == 2.5


def test_kernels_are_read_from_a_folder_that_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("NEGENT_CACHE_DIR", str(tmp_path))

    def triple(x):
        return 3 * x

    def refuse(*_, **__):
        raise PermissionError

    assert kernel(triple)(1) == 3
    monkeypatch.setattr(os, "mkdir", refuse)
    monkeypatch.setattr(os, "replace", refuse)
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    again = kernel(triple)
    assert (again(2), again(0.5)) == (6, 1.5)
    assert (again.stats.cache_hits.total(), again.stats.cache_misses.total()) == (1, 1)


def test_only_old_kernels_of_other_versions_are_pruned(tmp_path, monkeypatch):
    monkeypatch.setenv("NEGENT_CACHE_DIR", str(tmp_path))
    ours = jit._digest(Path(negent.__file__).parent / "core" / "lattice.py")
    days = {ours: 400, "a" * 16: 31, "b" * 16: 29, "my notes": 400}
    for name, age in days.items():
        (folder := tmp_path / "numba" / name / "kernels").mkdir(parents=True)
        os.utime(folder.parent, (time.time() - age * 86_400,) * 2)
    jit._prune_once.__wrapped__()
    assert {each.name for each in (tmp_path / "numba").iterdir()} == set(days) - {"a" * 16}
