"""The tuned numbers of `simulate`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """For contributors and ablations; users tune nothing."""

    warm_up: int = 20
    """The rows that are read by default."""
    encoded: int = 200
    """The last so many steps of a warm-up give the state. Older ones only add model errors."""
    rest: int = 2000
    """Steps under the first controls that bring an output with no reading to rest."""
    beyond: float = 0.05
    """A value is lucid once it leaves its range in the log by this share of that range."""
    blocks: int = 20
    """The log is cut into so many, and alternate ones tell how far new steps lie from old ones."""
    familiar: tuple[float, float] = (0.95, 2.0)
    """A waking step is nearer to the log than this quantile of those; a lucid one is further off
    than so many times the 99% quantile."""
    near: float = 0.1
    """Standard deviations. So near to a logged step, a step is always familiar."""
    agreed: tuple[float, float] = (1.0, 3.0)
    """The members' spread, over the held-back error, that ends waking and that begins lucid."""
