"""Hugin's and GeNIe's files, and writing BIF."""

import json
import random
from itertools import product

import numpy as np
import pytest

from negent import InputError
from negent.teams import Model, convert, marginals, read
from tests.teams.formats.test_reading import mutations

NET = """% a comment with { and "
net { name = "50% \\"sure\\"; }"; node_size = (80 40); }
discrete node rain { label = "Rain"; states = ("<12%" "very wet"); }
node level { subtype = interval; states = ("" "" ""); state_values = (0 1 2.5 infinity); }
node on { subtype = boolean; states = ("" ""); }
potential (rain) { data = (0.2 8E-1); experience = 7; }
potential (on |) { }
potential (level | rain on) {
  data = (((1 0 0)  % rain=<12% on=false
           (0.5 0.5 0))
          ((0 1 0) (0.1 0.2 0.7)));
}
"""
XDSL = """<?xml version="1.0" encoding="UTF-8"?>
<smile version="1.0" id="n"><nodes>
<cpt id="a"><state id="x"/><state id="y"/><state id="z"/>
  <probabilities>.2 .3 .5</probabilities></cpt>
<deterministic id="b"><state id="on"/><state id="off"/><parents>a</parents>
  <resultingstates>off on off</resultingstates></deterministic>
<noisymax id="c"><state id="high"/><state id="low"/><state id="none"/><parents>a b</parents>
  <strengths>2 0 1 0 1</strengths>
  <parameters>.6 .3 .1  .1 .4 .5  0 0 1  .2 .2 .6  0 0 1  .01 .04 .95</parameters></noisymax>
</nodes><extensions><genie><node id="a"><name>A</name></node></genie></extensions></smile>
"""


def opened(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return read(tmp_path / name)


def table(problem, index):
    return np.exp(-problem.tables.table_of(index, problem.sizes))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.net", NET),
        ("a.txt", NET),
        ("a.oobn", f"class A {{ inputs = (); {NET[NET.index('disc') :]} }}"),
    ],
)
def test_net(tmp_path, name, text):
    problem = opened(tmp_path, name, text)
    levels = ["0 - 1", "1 - 2.5", "2.5 - infinity"]
    assert problem.labels == [["<12%", "very wet"], levels, ["false", "true"]]
    assert table(problem, 2)[0, 1] == pytest.approx([0.5, 0.5, 0])
    assert list(marginals(problem)["level"].values()) == pytest.approx([0.19, 0.53, 0.28])


def test_a_noisy_max_is_the_strongest_of_independent_effects(tmp_path):
    problem = opened(tmp_path, "a.xdsl", XDSL)
    assert table(problem, 1).tolist() == [[0, 1], [1, 0], [0, 1]]
    by_a, by_b = [[0.1, 0.4, 0.5], [0, 0, 1], [0.6, 0.3, 0.1]], [[0.2, 0.2, 0.6], [0, 0, 1]]
    expected, leak = np.zeros((3, 2, 3)), [0.01, 0.04, 0.95]
    for a, b, i, j, k in product(range(3), range(2), range(3), range(3), range(3)):
        expected[a, b, min(i, j, k)] += by_a[a][i] * by_b[b][j] * leak[k]
    np.testing.assert_allclose(table(problem, 2), expected, atol=1e-15)


def test_the_first_parent_moves_slowest_unless_agrum_wrote_the_file(tmp_path):
    node = """<cpt id="d"><state id="u"/><state id="v"/><parents>a b</parents>
        <probabilities>.1 .9 .2 .8 .3 .7 .4 .6 .5 .5 .6 .4</probabilities></cpt></nodes>"""
    text = (
        XDSL[: XDSL.index("<noisymax")]
        + node
        + "<extensions><genie app='{}'/></extensions></smile>"
    )
    for writer, share in ("GeNIe 4", 0.3), ("aGrUM 3.3.1", 0.2):
        found = marginals(opened(tmp_path, "a.xdsl", text.format(writer)), evidence={"a": "y"})
        assert found["d"]["u"] == pytest.approx(share)
    with pytest.raises(InputError, match="save it as BIF"):
        opened(tmp_path, "a.xdsl", text.format("aGrUM 3.10.0"))


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("a.net", "discrete node", "continuous node", "line 3: continuous nodes are not supported"),
        ("a.net", "(0 1 0) ", "", "line 8: expected 12 probabilities, found 9"),
        ("a.net", "0.2 0.7", "0.2 0.9", r"line 8: the row P\(level \| rain=very wet, on=true\)"),
        ("a.net", "| rain on", "| rain off", "line 8: there is no variable 'off'"),
        ("a.net", "(on |) { }", "(on) { model_data = (Binomial (1, 0.5)); }", "only an expression"),
        ("a.net", "(on |)", "(on rain)", "a potential of one node"),
        ("a.net", "potential (on |) { }", "", "'on' has no probability table"),
        ("a.net", "0.7)));\n}", "", "the file ends where ';' should be"),
        ("a.xdsl", "noisymax", "noisyadder", "node c: <noisyadder> nodes are not supported"),
        ("a.xdsl", "off on off", "off on", "node b: expected 3 resulting states"),
        ("a.xdsl", "off on off", "off on up", "no state 'up'"),
        ("a.xdsl", "2 0 1 0 1", "2 2 1 0 1", "list 0 to 2, each once"),
        ("a.xdsl", "2 0 1 0 1", "2 0 1", "expected 5 strengths"),
        ("a.xdsl", ".04 .95", ".04 .5", "do not add up to 1"),
        ("a.xdsl", "<extensions>", "<dynamic/><extensions>", "dynamic network"),
    ],
)
def test_bad_files(tmp_path, name, old, new, cause):
    with pytest.raises(InputError, match=cause):
        opened(tmp_path, name, (NET if name == "a.net" else XDSL).replace(old, new))


@pytest.mark.parametrize(("name", "text"), [("a.net", NET), ("a.xdsl", XDSL)])
def test_damaged_files_give_a_network_or_our_error(tmp_path, name, text):
    refused = 0
    for damaged in mutations(text, random.Random(0), 150):
        (tmp_path / name).write_text(damaged, encoding="utf-8")
        try:
            read(tmp_path / name)
        except InputError as error:
            assert name in str(error)
            refused += 1
    assert refused > 50


def test_bif_keeps_any_names(tmp_path):
    model, labels = Model(), ["", "a, b", "}", "property", "//", "1e-3", "é|"]
    model.factor([model.variable("property", labels)], -np.log(np.arange(1, 8) / 28))
    for problem in model.build(), opened(tmp_path, "a.net", NET), opened(tmp_path, "a.xdsl", XDSL):
        again = read(convert(problem, tmp_path / "a.bif").file)
        assert list(again.names) == list(problem.names)
        assert again.labels == list(map(list, problem.labels))
        np.testing.assert_allclose(again.tables.costs, problem.tables.costs, atol=1e-11)
    with pytest.raises(InputError, match="cannot hold evidence"):
        convert(model, tmp_path / "a.bif", evidence={"property": "}"})
    model.factor([model.variable('say "a"', 1)], [0])
    with pytest.raises(InputError, match="with a quote"):
        convert(model, tmp_path / "a.bif")


def test_the_tools_own_files(data, tmp_path):
    folder = data / "teams" / "networks" / "formats"
    known = json.loads((folder / "priors.json").read_text())
    for name in "alarm.net", "hugin.net":
        close = {key: pytest.approx(shares, abs=1e-5) for key, shares in known[name].items()}
        assert marginals(folder / name).marginals == close
    # Those answers are pyAgrum's, which takes the parents of GeNIe's tables backwards.
    text = (folder / "benefits.xdsl").read_text()
    found = marginals(opened(tmp_path, "a.xdsl", text.replace('app="GeNIe', 'app="aGrUM')))
    assert found["Benefits"] == pytest.approx(known["benefits.xdsl"]["Benefits"], abs=1e-5)
    given = {"Org arrangements": "LOW", "IT management": "HIGH"}
    found = marginals(folder / "benefits.xdsl", variables="Maintenance", evidence=given)
    assert found["Maintenance"]["LOW"] == pytest.approx(0.546)
    with pytest.raises(InputError, match="whether its rows include the leak"):
        read(folder / "carpo.bif")
