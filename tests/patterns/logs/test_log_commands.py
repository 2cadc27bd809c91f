import csv
import json
import os
import threading

import pytest

from negent import patterns
from negent.patterns.logfiles import chunks, sources
from tests.patterns.logfiles.checks import line_texts, rebuilt, texts, write

LOG = patterns.datasets.service_log(600, incident_at=0.5)


def test_logs_writes_json_rows_and_a_report(cli, tmp_path):
    lines = [*LOG.lines, "2024-03-01T10:00:00Z INFO a: <script>x</script> password=swordfish"]
    path, rows, page = write(tmp_path / "a.log", lines), tmp_path / "a.jsonl", tmp_path / "a.html"
    run = cli(
        "patterns", "logs", path, "--json", "--out", rows, "--report", page, "--surprising", 9
    )
    assert sum(each["count"] for each in run.json["templates"]) == run.json["records"] == 601
    assert run.json["headers"] == [["time", "level", "name:"]]
    written = [json.loads(row) for row in rows.read_text().splitlines()]
    assert [row["line"] for row in written] == list(range(1, len(lines) + 1))
    assert written[-1]["parameters"] == ["/script", "<secret>"]
    assert "swordfish" not in page.read_text()
    assert "<script>x" not in page.read_text()
    assert cli("patterns", "logs", path, "--out", rows, "--exact-lines").code == 0
    assert json.loads(rows.read_text().splitlines()[-1])["parameters"] == ["/script", "swordfish"]


def test_csv_rows_hold_parameters_as_json(cli, tmp_path):
    path = write(tmp_path / "a.log", ['said "a,b" 3 times', "", "said 4"])
    assert cli("patterns", "logs", path, "--out", tmp_path / "a.csv").code == 0
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [json.loads(row["parameters"]) for row in rows] == [["3"], [], ["4"]]
    assert rows[1]["template"] == ""


def test_fail_on_new(cli, tmp_path):
    calm, whole = write(tmp_path / "a.log", LOG.lines[:300]), write(tmp_path / "b.log", LOG.lines)
    model = tmp_path / "model"
    assert cli("patterns", "logs", calm, "--fail-on-new").code == 1
    assert cli("patterns", "logs", calm, "--save", model).code == 0
    assert cli("patterns", "logs", calm, "--model", model, "--fail-on-new").code == 0
    failed = cli("patterns", "logs", whole, "--model", model, "--save", model, "--fail-on-new")
    assert failed.code == 3
    assert "no free connection" in failed.out
    assert cli("patterns", "diff", model, whole, "--fail-on-new").code == 0
    run = cli("patterns", "diff", calm, whole, "--fail-on-new", "--report", tmp_path / "a.html")
    assert run.code == 3
    assert cli("patterns", "diff", whole, "--split-at", "09:02:00", "--json").json["new"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_shows_a_template_before_it_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_QUIET_SECONDS", 0.01)
    os.mkfifo(tmp_path / "pipe")
    shown, announced, in_time = [], threading.Event(), []

    def feed():
        with (tmp_path / "pipe").open("wb", buffering=0) as pipe:
            pipe.write(b"took 3 ms\ntook 4 ms\ndisk is")
            in_time.append(announced.wait(120))
            pipe.write(b" full\ntook 5 ms")

    def on_new(id, text):
        shown.append((id, text))
        announced.set()

    writer = threading.Thread(target=feed)
    writer.start()
    result = patterns.logs(tmp_path / "pipe", on_new=on_new)
    writer.join()
    assert in_time == [True]
    assert shown == [(1, "took <*> ms"), (2, "disk is full")]
    assert rebuilt(result) == ["took 3 ms", "took 4 ms", "disk is full", "took 5 ms"]


def test_a_stream_may_pause_after_a_banner_before_its_json(tmp_path):
    path = write(tmp_path / "a.log", ["starting"])

    def on_new(id, text):
        if text != "starting":
            raise KeyboardInterrupt
        write(path, ["starting", '{"text": "took 3 ms"}'])

    result = patterns.logs(path, follow=True, field="text", on_new=on_new)
    assert texts(result) == ["starting", "took <*> ms"]


def test_follow_survives_rotation_and_keeps_its_result_at_ctrl_c(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_QUIET_SECONDS", 0.01)
    path = write(tmp_path / "a.log", ["started"])

    def on_new(id, text):
        if text == "started":
            write(path, ["started", "a line was appended"])
        elif text == "a line was appended":
            write(path, ["truncated"])
        elif text == "truncated":
            path.rename(tmp_path / "a.log.1")
            write(path, ["rotated away"])
        else:
            raise KeyboardInterrupt

    result = patterns.logs(path, follow=True, on_new=on_new)
    assert rebuilt(result) == ["started", "a line was appended", "truncated", "rotated away"]
    assert (len(texts(result)), result.complete, result.to_dict()["interrupted"]) == (
        4,
        False,
        True,
    )


@pytest.mark.parametrize("job", ["logs", "diff"])
def test_a_check_that_was_cut_short_does_not_pass(cli, tmp_path, monkeypatch, job):
    path = write(tmp_path / "a.log", ["took 3 ms"])
    patterns.logs(path).save(tmp_path / "model")

    def stopped(path, encoding):
        yield b"took 4 ms\n", True
        raise KeyboardInterrupt

    monkeypatch.setattr(sources, "file_chunks", stopped)
    before = ["--model"] * (job == "logs")
    run = cli("patterns", job, *before, tmp_path / "model", path, "--fail-on-new")
    assert run.code == 130
    assert "stopped early" in run.out


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_bad_lines_do_not_end_a_pipe(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(chunks, "MAX_LINE_BYTES", 1 << 17)
    os.mkfifo(tmp_path / "pipe")
    content = b"took 3 ms\n\xff\xfe\xfd\xfc\n" + b"x" * (1 << 22) + b"\ntook 4 ms\n"
    writer = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[content])
    writer.start()
    with caplog.at_level("INFO", "negent"):
        result = patterns.logs(tmp_path / "pipe")
    writer.join()
    assert (result.lines, line_texts(result)[::3]) == (4, ["took <*> ms"] * 2)
    assert "line 2: the byte 0xff" in caplog.text
    assert "only its start is read" in caplog.text


def test_a_live_log_announces_an_exception_masked(tmp_path):
    model = patterns.logs(["10:00:00 ERROR job 1 failed"]).model
    path = write(tmp_path / "a.log", ["10:00:00 ERROR job 2 failed", "AuthError: password=marlin"])
    shown = []

    def on_new(id, text):
        shown.append((id, text))
        raise KeyboardInterrupt

    patterns.logs(path, model=model, follow=True, on_new=on_new)
    assert shown == [(1, "job <*> failed, with: AuthError: password=<secret>")]


def test_follow_prints_json_lines(cli, tmp_path, monkeypatch):
    def arriving(paths, encoding):
        yield from ((0, (line, True)) for line in (b"took 3 ms\n", b"took 4 ms\ndisk full\n"))
        raise KeyboardInterrupt

    monkeypatch.setattr(sources, "followed_chunks", arriving)
    run = cli("patterns", "logs", write(tmp_path / "a.log", []), "--follow", "--json")
    *announced, result = map(json.loads, run.out.splitlines())
    assert announced == [{"id": 1, "text": "took <*> ms"}, {"id": 2, "text": "disk full"}]
    assert result["records"] == 3
