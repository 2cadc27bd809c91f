import json
import math
import time
from functools import partial

import pandas as pd
import pytest

from negent import patterns
from negent.core.figures import png
from negent.patterns._changes import api
from negent.patterns.datasets import incident_log
from negent.patterns.datasets.incidents import FAULTS
from negent.patterns.logfiles import chunks, sources
from negent.patterns.logfiles.clock import time_text
from tests.patterns.logfiles.checks import write


@pytest.mark.parametrize("fault", FAULTS)
def test_the_onset_is_found(fault):
    log = incident_log(fault=fault, seed=3)
    result = patterns.changes(log.lines)
    assert abs(result.findings[0].time - log.onset) < 10
    assert math.isnan(result.findings[0].until)
    assert result.suspects[0].value == log.pod


@pytest.mark.parametrize("seed", range(4))
def test_a_calm_log_has_no_change(seed):
    result = patterns.changes(incident_log(seed=seed).lines)
    assert result.findings == result.suspects == ()


def test_an_incident_that_passes_has_an_end():
    def line(at):
        return f"{time_text(1.7e9 + at)} INFO done status={503 if 700 <= at < 790 else 200}"

    (finding,) = patterns.changes(list(map(line, range(2000)))).findings
    assert (finding.time - 1.7e9, finding.until - 1.7e9, finding.line) == (700, 789, 701)


def test_files_are_merged_by_time_in_any_order(tmp_path):
    log = incident_log(fault="slow")
    parts = [write(tmp_path / f"part{at}.log", log.lines[at::2][::-1]) for at in range(2)]
    assert abs(patterns.changes(*parts).findings[0].time - log.onset) < 10


def test_a_log_with_no_times_gives_the_line():
    result = patterns.changes(["exit code 0"] * 70 + ["exit code 137"] * 30)
    assert [(f["line"], f["time"]) for f in result.to_dict()["findings"]] == [(71, None)]
    assert all(map(png, result.figures().values()))


def test_an_empty_log():
    result = patterns.changes([])
    assert (result.summary(), len(result.to_frame())) == ("0 findings; 0 records", 0)
    assert png(result.plot())


def test_follow_announces_each_finding_once_as_it_arises(monkeypatch, cli, tmp_path):
    log = incident_log(fault="status")
    pieces = ["\n".join([*log.lines[at : at + 1000], ""]) for at in range(0, len(log.lines), 1000)]

    def arriving(paths, encoding):
        yield from ((0, (piece.encode(), True)) for piece in pieces)
        raise KeyboardInterrupt

    monkeypatch.setattr(sources, "followed_chunks", arriving)
    monkeypatch.setattr(api, "Settings", partial(api.Settings, live_window=4000))
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    path = write(tmp_path / "a.log", [])
    run = cli("patterns", "changes", path, "--follow", "--json", "--report", tmp_path / "a.html")
    finding, result = map(json.loads, run.out.splitlines())
    assert (finding["field"], finding["where"]) == ("status", {"pod": "payment-2"})
    assert finding["sessions"] < len(log.hit) / 2
    assert (result["interrupted"], result["records"]) == (True, len(log.lines))
    assert [each["field"] for each in result["findings"]] == ["status"]


def test_follow_sees_a_last_line_that_is_appended(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_QUIET_SECONDS", 0.01)
    path, shown = write(tmp_path / "a.log", ["job done"] * 100 + ["Segmentation fault"]), []

    def on_finding(finding):
        shown.append(finding.example)
        if len(shown) == 2:
            raise KeyboardInterrupt
        with path.open("a") as file:
            file.write("panic: login with password=marlin\n")

    result = patterns.changes(path, follow=True, on_finding=on_finding)
    assert shown == ["Segmentation fault", "panic: login with password=<secret>"]
    assert (len(result.findings), result.interrupted) == (2, True)


def test_follow_announces_a_silence_when_it_ends():
    lines = [f"{time_text(1.7e9 + at + 90 * (at > 500))} INFO job done" for at in range(1000)]
    shown = []
    patterns.changes(lines, follow=True, on_finding=shown.append)
    assert [each.summary for each in shown] == ["silent for 91 s, against 1 s at most"]


def test_the_onset_case(data, cli):
    run = cli("patterns", "changes", data / "patterns/cases/onset.log.xz", "--json")
    (finding,) = run.json["findings"]
    assert (run.code, finding["field"], finding["where"]) == (0, "millis", {"node": "n4"})
    assert finding["time"].startswith("2025-03-04T10:06:0")


def test_findings_of_all_types_fit_one_table(cli, tmp_path):
    path = incident_log(fault="exception").write(tmp_path / "a.log")
    assert cli("patterns", "changes", path, "--out", tmp_path / "a.parquet").code == 0
    assert {*map(type, map(json.loads, pd.read_parquet(tmp_path / "a.parquet")["after"]))} == {
        int,
        dict,
    }
