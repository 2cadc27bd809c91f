"""A finding, and its rank."""

from typing import Any, NamedTuple

import numpy as np

from negent.core.arrays import Floats
from negent.patterns.logfiles.clock import time_text

MAX_FINDINGS = 100
_POINTS_A_GRADE = 10


class Course(NamedTuple):
    """What a finding's figures show."""

    shares: Floats
    """Of the changed outcome in each slice. For the whole log, its rate over the mean one."""
    stretch: tuple[float, float]
    """The onset and the end, in slices."""
    before: Floats
    """Quantiles of a number."""
    after: Floats


class Finding(NamedTuple):
    """One change. `kind` is `new`, `gone`, `rate`, `value`, `level`, `exception` or `order`."""

    kind: str
    summary: str
    text: str
    """The template. It is empty if the change is in the whole log, or all of one place's."""
    template: int | None
    field: str | None
    before: Any
    """A count of records, a number's percentile, or the shares of the commonest values."""
    after: Any
    where: dict[str, str]
    time: float
    """When it began, in seconds since 1970 in UTC, or NaN."""
    until: float
    """When it ended, or NaN."""
    file: str | None
    line: int | None
    example: str | None
    sessions: int
    """How many sessions it hit."""
    surprise: float
    """The log odds of a change, in nats."""
    score: float
    """Ten for each grade of harm, and the logarithm of the surprise."""
    course: Course | None

    @property
    def is_silence(self) -> bool:
        return (self.kind, self.template, self.after) == ("rate", None, 0)

    def to_dict(self) -> dict[str, Any]:
        fields = self._asdict() | {"time": time_text(self.time), "until": time_text(self.until)}
        return {name: value for name, value in fields.items() if name != "course"}

    def __repr__(self) -> str:
        subject = f" “{self.text}”" * bool(self.text and self.kind in ("new", "gone", "rate"))
        return f"<{self.kind}{subject}: {self.summary}>"


def score_of(harm: int, surprise: float) -> float:
    return _POINTS_A_GRADE * harm + min(float(np.log(surprise)), _POINTS_A_GRADE)
