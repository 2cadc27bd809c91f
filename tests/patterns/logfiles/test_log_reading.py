import gzip
import json
import os
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from negent import InputError, patterns
from negent.patterns.logfiles import chunks
from negent.patterns.logfiles.clock import time_text
from tests.patterns.logfiles.checks import rebuilt, texts, write

LOG = patterns.datasets.service_log(1500, style="java")
MESSAGES = ["took 3 ms", "cache is cold", "Error: disk 2 is full", "took 5 ms"]


def summary(result):
    return [template[:6] for template in result.templates]


def times(result):
    return [time_text(seconds) for seconds in result.records().time]


@pytest.mark.parametrize(
    ("header", "level", "component"),
    [
        ("2024-03-01 10:00:00,123 INFO [main thread] a.b.Pool: ", "INFO", "a.b.Pool"),
        ("2024-03-01 10:00:00,123 - app.db - WARNING - ", "WARN", "app.db"),
        ("2024-03-01 10:00:00.123  INFO 71 --- [  main] c.e.Pool     : ", "INFO", "c.e.Pool"),
        ("2024-03-01 10:00:00.123 | ERROR    | app:run:12 - ", "ERROR", ""),
        ("2024-03-01 10:00:00 UTC [71] LOG:  ", "INFO", ""),
        ("2024-03-01 10:00:00, Info                  ", "INFO", ""),
        ("2024-03-01T10:00:00Z,ERROR,billing,", "ERROR", "billing"),
        ("2024/03/01 10:00:00 [error] 71#0: ", "ERROR", "71#0"),
        ("[Fri Mar 01 10:00:00 2024] [core:notice] ", "NOTICE", ""),
        ("Mar  1 10:00:00 atlas postfix/smtpd[71]: ", None, "postfix/smtpd"),
        ("Mar  1 10:00:00 atlas kernel: [  12.345678] ", None, "kernel"),
        ("03-01 10:00:00.123  71  72 W Radio: ", "WARN", "Radio"),
        ("03-01 10:00:00.123 E/Radio( 71): ", "ERROR", "Radio"),
        ("E0301 10:00:00.123456       1 pool.go:12] ", "ERROR", "pool.go:12"),
        ("2024-03-01 10:00:00.715 [DEBUG][71] felix/table.go 851: ", "DEBUG", "felix/table.go"),
        ("<34>Oct 11 14:00:00 atlas su: ", "FATAL", "su"),
        (
            '<165>1 2024-03-01T10:00:00Z atlas app - ID7 [a@1 b="c\\] d"][e@1] \ufeff',
            "NOTICE",
            "app",
        ),
        ("<15>1 - - app - - - ", "DEBUG", "app"),
        ("web-1  | 2024-03-01 10:00:00 DEBUG ", "DEBUG", ""),
        ("20240301-10:0:0:12|Steps|71|", None, "Steps"),
        ('time="2024-03-01T10:00:00Z" level=warning ', "WARN", ""),
        ("W, [2024-03-01T10:00:00.5 #71]  WARN -- : ", "WARN", ""),
        ("[10:00:00 INF] ", "INFO", ""),
        ("WARNING:app.db:", "WARN", "app.db"),
        ("[ERROR] ", "ERROR", ""),
    ],
)
def test_headers(header, level, component):
    result = patterns.logs([header + message for message in MESSAGES])
    assert texts(result) == ["Error: disk <*> is full", "cache is cold", "took <*> ms"]
    row = result.to_frame().iloc[0]
    assert (row.header, result.templates[0].level, row.component) == (header, level, component)


@pytest.mark.parametrize(
    ("header", "level"),
    [
        ("2024-03-01T10:00:00Z W NETWORK  [{}] ", "WARN"),
        ("01-Mar-2024 10:00:00.5 SEVERE [main] org.shop.{}.run ", "ERROR"),
        ("2024-03-01T10:00:00Z\tINFO\t{}\t", "INFO"),
        ("[2024-03-01T10:00:00Z DEBUG app::{}] ", "DEBUG"),
        ("[2024-03-01 10:00:00,123] INFO in {}: ", "INFO"),
        ("2024-03-01 10:00:00;ERROR;{};", "ERROR"),
        ("2024-03-01T10:00:00Z pid=7 class={} WARN: ", "WARN"),
        ("level=warn ts=2024-03-01T10:00:00Z caller={}.go:46 ", "WARN"),
        ("<48>1 2024-03-01T10:00:00Z atlas {} 120 ID47 - ", "FATAL"),
        ("[   7.123456] ", None),
    ],
)
def test_headers_of_unknown_form_are_found_by_their_columns(tmp_path, header, level):
    messages = patterns.datasets.service_log(300, style="message").lines
    headers = [header.format(("db", "http", "auth")[at % 3]) for at in range(300)]
    lines = list(map(str.__add__, headers, messages))
    patterns.logs(lines).save(tmp_path / "model")
    result = patterns.logs(lines[:3], model=tmp_path / "model", exact_lines=True)
    assert (result.to_frame().header.tolist(), result.new) == (headers[:3], ())
    assert result.templates[0].level == level


def test_the_start_of_a_lone_message_is_no_header():
    errors = ["EOF", "timeout", "no route to host", "bad pipe", "access denied", "too slow today"]
    result = patterns.logs([f"10:00:00 INFO failed to sync: {error}" for error in errors])
    assert texts(result) == ["failed to sync: <*>"]


def test_a_model_keeps_the_header_that_it_first_learned():
    messages = patterns.datasets.service_log(300, style="message").lines
    lines = [f"10:00:00 INFO shop.Main {message}" for message in messages]
    later = patterns.logs(lines, model=patterns.logs(lines[:2]).model)
    assert set(later.to_frame().header) == {"10:00:00 INFO "}


def test_a_time_inside_a_message_is_a_parameter():
    result = patterns.logs(["backup ran at 2024-03-01 10:00:00 on disk 1", "ERROR in the pool"])
    assert texts(result) == ["ERROR in the pool", "backup ran at <*> on disk <*>"]
    assert np.isnan(result.records().time).all()


def test_records_have_their_times_files_and_lines(tmp_path):
    result = patterns.logs([write(tmp_path / name, LOG.lines) for name in ("a.log", "b ü.log")])
    records = result.records()
    assert np.bincount(records.file).tolist() == [1500, 1500]
    assert records.time == pytest.approx(np.take(LOG.times, records.line - 1), abs=1e-4)
    for template in result.templates:
        own = records.time[records.template == template.id]
        assert (template.count, template.first, template.last) == (len(own), own.min(), own.max())


def test_a_level_in_a_late_column_is_no_component(data):
    rows = patterns.logs(data / "patterns/real/postgres-gcp.log.xz").to_frame()
    assert rows.header.str.endswith("LOG:  ").any() and "LOG" not in set(rows.component)


def test_variants_tell_components_and_words_apart():
    messages = [
        "db: job 1 state=up",
        "db: job 2 state=7",
        "web: job 3 state=up",
        "db: job 4 state=up",
    ]
    result = patterns.logs([f"10:00:00 INFO {message} token=abc" for message in messages])
    records = result.records()
    assert len(set(records.template)) == 1
    assert records.variant[0] == records.variant[3]
    variants = result.variants(records.variant)
    assert [variants[id].text for id in records.variant[:3]] == [
        "db: job <*> state=up token=<*>",
        "db: job <*> state=<*> token=<*>",
        "web: job <*> state=up token=<*>",
    ]
    assert variants[records.variant[2]].example.endswith("web: job 3 state=up token=<secret>")


@pytest.mark.parametrize("form", ["crlf", "cr", "bom", "utf-16", "gzip", "colour", "series"])
def test_other_ways_to_save_a_log(tmp_path, form):
    source = tmp_path / "app.log"
    if form == "gzip":
        source = tmp_path / "app.log.gz"
        source.write_bytes(gzip.compress("\n".join(LOG.lines).encode()))
    elif form == "colour":
        write(
            source,
            [f"\x1b[2m{x}\x1b[0m".replace("INFO", "\x1b[1;32mINFO\x1b[m") for x in LOG.lines],
        )
    elif form == "series":
        source = pd.Series(LOG.lines)
    else:
        encoding = {"bom": "utf-8-sig", "utf-16": "utf-16"}.get(form, "utf-8")
        write(source, LOG.lines, "\r" if form == "cr" else "\r\n", encoding)
    result = patterns.logs(source)
    assert summary(result) == summary(patterns.logs(LOG.lines))
    assert rebuilt(result) == LOG.lines


@pytest.mark.parametrize("threads", [1, 2])
def test_small_chunks_and_threads_change_nothing(tmp_path, monkeypatch, threads):
    path = write(tmp_path / "app.log", LOG.lines)
    whole = patterns.logs(path)
    frame = whole.to_frame()
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 5000)
    pieces = patterns.logs(path, threads=threads, keep_lines=threads == 1)
    assert summary(pieces) == summary(whole)
    pd.testing.assert_frame_equal(pieces.to_frame(), frame)


def test_a_cluster_gives_the_same_result(tmp_path, monkeypatch, cluster):
    path = write(tmp_path / "app.log", LOG.lines)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 50_000)
    here, there = patterns.logs(path), patterns.logs(path, cluster=cluster, keep_lines=False)
    assert summary(there) == summary(here)
    pd.testing.assert_frame_equal(there.to_frame(), here.to_frame())


@pytest.mark.parametrize("form", ["10:00:00 INFO {}", '{{"msg": "{}"}}'])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Datei 7 geöffnet"),
        ("gbk", "用户 7 登录失败"),
        ("shift_jis", "接続 7 に失敗しました"),
    ],
)
def test_another_encoding_must_be_named(tmp_path, form, encoding, text):
    lines = [form.format(text), form.format("took 3 ms")] * 5
    path = write(tmp_path / "a.log", lines, encoding=encoding)
    with pytest.raises(InputError, match=r"line 1: the byte .* --encoding"):
        patterns.logs(path)
    result, twin = patterns.logs(path, encoding=encoding), patterns.logs(lines)
    assert (texts(result), rebuilt(result)) == (texts(twin), rebuilt(twin))
    assert len(patterns.diff(path, path, encoding=encoding).same) == 2


def test_a_stray_byte_changes_no_other_line(tmp_path, caplog):
    lines = ["Datei 7 geöffnet", "5 € für café"] * 3
    path = write(tmp_path / "a.log", lines)
    path.write_bytes(path.read_bytes() + b"cut caf\xc3\n" + path.read_bytes())
    with caplog.at_level("INFO", "negent"):
        result = patterns.logs(path)
    assert rebuilt(result) == [*lines, "cut caf\\xc3", *lines]
    assert "line 7: the byte 0xc3" in caplog.text


def test_bytes_of_no_character_are_parameters(tmp_path):
    (tmp_path / "a.log").write_bytes(b"opened a\x81 twice\nopened \x8d\x90 twice\n")
    result = patterns.logs(tmp_path / "a.log")
    assert texts(result) == ["opened <*> twice"]
    assert result.to_frame().parameters.tolist() == [["a\\x81"], ["\\x8d\\x90"]]


TRACES = [
    "2024-03-01 10:00:00 ERROR job 1 failed",
    "Traceback (most recent call last):",
    '  File "job.py", line 3, in run',
    "    total = 1 / count",
    "ZeroDivisionError: division by zero",
    "",
    "2024-03-01 10:00:01 INFO running the query:",
    "SELECT name",
    "FROM users",
    "2024-03-01 10:00:02 ERROR job 2 failed",
]


def test_lines_without_a_header_join_their_record():
    result = patterns.logs(TRACES)
    assert [t[1:3] for t in result.templates] == [("job <*> failed", 2), ("running the query:", 1)]
    assert result.to_frame().template.fillna(0).tolist() == [1] * 5 + [0] + [2] * 3 + [1]
    assert result.records().line.tolist() == [1, 7, 10]
    assert rebuilt(result) == TRACES
    assert len(patterns.logs(TRACES, multiline=False).records().line) == 9


def test_messages_that_hold_a_time_do_not_swallow_the_others():
    lines = ["10.0.0.1 [01/Mar/2024:10:00:00] served 3"] * 3 + ["backend is down"]
    assert len(patterns.logs(lines).templates) == 2


def test_stack_frames_join_even_without_headers():
    result = patterns.logs(["job 1 failed", "\tat a.B.run(B.java:3)", "  indented", "job 2 failed"])
    assert result.records().line.tolist() == [1, 4]


def test_json_lines():
    rows = [
        {"ts": 1709287200.5, "level": 50, "data": {"text": "job 1 failed\n  at run"}, "msg": "a"},
        {"ts": "2024-03-01T10:00:01Z", "level": "info", "data": {"text": "job 2 failed\nhere"}},
    ]
    lines = [*map(json.dumps, rows), "panic: not JSON"]
    result = patterns.logs(lines, field="data.text")
    assert rebuilt(result) == ["job 1 failed\n  at run", "job 2 failed\nhere", "panic: not JSON"]
    assert result.templates[0][2:4] == (2, "ERROR")
    assert times(result) == ["2024-03-01T10:00:00.5Z", "2024-03-01T10:00:01Z", None]
    with pytest.raises(InputError, match="no field 'message'; it has ts, level, data, msg"):
        patterns.logs(lines, field="message")
    with pytest.raises(InputError, match="not JSON objects"):
        patterns.logs(MESSAGES, field="message")


@pytest.mark.parametrize(
    ("dates", "options", "first"),
    [
        (["01/02/2024", "13/02/2024"], {}, "2024-02-01"),
        (["01/02/2024", "01/13/2024"], {}, "2024-01-02"),
        (["01/02/2024", "02/02/2024", "03/02/2024"], {}, "2024-02-01"),
        (["01/02/24", "01/03/24"], {"dates": "mdy"}, "2024-01-02"),
        (["01/02/2024"], {"dates": "dmy"}, "2024-02-01"),
        (["Jun 14"], {"year": 2005}, "2005-06-14"),
    ],
)
def test_the_order_of_a_date(dates, options, first):
    lines = [f"{date} 10:00:00 ready" for date in dates]
    assert times(patterns.logs(lines, **options))[0] == f"{first}T10:00:00Z"


def test_a_guessed_order_is_said_and_never_kept_against_evidence(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 200)
    lines = ["12/01/2024 10:00:00 ready"] * 9 + ["13/01/2024 10:00:00 ready"]
    with caplog.at_level("INFO", "negent"), pytest.raises(InputError, match="--dates"):
        patterns.logs(write(tmp_path / "a.log", lines))
    assert "more than one order" in caplog.text


def test_missing_years_and_days_roll_over(tmp_path):
    path = write(tmp_path / "a.log", ["Dec 31 23:59:59 a b: up", "Jan  1 00:00:01 a b: up"])
    os.utime(path, (0, datetime(2024, 1, 5).timestamp()))
    assert times(patterns.logs(path)) == ["2023-12-31T23:59:59Z", "2024-01-01T00:00:01Z"]
    assert np.diff(patterns.logs(["23:59:59 up", "00:00:01 up"]).records().time) == 2


@pytest.mark.parametrize(
    "since", ["2024-03-01 10:00:01", "10:00:01", "Mar 1 10:00:01", datetime(2024, 3, 1, 10, 0, 1)]
)
def test_since_and_until_keep_line_numbers(since):
    result = patterns.logs(TRACES, since=since, until="2024-03-01T11:00:02+01:00")
    assert texts(result) == ["running the query:"]
    assert result.to_frame().line.tolist() == [7, 8, 9]


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        (MESSAGES, {"since": "2024-03-01"}, "no timestamps"),
        (TRACES, {"until": "teatime"}, "is no time"),
        (TRACES, {"values": ["("]}, "bad regular expression"),
        (TRACES, {"values": ["((a{1000}){1000}){1000}"]}, "multiply to more than"),
        (TRACES, {"dates": "ydm"}, "dates must be"),
        (TRACES, {"surprising": -1}, "surprising must be"),
        (json.dumps([{"msg": "up"}], indent=1).splitlines(), {}, "one JSON array"),
        ([json.dumps([{"msg": "up"}])], {}, "one JSON array"),
        (["__CURSOR=s=1;i=2", "MESSAGE=up"], {}, "journalctl -o json"),
        (MESSAGES, {"encoding": "klingon"}, "not a text encoding"),
        ([3], {}, "must be text"),
        (pd.DataFrame({"a": ["b"]}), {}, "pass the column"),
        ([np.random.default_rng(0).bytes(2000)], {}, "is binary"),
    ],
)
def test_bad_input_names_its_cause(lines, options, cause):
    with pytest.raises(InputError, match=cause):
        patterns.logs(lines, **options)


@pytest.mark.parametrize("lines", [[], ["", "  ", "\t"]])
def test_empty_and_blank_files(tmp_path, lines):
    result = patterns.logs(write(tmp_path / "a.log", lines), surprising=3)
    assert (result.templates, len(result.records().line)) == ((), 0)
    assert result.to_frame().line.tolist() == list(range(1, len(lines) + 1))
    assert result.to_frame().columns.tolist() == patterns.logs(MESSAGES).to_frame().columns.tolist()
    assert result.plot()


def test_a_line_of_50_megabytes(tmp_path, monkeypatch):
    lines = ["before", "some words 12 " * 3_600_000, "after"]
    path = write(tmp_path / "a.log", lines)
    assert rebuilt(patterns.logs(path)) == lines
    monkeypatch.setattr(chunks, "MAX_LINE_BYTES", 1 << 23)
    with pytest.raises(InputError, match="line over the limit of 8 MiB"):
        patterns.logs(path)


def test_rows_are_of_the_file_as_it_was_read(tmp_path):
    path = write(tmp_path / "a.log", MESSAGES)
    result = patterns.logs(path)
    write(path, [*MESSAGES, "a later line"])
    assert rebuilt(result) == MESSAGES
    write(path, MESSAGES[::-1])
    with pytest.raises(InputError, match="has changed"):
        result.to_frame()


def test_days_and_years_go_on_rolling_over(monkeypatch):
    monkeypatch.setattr(chunks, "_LINES_AT_ONCE", 7)
    hours = patterns.logs([f"{hour % 24:02}:00:00 INFO up" for hour in range(9, 81)])
    assert set(np.diff(hours.records().time)) == {3600}
    days = pd.date_range("2023-10-11", periods=80, freq="10D", tz="UTC")
    result = patterns.logs([f"{day:%b %d %T} a b: up" for day in days], year=2023)
    assert result.records().time.tolist() == [day.timestamp() for day in days]


def test_a_leap_day_finds_its_year(tmp_path):
    path = write(tmp_path / "a.log", ["Feb 29 10:00:00 a b: up"])
    os.utime(path, (0, datetime(2026, 6, 5).timestamp()))
    assert times(patterns.logs(path)) == ["2024-02-29T10:00:00Z"]


@pytest.mark.parametrize(
    "date", ["2024-02-31", "2024-13-45", "Xyz 11", "11 xyz", "2024-W09-5", "1 de marzo de 2024"]
)
def test_an_unreadable_date_is_said_and_gives_no_time(caplog, date):
    with caplog.at_level("INFO", "negent"):
        result = patterns.logs([f"{date} 14:00:00 INFO {message}" for message in MESSAGES])
    assert times(result) == [None] * 4
    assert "line 1: times such as this one have a date that cannot be read" in caplog.text


@pytest.mark.parametrize("header", ["[7] {}", "web-1 | {}", "12345 {}", "INFO {}", "10.0.0.1 {}"])
def test_other_words_before_a_time_are_no_date(header):
    result = patterns.logs([header.format("14:00:00") + " INFO ready"])
    assert times(result)[0].endswith("T14:00:00Z")


@pytest.mark.parametrize(
    "header",
    [
        "date=2024-10-11 time=14:00:00", "[2024-10-11] [14:00:00]", "14:00:00 2024-10-11",
        "2024-10-11 INFO 14:00:00", "2024/10/11 - 14:00:00", "*Oct 11 14:00:00.000:",
        ".Oct 11 14:00:00:", "Okt 11 14:00:00", "oct. 11 14:00:00", "окт 11 14:00:00",
        "11/10 14:00:00", "10月11日 14:00:00", "<34>Oct 11 14:00:00", "I20241011 14:00:00.0",
    ],
)  # fmt: skip
def test_a_line_with_a_date_never_gets_todays(header):
    result = patterns.logs([f"{header} ready"], year=2024, dates="dmy" if "11/" in header else None)
    assert times(result) == ["2024-10-11T14:00:00Z"]


def test_an_ambiguous_zone_is_said(caplog):
    with caplog.at_level("INFO", "negent"):
        result = patterns.logs(["Fri Mar  1 14:00:00 CST 2024 ready"])
    assert times(result) == ["2024-03-01T14:00:00Z"]
    assert "unknown or ambiguous" in caplog.text
