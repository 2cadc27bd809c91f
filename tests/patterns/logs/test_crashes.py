import csv
import json
import lzma

import pytest

from negent import patterns
from negent.patterns.logfiles import chunks, masked_lines
from tests.patterns.logfiles.checks import write

SERVED, FAILED = "10:00:00 INFO request 1 served", "10:00:01 ERROR request 2 failed"
JAVA = ["java.io.IOException: client 7 left", "\tat a.Shop.write(Shop.java:3)"]
CALM = [SERVED, FAILED, *JAVA, SERVED]
PYTHON = ["Traceback (most recent call last):", '  File "a.py", line 3, in <module>', "    run()"]
CRASHES = {
    "Segmentation fault": ["Segmentation fault (core dumped)"],
    "Killed": ["Killed"],
    "double free": ["double free or corruption (out)"],
    "KeyError": [*PYTHON, "KeyError: 'x'"],
    "socket.timeout": [*PYTHON, "socket.timeout: timed out"],
    "sqlite3.OperationalError": [*PYTHON, "sqlite3.OperationalError: locked"],
    "OutOfMemoryError": ["java.lang.OutOfMemoryError: Java heap space", JAVA[1]],
    "AmazonS3Exception": ["com.amazonaws.s3.AmazonS3Exception: denied", JAVA[1]],
    "SSLException": [*JAVA, "Caused by: javax.net.ssl.SSLException: reset", "\t... 3 more"],
    "panic": ["panic: boom", "", "goroutine 1 [running]:", "main.main()", "\t/a/main.go:12 +0x1d"],
    "panicked": ["thread 'main' panicked at src/main.rs:2:5:", "  index out of bounds"],
    "TypeError": ["TypeError: x is not a function", "    at run (/app/a.js:3:5)"],
    "on fire": ["  the disk is on fire"],
    "FATAL": [*JAVA, "\tFATAL: the index is corrupt"],
}


@pytest.mark.parametrize("above", [SERVED, FAILED])
@pytest.mark.parametrize("shown", CRASHES)
def test_a_crash_is_new_once(tmp_path, above, shown):
    lines = [*CALM, above, *CRASHES[shown], SERVED]
    patterns.logs(CALM).save(tmp_path / "model")
    result = patterns.logs(lines, model=tmp_path / "model")
    assert shown in repr([(t.examples, t.unseen) for t in result.new])
    assert len(result.records().line) <= 6
    for old in (CALM, tmp_path / "model"):
        assert shown in repr(patterns.diff(old, lines).new)
    result.save(tmp_path / "model")
    assert not patterns.logs(lines, model=tmp_path / "model").new
    assert not patterns.diff(lines, lines).new


@pytest.mark.parametrize("shown", ["Segmentation fault", "KeyError", "panic", "OutOfMemoryError"])
def test_a_crash_does_not_join_a_calm_line(shown):
    assert patterns.logs([SERVED, *CRASHES[shown]]).records().line.tolist() == [1, 2]


def test_the_command_shows_an_exception_under_a_known_template(cli, tmp_path):
    calm = write(tmp_path / "a.log", CALM)
    bad = write(tmp_path / "b.log", [FAILED, *CRASHES["OutOfMemoryError"]])
    patterns.logs(calm).save(tmp_path / "model")
    for arguments in (["logs", bad, "--model", tmp_path / "model"], ["diff", calm, bad]):
        run = cli("patterns", *arguments, "--fail-on-new", "--out", tmp_path / "a.csv")
        assert (run.code, "OutOfMemoryError" in run.out) == (3, True)
    assert cli("patterns", *arguments, "--json").json["new"][0]["unseen"][0]["line"] == 2


def test_other_values_frames_and_list_items_are_not_new():
    model = patterns.logs([*CALM, "10:00:02 INFO users:", "  ada", "  bo"]).model
    lines = [FAILED, "java.io.IOException: pipe broke", "\tat b.Cart.add(Cart.java:9)"]
    assert not patterns.logs([*lines, "10:00:02 INFO users:", "  cy"], model=model).new


@pytest.mark.parametrize("form", ["failed\n{}\n\tat a.B(B.java:1)", None])
def test_exceptions_inside_json_are_compared(form):
    def log(name):
        fields = {"msg": form.format(name)} if form else {"msg": "failed", "err": {"stack": name}}
        return [json.dumps({"level": "error", **fields})]

    model = patterns.logs(log("TypeError: a")).model
    assert not patterns.logs(log("TypeError: b"), model=model).new
    assert patterns.logs(log("RangeError: a"), model=model).new[0].unseen[0].text == "RangeError: a"


def test_blocks_and_a_full_table_change_nothing(monkeypatch):
    lines = [line for crash in CRASHES.values() for line in (FAILED, *crash, SERVED)]

    def unseen():
        return sorted((t.text, line) for t in patterns.logs(lines).templates for line in t.unseen)

    whole = unseen()
    monkeypatch.setattr(chunks, "_LINES_AT_ONCE", 2)
    monkeypatch.setattr(masked_lines, "MAX_MASKED_LINES", 1)
    assert unseen() == whole


def test_real_logs_hide_next_to_nothing(data):
    for name in ("journald", "calico", "laravel", "kafka-controller", "jvm-gc", "hibench"):
        path = data / f"patterns/real/{name}.log.xz"
        with lzma.open(str(path).replace(".log", ".truth.csv"), "rt") as stream:
            starts = [row["starts"] for row in csv.DictReader(stream)]
        rows = patterns.logs(path).to_frame().assign(starts=starts).dropna(subset="template")
        assert (rows.continues == (rows.starts == "0"))[rows.starts != ""].mean() > 0.98
