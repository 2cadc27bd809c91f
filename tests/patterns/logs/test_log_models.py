import json
import math
import pickle
from pathlib import Path

import pytest

from negent import InputError, patterns
from negent.core.store import load_model, save_model
from negent.patterns.logfiles import chunks
from tests.patterns.logfiles.checks import line_texts, rebuilt, texts, write

CALM = patterns.datasets.service_log(3000).lines
TROUBLED = patterns.datasets.service_log(3000, incident_at=0, seed=1).lines
NEW = [
    "no free connection after <*> ms, pool size <*>",
    "upstream <*> timed out while reading the response",
]
RELEASED = Path(__file__).parents[1] / "logfiles" / "models"
NAMES = ["ada", "bo", "carmen", "dmitri", "efua", "farid", "greta", "hiro"]


def test_a_model_keeps_its_ids_and_names_what_is_new(tmp_path):
    first = patterns.logs(CALM)
    first.save(tmp_path / "model")
    later = patterns.logs(TROUBLED, model=tmp_path / "model")
    assert [template.text for template in later.new] == NEW
    assert {t[:2] for t in later.templates if not t.new} < {t[:2] for t in first.templates}
    assert later.templates == patterns.logs(TROUBLED, model=first.model).templates
    assert len(first.model.templates) == len(first.templates)
    assert not patterns.logs(CALM, model=later.model).new


def test_a_merged_id_points_to_its_successor():
    lines = [f"user {name} logged in" for name in NAMES[:2]]
    first = patterns.logs(lines, model=patterns.LogModel(growth=patterns.LOGS.without("slot")))
    first.model.growth = patterns.LOGS
    later = patterns.logs([f"user {name} logged in" for name in NAMES[2:]], model=first.model)
    assert [t[:3] for t in later.templates] == [(1, "user <*> logged in", 6)]
    assert later.model.successors == {2: 1}
    assert later.model.earlier_counts() == {1: 8}


def test_a_slot_does_not_swallow_a_new_message():
    model = patterns.logs(["job 1 done", *(f"hello to {name}" for name in NAMES)]).model
    later = patterns.logs(["job could not be done", "hello to zoe"], model=model)
    assert [template.text for template in later.new] == ["job could not be done"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_model_still_opens(version):
    result = patterns.logs(CALM, model=RELEASED / f"logs-{version}.safetensors")
    assert not result.new
    assert line_texts(result) == patterns.datasets.service_log(3000).templates
    assert rebuilt(result) == CALM


def test_a_model_of_the_second_format_opens_whole():
    model = patterns.LogModel.load(RELEASED / "logs-2.safetensors")
    assert (model.tokenise.values, model.statistics.half_life) == (("zone-[a-z]+",), 1e6)
    assert model.templates[1].fingerprint == "0454f820311c"
    assert model.earlier_counts()[1] == pytest.approx(922, rel=0.01)
    other = [line.replace("IllegalStateException", "OutOfMemoryError") for line in CALM]
    (changed,) = patterns.logs(other, model=model).new
    assert (changed.id, model.joined) == (16, {(16, 8417733425): 9})


@pytest.mark.parametrize(
    "damage", [{"id": 0}, {"id": 99}, {"marks": [0]}, {"forms": ["a"]}, {"tokens": 3}]
)
def test_a_damaged_model_is_refused(tmp_path, damage):
    patterns.logs(["took 3 ms"]).save(tmp_path / "model")
    with load_model(tmp_path / "model", "patterns.logs") as (arrays, meta):
        meta["templates"][0] |= damage
    save_model(tmp_path / "model", "patterns.logs", arrays, meta)
    with pytest.raises(InputError, match="damaged"):
        patterns.LogModel.load(tmp_path / "model")


def test_surprise_is_minus_the_log_of_the_rate():
    frame = patterns.logs(["took 3 ms"] * 9 + ["disk full"]).to_frame()
    assert frame.surprise.tolist() == pytest.approx([-math.log(0.9)] * 9 + [math.log(10)])


def test_surprising_lines_show_what_was_unexpected():
    head = "2024-03-01T10:00:00.000Z INFO  auth: "
    odd = [head + "user mallory logged out", head + "payment of 3.50 EUR reversed for order 7"]
    result = patterns.logs(CALM + odd, surprising=9)
    calm = [each for each in result.surprising if not each.harm][:2]
    found = {(s.line - len(CALM), s.reason, s.span) for s in calm}
    assert found == {(1, "rare parameter", "mallory"), (2, "rare template", "reversed")}
    frame = result.to_frame()
    for each in calm:
        assert each.text[each.start : each.end] == each.span
        assert each.surprise == pytest.approx(frame.surprise[each.line - 1])


def test_with_a_model_even_a_flood_of_new_lines_is_surprising():
    result = patterns.logs(TROUBLED, model=patterns.logs(CALM).model, surprising=2)
    assert {line.template for line in result.surprising} == {each.id for each in result.new}


def test_old_counts_fade_with_a_half_life():
    def surprise_of_the_old(half_life):
        model = patterns.logs(
            ["old news"] * 100, model=patterns.LogModel(half_life=half_life)
        ).model
        model = patterns.logs(["fresh bread"] * 100, model=model).model
        return patterns.logs(["old news"], model=model).to_frame().surprise[0]

    assert surprise_of_the_old(None) == pytest.approx(math.log(2), abs=0.01)
    assert surprise_of_the_old(20) > 2


@pytest.mark.parametrize(
    "line",
    [
        "login password=swordfish ok",
        "login password=a(sword,fish) ok",
        'login {"password": "sword fish", "user": "bob"}',
        "login DB_PASSWORD: swordfish",
        "login s3_secret=swordfish",
        "login apiKey = swordfish",
        "login with password swordfish",
        "the password is 'swordfish'",
        "ran mysql --password swordfish",
        "sent Authorization: Bearer swordfish",
        "sent Authorization: Basic swordfish==",
        "using token swordfish42",
        "opened postgres://bob:swordfish@db/shop",
        "opened postgres://bob:sword,fish@db1/shop",
        "GET /login?user=bob&token=swordfish HTTP/1.1",
        "charged with sk_live_swordfishswordfish",
        "signed by AKIASWORDFISHSWORDFI",
        "got eyJswordfishswordfish.abc.def",
        "session QzXswordfishKpLmRtYvBn began",
        "MIIEvQzBADANbGkq/sword/hkiG9wBAQeFAaSC/fish/BKcwggSjAgEAAoIB",
        "session 12swordfish34567890 began",
        "login s3_secret: swordfish",
        "s3_secret: swordfish",
        "ran backup --s3-secret swordfish --fast",
        "using token 12:swordfish today",
        "10:00:00 INFO token: swordfish",
        "10:00:00 INFO password: swordfish accepted",
        "blob QzXvBnKpLmRtYvBnQzXvBnKpLmRt/swordfish/QzXvBnKpL.aaaaaaaaaaaaaaaaaaaaaaaaaaaa",
        'set password="sword fish ' + "long " * 900 + '" again',
    ],
)
def test_secrets_reach_no_model_and_no_example(tmp_path, line):
    result = patterns.logs([line], surprising=1)
    result.save(tmp_path / "model")
    shown = json.dumps(result.to_dict()) + (tmp_path / "model").read_bytes().decode("latin-1")
    shown += repr(result.variants(result.records().variant)) + patterns.learned_rules(result.model)
    shown += repr(patterns.diff(["calm"], [line]).to_dict())
    shown += repr(rebuilt(result, exact=False)) + repr(
        patterns.explain(result.model, line).to_dict()
    )
    assert "sword" not in shown.lower().replace("password", "")
    assert "fish" not in shown.lower()
    assert rebuilt(result) == [line]


def test_a_line_that_is_all_secret_swallows_no_other():
    model = patterns.logs(["s3_secret: swordfish", "s3_secret: marlin"]).model
    assert len(patterns.logs(["the disk is full"], model=model).new) == 1


@pytest.mark.parametrize(
    "line", ["Failed password for root", "password expired", "token is invalid", "bypass: on"]
)
def test_talk_of_secrets_is_no_secret(line):
    assert patterns.mask_secrets(line) == line
    assert texts(patterns.logs([line])) == [line]


@pytest.mark.parametrize(
    "lines",
    [
        ["10:00:00 INFO the password:", "  swordfish"],
        ["10:00:00 INFO run mysql --password \\", "  swordfish"],
        ["10:00:00 INFO the password:\r", "swordfish"],
        ["10:00:00 INFO env", "  - name: DB_PASSWORD", "    value: swordfish"],
        ["10:00:00 INFO env", "  token: |", "    swordfish"],
        ["10:00:00 INFO -----BEGIN PRIVATE KEY-----", "swordfish", "fish==", "-----END"],
        ["10:00:00 ERROR no é\udcff", "AuthError: bad é password=swordfish", "\tat a.B(B.java:1)"],
        [json.dumps({"msg": "the password:\n swordfish", "level": "info"})],
        [json.dumps({"msg": "failed", "exception": "AuthError: password=swordfish"})],
        [json.dumps({"MESSAGE": list(b"login password=swordfish")})],
        [f"2024-03-01T10:00:00Z stdout {part}" for part in ("P login pass", "F word=swordfish")],
    ],
)
@pytest.mark.parametrize("in_pieces", [False, True])
def test_secrets_in_joined_lines_and_envelopes(tmp_path, monkeypatch, lines, in_pieces):
    if in_pieces:
        monkeypatch.setattr(chunks, "_LINES_AT_ONCE", 1)
    model = patterns.logs(lines[:1]).model
    result = patterns.logs(lines, model=model, surprising=5)
    result.save(tmp_path / "model")
    shown = repr([result.to_dict(), rebuilt(result, False), (tmp_path / "model").read_bytes()])
    assert "fish" not in shown + repr(patterns.diff(lines[:1], lines).to_dict())


def test_masked_rows_give_back_the_masked_lines():
    lines = [f"10:00:0{n} INFO é: user{n} password=sword{n}é pin={n}23 é ok" for n in range(3)]
    lines[1:1] = ["10:00:00 INFO nothing to hide in 3 lines"]
    assert rebuilt(patterns.logs(lines), exact=False) == list(map(patterns.mask_secrets, lines))


@pytest.mark.parametrize("form", ["{}", "<{}>", "mailto:{}!", "to=user/{}", "'{}'", "[{}]:"])
def test_no_mail_address_reaches_a_model(tmp_path, form):
    line = "10:00:00 INFO sent to " + form.format("zoë.o'quux+news@wombat.example")
    patterns.logs([line, "  " + line[14:]]).save(tmp_path / "model")
    kept = repr((tmp_path / "model").read_bytes()) + patterns.learned_rules(tmp_path / "model")
    assert not any(word in kept for word in ("zo", "quux", "wombat"))


@pytest.mark.parametrize("source", ["file", "lines", "iterator"])
def test_results_and_models_can_be_pickled(tmp_path, source):
    sources = {
        "file": write(tmp_path / "a.log", CALM),
        "lines": CALM,
        "iterator": (x for x in CALM),
    }
    result = patterns.logs(sources[source], values=["ada"], surprising=2)
    assert result.model.network and len(result.records().line)
    twin, changes = pickle.loads(pickle.dumps((result, patterns.diff(CALM, TROUBLED))))
    assert twin.to_dict() == result.to_dict()
    assert twin.to_frame().equals(result.to_frame())
    assert [t.text for t in patterns.logs(TROUBLED, model=twin.model).new] == NEW
    assert [change.text for change in changes.new] == NEW
