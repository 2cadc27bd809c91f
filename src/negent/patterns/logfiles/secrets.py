"""Where a line holds a password, token or key. Such text never becomes a constant or an example."""

import re
from collections.abc import Callable

MASK = "<secret>"
WORD = re.compile(r"[^\W_]+")

_NAME = (
    r"(?:passw(?:or)?d|passphrase|passcode|secret|token|credentials?|authorization|cookie"
    r"|signature|session_?id|(?:api|access|private|auth|license)key"
    r"|(?:(?<![a-z])|(?-i:(?=[A-Z][a-z])))(?:pass|pwd|pw|pin|key))(?:[_-][a-z_-]{1,20})?"
)
_SCHEME = r"(?:(?:bearer|basic|digest|token)\s+)?"
_QUOTED = r"""(?<=")(?:\\.|[^"\\])*?(?=\\?"(?:\W|$))|(?<=')[^']*(?=')"""
_QUOTE = r"""(?:\\?["'])?"""
_BARE = r"""[^\s"'](?:\S*[^\s,;:)\]}"'])?"""
# After "password" and a space comes either the password or one of these.
_ORDINARY = (
    r"(?:for|from|of|to|is|was|has|and|or|not|in|on|at|by|with|will|must|does|did|may|can\w*|too"
    r"|reset|change|check|authentication|auth|login|policy|file|hash|mismatch|match\w*|error|ok"
    r"|expir\w+|length|prompt|attempts?|invalid|valid|incorrect|correct|wrong|empty|missing|sent"
    r"|request|update|failure|success\w*|set|verification|validation|recovery|[a-z]{2,}ed)\b"
)
_INTRODUCTIONS = (
    rf"""{_NAME}{_QUOTE}\s*(?:=>|[=:])\s*(?!\w+=[^=\s]){_QUOTE}{_SCHEME}""",
    rf"""{_NAME}=""",
    # In a shape, a name with a digit (s3_secret) is already folded, and cannot be told apart.
    rf"""\x01(?:={_QUOTE}|["']\s*:\s*["'])""",
    rf"""(?<!\S)--?[a-z0-9-]{{0,20}}?{_NAME}\s+(?!-){_QUOTE}""",
    rf"""\bbearer\s+(?!tokens?\b|{_ORDINARY})""",
    rf"""\b(?:passw(?:or)?d|passphrase)\s+(?:(?:is|was|(?:set|changed)\sto)\s+)?"""
    rf"""(?!{_ORDINARY}|[-=:(\[]){_QUOTE}""",
    rf"""\b(?:token|key|secret)\s+(?:is\s+)?(?=["']|[^\s\d]*\d|\w*(?-i:[a-z][A-Z])){_QUOTE}""",
    rf"""\bidentified\sby\s+{_QUOTE}""",
)
_SECRET = re.compile(
    rf"(?:{'|'.join(_INTRODUCTIONS)})(?P<named>{_QUOTED}|{_BARE})"
    rf"|://[^\s:/@]*:(?P<url>\S+(?=@))|[a-z]:\x01:(?P<folded_url>{_BARE})"
    r"|(?<![\w-])(?P<issued>(?-i:(?:[srp]k[_-]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_"
    r"|A[KS]IA|AIza|eyJ))[\w.+/=-]{12,})",
    re.IGNORECASE | re.ASCII,
)
# Few lines hold one of these, and looking for them is ten times as fast.
_HINT = re.compile(
    r"pass|pw|pin|key|secret|token|credential|authoriz|cookie|signature|session_?id|bearer"
    r"|identified|\x01(?:=|[\"']\s*:)|:(?:\x01:|//\S*@)|[srp]k[_-]"
    r"|gh._|github_|glpat|xox|hf_|npm_|a[ks]ia|aiza|eyj"
)
_HINT_REACH = 32  # the most that a match starts before its hint
_BASE64 = re.compile(r"[A-Za-z0-9+/]{32,}")
_LONG_WORD = re.compile(r"[A-Za-z0-9+]{16,}", re.ASCII)
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")


def looks_random(word: str) -> bool:
    """Whether a run of letters has capitals as often as a generated key has."""
    if len(word) < 16:
        return False
    capitals = sum(map(str.isupper, word)) / max(sum(map(str.isalpha, word)), 1)
    return 0.3 < capitals < 0.85 and len(_CASE_CHANGE.findall(word)) >= len(word) // 12 + 1


def replace_secrets(text: str, replacement: Callable[[str], str]) -> str:
    """`text` with each secret that its name or its form gives away replaced."""

    if not (hint := _HINT.search(text.lower())):
        return text
    pieces: list[str] = []
    done = 0
    for match in _SECRET.finditer(text, max(hint.start() - _HINT_REACH, 0) * text.isascii()):
        start = match.start(match.lastgroup or 0)
        pieces += text[done:start], replacement(text[start : match.end()])
        done = match.end()
    return "".join(pieces) + text[done:]


def mask_secrets(line: str, start: int = 0, end: int | None = None) -> str:
    """A raw line, or a part of it, that is fit to show: also without runs that could be a key."""

    def mask_key(match: re.Match[str]) -> str:
        word = match[0]
        mixed = not word.isdigit() and sum(map(str.isdigit, word)) >= 2
        return _blank(word) if mixed or looks_random(word) else word

    # A part is cut out afterwards, since only the whole line shows what is secret in it.
    blanked = replace_secrets(line, _blank)
    blanked = _BASE64.sub(lambda run: _blank(run[0]) if looks_random(run[0]) else run[0], blanked)
    blanked = _LONG_WORD.sub(mask_key, blanked)
    return re.sub("\0+", MASK, blanked[start:end])


def secret_words(line: str) -> set[str]:
    """The runs of letters and digits that masking takes out of a raw line altogether."""
    masked = mask_secrets(line)
    return set(WORD.findall(line)).difference(WORD.findall(masked)) if masked != line else set()


def _blank(secret: str) -> str:
    return "\0" * len(secret)
