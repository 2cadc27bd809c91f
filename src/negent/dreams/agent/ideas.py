"""Ideas: plans that were found in a lucid dream and held up in every member's world."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from negent.core.arrays import Array, Floats, Floats32
from negent.dreams.agent.portable import Encoder

# The keys of a model file, in the order of an idea's fields.
_FACTS = {
    "kind": str,
    "step": int,
    "gain": float,
    "e_world": float,
    "e_dream": float,
    "episode_seed": int,
}
_TABLES = "approach", "actions", "dreamed", "happened"


class Idea(NamedTuple):
    kind: str
    """`explore` (to get somewhere new) or `reward` (to do better than the policy)."""
    step: int
    """The real steps taken when it was found."""
    gain: float
    """By how much it beat the policy in the least convinced member."""
    e_world: float
    e_dream: float
    """The highest energies on its way."""
    episode_seed: int
    approach: Floats32
    """The action at each step from that episode's reset to the idea's start."""
    actions: Floats32
    """One for each decision."""
    dreamed: Floats
    """The start, and the state that was dreamed after each decision."""
    happened: Floats
    """The same as it really went, for as long as the idea was followed."""


def remember(ideas: list[Idea], idea: Idea, most: int) -> list[Idea]:
    """The ideas and a new one, less the oldest of its kind if there are `most` of those."""
    same = [old for old in ideas if old.kind == idea.kind]
    return [old for old in ideas if len(same) < most or old is not same[0]] + [idea]


def store_ideas(ideas: list[Idea]) -> tuple[dict[str, Array], list[dict[str, Any]]]:
    """The arrays and the metadata of a model file."""
    arrays: dict[str, Any] = {
        f"ideas.{index}.{key}": table
        for index, idea in enumerate(ideas)
        for key, table in zip(_TABLES, idea[len(_FACTS) :], strict=True)
    }
    return arrays, [dict(zip(_FACTS, idea, strict=False)) for idea in ideas]


def restore_ideas(
    arrays: Mapping[str, Array], facts: list[dict[str, Any]], encoder: Encoder
) -> list[Idea]:
    """The inverse of `store_ideas`."""
    ideas = []
    for index, fact in enumerate(facts):
        values: list[Any] = [kind(fact[key]) for key, kind in _FACTS.items()]
        tables = [arrays[f"ideas.{index}.{key}"] for key in _TABLES]
        widths = [(encoder.action_columns,)] * 2 + [(encoder.columns,)] * 2
        if [t.shape[1:] for t in tables] != widths or len(tables[2]) != len(tables[1]) + 1:
            raise ValueError(f"idea {index} does not fit the agent's spaces")
        ideas.append(Idea(*values, *tables))
    return ideas


class Recollection:
    """Decodes stored ideas: those that pass nearest to a state offer what they did next."""

    def __init__(self, ideas: list[Idea], unit: Floats, length: int) -> None:
        self._unit = unit
        moments = [
            (idea.dreamed[start], idea.actions[start : start + length])
            for idea in ideas
            if idea.kind == "reward"
            for start in range(len(idea.actions) - length + 1)
        ]
        self._states = np.array([state for state, _ in moments]).reshape(-1, len(unit)) / unit
        self._sequels = [sequel for _, sequel in moments]

    def offers(self, state: Floats, count: int) -> list[Floats32]:
        distances = np.square(self._states - state / self._unit).sum(1)
        return [self._sequels[row] for row in np.argsort(distances)[:count]]
