import pytest

from negent import InputError, patterns
from negent.patterns import expressions

ENDLESS, WORD = "(g|gg)+", "g" * 80 + "h"


@pytest.fixture(autouse=True)
def short_limit(monkeypatch):
    monkeypatch.setattr(expressions, "MAX_SECONDS", 0.02)


def test_an_endless_value_rule_is_refused():
    with pytest.raises(InputError, match=r"/\(g\|gg\)\+/ takes too long on a word of 81"):
        patterns.logs([f"got {WORD}"], values=[ENDLESS])


def test_an_endless_rule_is_refused():
    with pytest.raises(InputError, match="takes too long"):
        patterns.match(patterns.Rules.parse(f"a = /{ENDLESS}/"), [WORD])
