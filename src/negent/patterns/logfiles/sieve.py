"""For logs in which most lines are distinct, through names or ids that hold no digit.

To the network all words outside its vocabulary are one symbol. So shapes that differ only in such
words can be one shape, provided that a template takes it; the others are left for the learner.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from negent.patterns.logfiles._sieving import fold_unknown
from negent.patterns.logfiles.header_fields import LEVEL_OF
from negent.patterns.logfiles.model import LogModel, message_of
from negent.patterns.logfiles.scanning import Scan, as_array

_MAX_VERDICTS = 100_000
_LEVELS = b" ".join(form for word in LEVEL_OF for form in (word, word.title(), word.upper()))
_GROUP = re.compile(rb"\[[^\[\]]*\]")


class Sieve:
    """Merges shapes by what `model` knows now, whatever it learns later. `texts` add words."""

    def __init__(self, model: LogModel, texts: Iterable[bytes]) -> None:
        self._model = model.copy()
        constants = {word for learned in model.templates.values() for word in learned.constants}
        words = as_array(b"\n".join([*texts, *map(str.encode, constants), _LEVELS, b""]))
        self._vocabulary = np.zeros(1 << len(words).bit_length() + 1, np.uint64)
        fold_unknown(words, self._vocabulary, True, np.empty_like(words))
        self._fits: dict[bytes, bool] = {}
        self._known_messages: dict[str, bool] = {}

    def __call__(self, scan: Scan) -> Scan:
        text = as_array(b"\n".join([*scan.shapes, b""]))
        folded = np.empty_like(text)
        coarse = (
            folded[: fold_unknown(text, self._vocabulary, False, folded)].tobytes().split(b"\n")
        )
        coarse.pop()
        if len(self._fits) > _MAX_VERDICTS:
            self._fits.clear()
            self._known_messages.clear()
        if unjudged := list(set(coarse).difference(self._fits)):
            self._judge(unjudged)
        fits = self._fits
        kept = [new if fits[new] else old for old, new in zip(scan.shapes, coarse, strict=True)]
        numbers = {shape: number for number, shape in enumerate(dict.fromkeys(kept))}
        renumbered = np.fromiter(map(numbers.__getitem__, kept), np.int32, len(kept))
        return replace(scan, shapes=list(numbers), shape_of=renumbered.take(scan.shape_of))

    def _judge(self, shapes: list[bytes]) -> None:
        model, known = self._model, self._known_messages
        headers = model.split_headers(shapes)
        texts = [message_of(*pair)[1] for pair in zip(shapes, headers, strict=True)]
        new = list(set(texts).difference(known))
        matches = model.match([model.tokenise(text).tokens for text in new])
        known |= {text: match is not None for text, match in zip(new, matches, strict=True)}
        for shape, header, text in zip(shapes, headers, texts, strict=True):
            # Outside brackets, a header's unknown word could have ended it elsewhere.
            self._fits[shape] = known[text] and b"\4" not in _GROUP.sub(b"", shape[: header.end])
