"""Categories that a token joins by how it is written, not by being listed."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import compress

import numpy as np

from negent.core.arrays import Ints32
from negent.patterns.expressions import Expression
from negent.patterns.text.tokens import normalised

BUILT_IN: dict[str, Callable[[str], object]] = {
    "WORD": re.compile(r"[^\W\d_]").match,
    "NUMBER": re.compile(r"\d+(?:[.,]\d+)*").fullmatch,
    "PUNCT": re.compile(r"[\W_]").match,
    "TITLE": lambda token: token[0].isupper(),
    "UPPER": str.isupper,
    "LOWER": str.islower,
}
EXACT, REGEX = "=", "/"
"""A shape is the name of a built-in, or one of these signs and then a text or an expression."""


def shape_test(shape: str) -> Callable[[str], object]:
    return Expression(shape[1:]) if shape.startswith(REGEX) else BUILT_IN[shape]


def classify(
    names: Sequence[str], shapes: Mapping[str, int]
) -> tuple[Ints32, list[tuple[int, ...]]]:
    """The class of each token text, and the categories of each class."""
    names = list(map(normalised, names))
    categories: list[tuple[int, ...]] = [()] * len(names)
    for shape, category in shapes.items():
        if not shape.startswith(EXACT):
            for index in compress(range(len(names)), map(shape_test(shape), names)):
                categories[index] += (category,)
    if exact := {shape[1:]: n for shape, n in shapes.items() if shape.startswith(EXACT)}:
        for index in compress(range(len(names)), map(exact.__contains__, names)):
            categories[index] += (exact[names[index]],)
    classes = {row: number for number, row in enumerate(dict.fromkeys(categories))}
    return np.fromiter(map(classes.__getitem__, categories), np.int32, len(names)), list(classes)
