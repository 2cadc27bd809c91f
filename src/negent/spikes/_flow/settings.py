"""The tuned numbers of `flow`, and a switch for each stage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    wild_share: float = 0.005
    wild_ranges: float = 10.0
    """A value is missing if it lies `wild_ranges` times the signal's range outside that range,
    taken without `wild_share` at each end. One -9999 would otherwise hold all the variance."""
    trend_degree: int = 3
    """Of the polynomial in time that is taken out. A cubic follows warming up and settling."""
    most_cycles: int = 12
    """Steady cycles that are taken out: enough for mains hum or a day, with harmonics."""
    rows_per_cycle: int = 100
    """Rows for each cycle taken out, as each costs four degrees of freedom."""
    cycle_height: float = 50.0
    """Times the median power nearby that make a peak a cycle. Noise stays under 30."""
    cycle_bins: int = 64
    """Frequencies in that median."""
    drift_bins: int = 16
    """The lowest frequencies, whose median gives the power of a drift. A cycle fills four."""
    least_variance: float = 1e-8
    """The share of its variance below which a signal is only a trend, or a copy of another."""
    longest_history: int = 32
    """Rows of a target's own past, from which AIC chooses. Filtered signals need tens."""
    rows_per_history: int = 20
    """Rows for each of those, so that a short table is not overfitted."""
    least_kept: float = 0.25
    """The share of a target's rows that asking for complete pasts must leave."""
    entry_level: float = 0.05
    """The corrected p below which a source is conditioned on (Novelli et al. 2019)."""
    ridge: float = 1e-11
    """Added to each variance, so that signals which add up to another can be solved for."""
    unit_root_cost: float = 17.7
    """What a target's own level must add to the chi-squared to be used: the square of the 5%
    point of the Dickey-Fuller test with a cubic trend. Random walks fool the test without it."""
    robust_below: float = 0.05
    """The p below which the Gaussian test is widened, if target and source are restless at the
    same times or frequencies. That takes a pass over the rows, and a larger p is no edge anyway."""
    neighbours: int = 16
    """The k of KSG. Its usual 4 has less bias but more variance, and a test minds only that."""
    tied_share: float = 0.1
    """KSG takes a signal with its trend if this share of it is one value, as in a switch. Taking
    a trend off would rank those rows by time, and so join all such signals."""
    shifts: int = 64
    """Shifted copies of a source that give the mean and spread of KSG with no edge."""
    shift_margin: float = 0.1
    """The least shift, as a share of the rows, so that no copy keeps the edge."""
    relayed_below: float = 0.05
    """The p below which KSG tests again, given the present of the parents that act within a row.
    A larger p is no edge either way."""
    block_rows: int = 1024
    most_blocks: int = 8
    """KSG is quadratic, so it is averaged over up to `most_blocks` of up to `block_rows`."""
