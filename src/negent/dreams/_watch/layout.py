"""What the kernels know of a channel, as NumPy records. The fields' names are a file format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from negent.core.arrays import Array, Floats, Floats32
from negent.dreams._watch.settings import Settings

if TYPE_CHECKING:
    from negent.dreams.regimes.discriminator import WindowDiscriminator
    from negent.dreams.world_model.api import WorldModel

FROZEN, NEAR, LEVEL, DRIFT, CALENDAR, SPIKE, PAST, NOISE, SHORT_SHAPE, LONG_SHAPE = range(10)
OTHERS, RESPONSE, MISFIT, DISCRIMINATOR = range(10, 14)
VIEWS = 14
"""A view is a signal that stays near 0 while all is well. From `OTHERS` on, they need others."""
AVERAGED = (LEVEL, DRIFT, CALENDAR, PAST, NOISE, OTHERS, RESPONSE, MISFIT, DISCRIMINATOR)
GENERATORS = (LEVEL, DRIFT, CALENDAR, PAST, OTHERS, RESPONSE)
"""The views whose signal is the error of a prediction."""
RECALLED = (NEAR, SHORT_SHAPE, LONG_SHAPE)
MISSING = 2 * VIEWS
"""An alarm's blame is 2 x view, plus 1 if the signal fell; or this."""
_OWN = "frozen level level level calendar spike level noisy shape shape"
CAUSES = [word for word in [*_OWN.split(), *["response"] * 4] for _ in range(2)] + ["missing"]
"""The word for each blame."""
CAUSES[2 * NOISE + 1] = "quiet"

WINDOWS = (1, 4, 16, 64)
"""The samples over which the `AVERAGED` views are averaged."""
SHAPES = ((4, 1), (16, 1), (16, 4))
"""The points in each window of the memory, and the samples in a point."""
SPAN = 64
"""The samples that a channel's own views look back."""
TAIL = 128
"""The rows that a regression on other channels looks back."""
TERMS = 64
CONTEXTS = 8
MAX_DECIMALS = 9
CONTROLS = 2
"""The regression that is subtracted first. Those of `OTHERS` and `RESPONSE` are 0 and 1."""

_CHECKS = (VIEWS, len(WINDOWS), 2)

CHANNEL = np.dtype(
    [
        ("column", "i8"),  # of the table
        ("mode", "f8"),  # the word's code, if the channel says whether a text column has that word
        ("watched", "i8"),  # 0 for a control
        ("wait", "f8", (2,)),  # the longest usual one between samples, in rows and in time
        ("missing", "f8"),  # rows
        ("decimals", "i8"),
        ("centre", "f8"),
        ("scale", "f8"),
        ("coarsest", "f8"),  # the largest step that may be rounding
        ("range", "f8", (3,)),  # the lowest and highest, and how much further noise may go
        ("glitch", "f8"),
        ("past", "f8", (SPAN,)),  # weights, from lag 1
        ("terms", "i8", (3,)),
        ("source", "i8", (3, TERMS)),
        ("lag", "i8", (3, TERMS)),
        ("weight", "f8", (3, TERMS)),
        ("constant", "f8", (3,)),
        ("driven", "f8", (2,)),  # the range of the controls' part in the normal rows
        ("window", "f8"),  # of the discriminator, in samples
        ("contexts", "i8"),  # the constant included
        ("context", "i8", (CONTEXTS, 2)),  # a source and a lag
        ("standard", "f8", (3, CONTEXTS)),  # their means and deviations, and the moments' centre
        ("whitening", "f8", (CONTEXTS, CONTEXTS)),
        ("slot", "f8"),  # of the calendar, in time
        ("slots", "i8"),
        ("best", "i8"),  # the view that predicts best
        ("offset", "f8", (VIEWS,)),
        ("floor", "f8", (VIEWS,)),
        ("leverage", "f8", (VIEWS,)),  # how far a rounding step can move the signal
        ("gain", "f8", (VIEWS,)),  # of a reference that follows the signal
        ("walk", "f8", (VIEWS,)),  # the limit widens by this, times the root of the rows elapsed
        ("trend", "f8", (VIEWS,)),  # or by this, times those rows
        ("limit", "f8", _CHECKS),  # up and down; infinite where there is no check
    ],
    align=True,
)

STATE = np.dtype(
    [
        ("idle", "i8"),  # rows since the last sample
        ("age", "i8"),  # samples since the last gap, or 0 before the first
        ("time", "f8"),
        ("zone", "f8"),  # how far the clock on the wall was ahead of it
        ("value", "f8"),
        ("repeats", "f8", (2,)),  # how many, and of what
        ("rounded", "i8", (3,)),  # decimals of late, digits that they lack, whether they moved
        ("raw", "f8", (2,)),
        ("own", "f8", (SPAN,)),
        ("held", "f8", (TAIL,)),
        ("distance", "f8", (len(SHAPES),)),
        ("cursor", "i8", (len(SHAPES),)),
        ("moment", "f8", (CONTEXTS,)),
        ("ignored", "i8"),
        ("count", "i8", (VIEWS,)),
        ("ring", "f8", (VIEWS, WINDOWS[-1])),
        ("sum", "f8", (VIEWS, len(WINDOWS))),
        ("reference", "f8", (VIEWS,)),
        ("latch", "i8", (VIEWS, 4)),  # windows that may hold it, calm samples, all samples, side
        ("peak", "f8", _CHECKS),
        ("earlier", "f8", _CHECKS),
        ("habit", "f8", _CHECKS),
        ("seen", "f8", (VIEWS, 3, *_CHECKS[1:])),  # peaks of this trial, the last, and the older
        ("passed", "i8", (VIEWS,)),  # whether a limit was, since the peaks were last filed
        ("accepted", "f8", _CHECKS),  # the least limits, after a user's word
        ("echo", "i8", (VIEWS,)),  # samples for which a view still holds a known fault
        ("ratio", "f8", (2,)),
        ("blame", "i8", (2,)),
    ],
    align=True,
)


class Rule(NamedTuple):
    """The tuned numbers that the kernels need; see `Settings`."""

    sensitivity: float
    online: bool
    release: float
    calm: int
    give_back: float
    plain: float
    settle: float
    clearance: float
    widest: float
    trial_rows: int
    habit_rows: int
    habit_decay: float
    habit_room: float
    rounding_digits: int
    extrapolation: float

    @classmethod
    def of(cls, settings: Settings, sensitivity: float = 1.0, online: bool = False) -> Self:
        return cls(float(sensitivity), online, *(getattr(settings, n) for n in cls._fields[2:]))


class Rows(NamedTuple):
    """Rows of a log in which the plant ran. NaN marks no reading, or no time."""

    values: Floats
    """(columns, rows)"""
    times: Floats
    numbers: Array
    """Their places in the log, so a jump is a stop or a cut."""
    local: Floats
    """The times by the clock on the wall, for the calendar."""

    def take(self, keep: Array | slice) -> "Rows":
        return Rows(*(each[..., keep] for each in self))

    @staticmethod
    def joined(pieces: "Sequence[Rows]", columns: int = 0) -> "Rows":
        """The pieces as one. Columns that came late, up to `columns`, are empty before that."""
        times = np.concatenate([np.zeros(0), *(piece.times for piece in pieces)])
        numbers = np.concatenate([np.zeros(0, np.int64), *(piece.numbers for piece in pieces)])
        columns, start = max([columns, *(len(piece.values) for piece in pieces)]), 0
        values = np.full((columns, len(times)), np.nan)
        for piece in pieces:
            values[: len(piece.values), start : (start := start + len(piece.times))] = piece.values
        return Rows(values, times, numbers, np.concatenate([times[:0], *(p.local for p in pieces)]))


class Tables(NamedTuple):
    """What is learned, with one entry for each channel. Controls come first."""

    channels: Array
    calendars: Floats
    memories: Floats32
    """(channels, shapes, 2, samples): the points, and the mean of the window that ends at each."""


@dataclass(eq=False)
class Learned:
    tables: Tables
    names: list[str]
    """Each channel's column. A column of modes has a channel for each of its words."""
    kinds: list[str]
    middle: float = np.nan
    """The time of the middle normal row."""
    interval: float = np.nan
    """The usual time between rows."""
    length: float = 0.0
    """The normal rows."""
    networks: dict[int, "WorldModel"] = field(default_factory=dict)

    @classmethod
    def nothing(cls) -> Self:
        memories = np.zeros((0, len(SHAPES), 2, SPAN), np.float32)
        return cls(Tables(new_channels(0), np.zeros((0, 1)), memories), [], [])

    def inputs(self, c: int) -> list[str]:
        """The other columns that a channel is predicted from."""
        channel = self.tables.channels[c]
        sources = channel["source"][np.arange(TERMS) < channel["terms"][:, None]]
        return list(dict.fromkeys(self.names[source] for source in sources if source != c))

    def keys(self) -> list[tuple[str, str]]:
        return list(zip(self.names, map(str, self.tables.channels["mode"]), strict=True))


def new_channels(count: int) -> Array:
    """Channels with no check."""
    channels = np.zeros(count, CHANNEL)
    channels["mode"], channels["scale"], channels["best"] = np.nan, 1, LEVEL
    channels["range"][:, :2] = -np.inf, np.inf
    channels["glitch"] = channels["limit"] = np.inf
    return channels


def new_states(count: int) -> Array:
    """The states before a log's first row."""
    states = np.zeros(count, STATE)
    states["held"] = states["value"] = states["ratio"] = np.nan
    states["blame"] = -1
    return states


def install(channel: Any, discriminator: "WindowDiscriminator", contexts: Array) -> None:
    """Put a discriminator, and the source and lag of each of its contexts, into a record."""
    count = channel["contexts"] = len(contexts) + 1
    channel["context"][1:count], channel["window"] = contexts, discriminator.window
    channel["standard"][:2, 1:count] = discriminator.context_mean, discriminator.context_deviation
    channel["standard"][2, :count] = discriminator.centre
    channel["whitening"][:count, :count] = discriminator.whitening
