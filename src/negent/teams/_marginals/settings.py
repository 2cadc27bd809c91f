"""The tuned numbers of `marginals`."""

from dataclasses import dataclass, field

from negent.teams.inference.settings import QuerySettings, TemperingSettings


@dataclass(frozen=True)
class Settings(TemperingSettings):
    """Errors are means, over the variables, of the largest standard error of a probability."""

    ladders: int = 4
    """Independent ladders: the fewest whose spread gives a usable error."""
    good_enough: tuple[float, int] = (0.001, 256)
    """Error at which a run stops early, after so many rounds, before which it is too rough."""
    converged: float = 0.01
    """Error up to which a run counts as converged: a percentage point."""
    batch: tuple[int, int] = (2**23, 32)
    """Most table entries and rounds between looks at the clock."""
    loopy_work: tuple[int, int, int] = (2**27, 20, 300)
    """Table entries for loopy beliefs to visit, within a least and most of sweeps."""
    loopy_limit: float = 2e9
    """Nanoseconds that those sweeps may take. They do not heed the clock, so that runs repeat."""
    loopy_damping: float = 0.2
    """Their damping: light, since those that need more are seldom right."""
    loopy_changes: tuple[float, float] = (1e-6, 1e-4)
    """They stop when none moves by the first, and are used if the mean moves by less. 0 is off."""
    weighted_round: int = 1024
    """Draws in a round of likelihood weighting: about as long as a round of tempering."""
    pilot: tuple[int, float] = (16, 8.0)
    """Rounds of likelihood weighting that are always done (0 is off), and the effective draws they
    must give. Below about one in 2,000, tempering is as precise in the same time."""
    queries: QuerySettings = field(default_factory=QuerySettings)
    """How the exact sums for chosen variables and for cases are done."""
    draws: tuple[int, int] = (1024, 10)
    """Exact draws to start a search for the likeliest values from; and the repeats that show the
    commonest draw to be more than luck."""
    block: int = 256
    """Combinations of values that one step of that search compares."""
    idle_sweeps: int = 3
    """Sweeps of random blocks without a gain, after which that search ends."""
    round_work: int = 4000
    """The `work` of `solve` that a round of tempering stands for: some milliseconds."""
