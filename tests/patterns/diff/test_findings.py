import json
import pickle
import random
from functools import partial

import pytest

from benchmarks.patterns.incident_data import faults, rank_of
from negent import patterns
from negent.core.figures import png
from negent.patterns.datasets import incident_log
from tests.patterns.logfiles.checks import write

GOOD = incident_log(1000, seed=1).lines


def timed(messages, start=0, step=1.0):
    times = (start + at * step for at in range(len(messages)))
    return [
        f"2024-03-01T{int(t // 3600):02}:{int(t // 60 % 60):02}:{t % 60:06.3f}Z {message}"
        for t, message in zip(times, messages, strict=True)
    ]


def found(good, bad):
    return patterns.diff(timed(good), timed(bad, 10_000)).findings


@pytest.mark.parametrize(
    ("fault", "kind", "field"),
    [
        ("slow", "value", "took_ms"),
        ("status", "value", "status"),
        ("exception", "exception", None),
        ("crash", "new", None),
        ("silent", "gone", None),
        ("missing", "order", None),
        ("order", "order", None),
        ("repeat", "order", None),
    ],
)
def test_a_fault_is_named_and_its_pod_is_the_first_suspect(fault, kind, field):
    bad = incident_log(1000, fault=fault, at=0)
    result = patterns.diff(GOOD, bad.lines)
    assert (kind, field) in [(each.kind, each.field) for each in result.findings]
    assert (result.suspects[0][:2], result.by) == (("pod", bad.pod), "trace")
    assert len(result.findings) <= 6
    scores = [each.score for each in result.findings]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("seed", range(2, 6))
def test_drift_and_bursts_are_no_findings(seed):
    assert patterns.diff(GOOD, incident_log(500 * seed, seed=seed).lines).findings == ()


def test_a_finding_shows_its_line_and_counts_its_sessions():
    bad = incident_log(1000, fault="status", at=0.5)
    (finding,) = patterns.diff(GOOD, bad.lines).findings
    assert finding.example == bad.lines[finding.line - 1]
    assert json.loads(finding.example)["trace"] in bad.hit
    assert finding.where == {"pod": "payment-2"}
    assert abs(finding.time - bad.onset) < 10
    assert len(bad.hit) <= finding.sessions < len(bad.hit) + 25


def test_counters_ids_and_addresses_are_not_compared():
    draws = random.Random(0)
    lines = [
        f"INFO offset {at**2} after {at} s uptime from 10.0.{at // 100}.1 id {draws.random():.9f}x"
        for at in range(1, 801)
    ]
    assert found(lines[:200], lines[200:]) == ()


def test_a_burst_counts_once_but_a_flood_does_not():
    calm = [f"INFO {word} done" for word in ("read", "write", "cache evict") for _ in range(100)]
    random.Random(0).shuffle(calm)
    burst = timed(calm, 10_000) + timed(["INFO cache evict done"] * 200, 10_100, 0.001)
    assert patterns.diff(timed(calm), burst).findings == ()
    flood = timed(calm, 10_000) + timed(["INFO cache evict done"] * 900, 10_000, 0.33)
    (finding,) = patterns.diff(timed(calm), flood).findings
    assert (finding.kind, finding.before, finding.after) == ("rate", 100, 1000)


def test_a_busy_second_is_not_one_event():
    def log(share, start):
        statuses = random.Random(start).choices((200, 500), (1 - share, share), k=20_000)
        return timed([f"INFO request done status={each}" for each in statuses], start, 0.003)

    (finding,) = patterns.diff(log(0.002, 0), log(0.03, 100)).findings
    assert finding.after["500"] == pytest.approx(0.03, rel=0.2)


def test_an_unseen_error_counts_unless_unseen_errors_are_usual():
    calm = ["INFO job done"] * 200
    names = [
        "disk full",
        "lock lost by owner",
        "no route",
        "cannot parse reply from peer",
        "bad key size",
    ]
    rare = [f"ERROR {name}" for name in names]
    assert [each.kind for each in found(calm, [*calm, "ERROR quota is used up"])] == ["new"]
    assert found(calm + rare, [*calm, "ERROR quota is used up"]) == ()
    assert found(calm, [*calm, "INFO quota is fine"]) == ()
    assert [each.line for each in found(calm + rare, [*calm, "ERROR panic: nil map"])] == [201]


def test_the_whole_log_may_dry_up():
    lines = ["INFO job done"] * 2000
    assert patterns.diff(timed(lines, step=0.1), timed(lines, 5000, 0.3)).findings == ()
    (finding,) = patterns.diff(timed(lines, step=0.1), timed(lines[:100], 5000, 5)).findings
    assert (finding.kind, finding.text, finding.summary) == ("rate", "", "all records down to 2%")


def test_pods_that_were_replaced_are_not_gone():
    bad = [line.replace('"pod": "', '"pod": "v2-') for line in incident_log(1000).lines]
    assert patterns.diff(GOOD, bad).findings == ()


def test_files_are_places(tmp_path):
    for side in ("good", "bad"):
        for host in "abc":
            took = 900 if (side, host) == ("bad", "b") else 9
            (tmp_path / side).mkdir(exist_ok=True)
            write(tmp_path / side / f"{host}.log", timed([f"INFO took {took} ms"] * 100))
    result = patterns.diff(tmp_path / "good", tmp_path / "bad")
    assert result.findings[0].where == {"source": str(tmp_path / "bad" / "b.log")}


def test_a_model_stands_for_the_good_side():
    model = patterns.logs(GOOD).model
    result = patterns.diff(model, incident_log(1000, fault="exception", at=0).lines)
    assert {each.kind for each in result.findings} == {"rate", "exception"}
    assert patterns.diff(model, incident_log(1000).lines).findings == ()


def test_secrets_stay_masked():
    def log(password, pin, state):
        record = {"msg": "login", "host": f"db://u:{password}@h", "password": password, "pin": pin}
        return [json.dumps(record | {"state": state})] * 60 + ['{"msg": "login", "host": "b"}'] * 60

    result = patterns.diff(log("marlin", 1111, "fine"), log("swordfish", 98765, "token=tunafish1"))
    shown = repr(result.to_dict()) + repr(result.listings())
    assert not [
        word for word in ("marlin", "swordfish", "tunafish", "9876", "988") if word in shown
    ]


@pytest.mark.parametrize(
    "lines", [["a"], ["10:00:00 ERROR b"] * 2, ["took 0 ms", "took -1e308 ms"]]
)
def test_tiny_logs(lines):
    assert patterns.diff(lines, lines).findings == patterns.changes(lines).findings == ()


def test_the_check(cli, tmp_path):
    good, empty = write(tmp_path / "good.log", GOOD), write(tmp_path / "empty.log", [])
    bad = incident_log(1000, fault="slow").write(tmp_path / "bad.log")
    assert cli("patterns", "diff", good, good, "--fail-on-change").code == 0
    assert cli("patterns", "diff", good, empty, "--fail-on-change").code == 3
    assert cli("patterns", "diff", good, bad, "--fail-on-new").code == 0
    assert cli("patterns", "diff", good, bad, "--fail-on-change").code == 3
    assert cli("patterns", "changes", bad, "--fail-on-change").code == 3
    run = cli("patterns", "diff", good, bad, "--json")
    names = {"kind", "text", "field", "before", "after", "where", "file", "line", "score"}
    assert names <= run.json["findings"][0].keys()
    assert run.json["suspects"][0].keys() == {"field", "value", "score"}


def test_the_result_pickles_and_draws():
    result = pickle.loads(pickle.dumps(patterns.diff(GOOD, incident_log(1000, fault="slow").lines)))
    figures = result.figures()
    assert [*figures][:3] == ["Timeline", "Values before and after", "Suspects"]
    assert all(map(png, figures.values()))


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "panic": {("new", None)},
        "trace": {("exception", None)},
        "access": {("value", "status")},
        "json": {("level", "level"), ("value", "status"), ("value", "error")},
        "errno": {("value", "code")},
        "latency": {("value", "took")},
        "node": {("value", "millis")},
        "order": {("order", None)},
        "steady": set(),
        "bursts": set(),
    }.items(),
)
def test_cases(data, name, expected):
    folder = data / "patterns" / "cases"
    result = patterns.diff(folder / f"{name}-good.log.xz", folder / f"{name}-bad.log.xz")
    assert {(each.kind, each.field) for each in result.findings} == expected
    if name == "node":
        assert (result.findings[0].where, result.suspects[0].value) == ({"node": "n4"}, "n4")
    assert not result.changed


def test_injected_faults(data):
    for row, good, bad, calm in faults(data):
        if row["case"] in ("01", "15", "19", "21"):
            result = patterns.diff(good, bad)
            assert rank_of(row["pod"], result.suspects) == 1
            assert result.findings or row["case"] == "01"
        if row["case"] in ("01", "12", "15", "19"):
            assert patterns.diff(good, calm).findings == ()


def test_an_example_has_its_own_exception():
    def log(count, cause):
        failed = ["10:00:00 ERROR job failed", f"java.io.IOException: {cause}"]
        return ["10:00:00 INFO job done", "10:00:00 INFO next one"] * 200 + failed * count

    (finding,) = patterns.diff(log(1, "reset"), log(400, "disk full")).findings
    assert finding.example.endswith("IOException: disk full")


def requests(seed, status=lambda path: 200):
    draws = random.Random(seed)
    forms = ["/cart", "/users/{}/orders?page=2", "/items/{}"]
    paths = [draws.choice(forms).format(draws.randrange(9999)) for _ in range(600)]
    return [f"GET {path} {status(path)} {draws.randrange(999)}" for path in paths]


def test_a_failing_route_is_named_though_its_paths_all_differ():
    (finding,) = found(requests(0), requests(1, lambda path: 500 if "orders" in path else 200))
    assert (finding.where, finding.after) == ({"path": "/users/<*>/orders"}, {"500": 1})


def test_one_address_among_thousands_is_named():
    def logins(side, flood):
        lines = [f"login from 10.{side}.{at // 200}.{at % 200} accepted" for at in range(900)]
        lines[::20] = [line.replace("accepted", "failed") for line in lines[::20]]
        lines[1::3] = ["login from 203.0.113.9 failed"] * 300 if flood else lines[1::3]
        return lines

    (finding,) = found(logins(0, False), logins(1, True))
    assert (finding.kind, finding.where) == ("rate", {"from": "203.0.113.9"})


def test_a_share_need_only_double_and_an_hour_is_no_duration():
    def gauges(low):
        return [
            f"disk is {low + at * 7 % 5}% full, at per_hour={low + at * 7 % 5}" for at in range(99)
        ]

    (finding,) = found(gauges(40), gauges(93))
    assert (finding.before, finding.after, finding.field) == (42, 95, "disk_is")


def test_a_slow_host_is_found_though_no_single_step_has_enough_requests():
    def calls(first, wait):
        lines = []
        for at in range(first, first + 120):
            pod, step = f"db-{at % 8}", ["read", "write", "scan", "lock", "sync"][at % 5]
            events = [("web", "request came", 0), (pod, f"table {step} done", 0.01)]
            events[1] = (pod, events[1][1], wait) if pod == "db-3" else events[1]
            for host, text, delay in events:
                line = {"ts": 1.7e9 + 5 * at + delay, "pod": host, "id": f"r{at}x", "msg": text}
                lines.append(json.dumps(line).replace("table ", f"{step}er {step}s "))
        return lines

    assert not patterns.diff(calls(0, 0.01), calls(120, 0.012)).findings
    first = patterns.diff(calls(0, 0.01), calls(120, 2)).findings[0]
    assert (first.where, first.field, first.text) == ({"pod": "db-3"}, "delay", "")
    assert first.after == 2


def test_a_tick_of_a_coarse_clock_is_no_delay():
    def jobs(first, late):
        return [
            f"2024-03-01 {10 + job // 60}:{job % 60:02}:{step * late:02} INFO {name} job=j{job}"
            for job in range(first, first + 100)
            for step, name in enumerate(["queue has taken", "we are through with"])
        ]

    assert not patterns.diff(jobs(0, 0), jobs(100, 1)).findings
    assert patterns.diff(jobs(0, 0), jobs(100, 20)).findings[0][5:7] == (0, 20)


def served(seed, start, line, seconds=3000):
    """A request every second. `line` takes the draws and the second, and may give nothing."""
    draws = random.Random(seed)
    lines = timed([line(draws, at) for at in range(seconds)], start)
    return [each for each in lines if not each.endswith("None")]


def request(draws, at, host=None, failing=0.02):
    status = 503 if draws.random() < failing else 200
    return f"INFO served status={status} host={host or draws.choice(['a1', 'b1', 'c1'])}"


def test_a_silence_is_found_with_its_ends():
    bad = served(1, 10_000, lambda draws, at: None if 1000 < at < 1200 else request(draws, at))
    for result in patterns.diff(served(0, 0, request), bad), patterns.changes(bad):
        (finding,) = result.findings
        assert finding.summary == "silent for 3 minutes, against 1 s at most"
        assert (finding.time % 86400, finding.until % 86400) == (11_000, 11_200)
        assert (finding.where, finding.line) == ({}, 1001)
        assert all(map(png, result.figures().values()))


def test_a_usual_pause_is_no_silence():
    def batches(draws, at):
        return request(draws, at) if at % 500 < 100 else None

    assert patterns.diff(served(0, 0, batches), served(1, 10_000, batches)).findings == ()


def test_a_host_that_stops_just_before_the_end_is_silent():
    def tiring(draws, at):
        return request(draws, at, "abcd"[at % 4 if at < 2900 else at % 3] + "1")

    def steady(draws, at):
        return tiring(draws, at % 4)

    result = patterns.diff(served(0, 0, steady), served(1, 10_000, tiring, 3400))
    assert [each.where for each in result.findings] == [{"host": "d1"}]
    assert (result.findings[0].time % 86400, result.suspects[0].value) == (12_900, "d1")


def test_a_short_outage_does_not_drown_in_the_usual_failures():
    bad = served(1, 10_000, lambda d, at: request(d, at, failing=1 if 900 <= at < 945 else 0.02))
    result = patterns.diff(served(0, 0, request), bad)
    (finding,) = result.findings
    assert (finding.after, finding.until - finding.time, result.suspects) == ({"503": 1}, 44, ())


def proxied(draws, at, slow=None, failing=None):
    server = draws.choice(["web1", "web2", "web3"])
    took = draws.randint(10, 40) * (40 if server == slow else 1)
    status, state = (504, "sH--") if server == failing and at % 2 else (200, "----")
    return (
        f"lb haproxy[7]: 10.0.0.{at % 250}:4{at:04} [01/Mar/2024:00:00:00.000] www app/{server} "
        f'0/0/1/{took}/{took + 2} {status} 512 - - {state} 9/9/1/1/0 0/0 "GET /cart HTTP/1.1"'
    )


def test_the_timers_of_haproxy_are_compared():
    good = served(0, 0, proxied, 600)
    result = patterns.diff(good, served(1, 10_000, partial(proxied, slow="web2"), 600))
    assert {each.field for each in result.findings} == {"response_ms", "total_ms"}
    assert result.findings[0].where == {"server": "app/web2"}


def test_a_new_template_of_failing_statuses_is_harm_and_has_its_place():
    good = served(0, 0, proxied, 600)
    result = patterns.diff(good, served(1, 10_000, partial(proxied, failing="web3"), 600))
    (finding,) = result.findings
    assert (finding.kind, finding.where, finding.score > 20) == ("new", {"server": "app/web3"}, 1)


def test_numbers_between_slashes_are_compared_but_dates_are_not():
    def mails(wait, day):
        return [f"sent delays=0.1/{wait + at % 3}/0.5 due 2024/3/{day}" for at in range(200)]

    (finding,) = found(mails(1, 1), mails(60, 28))
    assert (finding.field, finding.before, finding.after) == ("delays.2", 2, 61)


def test_one_change_in_many_columns_is_one_finding_and_its_address_a_suspect():
    def balanced(draws, at, failing=None):
        status = 502 if (target := f"10.0.1.{at % 3}:80") == failing else 200
        return f'"GET /cart HTTP/1.1" {status} 9 ["{target}"] ({status})'

    bad = served(1, 10_000, partial(balanced, failing="10.0.1.2:80"), 300)
    result = patterns.diff(served(0, 0, balanced, 300), bad)
    (finding,) = result.findings
    assert finding.summary == "status 502 went from 0% to 100%, in place of 200; also in value_2"
    assert [each.value for each in result.suspects] == ["10.0.1.2:80"]


def test_a_status_or_a_duration_in_the_header_is_compared():
    def gin(status, took):
        paths = enumerate(["/", "/cart", "/pay"] * 50)
        return [
            f'| {status if at % 2 else 200} | {took}ms | 10.0.0.1 | GET "{p}"' for at, p in paths
        ]

    findings = found(gin(200, 2), gin(500, 90))
    assert {each.text for each in findings} == {'GET "<*>"'}
    assert [each.after for each in findings] == [0.09, {"200": 0.5, "500": 0.5}]
