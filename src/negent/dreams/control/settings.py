"""The tuned numbers of a plant's controller. Sizes are in standard deviations of the log."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """For contributors and ablations; users tune nothing."""

    beyond: float = 0.3
    """A control may leave its range in the log by this share of it, unless it met a stop there."""
    stop: float = 0.005
    """A control that spent this share of the log at its very lowest or highest has a stop there."""
    levels: int = 9
    """Of each control, at which step tests measure its curve. 1 leaves it straight."""
    bend: float = 4.0
    """The curve's slope stays within this factor of that in the middle, and keeps its sign."""
    settled: float = 0.04
    """A forecast ends once a step response has slowed to this share of its fastest,"""
    horizon: int = 12
    """or at this many times the time to its fastest: an integrator never settles."""
    ahead: tuple[int, int] = (16, 200)
    """Decisions in a forecast. For a slower plant, a decision is made every few steps."""
    agreed: float = 0.7
    """The share of the members that must agree on which way a tracked output answers."""

    dreams: int = 8
    """In which each candidate is tried. Each has another member, loads and set points."""
    episodes: int = 4
    """Set points in a dream. Each lasts for one forecast."""
    load: float = 0.25
    """A step added to the controls in each episode, so that a quiet log teaches loads too."""
    gain_error: float = 1.2
    """Dreams differ from their members by up to this factor in gain,"""
    delay_error: float = 0.1
    """and by this share of the dead time plus one step, so that the tuning is robust."""
    candidates: int = 24
    rounds: int = 4
    """Of random search. Each tries `candidates` in a box about the best so far, half as wide."""
    travel: float = 1.4
    """The controls may travel this many times as far as those of the best PI in the same dreams."""
    thrift: float = 0.05
    """Below that, 1% more travel must gain this many percent of the error."""

    kept: float = 0.995
    """The margin to a limit covers this share of the dreamed readings under a steady set point."""
    margin: tuple[float, float] = (0.01, 0.1)
    """Its least and most, as shares of the output's range in the log."""
    replayed: int = 4000
    """The last so many decisions of the log are dreamed again for the report."""
