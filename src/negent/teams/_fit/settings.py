"""The tuned numbers of `fit`."""

from dataclasses import dataclass, field

from negent.teams.inference.settings import QuerySettings


@dataclass(frozen=True)
class Settings:
    """A round is one expectation and one maximisation."""

    prior: float = 0.1
    """Cases added to each entry's count: enough that nothing is impossible, and little else."""
    rounds: int = 200
    """The most rounds."""
    tolerance: float = 1e-5
    """The gain of a round, in nats an observed cell, below which the tables count as settled."""
    starts: int = 4
    """Random starts, where a variable with children is never observed; there are local optima."""
    case_entries: int = 2**22
    """Table entries up to which a case by itself is summed exactly: some 20 ms in each round."""
    block: int = 256
    """Past that, the entries of a message within a block of Gibbs sampling."""
    sampled_rounds: tuple[int, int] = (15, 15)
    """With sampled cases there is no gain to watch: rounds to settle, and rounds to average."""
    queries: QuerySettings = field(default_factory=QuerySettings)
    """How the exact sums are done."""
