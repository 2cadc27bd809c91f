"""The tuned numbers of `watch`."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Settings:
    without: frozenset[int] = frozenset()
    """Views of `layout` that are switched off, for ablations."""

    # Cleaning and gaps
    far: float = 4.0
    """Widths of a channel's middle 70%, past which a value is dirt: nine Gaussian deviations."""
    rare_visits: int = 3
    """A channel that goes far more often than this does so in normal running."""
    stop_share: float = 0.2
    stop_margin: int = 3
    """Rows with `stop_share` of the channels far are a stop; so many more go on each side."""
    glitch: tuple[float, float] = (0.75, 3.0)
    """A lone sample is cut back to so many normal peaks, in noise and in a smooth signal."""
    common_jump: float = 1.15
    """But not under this many times the jump that one sample in a hundred makes."""
    long_wait: float = 20.0
    """A wait of more usual ones than this is a pause, and not the channel's pace."""
    missing_rows: int = 64
    missing_waits: float = 8.0
    """An empty channel is an alarm after `missing_rows`, or so many of its long waits if more."""
    rounding_digits: int = 4
    """Readings that lack so many decimals in all are rounded; chance does that once in 10,000."""
    quantised: float = 0.05
    """A channel moves in steps if this share of its samples repeat the one before."""
    saturated: float = 0.01
    """If this share of readings lie on the lowest or highest, that is a stop, not rounding."""
    coarsest: float = 20.0
    """A step of more deviations than this is a failure, not rounding."""

    # Generators
    folds: int = 5
    """Contiguous folds, so that every normal error is of a fit that has not seen it."""
    fit_rows: int = 4096
    rows_per_term: int = 6
    """A fit is thinned to `fit_rows`, and needs this many rows for each term."""
    outlying: float = 4.0
    """Deviations past which a row is left out of a second fit, lest jumps bend it."""
    ridge: float = 1e-5
    """As a share of an input's variance. It keeps near twins from getting huge weights."""
    lag_blocks: tuple[int, ...] = (1, 2, 3, 4, 8, 16, 32, 64)
    """Where the blocks of a channel's own lags end: fine for the near past, coarse for the far."""
    related: float = 4.5
    candidates: int = 32
    """Inputs come from so many channels, whose errors correlate by `related` deviations."""
    inputs: int = 8
    least_gain: float = 0.03
    """At most so many `inputs` are taken, while each cuts the squared error by this share."""
    worthwhile: float = 0.7
    """A generator is kept if its held-back squared error is this share of a simpler one's."""
    extrapolation: float = 0.2
    """Beyond the controls' normal range, half this share of their further effect is in doubt."""
    local_days: bool = True
    """Whether the calendar goes by the times as they are written, or by UTC."""
    least_periods: float = 2.5
    """Days or weeks that a calendar needs, so that each fold has others to learn from."""
    neural_rows: int = 1000
    """With fewer samples a network overfits."""
    noise_floor: float = 0.25
    noise_margin: float = 0.1
    """Errors count from `noise_floor` of their mean size; the log's limit gets this margin."""
    window: int = 100
    """The samples in which the discriminator looks for errors that depend on their context."""
    tight: float = 0.3
    """It needs a relation that leaves under this share of the variance. A loose one is no law."""
    discriminator_rows: int = 2900
    """Its limit gets one more usual score at so many samples, for the error of its whitening."""
    frozen: float = 2.0
    repeats: int = 8
    """A run of one value may go `frozen` times as far as other signals, and at least this far."""

    # Memory
    memory_rows: tuple[int, int, int] = (2048, 32768, 16384)
    """The least samples kept of a channel, those of all channels, and the most of one."""
    familiar: float = 0.96
    """The share of normal windows that are near enough to end the search at once."""
    near_enough: float = 0.75
    """Later, so is a window within this share of the limit. Most searches end at once."""
    least_windows: int = 12
    """A shape is judged if the normal samples are so many times as long."""
    near_noise: float = 0.6
    """Deviations of a channel's noise that are added to the limit of its shortest window."""

    # Drift
    drift_blocks: int = 20
    drifting: tuple[float, float] = (0.75, 1.15)
    """A signal drifts if von Neumann's ratio of so many blocks' means is lower, among many samples
    and among few, where a walk is hard to tell. Noise gives 1."""
    over_white: float = 1.3
    """And if they vary so many times as much as its white noise would make them."""
    walk: float = 4.3
    trend: float = 1.5
    """A drifting signal may go `walk` deviations of its random walk, or this times its trend."""
    wander: float = 80.0
    """But no further than so many deviations of its folds' lows or highs, which modes keep."""
    few_rows: int = 400
    """So few samples have not shown how far a channel goes, and double the room for its walk."""
    doubt: float = 6.0
    smooth: float = 6.0
    """They also widen its long windows' limits, by up to `doubt` times. That counts for a slow
    channel, by the power `smooth` of the share of its variance that is not white noise."""
    follow: float = 1 / 48
    """The gain of the reference that follows a drifting level."""
    give_back: float = 1.0
    """The share that it gives back, as an alarm rises, of what it has followed of the fault."""
    lagging: tuple[float, float] = (1.4, 0.35)
    """It may lag by so much of the walk's room: after many samples, and after few, where what
    looks like a walk is often a passing swing."""
    holding: float = 0.15
    """The share of it by which the limit widens in an alarm, until a new level is accepted."""

    # Limits
    block: int = 64
    rank_share: float = 0.04
    """A normal peak is the maximum of a `block` of samples that this share of blocks pass."""
    rank_growth: float = 0.25
    """That share grows as this power of the channels: a larger plant's normal rows are dirtier."""
    margin: float = 1.15
    margin_growth: float = 0.16
    horizon: float = 10_000
    """A limit is peak x (`margin` + `margin_growth` x ln(1 + `horizon` x channels / samples))."""
    rarity: float = 2e6
    """Gaussian noise passes a limit once in more samples than this, over all channels."""
    few_looks: float = 1.0
    """A limit also grows by this over the number of windows that the normal samples hold."""
    bounded: float = 2.0
    """A signal's deviation counts up to this many gaps between its 80% and 99% quantiles."""
    chain: float = 2.5
    """The power by which a mean's steadiness at one window foretells that at the next."""
    tail_share: float = 0.05
    spike_most: float = 4.0
    """A power law through `tail_share` of the samples widens a spike's limit, up to this factor."""
    noise_like: float = 0.5
    lone: tuple[float, float] = (1.5, 1.3)
    """If its own past leaves the share `noise_like` of a channel, two wild samples may come
    together. Its two shortest windows get this much more room."""
    floor: float = 0.1
    shape_floor: float = 0.2
    """So many of the channel's deviations are added to the limit of an error, and of a distance,
    since less is of no consequence."""
    faint: float = 2.0
    """But at most so many limits, for signals with little noise."""
    quantum: tuple[float, ...] = (1.0, 0.4, 0.1, 0.025)
    """Steps of a quantised channel that are added to each window's limit."""
    clearance: float = 1.3
    widest: float = 1.5
    trial_rows: int = 128
    """A peak is harmless if no limit is passed for `trial_rows` after it. Its limit then stays
    `clearance` times as high, but at most `widest` times as learned, so that a creep shows."""

    # Alarms
    release: float = 0.5
    calm: int = 6
    """An alarm ends when its ratio has been under `release` for so many samples."""
    plain: float = 1.2
    """A fault with this ratio is left to the views that saw it, so its alarm ends with it."""
    settle: float = 0.25
    """The share of an upset beyond its limit that may stay behind, for a while, with no alarm."""
    together: int = 64
    """Channels that rise within so many rows share an alarm."""
    accepted: float = 0.6
    """The share of its old limit by which a new one clears an accepted stretch."""

    # Learning as it goes
    online: tuple[tuple[str, Any], ...] = (
        ("margin", 1.1),
        ("margin_growth", 0.03),
        ("doubt", 0.0),
        ("glitch", (1.0, 3.0)),
    )
    """What differs with no normal rows. The past then holds faults, so its peaks are too high."""
    first_fit: int = 100
    growth: float = 1.3
    """The past is learned at row `first_fit`, and again whenever it has grown by this factor."""
    habit_rows: int = 16
    habit_decay: float = 0.92
    """In between, a peak becomes a habit after `habit_rows` samples, and fades by this in each."""
    habit_room: float = 0.4
    """The share of a limit by which a habit, as it is subtracted, stays below its peak."""
