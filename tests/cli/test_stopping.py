"""Signals, lost output and rival runs, through a live `patterns logs`."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from negent import patterns
from negent.core.io import files

LOGS = [sys.executable, "-m", "negent", "patterns", "logs"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def model(tmp_path):
    patterns.logs(["the cache is warm"]).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def log(tmp_path):
    (tmp_path / "a.log").write_text("a user left\n")
    return tmp_path / "a.log"


def knows(model, line):
    return not patterns.logs([line], model=model).new


def feed(process):
    process.stdin.write(b"disk on fire\n" * 3)
    process.stdin.flush()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_keeps_the_model_and_a_rival_run_is_refused(cli, model, log, number, monkeypatch):
    monkeypatch.setattr(files, "_LOCK_SECONDS", 0.1)
    update = ["--model", model, "--save", model]
    with subprocess.Popen([*LOGS, "-", *update], **PIPES) as live:
        feed(live)
        assert b"disk on fire" in live.stdout.readline()
        rival = cli("patterns", "logs", log, *update)
        live.send_signal(number)
        assert live.wait() == 0
    assert (rival.code, "in use by another run" in rival.err) == (1, True)
    assert cli("patterns", "logs", log, *update).code == 0
    assert knows(model, "disk on fire") and knows(model, "a user left")
    assert sorted(path.name for path in model.parent.iterdir()) == ["a.log", "model"]


def test_a_closed_terminal_keeps_the_model(model):
    screen, terminal = pty.openpty()
    streams = {"stdin": subprocess.PIPE, "stdout": terminal, "stderr": terminal}
    with subprocess.Popen([*LOGS, "-", "--model", model, "--save", model], **streams) as live:
        os.close(terminal)
        feed(live)
        drawn = b""
        while b"disk on fire" not in drawn:
            drawn += os.read(screen, 1 << 16)
        os.close(screen)
        live.send_signal(signal.SIGHUP)
        assert live.wait() == 0
    assert knows(model, "disk on fire")


STOPPED = """
import os, signal, threading, time
from negent.cli import signals, terminal

def to_another_thread():
    threading.Timer(0.3, lambda: signal.raise_signal(signal.SIGTERM)).start()

class in_a_finaliser:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

def after_the_output_is_lost():
    os.dup2(os.open(os.devnull, os.O_RDONLY), 1)
    terminal.print_line("nobody reads this")

signals.stop_on_signals()
try:
    {}()
    os.read(os.pipe()[0], 1)
except KeyboardInterrupt:
    signal.raise_signal(signal.SIGHUP)
    time.sleep(0.3)
    os.write(2, b"saved")
"""


@pytest.mark.parametrize("how", ["to_another_thread", "in_a_finaliser", "after_the_output_is_lost"])
def test_a_signal_stops_a_blocked_job_once(how):
    program = [sys.executable, "-c", STOPPED.format(how)]
    done = subprocess.run(program, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"saved")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("flags", [[], ["--json"], ["--help"]])
def test_a_full_disk_on_standard_output_is_one_line(log, flags):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*LOGS, log, *flags], stdout=full, stderr=subprocess.PIPE, text=True)
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith("note:")]
    assert (done.returncode, line.endswith("No space left on device")) == (1, True)


def test_a_check_fails_though_nobody_reads_the_output(model, log):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*LOGS, log, "--model", model, "--fail-on-new"], stdout=writer)
    os.close(writer)
    assert done.returncode == 3
