"""For logs in which most lines are distinct, through names or ids that hold no digit.

To the network all words outside its vocabulary are one symbol. So lines that differ only in such
words can be masked alike, provided that a template takes them; the others are left for the learner.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from negent.core.arrays import Array, Ints32
from negent.patterns.logfiles._sieving import fold_unknown
from negent.patterns.logfiles.header_fields import LEVEL_OF
from negent.patterns.logfiles.model import LogModel, message_of
from negent.patterns.logfiles.scanning import Scan, as_array, lines_at

_MAX_VERDICTS = 100_000
_LEVELS = b" ".join(form for word in LEVEL_OF for form in (word, word.title(), word.upper()))
_GROUP = re.compile(rb"\[[^\[\]]*\]")


class Sieve:
    """Merges lines by what `model` knows now, whatever it learns later. `texts` add words."""

    def __init__(self, model: LogModel, texts: Iterable[bytes]) -> None:
        self._model = model.copy()
        constants = {word for learned in model.templates.values() for word in learned.constants}
        words = b" ".join([*texts, *map(str.encode, constants), _LEVELS, b"\n"])
        self._vocabulary = np.zeros(1 << len(words).bit_length() + 1, np.uint64)
        self._fold(words, np.zeros(1, np.int32), learn=True)
        self._fits: dict[bytes, bool] = {}
        self._known_messages: dict[str, bool] = {}

    def __call__(self, scan: Scan) -> Scan:
        folded, digests = self._fold(scan.packed, scan.masked_starts)
        _, firsts, coarse_of = np.unique(digests, return_index=True, return_inverse=True)
        coarse = lines_at(folded, scan.masked_starts[firsts])
        if len(self._fits) > _MAX_VERDICTS:
            self._fits.clear()
            self._known_messages.clear()
        if unjudged := list(set(coarse).difference(self._fits)):
            self._judge(unjudged)
        fits = np.array([self._fits[masked] for masked in coarse], np.bool_)[coarse_of]
        # Each line is now read from its first twin's folded copy, or else from its own place.
        starts = np.where(
            fits, scan.masked_starts[firsts[coarse_of]], scan.masked_starts + len(folded)
        )
        starts, kept, renumbered = np.unique(starts, return_index=True, return_inverse=True)
        codes = np.where(fits, digests, scan.codes)[kept]
        masked_of = renumbered.astype(np.int32).take(scan.masked_of)
        packed = folded + scan.packed
        return replace(scan, packed=packed, masked_starts=starts, masked_of=masked_of, codes=codes)

    def _fold(self, text: bytes, starts: Ints32, learn: bool = False) -> tuple[bytes, Array]:
        folded, digests = np.zeros(len(text), np.uint8), np.empty(len(starts), np.uint64)
        fold_unknown(as_array(text), starts, self._vocabulary, learn, folded, digests)
        return folded.tobytes(), digests

    def _judge(self, masked_lines: list[bytes]) -> None:
        model, known = self._model, self._known_messages
        headers = model.split_headers(masked_lines)
        texts = [message_of(*pair)[1] for pair in zip(masked_lines, headers, strict=True)]
        new = list(set(texts).difference(known))
        matches = model.match([model.tokenise(text).tokens for text in new])
        known |= {text: match is not None for text, match in zip(new, matches, strict=True)}
        for masked, header, text in zip(masked_lines, headers, texts, strict=True):
            # Outside brackets, a header's unknown word could have ended it elsewhere.
            self._fits[masked] = known[text] and b"\4" not in _GROUP.sub(b"", masked[: header.end])
