"""Tuned numbers of the methods that several jobs share. Each job's `Settings` extends them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MoveSettings:
    """The moves of a local search on a problem with sums."""

    longest_swap: int = 6
    """Most variables in a swapped stretch: about a week of a roster. 0 turns swaps off."""
    stretch_share: float = 0.3
    """Share of the swaps that take a stretch, which cost more and are accepted less often."""


@dataclass(frozen=True)
class AnnealingSettings(MoveSettings):
    """The scale of costs, read from each variable's gap to its next best value at a minimum."""

    penalty: float = 2.0
    """Cost of a forbidden entry, in largest soft costs: never worth it, yet it can be crossed."""
    gap_percentiles: tuple[float, float] = (10, 90)
    """The gaps that count as small and as large; the extremes are often outliers."""
    gap_shares: tuple[float, float] = (0.15, 0.35)
    """Last and first temperature, in those gaps: the one is seldom climbed, the other often."""


@dataclass(frozen=True)
class TemperingSettings(MoveSettings):
    """Parallel tempering with block Gibbs steps."""

    collapse_limit: int = 64
    """Entries of the largest message in summing variables out beforehand. 0 turns that off."""
    block_limits: tuple[int, int] = (4, 128)
    """Entries of a message in small blocks, which are quick, and in large ones, which mix."""
    blocks: tuple[int, int] = (32, 2**20)
    """Most random blocks of one kind, and most entries in them: variety, for a short set-up."""
    large_blocks: int = 2**22
    """Entries of all tables and messages up to which large blocks pay within a usual run."""
    doubt_sweeps: tuple[int, float] = (20, 0.3)
    """Sweeps and damping of the rough loopy beliefs that say which variables are in doubt."""
    doubt_chance: tuple[float, float] = (0.2, 5.0)
    """Chance to be in a block of doubtful variables: at least, and more for each unit of doubt."""
    least_block_share: float = 0.1
    """Work of the worst kind of block beside the best, so that it can still prove itself."""
    rungs: tuple[int, int] = (24, 48)
    """Chains in a ladder at first, and at most: a state needs longer to climb more."""
    round_entries: int = 2**22
    """Table entries in a round of a ladder, which limits the rungs of a large problem."""
    rung_gap: float = 0.7
    """Minus ln of the chance that neighbours swap. A half gives most round trips (Syed et al.)."""
    first_stage: int = 8
    """Rounds before the rungs are first spaced anew, enough for a rough rate of swaps."""
    coldest_share: float = 0.5
    """Extra work of the coldest chain beside the whole ladder's: only its states are tallied."""


@dataclass(frozen=True)
class QuerySettings:
    """Exact sums over the part of a network that a question needs. Work is in table entries."""

    prunes: bool = True
    """Whether to drop the variables that cannot matter."""
    orders: tuple[int, float, float] = (24, 10_000, 4.0)
    """Most elimination orders to try; the least work that a try takes; and the search ends when
    it has taken the work of the sums divided by this."""
    lanes: tuple[int, int, int] = (2**18, 32, 128)
    """Message entries of a batch of cases that suit the cache, within the fewest cases that fill
    the vector units and the most that still gain."""
    batch_gain: float = 8.0
    """How many times less an entry costs in a large batch than in a case by itself. 0 is off."""
    case_work: float = 40_000
    """What planning and starting a case by itself costs."""
    threaded_work: float = 2**24
    """The work of one task, in a batch's entries: about 10 ms, far above a thread's start."""
