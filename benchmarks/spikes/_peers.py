"""Peers that need older libraries than negent does, and so live in an environment of their own."""

import json
import os
from pathlib import Path

from benchmarks.harness import run_process

INSTALL = """The peer runs in its own environment: `python -m venv build/spikes-peers`, then install
`brian2 seqnmf "numpy<2.3" "setuptools<80"` there, or name such a Python in
`NEGENT_SPIKES_PEERS`."""


def run_peer(script, *arguments):
    """The JSON that a script of this folder prints last, or None without the environment."""
    python = Path(os.environ.get("NEGENT_SPIKES_PEERS", "build/spikes-peers/bin/python"))
    if not python.exists():
        return None
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = run_process([python, Path(__file__).with_name(script), *arguments], env=one_thread)
    return json.loads(done.out.splitlines()[-1])
