import csv
import gzip
import itertools
import random
import string

import numpy as np
import pytest

from benchmarks.patterns import fit_slots
from benchmarks.patterns.grouping import grouping_scores
from benchmarks.patterns.logs_generated import generate
from negent import NegentError, patterns
from negent.patterns.induction import slot_proposals
from negent.patterns.induction.slot_candidates import Candidate
from negent.patterns.induction.templates import LOGS
from negent.patterns.logfiles import masked_lines
from negent.patterns.logfiles import model as model_module
from negent.patterns.logfiles.model import Learned
from negent.patterns.network.neurons import Pattern
from tests.patterns.logfiles.checks import line_texts, rebuilt, texts

FOLDERS = ["invoices", "photos", "mail", "contracts", "payroll", "designs", "music", "notes"]
FOLDERS += ["scans", "wiki", "videos", "tax records"]


def word(draws):
    return "".join(draws.choices("ghjklpqrtvwxz", k=7))


@pytest.mark.parametrize("style", ["plain", "java", "syslog", "glog", "json", "message"])
def test_known_templates_come_back(style):
    log = patterns.datasets.service_log(3000, style=style, incident_at=0.8, seed=1)
    result = patterns.logs(log.lines)
    assert line_texts(result) == log.templates
    if style != "json":
        assert rebuilt(result) == log.lines


@pytest.mark.parametrize("repeats", [1, 500])
def test_a_name_of_two_words_is_one_parameter(repeats):
    lines = [f"backup of {name} done in {n + 3} s" for n in range(repeats) for name in FOLDERS]
    result = patterns.logs(lines)
    assert texts(result) == ["backup of <*> done in <*> s"]
    assert result.to_frame().parameters[11] == ["tax records", "3"]


def test_odd_parameters_come_back_exactly():
    names = [*FOLDERS[:-1], "a(b", "(", "*", "x*y", "\\", "c:\\tmp", "<*>", "a<*>b", "tab\tbed"]
    lines = [f"backup of {name} done in 3 s" for name in names]
    result = patterns.logs(lines)
    assert texts(result) == ["backup of <*> done in <*> s"]
    assert [row[0] for row in result.to_frame().parameters] == names


def test_a_late_widening_applies_to_early_lines():
    names = ["invoices"] * 1000 + FOLDERS
    frame = patterns.logs([f"backup of {name} done in 3 s" for name in names]).to_frame()
    assert frame.template.nunique() == 1
    assert frame.parameters[0] == ["invoices", "3"]


@pytest.mark.parametrize(
    "pair",
    [
        ("session opened for user 7", "session closed for user 7"),
        ("the nightly export of the shop has started", "the nightly export of the shop has failed"),
        ('msg="cache refreshed" rows=3', 'msg="cache dropped" rows=3'),
        ("machine check enable......0", "machine check disable......0"),
        ("用户17登录失败", "用户17登录成功"),
    ],
)
def test_different_events_stay_apart(pair):
    assert len(patterns.logs(list(pair) * 50).templates) == 2


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["sent 3 bytes (1 KB) to 7", "sent 3 bytes to 7"], "sent <*> to <*>"),
        (["took 3 ms", "took 4 s"], "took <*>"),
        (["peer () left", "peer (10.0.0.1) left"], "peer (<*>) left"),
        (["queue is  empty", "queue is empty"], "queue is<*> empty"),
        (["queue is\xa0empty", "queue is empty"], "queue is<*>empty"),
        (["GET /a?page=2 done", "GET /b?q=tea done", "GET /c done"], "GET <*> done"),
        (["set a=x b=y", "set a=p b=q"], "set a=<*> b=<*>"),
    ],
)
def test_variants_of_one_event_merge(lines, text):
    result = patterns.logs(lines)
    assert texts(result) == [text]
    assert rebuilt(result) == lines


ERRORS = ["connection refused", "EOF", "no route to host", "Permission denied", "timeout"]
PEOPLE = ["Maria Lopez", "Wei Chen", "Eva van Dijk", "Sean O'Brien", "Tom Baker", "Sam Lee"]


@pytest.mark.parametrize(
    ("text", "fillers"),
    [
        ("could not fetch the feed: <*>", ERRORS),
        ("the ticket was closed by <*> after review", PEOPLE),
        ("lost connection after <*> from client", ["AUTH", "RCPT", "EHLO", "DATA"]),
        ("disk [<*>] is now attached to the bus", ["sda", "sdb", "sdc"]),
    ],
)
def test_recurring_names_and_reasons_are_parameters(text, fillers):
    lines = [text.replace("<*>", filler) for filler in fillers] * 50
    assert texts(patterns.logs(lines)) == [text]


@pytest.mark.parametrize(
    "lines",
    [
        [f"error: {error}" for error in ERRORS],
        [f"PM: {text}" for text in ("suspend exit", "image not found", "bitmaps made", "took 3")],
        [f"build of the main branch completed: {end}" for end in ("SUCCESS", "FAILURE", "ABORTED")],
        [f"got action: intent.action.SCREEN_{state}" for state in ("ON", "OFF")],
    ],
)
def test_messages_of_a_component_and_outcomes_stay_apart(lines):
    assert len(patterns.logs(lines * 50).templates) == len(lines)


def test_a_line_with_rare_fillers_in_all_slots_joins_its_template():
    lines = [f"backup of {name} failed: {error}" for name in FOLDERS[:8] for error in ERRORS]
    lines.append("backup of stamps failed: the tape is worn")
    assert texts(patterns.logs(lines)) == ["backup of <*> failed: <*>"]


def test_slots_are_found_where_no_two_lines_are_neighbours():
    draws = random.Random(0)
    lines = [f"user {word(draws)} moved {word(draws)} into {word(draws)}" for _ in range(30)]
    assert texts(patterns.logs(lines)) == ["user <*> moved <*> into <*>"]


@pytest.mark.parametrize("nouns", [8, 12, 20])
def test_messages_built_from_word_lists_stay_apart(nouns):
    draws = random.Random(nouns)
    lists = [[word(draws) for _ in range(size)] for size in (10, 12, nouns)]
    messages = draws.sample(list(itertools.product(*lists)), 200)
    lines = [f"{' '.join(each)} took {n} ms id={n}" for each in messages for n in range(20)]
    assert len(patterns.logs(lines).templates) == 200


def test_a_value_rule_extends_the_category():
    lines = ["session opened", "session closed"]
    assert texts(patterns.logs(lines, values=["opened|closed"])) == ["session <*>"]


def test_the_order_of_lines_changes_nothing():
    lines = patterns.datasets.service_log(400, style="message").lines
    one, other = patterns.logs(lines), patterns.logs(sorted(lines))
    assert [t[:3] for t in one.templates] == [t[:3] for t in other.templates]


@pytest.mark.parametrize("seed", range(40))
def test_any_lines_are_rebuilt_exactly(seed, monkeypatch):
    draws = random.Random(seed)
    pieces = [*string.punctuation, "<*>", "..", "é", "語", "\1", "\x1b", "\t", "12:00:01", "INFO"]
    pieces += ["password=", "ms", "(7 KB)", "2024-03-01 10:00:00", "bob", "open", "7", "/a"] * 2
    pieces = draws.sample(pieces, 12) + [" "] * 6 + ["job", "ran"]
    lines = []
    for _ in range(4):
        base = draws.choices(pieces, k=draws.randrange(2, 16))
        for _ in range(25):
            line = list(base)
            for _ in range(draws.randrange(3)):
                at = draws.randrange(len(line) + 1)
                fillers = draws.choices([*pieces, *FOLDERS], k=draws.randrange(3))
                line[at : at + draws.randrange(2)] = fillers
            lines.append("".join(line))
    first = patterns.logs(lines[::2], surprising=5)
    assert rebuilt(first) == lines[::2]
    assert rebuilt(patterns.logs(lines, model=first.model, surprising=5)) == lines
    monkeypatch.setattr(masked_lines, "MAX_MASKED_LINES", 5)
    assert rebuilt(patterns.logs(lines[::2], lines[1::2], surprising=5)) == lines[::2] + lines[1::2]


@pytest.mark.parametrize("limit", [7, 30])
def test_counts_and_rows_agree_when_masked_lines_outgrow_their_table(monkeypatch, limit):
    monkeypatch.setattr(masked_lines, "MAX_MASKED_LINES", limit)
    log = patterns.datasets.service_log(900)
    result = patterns.logs(*(log.lines[at : at + 90] for at in range(0, len(log.lines), 90)))
    assert rebuilt(result) == log.lines
    ids, counts = np.unique(result.records().template, return_counts=True)
    assert dict(zip(ids, counts, strict=True)) == {t.id: t.count for t in result.templates}


def test_a_table_grows_for_many_templates_and_starts_anew_for_few(monkeypatch):
    monkeypatch.setattr(masked_lines, "MAX_MASKED_LINES", 100)
    draws = random.Random(0)
    many = [" ".join(word(draws) for _ in range(5)) for _ in range(200)]
    few = [f"user {word(draws)} logged in" for _ in range(200)]
    assert [patterns.logs(each)._reader.sieve is None for each in (many, few)] == [True, False]


def test_distinct_names_are_sieved_and_a_late_message_is_still_learned(monkeypatch):
    monkeypatch.setattr(masked_lines, "MAX_MASKED_LINES", 100)
    draws = random.Random(0)
    lines = [
        f"10:00:00 INFO [{word(draws)}] user {word(draws)}é asked {word(draws)}.org... in {n} ms"
        for n in range(3000)
    ]
    lines[2500] = "10:00:00 WARN [main] the disk is nearly full"
    result = patterns.logs(*(lines[at : at + 200] for at in range(0, 3000, 200)), surprising=2)
    assert [template[1:4] for template in result.templates] == [
        ("user <*> asked <*>... in <*> ms", 2999, "INFO"),
        ("the disk is nearly full", 1, "WARN"),
    ]
    assert result.surprising[0].span == "the disk is nearly full"
    assert rebuilt(result) == lines


def test_past_the_limit_messages_share_one_template(monkeypatch):
    monkeypatch.setattr(model_module, "MAX_TEMPLATES", 10)
    monkeypatch.setattr(model_module, "_LEARNED_AT_ONCE", 10)
    draws = random.Random(0)
    lines = [f"{word(draws)} {word(draws)}" for _ in range(50)]
    result = patterns.logs(lines)
    assert result.templates[0][1:3] == ("<*>", 40)
    assert patterns.logs(["never seen before"], model=result.model).new
    assert rebuilt(result) == lines


def test_removing_a_template_neuron_stops_its_growth():
    lines = [f"2024-03-01 10:00:00 INFO backup of {name} done" for name in FOLDERS]
    no_slots = patterns.logs(lines, model=patterns.LogModel(growth=LOGS.without("slot")))
    assert len(no_slots.templates) == len(FOLDERS)
    no_header = patterns.logs(lines, model=patterns.LogModel(growth=LOGS.without("header")))
    assert texts(no_header) == ["<*> INFO backup of <*> done"]


def test_templates_are_the_neurons_that_match(tmp_path):
    lines = [f"backup of {name} done" for name in FOLDERS] + ["disk full"]
    model = patterns.logs(lines).model
    (neuron,) = model.network.read([model.symbols("backup of stamps done")]).top["neuron"]
    assert model.network.get(neuron, Pattern).name == "backup of <*> done"
    assert not patterns.logs(["backup of stamps done"], model=model).new
    model.network.remove(neuron)
    model.save(tmp_path / "model")
    for edited in (model, tmp_path / "model"):
        later = patterns.logs(["backup of stamps done", "disk full"], model=edited)
        assert [template.text for template in later.new] == ["backup of stamps done"]
    assert "backup" not in patterns.learned_rules(model)


def test_an_edit_that_a_model_cannot_keep_is_refused(tmp_path):
    model = patterns.logs(["disk full"]).model
    model.network.pattern("greeting", ["hello"])
    for use in (model.save, lambda _: patterns.logs(["hello"], model=model)):
        with pytest.raises(NegentError, match="cannot keep"):
            use(tmp_path / "model")


@pytest.mark.parametrize(
    ("names", "count"),
    [
        ("cart search orders users", 1),
        ("billing shipping pricing routing", 1),
        ("starting stopping running failing", 4),
    ],
)
def test_names_in_ing_are_names(names, count):
    lines = [f"deploy of service {name} finished in 3 s" for name in names.split()]
    assert len(patterns.logs(lines * 15).templates) == count


@pytest.mark.parametrize(("raw", "least"), [(False, (0.96, 0.96)), (True, (0.96, 0.96))])
def test_loghub(data, raw, least):
    scores = []
    for path in sorted((data / "patterns/logs").glob("*.log.gz")):
        with gzip.open(str(path).replace(".gz", "_structured_corrected.csv.gz"), "rt") as stream:
            rows = list(csv.DictReader(stream))
        lines = [row["Content"] for row in rows]
        result = patterns.logs(path if raw else lines)
        if raw:
            lines = gzip.decompress(path.read_bytes()).decode().splitlines()
        assert rebuilt(result) == lines
        scores.append(grouping_scores(line_texts(result), [row["EventTemplate"] for row in rows]))
    assert len(scores) == 8
    assert (np.mean(scores, 0) >= least).all()


@pytest.mark.parametrize(
    ("name", "count"),
    [("chinese", 4), ("services", 1), ("commands", 3), ("cri", 4), ("cri-json", 2), ("gcp", 2),
     ("docker-trace", 2), ("php-trace", 1), ("otlp", 1), ("compose", 2), ("zones", 3)],
)  # fmt: skip
def test_cases(data, name, count):
    assert len(patterns.logs(data / f"patterns/cases/{name}.log.xz").templates) == count


def test_a_prefix_and_one_slot_take_no_unrelated_messages(data):
    result = patterns.logs(data / "patterns/cases/prefix-merge.log.xz")
    line = "[2][main] [2025-03-04 10:00:00.134] {TTY}[10.1.2.3 26]: the fan is broken"
    assert result.templates[0].count < 12
    assert patterns.logs([line], model=result.model).new


def test_a_statement_that_prints_commands_is_one_template():
    commands = ["ls -l a", "date", "cp --force a b", "make all install", "du -s /a", "apt update"]
    commands += ["docker restart db", "mount --all --verbose", "kill -9 7", "tar -c -f a b", "sync"]
    lines = [f"about to start: {command}" for command in commands]
    assert texts(patterns.logs(lines * 9)) == ["about to start: <*>"]


@pytest.mark.parametrize("seed", range(5))
def test_frames_agree_with_trying_every_pair(seed):
    draws = random.Random(seed)
    lines = sorted({tuple(draws.choices("abc", k=draws.randint(1, 5))) for _ in range(40)})
    candidates = [Candidate(tokens, 1) for tokens in lines]
    found = {
        (each.tokens[:start], each.tokens[end:])
        for (each, ((start, end),)), *_ in slot_proposals._frames(candidates, set(candidates))
    }
    for first, second in itertools.combinations(lines, 2):
        shortest = min(len(first), len(second))
        start = max(n for n in range(shortest + 1) if first[:n] == second[:n])
        end = max(n for n in range(shortest - start + 1) if first[::-1][:n] == second[::-1][:n])
        assert (first[:start], first[len(first) - end :]) in found or not start + end


def test_a_fit_learns_what_its_labels_say(monkeypatch):
    monkeypatch.setattr(fit_slots, "STEPS", 200)
    lines, answers = fit_slots.labelled(*generate("Spark", 300)[1:]), []
    fit_slots.learn(lines, None, answers=answers)
    weights = fit_slots.fit(answers, networks=1)
    assert (
        fit_slots.score(lines, weights)[0]
        > 0.9
        > fit_slots.score(lines, weights._replace(limit=99))[0]
    )


def test_a_model_with_whole_runs_of_chinese_keeps_its_ids(tmp_path):
    model = patterns.logs(["订单7支付 失败"]).model
    model.templates[1] = Learned(Candidate(("订单", "\1", "支付", "失败"), 1), ["", "\1", " ", ""])
    model.save(tmp_path / "model")
    later = patterns.logs(["订单8支付 失败"], model=tmp_path / "model")
    assert [(each.id, each.text, each.new) for each in later.templates] == [
        (1, "订单<*>支付 失败", False)
    ]
