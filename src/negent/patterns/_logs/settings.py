"""The tuned numbers of `logs`. The template learner's are fitted: `induction/slot_score.py`."""

from dataclasses import dataclass

from negent.patterns.logfiles.settings import HeaderSettings


@dataclass(frozen=True)
class Settings(HeaderSettings):
    """For contributors and ablations. A model's `growth` switches headers and slots off."""

    sieve: bool = True
    """Whether unknown words are masked too once lines outgrow their table. It only saves time."""
    lines_a_template: int = 100
    """Masked lines for each template, under which a full table grows rather than starts anew."""
    narrow_slot: int = 20
    """Most fillers of a slot whose words the sieve keeps, as a rare one there is a surprise."""
    as_rare: float = 3.0
    """Fillers within this factor of each other's count are equally surprising."""
    compare_joined: bool = True
    """Whether the lines that join a record are compared with those seen before."""
    expected_novelty: float = 0.1
    """Good's chance of an unseen joined line above which one that names no failure is not new."""

    level_harms: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0, 0.0, 2.0, 4.0, 6.0)
    """Nats that each level adds to a line's rarity, in the order of the lines to read first."""
    failure_harm: float = 4.0
    """Nats for a word of failure, or red text. One rare line weighs as much as 55 calm ones."""
    reason_harm: float = 4.0
    """Nats for words such as "not found". They tell the cause from the summaries that follow."""
    near_harm: float = 3.0
    """Nats for standing by a failure, with no level. A compiler's or test's reason often does."""
    near_lines: int = 3
    """How far that may be."""
    late_harm: tuple[float, float, float] = (1.0, 5.0, 5000.0)
    """What ended a job stands near the end: the weight of ln(lines to the end), between limits."""
