"""What people call the columns and variables that we need."""

import re
from collections.abc import Iterable, Sequence

from negent.spikes.formats.found import TimeUnit

# Each list is in order of preference, and spelled as `plain` leaves a name.
TIME = (
    *("spiketime", "time", "timestamp", "spiketimestamp", "eventtime", "spiket", "t", "ts", "st"),
    *(
        "spike",
        "spikesample",
        "spikeindex",
        "sampleindex",
        "sample",
        "frame",
        "second",
        "sec",
        "ms",
    ),
)
UNIT = (
    *("unit", "unitid", "spikeunit", "cluster", "clusterid", "spikecluster", "clu", "neuron"),
    *("neuronid", "cell", "cellid", "sender", "spikelabel", "unitindex", "unitname", "event"),
    *("node", "id", "gid", "i", "name", "label", "channel", "electrode"),
)
TRIAL = ("trial", "trialid", "trialnumber", "trialindex", "sweep")
RATE = ("samplerate", "samplingrate", "samplingfrequency", "framerate", "fs", "sr", "fp", "rate")
ACTIVITY = ("spike", "spiketime", "spiketrain", "neural", "raster", "count", "trace", "dff", "data")
ATTRIBUTES = {
    "channel": ("channel", "ch", "peakchannel", "peakchannelid", "maxchannel", "electrode"),
    "group": ("tetrode", "shank", "sh", "electrodegroup", "channelgroup"),
    "depth": ("depth",),
    "region": ("region", "area", "brainregion", "brainarea", "location"),
    "label": ("quality", "kslabel", "label"),
}
TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6}
_TIME_UNITS: dict[TimeUnit, tuple[str, ...]] = {
    "s": ("s", "sec", "secs", "second", "seconds"),
    "ms": ("ms", "msec", "millis", "millisecond", "milliseconds"),
    "us": ("us", "µs", "μs", "usec", "microsecond", "microseconds"),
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


def plain(name: str) -> str:
    """A name without case, punctuation or a trailing measure: "Spike time (ms)" is spiketime."""
    words = _words(name)
    while len(words) > 1 and words[-1] in _MEASURES:
        words.pop()
    return "".join(words)


def time_unit_in(name: str) -> TimeUnit | None:
    words = _words(name)
    return next((unit for unit, forms in _TIME_UNITS.items() if set(forms) & set(words)), None)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
