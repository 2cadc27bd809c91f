import gzip
import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from negent.core.errors import InputError
from negent.patterns import TextModel, phrases, words
from negent.patterns.datasets import phrased_text, unspaced_text
from negent.patterns.induction import lexicon
from negent.patterns.text import passages
from negent.patterns.text.tokens import rule_role, tokenise, word_role
from tests.patterns.text.scoring import word_f1

TEXT = unspaced_text(600)


@pytest.fixture(scope="module")
def learned():
    return words(TEXT.lines)


def test_a_known_lexicon_comes_back(learned):
    assert word_f1(learned.lines, TEXT.words) > 99
    truth = [word for line in TEXT.words for word in line]
    assert len(learned.words) > 80
    assert {word.text for word in learned.words} <= set(truth)
    assert learned.words[0] == ("the", truth.count("the"))


def test_a_saved_model_cuts_unseen_text_and_keeps_new_words_whole(learned, tmp_path):
    learned.save(tmp_path / "model")
    unseen = unspaced_text(200, seed=1)
    assert word_f1(words(unseen.lines, model=tmp_path / "model").lines, unseen.words) > 98
    found = words(["therabbitfindscarpetslowly"], model=tmp_path / "model")
    assert found.lines == [["the", "rabbit", "finds", "carpet", "slowly"]]
    assert found.surprise > 1.5 * learned.surprise


def test_order_of_lines_passages_and_threads_change_nothing(learned, monkeypatch):
    monkeypatch.setattr(lexicon, "_BLOCK", 500)
    monkeypatch.setattr(passages, "_PASSAGE", 4000)
    found = words(TEXT.lines[::-1], threads=2)
    assert (found.lines[::-1], found.words) == (learned.lines, learned.words)
    assert found.to_frame()["line"].tolist() == list(range(1, 601))


def test_a_long_text_is_learned_from_a_sample_and_read_whole(monkeypatch):
    monkeypatch.setattr(passages, "MAX_SAMPLE", 12_000)
    monkeypatch.setattr(passages, "_SAMPLE_PIECES", 10)
    monkeypatch.setattr(lexicon, "_LONGEST_RECORD", 2000)
    truth = [[word for line in TEXT.words for word in line]]
    assert word_f1(words(["".join(truth[0])]).lines, truth) > 95
    monkeypatch.setattr(passages, "MAX_LINE", 1000)
    monkeypatch.setattr(passages, "_PASSAGE", 100)
    with pytest.raises(InputError, match="line 2: a line may have at most 1,000"):
        words(["ab", "a" * 1100, "ab"])


def test_punctuation_numbers_spaces_and_blank_lines(learned):
    found = words(["theriver,3.5 bread", "", "  ", "the river"], model=learned.model)
    assert found.lines == [["the", "river", ",", "3.5", "bread"], [], [], ["the", "river"]]
    assert words(["天地玄黄宇宙洪荒日月盈昃辰宿列张，abc，12"]).lines[0][-3::2] == ["abc", "12"]
    assert words(["a,1" * n for n in (1, 2, 3)] * 30, plain_symbols=True).words[0].text == "a,1"


@settings(max_examples=25)
@given(st.lists(st.text("ab1.,'- \t\0é́天\ud800😀", max_size=12), max_size=5), st.booleans())
def test_any_text_is_cut_without_loss(lines, plain):
    found = words(lines, plain_symbols=plain)
    assert ["".join(line) for line in found.lines] == ["".join(line.split()) for line in lines]
    assert len(phrases(lines, plain_symbols=plain).lines) == len(lines)


@given(st.text("ab12.,'- ", max_size=20))
def test_the_scanner_equals_a_regular_expression(text):
    number_sign = r"(?<=\d)[.,](?=\d)"
    for role, joins in ((rule_role, number_sign), (word_role, number_sign + r"|'(?=\w)")):
        tokens = tokenise(text + "\n", role)
        assert [tokens.names[t] for t in tokens.types] == re.findall(rf"\w(?:\w|{joins})*|\S", text)


def test_planted_phrases_and_no_others(tmp_path):
    text = phrased_text()
    found = phrases(text.lines)
    assert sorted(phrase.text for phrase in found.phrases) == sorted(text.phrases)
    assert [p.gain for p in found.phrases] == sorted((p.gain for p in found.phrases), reverse=True)
    assert phrases(text.lines, top=3).phrases == found.phrases[:3]
    found.save(tmp_path / "model")
    unseen = phrases(
        ["An Ice-Cream in New York", "ice, cream; new - york"], model=tmp_path / "model"
    )
    assert unseen.lines == [["an", "ice cream", "in", "new york"], ["ice", "cream", "new", "york"]]
    assert sorted(p[:2] for p in unseen.phrases) == [("ice cream", 1), ("new york", 1)]
    with pytest.raises(InputError, match="holds phrases"):
        words(["abc"], model=tmp_path / "model")


def test_a_second_level_learns_on_the_first_levels_words(learned, tmp_path):
    rng = random.Random(0)
    lines = [
        line + rng.choice(["silvermountain", "heavybridge", "", ""]) + "the"
        for line in TEXT.lines[:300]
    ]
    found = phrases(lines, model=learned.model)
    texts = " ".join(phrase.text for phrase in found.phrases)
    assert "silver mountain" in texts and "heavy bridge" in texts
    found.save(tmp_path / "model")
    assert len(TextModel.load(tmp_path / "model").levels) == 2
    assert phrases(lines, model=tmp_path / "model").phrases == found.phrases
    assert words(lines, model=tmp_path / "model").lines[0][-1] == "the"


def test_commands(cli, tmp_path, learned):
    text, model, out = tmp_path / "text.gz", tmp_path / "model", tmp_path / "out.jsonl"
    text.write_bytes(gzip.compress("\r\n".join(TEXT.lines).encode("utf-16")))
    run = cli(
        "patterns",
        "words",
        text,
        "--json",
        "--save",
        model,
        "--out",
        out,
        "--report",
        tmp_path / "w.html",
    )
    assert [(word["text"], word["count"]) for word in run.json["words"]] == list(learned.words)
    assert json.loads(out.read_text().splitlines()[4]) == {"line": 5, "words": learned.lines[4]}
    assert cli("patterns", "words", text, "--model", model, "--json").json == run.json
    assert cli("patterns", "explain", model, "theriver, cold").out.startswith(
        "| [the] [river] | [cold] |"
    )

    (tmp_path / "spaced").write_text("\n".join(phrased_text().lines))
    run = cli("patterns", "phrases", tmp_path / "spaced", "--top", 2, "--json", "--out", out)
    assert [json.loads(row) for row in out.read_text().splitlines()] == run.json["phrases"]
    assert [list(phrase) for phrase in run.json["phrases"]] == [["text", "count", "gain"]] * 2


@pytest.mark.parametrize("job", ["words", "phrases"])
def test_empty_binary_and_missing_files(cli, tmp_path, job):
    file = tmp_path / "file"
    for content in (b"", b"\n \n"):
        file.write_bytes(content)
        outputs = ("--out", tmp_path / "out.csv", "--save", tmp_path / "model")
        assert cli("patterns", job, file, "--json", *outputs).json[job] == []
        assert cli("patterns", job, file, "--model", tmp_path / "model").code == 0
    file.write_bytes(bytes(range(256)))
    for arguments in ([file], [tmp_path / "missing"], [tmp_path / "out.csv", "--model", file]):
        run = cli("patterns", job, *arguments)
        assert (run.code, arguments[-1].name in run.err) == (1, True)


@pytest.mark.parametrize(("file", "least"), [("br-phono.txt", 86), ("zh_gsdsimp.txt", 74)])
def test_real_words(data, file, least):
    truth = [line.split() for line in (data / "patterns/words" / file).read_text().splitlines()]
    found = words(["".join(line) for line in truth], plain_symbols=file.startswith("br"))
    assert word_f1(found.lines, truth) >= least


def test_real_phrases(data):
    terms = set((data / "patterns/phrases/foldoc_terms.txt").read_text().splitlines())
    found = phrases(data / "patterns/phrases/foldoc.txt.gz", top=1000)
    assert sum(phrase.text in terms for phrase in found.phrases) > 400
