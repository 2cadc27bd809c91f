"""Pipes, bad rows in them, and watches that are stopped."""

import os
import threading
from itertools import pairwise, repeat

import numpy as np
import pytest

from negent.core.errors import InputError
from negent.dreams import Monitor, watch
from negent.dreams._watch import api, live, monitor
from negent.dreams.sensors.reading import Reader


def spans(result):
    return [(alarm.start, alarm.end, alarm.columns) for alarm in result.alarms]


@pytest.fixture
def lines(csv):
    return csv.read_bytes().splitlines(keepends=True)


@pytest.fixture
def arrive(monkeypatch):
    """Let standard input bring these blocks, and then perhaps be interrupted."""

    def use(blocks, interrupt=False):
        def arrivals(*_):
            yield from ((block, True) for block in blocks)
            if interrupt:
                raise KeyboardInterrupt

        monkeypatch.setattr(live, "arrivals", arrivals)

    return use


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_live_pipe_announces_an_alarm_before_it_ends(csv, clean, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    announced, seen, in_time = threading.Event(), [], []
    text = b"Pump 7\n\n" + csv.read_bytes()
    cut = len(b"".join(text.splitlines(keepends=True)[: clean.alarms[0].start + 5])) + 11

    def feed():
        with pipe.open("wb", buffering=0) as stream:
            stream.write(text[:cut])
            in_time.append(announced.wait(120))
            stream.write(text[cut:])

    writer = threading.Thread(target=feed)
    writer.start()
    result = watch(
        pipe, train_rows=400, on_alarm=lambda alarm: (seen.append(alarm), announced.set())
    )
    writer.join()
    assert in_time == [True]
    assert spans(result) == spans(clean)
    assert [alarm.start for alarm in seen] == [alarm.start for alarm in clean.alarms]


@pytest.mark.parametrize("codec", ["utf-8", "utf-16", "cp1252"])
def test_a_trickle_is_read_like_a_file(csv, clean, arrive, monkeypatch, codec):
    monkeypatch.setattr(api, "_PIECES_APART", 8)
    text = csv.read_text().replace("speed", "speed °").replace("\n", "\r\n").encode(codec)
    arrive([text[start : start + 4999] for start in range(0, len(text), 4999)])
    result = watch("-", train_rows=400, encoding=None if "utf" in codec else codec)
    np.testing.assert_allclose(result.energy, clean.energy)
    assert result.to_frame()["time"].equals(clean.to_frame()["time"])
    assert result.model.channels[0] == "speed °"


def test_a_heading_in_another_encoding_is_no_bad_row(cli, csv, clean, arrive):
    csv.write_bytes(csv.read_text().replace("speed", "speed °").encode("cp1252"))
    arrive([csv.read_bytes()])
    for source in csv, "-":
        command = "dreams", "watch", source, "--train-rows", 400, "--json"
        refused = cli(*command)
        assert refused.code == 1 and "--encoding" in refused.err and "line 1" in refused.err
        assert len(cli(*command, "--encoding", "cp1252").json["alarms"]) == len(clean.alarms)


@pytest.mark.parametrize(
    "bad",
    [
        b"2025-03-03 06:10:00,1,oops,3,4,5",
        b"2025-03-03 06:10:00,1,2",
        b"2025-03-03 06:10:00,1,2,3,4,5,6",
        b"2025-13-45 06:10:00,1,2,3,4,5",
        b"soon,1,2,3,4,5",
        b"17,1,2,3,4,5",
        b"2025-03-03 06:10:00,1,2\xff,3,4,5",
        b"2025-03-03 06:10:00,1,\0\0\0,3,4,5",
        b'2025-03-03 06:10:00,1,"2,3,4,5',
        b"connection lost, retrying",
    ],
)
@pytest.mark.parametrize(("at", "alone"), [(3, False), (700, True), (700, False)])
def test_a_bad_row_is_reported_and_skipped(lines, clean, arrive, caplog, bad, at, alone):
    lines.insert(at, bad + b"\n")
    bounds = [0, at, at + 1, None] if alone else [0, 500, None]
    arrive([b"".join(lines[start:end]) for start, end in pairwise(bounds)])
    with caplog.at_level("INFO", "negent"):
        result = watch("-", model=clean.model)
    assert spans(result) == spans(clean)
    assert result.log.stamps.equals(clean.log.stamps)
    assert result.to_dict()["skipped_rows"] == 1 and "1 bad row skipped" in result.summary()
    assert f"skipped a row: standard input, line {at + 1}" in caplog.text


def test_a_bad_value_of_a_long_export_is_skipped(frame, clean, arrive):
    text = frame.melt("time", var_name="tag").sort_values("time").to_csv(index=False).encode()
    lines = text.splitlines(keepends=True)
    arrive([b"".join(lines[:3001]), b"2025-03-03 06:10:00,flow,oops\n", b"".join(lines[3001:])])
    result = watch("-", model=clean.model)
    assert (spans(result), result.skipped_rows) == (spans(clean), 1)


def test_a_table_that_changes_its_form_is_an_error_that_keeps_the_model(lines, arrive, tmp_path):
    arrive([b"".join(lines[:500]), b"".join(b"7," + line for line in lines[500:])])
    with pytest.raises(InputError, match=r"line 601: .* 100 rows before it were bad too"):
        watch("-", train_rows=400, save=tmp_path / "m")
    assert len(Monitor.load(tmp_path / "m").channels) == 5


def test_the_first_rows_settle_the_order_of_day_and_month(arrive):
    arrive([b"time,a\n31/01/2024 23:58,1\n31/01/2024 23:59,2\n", b"01/02/2024 00:00,3\n"])
    first, second = live.Pipe("-", Reader()).pieces(3)
    assert second.times[0] - first.times[-1] == 60


def test_ambiguous_dates_are_no_bad_rows(arrive):
    arrive([b"time,a\n01/02/2024 23:58,1\n01/02/2024 23:59,2\n"])
    with pytest.raises(InputError, match="first"):
        list(live.Pipe("-", Reader()).pieces(3))


def test_after_its_normal_rows_a_pipe_is_scored_row_by_row(lines, arrive):
    arrive([b"".join(lines[:401]), *lines[401:404]])
    assert [log.length for log in live.Pipe("-", Reader()).pieces(400)] == [400, 1, 1, 1]


def test_an_endless_line_in_a_pipe_is_refused(arrive):
    arrive(repeat(b"1," * 2**19))
    with pytest.raises(InputError, match="line longer than the limit"):
        watch("-", train_rows=400)


@pytest.mark.parametrize(("rows", "code"), [(500, 130), (1600, 3)])
def test_a_stopped_pipe_keeps_its_model_and_passes_no_check(
    cli, lines, arrive, tmp_path, rows, code
):
    arrive([b"".join(lines[: rows + 1])], interrupt=True)
    command = "dreams", "watch", "-", "--train-rows", 400, "--save", tmp_path / "m"
    run = cli(*command, "--fail-on-alarm")
    assert run.code == code and "stopped early" in run.out
    assert Monitor.load(tmp_path / "m").channels
    printed = cli(*command, "--json").json
    assert (printed["interrupted"], printed["rows"]) == (True, rows)


def test_a_pipe_that_is_stopped_before_its_first_row_keeps_its_model(cli, csv, arrive, tmp_path):
    arrive([], interrupt=True)
    assert cli("dreams", "watch", "-", "--normal", csv, "--save", tmp_path / "m").code == 130
    assert Monitor.load(tmp_path / "m").channels


@pytest.mark.parametrize("calls", [0, 1])
def test_a_stopped_file_passes_no_check(cli, csv, monkeypatch, tmp_path, calls):
    """Each call scores 512 rows."""
    score, left = monitor.scan, iter(range(calls))

    def stopping(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return score(*arguments)

    monkeypatch.setattr(monitor, "_CELLS_AT_ONCE", 1)
    monkeypatch.setattr(monitor, "scan", stopping)
    flags = "--train-rows", 400, "--fail-on-alarm", "--out", tmp_path / "rows.csv"
    run = cli("dreams", "watch", csv, *flags)
    assert run.code == 130
    assert run.out.startswith("stopped early; so far: no alarm in 112") if calls else not run.out
