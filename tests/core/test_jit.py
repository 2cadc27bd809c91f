import os
import shutil
import subprocess
import sys
from pathlib import Path

import negent

KERNEL = "from negent.core.jit import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
PROGRAM = """
import logging
logging.basicConfig(level="INFO", format="%(message)s")
from negent.core.outer import outer
print(outer())
"""


def test_the_cache_follows_a_callee_in_another_file_and_may_be_unwritable(tmp_path):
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
    assert run(3, cache=core / "jit.py" / "not a folder") == ("3", True)
