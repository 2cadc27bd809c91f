"""What people call the columns and variables that we need."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from negent.spikes.formats.found import TimeUnit

_NUMBERED = ("", "id", "idx", "index", "number", "num", "no", "nr", "name")


def _numbered(*stems: str) -> tuple[str, ...]:
    return tuple(stem + suffix for stem in stems for suffix in _NUMBERED)


# Each list is in order of preference, and spelled as `plain` leaves a name.
TIME = (
    *("spiketime", "time", "timestamp", "spiketimestamp", "eventtime", "spiket", "t", "ts", "st"),
    *("second", "sec", "ms", "spikesample", "sampleindex", "sample", "frame"),
    *("spike", "spikeindex"),
)
UNIT = (
    *_numbered("unit", "spikeunit", "cluster", "spikecluster", "clu", "neuron", "cell", "roi"),
    *("sender", "spikelabel", "event", "node", "id", "uid", "gid", "i", "name", "label"),
    *_numbered("channel", "electrode"),
)
SESSION = _numbered("session", "recording", "animal", "subject", "mouse", "rat")
REGION = ("region", "area", "brainregion", "brainarea")
START = ("start", "starttime", "tstart", "onset", "begin", "from")
STOP = ("stop", "stoptime", "tstop", "end", "endtime", "offset", "to")
CONTEXT = ("context", "condition", "trialtype", "stimulus", "direction", "label")
TRIAL = _numbered("trial", "sweep")
SAMPLING = ("samplerate", "samplingrate", "samplingfrequency", "framerate", "fsample", "fs", "sr")
RATE = (*SAMPLING, "fp", "rate")
ACTIVITY = (
    *("spike", "spiketime", "spiketrain", "neural", "raster", "count", "spikecount", "trace"),
    *("dff", "data", "value"),
)
ATTRIBUTES = {
    "channel": ("channel", "ch", "peakchannel", "peakchannelid", "maxchannel", "electrode"),
    "group": ("tetrode", "shank", "shankid", "sh", "electrodegroup", "channelgroup"),
    "depth": ("depth",),
    "region": (*REGION, "location"),
    "probe": _numbered("probe"),
    "well": ("welllabel", *_numbered("well")),
    "plate": _numbered("plate"),
    "label": ("quality", "kslabel", "label"),
}
TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60, "h": 1 / 3600}
_TIME_UNITS: dict[TimeUnit, tuple[str, ...]] = {
    "s": ("s", "sec", "secs", "second", "seconds"),
    "ms": ("ms", "msec", "millis", "millisecond", "milliseconds"),
    "us": ("us", "µs", "μs", "usec", "microsecond", "microseconds"),
    "ns": ("ns", "nsec", "nanosecond", "nanoseconds"),
    "min": ("min", "mins", "minute", "minutes"),
    "h": ("h", "hr", "hour", "hours"),
    "samples": ("sample", "samples", "frame", "frames", "ticks"),
}
_MEASURES = {"um", "µm", "μm", "hz", "in"}.union(*_TIME_UNITS.values())


def find(names: Sequence[str], aliases: Iterable[str]) -> int | None:
    """The position of the name that matches the earliest alias."""
    return next(iter(find_all(names, aliases)), None)


def find_all(names: Sequence[str], aliases: Iterable[str]) -> list[int]:
    plains = [plain(name) for name in names]
    return [
        position
        for alias in aliases
        for position, name in enumerate(plains)
        if name in (alias, alias + "s", alias + "es")
    ]


def attributes(columns: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Those of the columns, of a value per unit, that a recording keeps."""
    keys = [key for key, at in columns.items() if np.iterable(at) and not any(map(np.ndim, at))]
    found = {name: find(keys, (*aliases, name)) for name, aliases in ATTRIBUTES.items()}
    values = [[np.asarray(value).tolist() for value in columns[key]] for key in keys]
    others = [at for at in range(len(keys)) if at not in found.values() and are_groups(values[at])]
    found |= {keys[at]: at for at in others if keys[at] not in found}
    return {name: values[at] for name, at in found.items() if at is not None}


def are_groups(values: Sequence[Any]) -> bool:
    """Whether a value for each unit sorts them into groups, and is no id or measurement."""
    named = [value for value in values if value is not None and value == value]
    return all(isinstance(value, str | int) for value in named) and (
        1 < len(set(named)) <= (len(values) + 1) / 2
    )


def plain(name: str) -> str:
    """A name without case, punctuation or a trailing measure: "Spike time (ms)" is spiketime."""
    words = _words(name)
    while len(words) > 1 and words[-1] in _MEASURES:
        words.pop()
    return "".join(words)


def last_measure(name: str) -> str:
    """The measure that a name ends in, as in "cell3_ms", or else nothing."""
    words = _words(name)
    return words[-1] if len(words) > 1 and words[-1] in _MEASURES else ""


def time_unit_in(name: str) -> TimeUnit | None:
    words = _words(name)
    return next((unit for unit, forms in _TIME_UNITS.items() if set(forms) & set(words)), None)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
