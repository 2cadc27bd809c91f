import itertools

import pytest

from negent.core.errors import InputError
from negent.teams.formats.expressions import Expression, form_of


@pytest.mark.parametrize(
    ("source", "twin"),
    [
        ("0 if 0.1 * a + 0.2 * b == 0.3 else 9", lambda a, b: 0 if 0.1 * a + 0.2 * b == 0.3 else 9),
        ("round(a / 2) - b // 2 % 3", lambda a, b: round(a / 2) - b // 2 % 3),
        ("(a or b) + (not a and -b)", lambda a, b: (a or b) + (not a and -b)),
        ("0 <= a < b != 2", lambda a, b: 0 <= a < b != 2),
        ("sum([a, max(a, b), pow(b, 2)]) * len((a, b))", lambda a, b: 2 * (a + max(a, b) + b * b)),
        ("a / b if b not in [0] else 0", lambda a, b: a / b if b else 0),
        (
            "c = a\nif b > 0:\n  c += b\nelif b:\n  return 7\nreturn c",
            lambda a, b: 7 if b < 0 else a + b,
        ),
    ],
)
def test_arithmetic_is_pythons(source, twin):
    function = Expression(source, {"a", "b"})
    for a, b in itertools.product(range(-2, 6), repeat=2):
        assert function([{"a": a, "b": b}[name] for name in function.scope]) == twin(a, b)


@pytest.mark.parametrize(
    "source",
    [
        "__import__('os')",
        "a.real",
        "import os",
        "while a: pass",
        "[a for a in [1]]",
        "(lambda: 1)()",
        "9 ** 9 ** 9",
        "pow(pow(9, 900), 900)",
        "len('x' * 10 ** 12)",
        "len('%999999999999d' % a)",
        "round(a, -10 ** 12)",
        "b = [a]\nb = [b, b]\nreturn 1",
        "b = 9\n" + "b = b * b\n" * 99 + "return b",
        "-" * 100_000 + "a",
        "+".join("a" * 500),
        "if a > 5: return 1",
        "1 / (a - 1)",
        "unknown",
        "'text'",
    ],
    ids=lambda source: source[:20],
)
def test_all_else_is_refused(source):
    with pytest.raises(InputError):
        function = Expression(source, {"a"})
        function([1] * len(function.scope))


def test_functions_that_differ_only_in_names_have_one_form():
    def form(text):
        return form_of(text, {"a", "b", "c", "abs", "e5"})[0]

    assert form("a - 2 * b") == form("c - 2 * a") != form("a - 2 * a")
    assert form("b == 'a'") == form("c == 'a'") != form("c == 'b'")
    assert form("'\\'a' == 'a'") != form("'\\'b' == 'b'")
    assert form("abs(a) + 1.e5") != form("b(a) + 1.e5") != form("b(a) + 1.c")
