"""The tuned numbers of `motifs`. Those of its regimes and chunks belong to the engines."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """By stage: passages, grammar, parsing, phases, waveform and faults."""

    brief: float = 0.25
    """A visit under this share of its usual length is only the way to the next regime. 0: off."""
    quick: float = 0.1
    """The share that is enough where that step is known. Less is the lag of the sensors."""
    short_visits: float = 0.25
    """No usual length is taken as more than this quantile of all visits: steps may be uneven."""

    chunks: bool = True
    """Whether the pattern network's chunks are the first guess at the cycles."""
    common_anchors: int = 2
    """How many of the commonest symbols to try as a beginning. Rest is usually one of them."""
    no_cuts: bool = True
    """Whether to try the sequence whole."""
    trial_visits: int = 2000
    """The visits on which the ways of cutting compete, to bound the time."""
    tie: tuple[float, float] = (5.0, 0.03)
    """The nats, and the share of the code, by which a later way must beat an earlier one."""
    rounds: int = 40
    """Of refinement at most. Each splits or joins one cycle."""
    least_runs: int = 3
    """Sound runs that a cycle needs, and half of those that a join needs: two may be chance."""
    rare: float = 0.25
    """Under this share of its runs, a variant of a cycle is a fault, and a compound is split."""
    split: bool = True
    """Whether a cycle that is made of others is split."""
    join: bool = True
    """Whether pieces that are bound together are joined."""
    bound: float = 0.8
    """A piece is bound to the one that follows it this often; faults take the rest."""

    fault_rate: float = 0.1
    """The prior share of runs with one edit."""
    loose_prior: float = 0.1
    """The pseudo-count of a symbol outside every cycle: low, so that an edit is preferred."""

    covered: tuple[float, float] = (0.6, 0.9)
    """Phases are tried if cycles cover less of the visits: with few regimes, and with many."""
    many_regimes: int = 12
    """More regimes than this are more likely slices of one motion than states of a machine."""
    least_phase: float = 2.0
    """Rows that a phase must last on average, or it is noise."""
    phase_margin: float = 0.1
    """The share of visits by which phases must cover more than regimes, which are plainer."""

    periodic: float = 0.2
    """How far the autocorrelation must rise at some lag for a waveform to be tried. Over 2: off."""
    first_peak: float = 0.6
    """The first lag that rises by this share of the most is tried too: multiples rise as well."""
    least_period: int = 8
    """Rows. A shorter waveform is noise, or a zigzag."""
    templates: int = 24
    """Stretches that compete to be the first template."""
    rhythm: float = 3.0
    pause: float = 0.45
    """A step between repeats costs `rhythm` x ln(step / period) squared, up to that of `pause`."""
    least_match: float = 0.15
    """The correlation under which a beat is no repeat, as in a pause."""
    alike: float = 0.8
    """The median correlation with the mean repeat that makes a trace one waveform."""
    nearly: float = 0.8
    """The shortest period wins that explains this share of what the best one does."""
    agree: float = 0.03
    """Regimes are kept if they count as many runs as the waveform, to within this share or one."""

    long: float = 3.0
    """A step lasts too long past this many times its median, if it does not vary much."""
    points: int = 32
    """The means that stand for a run's shape."""
    recurring: float = 0.05
    """The share of runs that may be near an odd one."""
    odd: float = 0.5
    least_odd: float = 0.03
    """A run is odd at 1 + `odd` x ln(runs) usual distances, and `least_odd` deviations or more."""
    loose_is_normal: float = 0.25
    """Loose symbols are no surprise if they follow this share of the cycles."""
    touching: bool = True
    """Whether loose symbols join the faulty run that they touch, as one surprise."""
    rare_sequel: float = 0.03
    """Two cycles are in a rare order under this share of the first's sequels. 0: off."""
    below_chance: float = 0.125
    """They must also be under this share of their count by chance: one may be rare itself."""
