"""The tuned numbers of `fit`. A step is a row of the log, or several if it is oversampled."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """For contributors and ablations; users tune nothing."""

    gap: int = 10
    """Usual intervals. A control is held over a shorter gap, and the log is cut at a longer one."""
    glitch: float = 8.0
    """A lone reading is dropped if it jumps by this many times the 98% quantile of all moves."""
    coarse_loss: tuple[float, float] = (1.3, 0.002)
    """Rows are joined while that loses no more than the first times the noise's variance, plus
    the square of the second in standard deviations."""

    poles: tuple[float, ...] = (0.0, 0.4, 0.7, 0.85, 0.93, 0.97)
    """Of the Laguerre filters: memories of 1 to 30 steps. The best one is used."""
    dead_time: int = 600
    """Steps: the longest that is looked for, or an eighth of the log. 0 switches the search off."""
    plateau: float = 10.0
    """Twice the nats that a longer dead time may lose: chance, with a few spare filters."""
    orders: tuple[int, ...] = (2, 3, 4, 6, 8)
    order_slack: float = 1.6
    """Members have the least of `orders` whose held-back linear error is this near the best."""
    extra_orders: int = 5
    """They take turns at that order and those above it, which a nonlinear plant may need."""

    horizons: tuple[int, ...] = (1, 4, 16, 64)
    """Steps over which a controller's answer is looked for."""
    feedback: float = 6.0
    """Standard errors. Open loops reach 5, as a linear model's faults are not white."""
    pilots: int = 4
    """The members that are fitted both ways, to choose between free runs and single steps."""
    clear_gain: float = 0.6
    """Single steps are used under feedback, and free runs without, unless the other way leaves
    less than this share of the error."""
    small_error: float = 0.1
    """Standard deviations. Under feedback, loads smaller than this can cause little bias."""
    observed: bool | None = None
    """Forces single steps (True) or free runs (False)."""

    members: tuple[int, int] = (10, 15)
    all_members: int = 30
    """Each output has its share of these, within the range `members`, so that time grows slowly."""
    held_back: float = 0.2
    """The share of the log, in one piece, that a member never sees. Each has another piece."""
    lengths: tuple[int, ...] = (150, 1000, 2500)
    """Steps in a window, stage by stage. Short ones avoid bad minima, long teach slow modes."""
    steps: int = 6000
    """In all the windows of a stage. This bounds the time for a long log."""
    few_steps: int = 1500
    recuts: int = 3
    """A log is cut up again, this often at most, while it fits into `few_steps`."""
    lead: int = 4
    """Readings for each state, from which a window's first state is encoded."""
    doubt: float = 2.0
    """The encoder takes readings to be this many times as far off as the fit's errors are."""
    first_error: float = 0.1
    """Standard deviations: what a model is taken to miss in a free run, before it has made one."""
    push: float = 0.5
    """The disturbance of a window's first state, over the fit's error. It teaches stability."""
    growth: float = 0.001
    """A mode may grow by about this share in a step, as an integrator's seems to."""
    stability: float = 10.0
    """Standard errors that each further `growth` counts as. 0 lets modes grow freely."""

    width: int = 12
    """Hidden units. 0 leaves the members linear."""
    slope: float = 1.0
    """The prior's standard deviation for the input of a unit, so that it bends within the data."""
    pull: float = 0.3
    """That for a unit's effect on a state, as a share of the state's usual move."""
    evidence: bool = True
    """Whether the data choose the weight decay from there."""
    dependence: float = 0.5
    """Correlated errors count as their independent share to this power. 1 suits a lone model."""
    rounds: int = 15
    tolerance: float = 0.1
    """A stage ends after `rounds` steps, or once they gain less than this many nats each."""
    margin: float = 0.5
    """States are held within their range in the log, plus this share of it on each side."""

    warm_up: int = 50
    """Steps that are read before a free run is judged, or a fifteenth of a short log."""
    judged_steps: int = 30_000
    """The most steps on which members are compared, and which the saved plant keeps."""
    kept: float = 0.5
    """The share of the members, as each stage left them, that is kept: those that run best."""
    single_steps: float = 8.0
    """Members with an observer rank by free-run error times one-step error to this power."""
    alike: float = 0.01
    """A control is tied to others, or to the outputs, if they leave under this share of its
    variance, or of its moves."""
    effect: float = 30.0
    """Twice the nats that a control must explain, if that is under a tenth of the error."""
