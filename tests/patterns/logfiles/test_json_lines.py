import json
import random

import numpy as np

from negent import patterns
from negent.patterns.logfiles.envelopes import Envelope, Unwrapped
from negent.patterns.logfiles.json_lines import as_line, lines_of, members_of

CHARACTERS = 'ab 1"\\/\n\t\r\x00{}[]:,é中😀'


def some_value(draws, depth=0):
    text = "".join(draws.choices(CHARACTERS, k=draws.randrange(8)))
    plain = [text, text + "\udc81", draws.randrange(-99, 99), 1.5, 2.5e30, None, True]
    if depth > 2 or draws.random() < 0.7:
        return draws.choice(plain)
    return draws.choice([some_object(draws, depth + 1), [some_value(draws, depth + 1), text]])


def some_object(draws, depth=0):
    keys = ("".join(draws.choices(CHARACTERS, k=2)) for _ in range(draws.randrange(4)))
    return {key: some_value(draws, depth) for key in keys}


def dumped(draws, found):
    separators = draws.choice([(",", ":"), (", ", ": "), (" ,\t", " : ")])
    return json.dumps(found, separators=separators).encode()


def test_members_and_their_texts_are_those_of_the_json_library():
    draws = random.Random(0)
    objects = [some_object(draws) for _ in range(2000)]
    lines = lines_of(b"".join(dumped(draws, each) + b"\n" for each in objects))
    members = members_of(lines.text, lines.edges[:-1], 0)
    assert members.layouts.all()
    assert np.diff(members.firsts()).tolist() == list(map(len, objects))
    values = [value for each in objects for value in each.values()]
    assert [members.value(at) for at in range(len(values))] == values
    texts, closed = members.texts(np.arange(len(values)), as_line)
    assert texts.text.split(b"\n")[:-1] == [b"" if v is None else as_line(v) for v in values]
    assert closed.tolist() == [isinstance(v, str) and v.endswith("\n") for v in values]


def test_an_object_that_is_cut_short_is_none():
    draws = random.Random(1)
    whole = [dumped(draws, some_object(draws)) for _ in range(300)]
    lines = lines_of(b"".join(line[:end] + b"\n" for line in whole for end in range(len(line))))
    for depth in (0, 1, 8):
        assert not members_of(lines.text, lines.edges[:-1], depth).layouts.any()


def test_damaged_envelopes_still_give_a_line_each():
    draws, lines = random.Random(2), []
    for _ in range(1500):
        keys = draws.sample(["msg", "time", "date", "level", "error", "log", "stream", "a"], 4)
        line = dumped(draws, {key: some_value(draws) for key in keys})
        line = bytearray(draws.choice([b"", b"1 stdout P ", b"2 stderr F:x "]) + line)
        for _ in range(draws.randrange(3)):
            line[draws.randrange(len(line))] = draws.choice(b'"\\{}[]:,u \xff')
        lines.append(bytes(line[: draws.choice([None, None, draws.randrange(len(line))])]))
    for envelope in (Envelope("cri", True), Envelope("time", True), Envelope(None, True, "a.b")):
        assert Unwrapped(b"\n".join([*lines, b""]), envelope, 0).lines.text.count(b"\n") == 1500


def test_json_with_no_message_has_its_time_level_and_each_field_once():
    lines = [
        json.dumps({"uri": f"/a/{n}", "http": {"status": 200}, "level": "warn", "ts": 1.7e9 + n})
        for n in range(5)
    ]
    result = patterns.logs(lines)
    (template,) = result.templates
    assert (template.level, template.first, template.last) == ("WARN", 1.7e9, 1.7e9 + 4)
    assert result.to_frame().fields[1] == {"uri": "/a/1", "http.status": 200}


def test_values_in_a_text_of_unknown_key_are_fields_and_a_nan_spoils_no_type():
    lines = [
        json.dumps({"ts": 1.7e9 + n, "note": f"query took {n} ms", "loss": n or float("nan")})
        for n in range(5)
    ]
    fields = patterns.logs(lines).to_frame().fields[2]
    assert fields == {"note": "query took 2 ms", "took": 2, "loss": 2}
