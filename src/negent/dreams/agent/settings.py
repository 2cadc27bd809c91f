"""The agent's tuned numbers. A decision is an action, held for the action repeat.

States are in deviations. A 0 switches off a stage that `without` does not name.
"""

from dataclasses import dataclass, field
from typing import Literal, get_args

from negent.core.errors import InputError
from negent.dreams.world_model.settings import Settings as ModelSettings

MAX_REPEAT = 8
MAX_WINDOW = 2, 32
"""Past changes of the readings, and past actions."""

Kind = Literal["invertible", "bigan"]
Device = Literal["cpu", "gpu"]
Part = Literal[
    "dreams",
    "planner",
    "ideas",
    "memory",
    "phases",
    "caution",
    "temperature",
    "lucidity",
    "champion",
    "alarm",
]


@dataclass(frozen=True)
class Settings:
    world_model: Kind | None = None
    """By default the agent chooses."""
    without: tuple[Part, ...] = ()
    model: ModelSettings = field(default_factory=ModelSettings)

    # The schedule
    random_steps: tuple[int, int] = (50, 150)
    """Before the first update, and for a slow task, whose speed a short look overrates."""
    random_share: float = 0.2
    """The most of an episode that the longer look takes."""
    redraw: float = 0.35
    """The chance that a random action is drawn afresh. Held ones serve for any action repeat."""
    stride: float = 0.4
    """How far the state should move in one decision. It sets the action repeat."""
    most_decisions: int = 250
    long_stride: float = 2.5
    """To fit an episode into so many decisions, a stride may be so many times as long: else a
    dream is too short to show what a movement gains."""
    fewest_decisions: tuple[int, int] = (150, 50)
    """In an episode, with a reward to steer by and without: reaching far then matters more."""
    usual_limit: int = 500
    """Steps in an episode, until that is known."""
    horizons: float = 5
    """Effective horizons in an episode, which give the discount, within `discounts`."""
    discounts: tuple[float, float] = (0.95, 0.99)
    cycle_shares: tuple[float, float] = (0.1, 0.04)
    """A cycle's share of the decisions so far, and after a surprise; within `cycle_lengths`."""
    cycle_lengths: tuple[int, int] = (25, 250)
    decisions_per_epoch: int = 50
    """New decisions that earn an epoch of training, up to `most_epochs`."""
    most_epochs: int = 20
    wide: int = 8
    """A model with more inputs learns slower, and gets one more epoch."""
    last_epoch_rate: float = 0.4
    """The share of the rates that a cycle's last epoch gets."""
    early_explorations: tuple[int, ...] = (1, 3)
    """Cycles that explore even under a dense reward, to widen the first data."""
    successes: int = 3
    """Until a sparse reward has come so often, every other cycle explores."""
    plateau: int = 8
    """After so many episodes with no new best, one cycle in so many explores."""

    # The choice of memory, encoder and world model
    reviews: tuple[int, ...] = (100, 200, 400, 800)
    """After so many decisions the choice is made anew. Later, the skill to lose is too great."""
    trial_rows: int = 200
    """The most steps that a window is tried on, since the cost is cubic, and the fewest."""
    least_trial_rows: int = 60
    trimmed: float = 0.1
    """The share of the largest errors that is ignored. At a wall, memory only seems to help."""
    window_slack: tuple[float, float] = (1.5, 0.02)
    """A window is good if no column's error is over this factor times the best, plus the margin."""
    loyalty: float = 0.05
    """The margin for the window in use, since a change makes the networks start afresh."""
    delay_slack: tuple[float, float] = (1.1, 0.005)
    """The same in the linear scan for a dead time, which only proposes."""
    least_turns: float = 1.25
    """That a reading must span to be tried as an angle: it must have come round again."""
    angle_slack: tuple[float, float] = (1.4, 0.005)
    """The factor and margin by which one of its errors must fall, and none may rise."""
    branching: tuple[float, float, float] = (0.78, 0.1, 0.1)
    """Errors branch if two groups explain this share of their variance (a bell curve gives 0.64,
    a flat one 0.75), the smaller group has this share of the steps, and they are this large."""

    contest_rows: int = 1000
    """The most steps on which the two world models then compete."""
    drift: float = 0.1
    """If a new encoder's readings differ by more, the networks start afresh."""

    # Pictures
    most_frames: int = 200
    """That an encoder is fitted to."""
    noise_floor: float = 5.0
    """Times the median pixel's change: over three deviations of one channel's noise."""
    least_absence: float = 0.05
    """The share of frames in which a resting object must have been away to be found."""
    same_colour: float = 0.3
    """Colours are one if they differ by less than this share of their contrast."""
    still_share: float = 0.1
    """If the median pixel changes by more of what the objects do, the camera may be moving."""
    most_jump: float = 0.5
    """The most by which an object's speed usually changes in a step, in deviations of its place."""
    hidden_share: float = 0.02
    """Of the whole foreground. An object that shows less is taken to be behind another."""
    least_presence: float = 0.4
    """The share of frames that must show a colour. Overlaps and blurred edges come and go."""
    least_motion: float = 0.1
    """In pixels: a moment that changes less is the grid's own roughness."""

    # Replay
    denoising: float = 0.1
    noisy_share: float = 0.3
    """The most noise across ties between columns, and the share of a batch that gets any."""
    recent_rows: int = 8
    """Places in each of the model's batches for the latest decisions, where it is most wrong."""
    recent: tuple[int, float] = (50, 0.125)
    """Those are the last so many, or that share if it is more."""
    rare_rows: int = 4
    """Places for endings and sparse rewards, while they are under `rare_share` of all."""
    rare_share: float = 0.25
    opening_share: float = 0.125
    """Dreams that start where episodes do, for each that starts anywhere: every episode must."""

    # Imagination
    caution: float = 0.1
    """The price of novelty, in units of reward. It keeps the policy where the model is right."""
    most_novelty: float = 5.0
    """Nats at which novelty levels off, so that far dreams do not rule the gradient."""
    state_margin: float = 0.5
    """How far a dream may go past the states seen, as a share of their range."""
    reward_margins: tuple[float, float] = (1.0, 0.1)
    """The same below and above the rewards: a dream may fear more than it hopes."""
    least_chance: float = 0.05
    """Smaller chances of a one-hot state are mostly the model's own error."""

    # The actor-critic
    width: int = 64
    """Units in each of the two hidden layers of actor and critic."""
    updates: int = 60
    """Gradient steps in an epoch, each on `rollouts` dreams of `horizon` decisions."""
    rollouts: int = 32
    horizon: int = 16
    rate: float = 5e-3
    """Adam's peak rate."""
    lambdas: tuple[float, float] = (0.95, 0.8)
    """Of the returns, and at a lucid step: less is believed of what follows a known dream."""
    action_noise: float = 0.1
    """On dreamed actions and on the starts of dreams, so that the policy is smooth."""
    start_noise: float = 0.1
    saturation_price: float = 0.02
    """On the squared scores, since a saturated tanh passes no gradient."""
    carry_on: float = 0.7
    """The chance that a dream of the second half goes on from the last, to see past `horizon`."""
    most_gradient: float = 1.0
    """The norm that the actor's gradient tends to: a huge one would blind Adam for long."""
    target_rate: float = 0.3
    """Polyak averaging of the target critic: quick, as an epoch is short."""
    greed: float = 8.0
    """The logit that a choice gets for the largest advantage in its state."""
    indifference: float = 0.1
    """A share of the typical stakes, under which a choice is left to chance."""
    trial_plans: int = 12
    """The length, in plans, of the dream that compares the new policy with the best one."""

    # The planner and the search for ideas
    plans: int = 24
    """Plans that are tried at once, of `plan_length` decisions: one kernel call's worth."""
    plan_length: int = 8
    plan_noise: tuple[float, float] = (0.06, 0.6)
    """The least and the most noise on a plan's actions, for fine and for bold changes."""
    noise_memory: float = 0.8
    """The correlation of that noise from one decision to the next; white noise goes nowhere."""
    kept_ideas: int = 16
    """Of each kind. The nearest `offers` moments in them are offered to the planner."""
    offers: int = 3
    explore_search: tuple[int, float, tuple[float, ...]] = (3, 1.0, (0.3, 0.1, 0.03, 0.0, 0.0))
    """An idea's length in plans, its first noise, and each round's share of the temperature."""
    reward_search: tuple[int, float, tuple[float, ...]] = (2, 0.4, (0.1, 0.03, 0.0))
    """The same for a small change to the policy."""
    elites: int = 4
    """The best plans, which centre the next round, whose noise is `narrowing` times as large."""
    narrowing: float = 0.85
    lucid_bonus: float = 0.3
    """What E_dream adds to novelty in the lure of a plan for exploring."""

    # The phases
    waking_quantile: float = 0.8
    """Of E_world on states that it has not seen: one in `held_back`."""
    held_back: int = 5
    lucid_quantile: float = 0.95
    """Of E_dream on steps not yet learned, once there are `least_unseen`; until then, on known."""
    least_unseen: int = 20
    known_sample: int = 128
    """Learned steps that are read, and rows of evidence that are drawn, to train the energies."""
    evidence_sample: int = 2048
    hot_causes: tuple[float, float] = (0.25, 3.0)
    """The share of E_world's negatives whose z is hot rather than their state, and how hot."""
    lucid_share: float = 0.3
    """The share of lucid steps that the temperature steers to, by `temperature_gain`."""
    temperature_gain: float = 2.0
    temperatures: tuple[float, float, float] = (0.5, 2.0, 30.0)
    """The lowest, the first and the highest."""
    heat: tuple[float, float] = (0.1, 0.2)
    """Noise on a lucid dream's start and actions, for each degree: a sure model has little."""
    hottest_cause: float = 3.0
    """The most by which the temperature scales z, past which G is untrained."""

    # Change detection
    window: int = 25
    """Decisions that are judged together, for the alarm and for the symbols."""
    forecasts: tuple[int, int] = (100, 200)
    """The fewest past forecasts that the alarm needs, and the most that are kept."""
    usual_quantile: float = 0.75
    """Of past errors: the usual large one."""
    error_floors: tuple[float, float] = (0.005, 0.05)
    """Added to it, and again after a change, when a wrong policy has led to odd places."""
    far_off: float = 3.0
    """How many times its usual large error a model must be off."""
    allowance: float = 0.4
    """The further error excused for each deviation between a step and the nearest known one."""
    contradicting_share: float = 0.4
    """Of a window's steps. Fewer may be one unexplored corner."""
    odd_window: float = 4.0
    """A usual window has energy 1. The wild first forecasts make the calibrated level too high."""

    def __post_init__(self) -> None:
        kinds = [] if self.world_model is None else [self.world_model]
        for name, given, kind in ("world_model", kinds, Kind), ("without", self.without, Part):
            for value in given:
                if value not in get_args(kind):
                    raise InputError(f"{name} takes {', '.join(get_args(kind))}; not {value!r}")

    def uses(self, part: Part) -> bool:
        return part not in self.without
