"""What the user asks of `sequences`."""

import math
from dataclasses import dataclass

from negent.core.errors import InputError, check_limits

MAX_SEQUENCES = 50


@dataclass(frozen=True)
class Request:
    """The options of `sequences`; None leaves a choice to the data."""

    count: int | None = None
    duration: float | None = None
    bin_width: float | None = None
    seed: int = 0
    by: str | None = None

    def check(self) -> None:
        """Refuse a value that is out of range."""
        if self.count is not None and self.count not in range(1, MAX_SEQUENCES + 1):
            raise InputError(f"the count must be from 1 to {MAX_SEQUENCES}, not {self.count}")
        for name, seconds in (("duration", self.duration), ("bin width", self.bin_width)):
            if seconds is not None and not 0 < seconds < math.inf:
                raise InputError(f"the {name} must be a positive number of seconds, not {seconds}")
        check_limits(seed=self.seed)
