"""The tuned numbers of `replay`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """A replay's span is the time from its first member to its last."""

    # Candidates, if no events are given
    bin_width: float = 0.01
    """Seconds, unless the recording's frames are longer."""
    reach: float = 0.15
    """Seconds on each side within which members count as active together."""
    levels: tuple[float, float] = (0.5, 1.5)
    """Standard deviations of coactivity at a candidate's edges, and at its peak."""
    padding: float = 0.25
    """Seconds added at each end. A tight event would cut a slow replay."""
    fewest_units: int = 4
    """Active members of a candidate. Fewer have too few orders for p to reach 0.05."""

    # The line fit
    shortest: tuple[float, float] = (0.04, 0.04)
    """The least span, in seconds and as a share of the event. A shorter one is mere synchrony."""
    longest: float = 1.2
    """The greatest span, in lengths of the event."""
    span_step: float = 1.2
    """The factor between the spans that are tried."""
    error: tuple[float, float] = (0.01, 0.05)
    """A member's standard deviation about the line: seconds, and a share of the span."""
    outliers: float = 0.2
    """The share of active members that keep no time with the line."""
    permutations: tuple[int, ...] = (49, 150, 800)
    """Drawn in these batches, for as long as the event may be significant."""
