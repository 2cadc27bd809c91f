"""The tuned numbers of `sequences`. A window is a template's length; a mass is about a spike."""

from dataclasses import dataclass
from typing import NamedTuple


class Round(NamedTuple):
    """One round of EM: the `blur` in windows, the nats that a bump of a template must gain (its
    `gate`), and the nats by which weak events are favoured (its `leniency`).
    """

    blur: float
    gate: float
    leniency: float


@dataclass(frozen=True)
class Settings:
    """A stage is switched off by its flag, or by a count of 0."""

    # Activity
    dense_share: float = 0.3
    """Traces with a larger share of non-zero cells are raw fluorescence, not yet deconvolved."""
    transient: tuple[float, float] = (0.1, 1.5)
    """The least autocorrelation that shows a decay, and a rise's least standard deviations."""
    normalise: bool = True
    """Divide each unit's spikes by its Fano factor, so that a burst weighs about one."""
    precision: int = 12
    """Parts of a window: the stretch of a Fano factor, and how finely an event is placed."""
    least_background: float = 0.1
    """The share of a unit's rate that no sequence may claim, lest its other spikes look rare."""

    # Durations
    window: int = 50
    """Bins per duration, unless the user gives the bins."""
    windows: tuple[int, int] = (10, 320)
    """The fewest and the most bins per duration that are tried with given bins or frames."""
    durations: tuple[float, int] = (0.05, 11)
    """Seconds of the shortest, as in replay, and how many doubling ones are tried."""
    fewest_windows: int = 8
    """In a recording. Fewer could not hold enough events."""
    excerpt: tuple[int, float] = (100_000, 500)
    """Spikes that durations are first tried on, and the nats there that make more needless."""
    compared: int = 6
    """Sequences by which the last durations are compared."""
    rivals: tuple[float, float] = (0.5, 0.35)
    """Shares of the best worth that keep a shorter or a longer duration in the running. A long
    sequence may yet show behind a stronger short one."""
    prefer_longer: bool = True
    """Take a longer duration that loses no sequence, and has one that the best misses."""
    sure: float = 20.0
    """Nats that such a sequence must have, and gain."""
    piece: tuple[float, float] = (0.2, 0.6)
    """A piece of it has the second share of its mass on units with the first of its top one's."""
    far: float = 6.0
    """Times longer or shorter than a duration, from where on another is searched as well."""
    tight: tuple[float, float] = (0.75, 1.5)
    """A sequence that fills this share of the duration may be cut off: lengthen by the second."""

    # Search
    starts: tuple[int, int] = (512, 400_000)
    """The most units that each start a guess, and entries that one guess reads; both for speed."""
    own_weight: float = 0.3
    """Of that unit in its first template, which would else only find its own spikes again."""
    batch: tuple[int, int, int] = (8, 24, 6_000_000)
    """The fewest and most guesses grown at once, and their entries: more data rank more surely."""
    explore: tuple[Round, ...] = (Round(0.04, 2, 2), Round(0.04, 2.5, 2), Round(0.04, 2.5, 2))
    """For a whole batch. Lenient, as a first template is poor."""
    refine: tuple[Round, ...] = (
        Round(0.04, 3, 1),
        Round(0.04, 3, 0),
        Round(0.04, 3.5, -2),
        Round(0.04, 3.5, -3),
        Round(0.03, 3.5, -2),
    )
    """For its best quarter. Strict, which sheds other sequences' events and chance ones."""
    polish: tuple[Round, ...] = (Round(0.02, 4.5, 0),) * 2
    """For its best eighth, and each later refit."""
    member_cost: float = 3.0
    """Nats per unit when guesses are ranked: about what it takes to state a lag."""
    bump: float = 0.75
    """Standard errors above the background at which a bump of a template begins."""
    event_size: float = 0.7
    """The share of the mean event that the matched filter expects, since events vary."""
    faintest: float = 4.0
    """Nats by which an event may fall short of its cost and still count, at 2%."""
    resolution: float = 0.15
    """Windows within which two events are one, unless the responses are broader still."""
    explain_away: bool = True
    """Let no spike count for two events of one sequence."""
    warping: bool = True
    """Let events stretch in time."""
    warp_start: tuple[float, float] = (-30, 0.3)
    """The least worth that warping may yet make up, and the first cost of a step, in nats."""
    splitting: bool = True
    """Divide a sequence's events in two, which separates sequences that share units."""
    split: tuple[int, int, float, float] = (8, 8, 0.7, 1.15)
    """Its fewest events, lags per window, the halves' most likeness, and their least gain."""
    core: float = 0.4
    """Before the joint refit, a sequence lets go of members under this share of its usual one."""
    joint_refit: bool = True
    """Refit all sequences together at the end, and drop those that became needless."""

    # Evidence
    radii: tuple[float, ...] = (0, 0.02, 0.05, 0.1, 0.2)
    """Windows by which a member may miss its lag."""
    usual_radius: float = 0.6
    """The prior chance that a member has the radius of the others."""
    reliabilities: tuple[float, ...] = (0.1, 0.25, 0.45, 0.7, 0.92)
    """Shares of the events in which a member may fire."""
    member_shares: tuple[float, ...] = (0.01, 0.03, 0.1, 0.3, 0.6, 0.9)
    """Shares of the units that may be members."""
    hit: tuple[float, float, float] = (0.6, 0.35, 0.32)
    """The least share of a unit's peak at a lag that is tried; a hit's least mass, above what
    another sequence leaves of a spike; and its most chance, that of a standard deviation."""
    neighbourhood: int = 4
    """Windows on each side of an event that show how busy a unit is then."""
    cost_shares: tuple[float, float] = (0.7, 0.25)
    """Shares of the events' cost charged to worth and to order: what selection gains in noise."""
    least_order: float = 5.0
    """Nats against a rate that all units share, which keeps population bursts out."""
    fast_rank: float = 0.8
    """The quantile of the units' rates above which a unit counts no more in that shared rate."""
    surrogates: tuple[int, int] = (39, 399)
    """The range of the most rotated copies that may decide what the bound leaves open."""
    surrogate_entries: int = 20_000_000
    """Entries in all copies, which sets that number: a large recording's take seconds each."""
    surrogate_risk: float = 0.01
    """The chance that more copies would change the verdict, below which no more are drawn."""

    # Order
    order_level: float = 0.001
    """The p that an order needs. It is strict, as the members were chosen on the same spikes."""
    rest_level: float = 0.01
    """The p that it needs without its most extreme member."""
    separation: float = 0.5
    """Widths of a response by which the members' must differ. Within one shared response, ranks
    differ too: by each unit's background, by its decay, and by a few stray units far outside."""
    stray: float = 0.1
    """The share of an assembly's usual nats below which a member must also pay for its lag."""
    wave_size: tuple[int, int] = (8, 3)
    """The fewest members of an order within population bursts, and events in a direction."""
    wave_share: float = 0.2
    """Of the ranks' variance, which that order must explain. Many bursts show any trace of one."""
    wave_fit: float = 0.4
    """The least correlation with the order, of a burst that counts as an event."""

    # Trials
    trial_bins: int = 10
    """Parts to which each trial is stretched for decoding."""
    trial_blur: float = 0.7
    """Of the decoder's templates, in those parts."""
    trial_prior: float = 1.0
    """Trials of even firing that are added to each of them, so that no rate is 0."""
    trial_round: tuple[float, float] = (0.04, 1)
    """The blur and gate of a template of trials, which keep time less well than chosen events."""
    trial_power: float = 0.5
    """Of a trial's length, by which its spikes are divided: a unit may keep its rate or count."""
    member_rate: float = 0.05
    """The share of that template's members that may be tuned to no time of the trial."""
    trial_slack: float = 2.0
    """Times a given duration, up to which whole trials may be the sequences."""
    steady: float = 0.9
    """The share of the time for which a unit must be seen, to take part in decoding."""
    shuffles: int = 1999
    """Of the labels, for selectivity. They resolve p = 0.0005."""

    # factors()
    nmf: tuple[int, float, float] = (30, 0.3, 0.5)
    """Passes, the sparsity of activations in spikes, and the least blur of templates in bins."""
