import json

import pytest

from negent import patterns
from negent.patterns.logfiles import chunks
from negent.patterns.logfiles.clock import time_text
from tests.patterns.logfiles.checks import rebuilt, texts, write

TIME = "2024-03-01T14:00:00Z"
PLAIN = [
    "2024-03-01 06:00:00 ERROR job 1 failed",
    "java.lang.IllegalStateException: boom",
    "\tat com.a.B.c(B.java:10)",
    "",
    "2024-03-01 06:00:01 INFO took 3 ms",
]


def cri(line, whole=True, stream="stdout"):
    return f"{TIME} {stream} {'F' if whole else 'P'} {line}"


def docker(line, whole=True, stream="stdout"):
    entry = {"log": line + "\n" * whole, "stream": stream, "time": TIME}
    return json.dumps(entry, separators=(",", ":"))


def stamped(line):
    return f"{TIME[:-1]}.000000000Z {line}"


def journal(line, priority="6"):
    message = list(line.replace("INFO", "\x1b[31mINFO\x1b[0m").encode())
    return json.dumps(
        {"__REALTIME_TIMESTAMP": "1709301600000000", "PRIORITY": priority, "MESSAGE": message}
    )


def found(result):
    return [(t.text, t.count, t.level, time_text(t.first)) for t in result.templates]


@pytest.mark.parametrize("wrap", [cri, docker, journal, stamped])
def test_an_envelope_gives_its_time_and_changes_nothing_else(wrap):
    result = patterns.logs(list(map(wrap, PLAIN)))
    assert found(result) == [("job <*> failed", 1, "ERROR", TIME), ("took <*> ms", 1, "INFO", TIME)]
    assert rebuilt(result) == PLAIN
    assert result.templates[0].unseen[0].text == PLAIN[1]


@pytest.mark.parametrize("wrap", [cri, docker, journal])
@pytest.mark.parametrize(
    ("inner", "field"),
    [
        ("E0301 06:00:00.000000       1 main.go:10] job 1 failed", None),
        ('{"level": "error", "ts": 1709000000.5, "msg": "job 1 failed", "loss": NaN}', None),
        ('{"level": "error", "a": {"b": "job 1 failed"}, "msg": "other"}', "a.b"),
        ("<11>Mar  1 06:00:00 atlas app: job 1 failed", None),
    ],
)
def test_whatever_an_envelope_wraps(wrap, inner, field):
    assert found(patterns.logs([wrap(inner)], field=field)) == [
        ("job <*> failed", 1, "ERROR", TIME)
    ]


@pytest.mark.parametrize("wrap", [cri, docker])
@pytest.mark.parametrize("chunk_bytes", [20_000, 1 << 22])
def test_partial_lines_are_joined_by_stream(tmp_path, monkeypatch, wrap, chunk_bytes):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk_bytes)
    whole = json.dumps({"pad": "x" * 40_000, "msg": "flushed 68 rows"})
    lines = [wrap(whole[:16384], False), wrap("took 3 ms", stream="stderr")]
    lines += [wrap(whole[16384:32768], False), wrap(whole[32768:])]
    result = patterns.logs(write(tmp_path / "a.log", lines * 3))
    assert [t[1:3] for t in result.templates] == [("flushed <*> rows", 3), ("took <*> ms", 3)]
    assert result.records().line.tolist() == [1, 2, 5, 6, 9, 10]
    assert rebuilt(result)[:4] == ["flushed 68 rows", "took 3 ms", "", ""]


def test_lines_whose_newlines_a_shipper_dropped_are_not_joined():
    assert len(patterns.logs([docker(f"took {n} ms", False) for n in range(5)]).records().line) == 5


@pytest.mark.parametrize(
    "fields",
    [
        {"date": "2024-03-01", "time": "14:00:00"},
        {"ts": 1709301600, "time": 12.5},
        {"time": 240301, "timestamp": "soon", "date": "2024-03-01 15:00:00 CET"},
        {"time": "2024-03-01 06:00:00", "ts": 1709301600},
        {"t": {"$date": TIME}},
        {"time": TIME, "loss": float("nan"), "best": float("-inf"), "big": 10**30},
    ],
)
def test_the_time_of_a_json_line(fields):
    lines = [json.dumps({"msg": "up", **fields}), json.dumps({"message": "up", "@timestamp": TIME})]
    assert list(map(time_text, patterns.logs(lines).records().time)) == [TIME, TIME]


@pytest.mark.parametrize(
    "fields", [{"date": "Xyz 11", "time": "10:00:00"}, {"time": "soon", "msg": "10:00:00 INFO up"}]
)
def test_an_unreadable_field_is_not_replaced_by_today(caplog, fields):
    with caplog.at_level("INFO", "negent"):
        assert found(patterns.logs([json.dumps({"msg": "up"} | fields)]))[0][3] is None
    assert "cannot be read" in caplog.text


def test_the_journals_priorities_and_repeated_fields():
    levels = [patterns.logs([journal("up", str(n))]).templates[0].level for n in range(8)]
    assert levels == ["FATAL"] * 3 + ["ERROR", "WARN", "NOTICE", "INFO", "DEBUG"]
    assert texts(patterns.logs([json.dumps({"MESSAGE": ["disk", list(b"full")]})])) == ["disk full"]


def test_json_may_follow_a_long_banner():
    lines = ["starting"] * 300 + ['{"msg": "took 3 ms"}'] * 300
    assert texts(patterns.logs(lines)) == ["starting", "took <*> ms"]


def test_a_day_of_many_digits_gives_no_time():
    line = json.dumps({"msg": "up", "time": f"2024-03-{'9' * 30}T09:00:02Z"})
    assert patterns.logs([line]).to_frame().time.isna().all()
