"""A folded message as tokens: words, punctuation, and the category VALUE."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from negent.core.errors import InputError
from negent.patterns.induction.slot_costs import JOINERS, VALUE
from negent.patterns.logfiles.secrets import looks_random, replace_secrets

PLACEHOLDER = "<*>"
SPACE = " \t\r\v\f\xa0\u202f"
MAX_TOKENS = 200
"""The rest of a longer message is one value."""

VALUE_RULES = (
    r".*[\x01-\x03].*",  # folded while scanning: it held a digit, or started with a slash
    r".*[\x00\x05-\x08\x0e-\x1f\udc80-\udcff].*",  # control characters and invalid bytes
    r"[a-f]{8,}|[A-F]{8,}",
    r"Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec",
    r"[Tt]rue|[Ff]alse|null|None|nil",
    r"[\w.+-]+@[\w.-]+",
    r"(?:[a-z-]+\.)+(?:com|net|org|edu|gov|io|local|internal|lan)|(?:[a-z-]+\.){2,}[a-z]{2}",
    r"localhost",
    r"(?:\.{1,2}|~)/.*|\\.+",
)
"""A word that one of these matches whole is a value."""

_WIDE = "\u3040-\ud7ff\uf900-\ufaff"  # scripts written without spaces
_PUNCTUATION = "=,:;()\\[\\]{}<>\"'|\u3000-\u303f\uff01-\uff0f\uff1a-\uff20"
_IN_WORD = f"[^{SPACE}.{_PUNCTUATION}{_WIDE}]"
_TOKEN = re.compile(
    rf"(?:{_IN_WORD}++|\.(?!\.))++|[{_PUNCTUATION}]|\.{{2,}}|[{_WIDE}]+",
    re.ASCII,
)
# Values only beside a colon: a part of a MAC address, a host before its port, a URL's scheme.
_BESIDE_COLON = re.compile(
    r"(?<![\w.-])(?:[a-fA-F]{2}(?=:(?:\x01|[a-fA-F]{2}\b))|(?<=:)[a-fA-F]{2}\b"
    r"|(?:[a-z_.-]+\.[a-z]{2}|https?|wss?|s?ftp|hdfs|tcp|udp|unix|gs)(?=:\x01))"
)
UNIT = (
    r"(?:[nuµm]?s|secs?|mins?|h|(?:milli|micro|nano)?seconds?|millis|minutes?|hours?|days?"
    r"|[Bb]ytes?|(?:B|[kKMGT]i?[Bb])(?:/s|ps)?)"
)
_is_unit = re.compile(rf"{UNIT}\.?").fullmatch
_CACHED_WORDS = 1 << 17


class Message(NamedTuple):
    """Tokens, and where each lies in `text`, in which secrets are blotted out in place."""

    text: str
    tokens: tuple[str, ...]
    starts: list[int]
    ends: list[int]


class Tokeniser:
    """Cuts messages into tokens. `values` are further regular expressions for VALUE."""

    def __init__(self, values: Sequence[str] = ()) -> None:
        self.values = tuple(values)
        self._rules = [re.compile("|".join(VALUE_RULES)), *map(_compile, self.values)]
        self._tokens: dict[str, str] = {}

    def __call__(self, text: str) -> Message:
        text = replace_secrets(text.replace(PLACEHOLDER, VALUE * len(PLACEHOLDER)), _blot)
        if ":" in text:
            text = _BESIDE_COLON.sub(lambda found: _blot(found[0]), text)
        tokens: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        for match in _TOKEN.finditer(text):
            token = self._tokens.get(match[0]) or self._classify(match[0])
            start, end = match.span()
            if len(tokens) >= MAX_TOKENS:
                token, end = VALUE, len(text)
            elif tokens and tokens[-1] == VALUE and text[start - 1] == " " and _is_unit(token):
                token = VALUE
            # Values in a row are one, and so is a value with its unit.
            if token == VALUE and tokens:
                if tokens[-1] in JOINERS and tokens[-2:-1] == [VALUE]:
                    del tokens[-1], starts[-1], ends[-1]
                if tokens[-1] == VALUE:
                    ends[-1] = end
                    continue
            tokens.append(token)
            starts.append(start)
            ends.append(end)
        return Message(text, tuple(tokens), starts, ends)

    def _classify(self, word: str) -> str:
        if len(self._tokens) > _CACHED_WORDS:
            self._tokens.clear()
        is_value = any(rule.fullmatch(word) for rule in self._rules) or looks_random(word)
        token = self._tokens[word] = VALUE if is_value else word
        return token


def _blot(text: str) -> str:
    return VALUE * len(text)


def _compile(rule: str) -> re.Pattern[str]:
    try:
        return re.compile(rule)
    except re.error as error:
        raise InputError(f"the value rule {rule!r} is no regular expression: {error}") from error
