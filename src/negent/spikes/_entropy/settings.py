"""The tuned numbers of `entropy`. None changes a value; they choose how, and whether, to count."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    word_cost: float = 0.2
    """Coincidences that take as long as one 64-bit word of the popcount method."""
    quick: float = 1e6
    """Coincidences below which nothing is worth compiling a second kernel."""
    clipped_share: float = 0.01
    """The share of spikes lost to binary bins from which the user is told."""
    few_levels: int = 8
    alone_share: float = 0.05
    """A series of more than `few_levels` values is refused if more than this share of samples are
    alone in their state. Its bias then differs by direction more than its transfer does."""
    few_alone: int = 100
    """So many lone samples are always let pass, so that short examples can be worked."""
