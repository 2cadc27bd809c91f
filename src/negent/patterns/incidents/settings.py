"""The tuned numbers that `diff`, `changes` and `sessions` share."""

from dataclasses import dataclass

from negent.patterns._logs.settings import Settings as LogSettings


@dataclass(frozen=True)
class BindingSettings(LogSettings):
    """How the id of sessions is found. Logs are parsed as `logs` would."""

    bind: bool = True
    """Whether an id is sought. Without one, no order or delay is compared."""
    chosen_from: int = 20_000
    """The first records, from which the id is chosen. They hold hundreds of sessions."""
    most_classes: int = 16
    """Classes of fields that are tried as the id, those with most recurring values first."""
    shared_ids: float = 0.8
    """Share of a field's values that must be known ids for it to hold ids. Some begin earlier."""
    long_id: int = 5
    """Bytes from which two equal numbers are one id. Shorter ones are often equal by chance."""
    near: float = 0.05
    """Shorter ones must also be within this share of the records of each other."""
    least_gain: float = 0.3
    """Nats that an id must save on each step. Chance groups save none, real ones over 1."""
    usual_pauses: float = 0.99
    """A session may be cut off if it is nearer to the log's edge than this quantile of pauses."""


@dataclass(frozen=True)
class Settings(BindingSettings):
    """How tables are compared. Surprise is in nats."""

    least_surprise: float = 3.0
    """Log odds of a change, after paying for all tables, at which it is a finding: 20 to 1."""
    least_recovery: float = 6.0
    """The evidence for the usual rate after an episode, from which that is over."""
    repeated_looks: float = 3.0
    """Added to that for a live log, which is looked at again and again."""
    live_window: int = 50_000
    """The latest records of a live log, among which changes are sought."""
    least_ratio: float = 2.0
    """The least factor of a change in share. In a long log, trifles are significant too."""
    least_fall: float = 0.25
    """The share that a value or a next step must have had for its fall to be a change."""
    drift: float = 1.4
    """The factor by which a harmless share may move in any case, as the mix of requests does."""
    least_volume_ratio: float = 10.0
    """The same for the log's records a second, which differ severalfold from day to night."""
    duration_margin: int = 1
    """Half-octaves by which a duration may grow unremarked. So a doubling always counts."""
    number_margin: int = 4
    """The same for other numbers and for delays, which move with the load."""
    few_values: int = 8
    """Most values of a field of words or whole numbers that are compared one by one."""
    counter_share: float = 0.8
    """A number that rises in this share of its moves is a counter, and is not compared."""
    longest_session: float = 0.5
    """An id that lasts over this share of a side, such as a daemon's pid, is no session's."""
    longest_edge: float = 0.25
    """The most of a side's end in which steps are left out, as their next may be still to come."""
    clusters: bool = True
    """Whether a session's repeats, or a second's, count as one event."""
    dispersion: tuple[int, ...] = (4, 16)
    """Parts of the good side whose variation discounts counts: a few show drift, more bursts."""
    complement: bool = True
    """Whether the fall of a table's other outcomes is evidence too. It tells in small tables."""
    magnitude: bool = True
    """Whether a duration or delay is the more surprising, the further it passes all before it."""
    by_family: bool = True
    """Whether each family of tables has an equal prior, rather than each outcome."""
    waits: bool = True
    """Whether each session's longest delay beside each place is compared."""
    episodes: bool = True
    """Whether `diff` also seeks harm in stretches of the second side, as `changes` would."""
    silences: bool = True
    """Whether the longest pause of the log, and of each host, is set against the earlier ones."""
    harm: bool = True
    """Whether failures have a prior of their own."""
    unseen_failure: float = 3.5
    """Prior log odds for an unseen error in a clean log, where one line is then a finding."""
    routine_failures: float = 0.05
    """The share of failing events that halves those odds. Where many fail, an error is no news."""
    unseen_crash: float = 13.0
    """The odds for a crash, of which one line must do in any log."""
    typical_records: int = 10
    """Records on each side for a template's growth to be exact enough to enter the median."""
    typical_templates: int = 3
    """Such templates for a median that one flood cannot move. With fewer, time serves."""
    least_lift: float = 1.5
    """The factor by which a value must exceed its share of the changed records to be `where`."""
    nearly_all: float = 0.9
    """A host with this share of the changed records is named, however few they are."""
    taken_over: float = 0.5
    """A place that is gone was renamed if new ones have this share of what it had."""
    least_baseline: float = 0.125
    """Share of a log that must precede an onset, to tell what is normal."""
    sampled_records: int = 100_000
    """Records that are kept evenly. Shares of 0.1% are then known to a tenth."""
    slack: float = 1.5
    """The factor by which the sample may outgrow that size before it is thinned again."""
    kept_of_each: int = 32
    """So many records of every template, level and value are kept besides, if there is room."""
    delays: bool = True
    """Whether the waits between a session's lines count towards suspects."""
    shortest_delay: float = 1e-3
    """Seconds that are added to each wait. Clocks and schedulers are no more exact."""
    usual_spread: float = 0.5
    """The least scale of a hop's log delay, since it drifts by so much between calm minutes."""
    slow_delay: tuple[float, float] = (3.5, 1.5)
    """The centre and scale of a slow session's log delay: from about 7 to 150 times the usual."""
    usual_tail: tuple[float, float] = (0.02, 10)
    """The share of sessions that are slow on any hop, and how many sessions that prior is worth."""
    slow_shares: tuple[float, ...] = (0.5, 0.95)
    """The shares of sessions that a fault may slow. Fewer are an ordinary tail."""
    charged_shifts: int = 60
    """The strongest shifts, which count towards suspects. Weaker ones only cost time."""
    lesser_blame: float = 0.5
    """The share of the evidence that falls on a second party, or comes from a harmless change."""
    least_suspicion: float = 1.0
    """The evidence from which a place is listed."""
