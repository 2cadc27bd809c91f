"""The distinct masked lines met so far. All work but folding is done once for each of them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bytes, Ints32
from negent.patterns.induction.slot_tokens import Tokens
from negent.patterns.logfiles.header_fields import Field
from negent.patterns.logfiles.layout import Span, form_of, widen
from negent.patterns.logfiles.model import LogModel, message_of
from negent.patterns.logfiles.neurons import Winner
from negent.patterns.logfiles.records import form_of_line, may_have_header
from negent.patterns.logfiles.scanning import Scan, lines_at
from negent.patterns.logfiles.settings import HeaderSettings
from negent.patterns.logfiles.tokens import UNIT, Message

MAX_MESSAGES, MAX_MASKED_LINES, MAX_TABLE_BYTES = 20_000, 60_000, 1 << 23
"""Past any of these, the table is emptied into the templates' tallies, which bounds the memory."""
MOST_ROOM = 4
"""The factor by which these grow for a log of many templates."""

_HEADER_WORDS = 2000
_UNIT = re.compile(rf"\x01 +({UNIT}\b\.?)".encode())


class Placement(NamedTuple):
    """A message in its template: the spans and the tokens of the regions between constants."""

    template: int
    regions: list[Span]
    fillers: tuple[Tokens, ...]


class MaskedLines:
    """Numbers masked lines, and holds the header, the kind and the message of each."""

    def __init__(self, model: LogModel, settings: HeaderSettings) -> None:
        self.model, self.settings = model, settings
        self.room = 1
        """What the limits are multiplied by."""
        self.clear()

    def clear(self) -> None:
        self.numbers: dict[bytes, int] = {}
        self.masked_lines: list[bytes] = []
        self.headers: list[Field] = []
        self.forms = np.zeros((0, 3), np.int16)
        self.levels: Bytes = np.zeros(0, np.uint8)
        self._texts: list[str] = []
        self._messages: dict[str, Message | None] = {}
        self._placements: dict[str, Placement] = {}
        self._placed_with = self.model.templates
        self._template_texts: dict[int, str] = {}
        self._bytes = 0
        self._codes, self._coded = np.array([2**64 - 1], np.uint64), np.array([-1], np.int32)

    def __len__(self) -> int:
        return len(self.masked_lines)

    @property
    def is_full(self) -> bool:
        sizes = len(self._messages), len(self), self._bytes
        limits = MAX_MESSAGES, MAX_MASKED_LINES, MAX_TABLE_BYTES
        return any(size > self.room * limit for size, limit in zip(sizes, limits, strict=True))

    def number_scan(self, scan: Scan, learn: bool) -> Ints32:
        """`number`, in which the masked lines of earlier scans are known by their hashes."""
        at = np.searchsorted(self._codes, scan.codes)
        numbers = np.where(self._codes[at] == scan.codes, self._coded[at], np.int32(-1))
        if len(new := np.flatnonzero(numbers < 0)):
            numbers[new] = self.number(lines_at(scan.packed, scan.masked_starts[new]), learn)
            new = new[np.argsort(scan.codes[new])]
            self._codes = np.insert(self._codes, at[new], scan.codes[new])
            self._coded = np.insert(self._coded, at[new], numbers[new])
        return numbers

    def number(self, masked_lines: Sequence[bytes], learn: bool) -> Ints32:
        """Number distinct masked lines. With `learn`, new ones teach the model their headers."""
        if new := [masked for masked in masked_lines if masked not in self.numbers]:
            lessons = list(map(may_have_header, new)) if learn else []
            headers = self.model.split_headers(new, lessons, self.settings)
            forms = np.array(list(map(form_of_line, new, headers)), np.int16)
            texts = [message_of(*pair)[1] for pair in zip(new, headers, strict=True)]
            self._texts += texts
            self._messages |= dict.fromkeys(set(texts).difference(self._messages))
            self.forms = np.concatenate([self.forms, forms])
            self.levels = np.append(self.levels, np.array([h.level for h in headers], np.uint8))
            self.headers += headers
            self.numbers |= {masked: number for number, masked in enumerate(new, len(self))}
            self.masked_lines += new
            self._bytes += sum(map(len, new))
        return np.fromiter(map(self.numbers.__getitem__, masked_lines), np.int32, len(masked_lines))

    def framing_words(self) -> set[bytes]:
        """The units, and the words of headers but for those so rare that they may be ids."""
        headers = (
            masked[: h.end] for masked, h in zip(self.masked_lines, self.headers, strict=True)
        )
        counts = Counter(word for header in headers for word in header.split())
        units = _UNIT.findall(b"\n".join(self.masked_lines))
        return {*units, *(word for word, _ in counts.most_common(_HEADER_WORDS))}

    def message(self, masked: int) -> Message:
        text = self._texts[masked]
        if (message := self._messages[text]) is None:
            message = self._messages[text] = self.model.tokenise(text)
        return message

    def text_of(self, template: int) -> str:
        """A template's text, which widens as lines are placed."""
        if template not in self._template_texts:
            self._template_texts[template] = self.model.templates[template].text
        return self._template_texts[template]

    def unplaced(self, masked_lines: Iterable[int]) -> list[int]:
        """Those masked lines that are not yet known to fit a template."""
        return [masked for masked in masked_lines if self._texts[masked] not in self._placements]

    def place(self, masked_lines: Sequence[int]) -> list[Placement]:
        """Match lines that the model has learned, and widen their templates' text to fit them."""
        if self._placed_with is not self.model.templates:
            self._placements, self._placed_with = {}, self.model.templates
        messages = {
            self._texts[masked]: self.message(masked) for masked in self.unplaced(masked_lines)
        }
        distinct = list({message.tokens: None for message in messages.values()})
        matches = dict(zip(distinct, self.model.match(distinct), strict=True))
        if messages:
            self._template_texts = {}
        placements = {}
        regions: dict[int, set[tuple[str, ...]]] = {}
        for text, message in messages.items():
            match = matches[message.tokens]
            assert match is not None, "the learner's templates take all that it has seen"
            placement = placements[text] = _placement(message, match)
            texts = tuple([message.text[start:end] for start, end in placement.regions])
            regions.setdefault(match.template, set()).add(texts)
        for template, rows in regions.items():
            learned = self.model.templates[template]
            forms = [sorted(set(map(form_of, set(column)))) for column in zip(*rows, strict=True)]
            known = learned.forms or [column[0] for column in forms]
            learned.forms = [reduce(widen, *pair) for pair in zip(forms, known, strict=True)]
        self._placements |= placements
        return [self._placements[self._texts[masked]] for masked in masked_lines]


def _placement(message: Message, match: Winner) -> Placement:
    constants = match.constants
    starts = [0, *[message.ends[at] for at in constants]]
    ends = [*[message.starts[at] for at in constants], len(message.text)]
    edges = zip([-1, *constants], [*constants, len(message.tokens)], strict=True)
    fillers = [message.tokens[before + 1 : after] for before, after in edges]
    return Placement(match.template, list(zip(starts, ends, strict=True)), tuple(fillers))
