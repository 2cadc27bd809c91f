"""The tuned numbers of `bursts`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """A window is the time within which units count as active together."""

    windows: tuple[float, int] = (0.025, 9)
    """Seconds of the shortest, as in a ripple, and how many doubling ones are tried."""
    fewest_windows: int = 8
    """In a recording. With fewer, no unit's chance of being active is known."""
    reach: int = 2
    """Bins on each side of a window's middle: its edges are placed to a fifth of its length."""
    false_rate: float = 0.05
    """The share of bursts that independent units may give."""
    surest: float = 7.0
    """Nats by which Simes's test must show any burst: that share, over 9 windows and 5 shifts."""
    edge: float = 1.0
    """Standard deviations above the usual coactivity at which a burst begins and ends."""
    rounds: int = 4
    """Times that the usual coactivity is measured again, between the bursts. Without that, a
    culture that bursts half the time would lose the tails."""
    reverberation: float = 0.03
    """The longest gap within a burst, as a share of the usual silence between bursts."""
