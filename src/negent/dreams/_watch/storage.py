"""A monitor's file. The keys here and the fields of `layout` are the format."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from negent.core.arrays import Array
from negent.core.io.files import PathLike
from negent.core.store import load_model, save_model
from negent.dreams._watch import layout as at
from negent.dreams._watch.layout import Learned, Rows, Tables
from negent.dreams._watch.migration import from_probes, within
from negent.dreams._watch.settings import Settings
from negent.dreams.sensors.reading import Reader

_KIND = "dreams.watch"
_COUNTS = {
    "rows": int,
    "last": int,
    "lived": int,
    "due": int,
    "share": float,
    "sensitivity": float,
}
_READER = "running", "time", "day_first", "long", "ignore", "clock", "runs", "texts"
_EARLIER = Settings(local_days=False, widest=1.0, give_back=0.0)
"""Formats 1 and 2 set their limits for charts without these, so their monitors go on so."""


@dataclass(eq=False, repr=False)
class Saved:
    """All that a monitor's file holds."""

    reader: Reader = field(default_factory=Reader)
    controls: tuple[str, ...] = ()
    sensitivity: float = 1.0
    settings: Settings = field(default_factory=Settings)
    learned: Learned = field(default_factory=Learned.nothing)
    columns: list[str] = field(default_factory=list)
    sentinels: dict[str, tuple[float, ...]] = field(default_factory=dict)
    states: Array = field(default_factory=lambda: at.new_states(0))
    rows: int = 0
    """How many rows of this log have been watched."""
    last: int = -2
    """The last of them in which the plant ran."""
    history: list[Rows] | None = None
    """The `share` of its past that a monitor keeps if it learns as it goes."""
    share: float = 1.0
    lived: int = 0
    """The rows of all logs. At `due`, the history is learned anew."""
    due: int = 0

    @property
    def running(self) -> str | None:
        """The column that says when the plant runs."""
        return self.reader.running


def write(saved: Saved, path: PathLike) -> None:
    learned, (channels, calendars, memories) = saved.learned, saved.learned.tables
    arrays = {f"channel/{name}": channels[name] for name in at.CHANNEL.names or ()}
    arrays |= {f"state/{name}": saved.states[name] for name in at.STATE.names or ()}
    arrays |= {"calendars": calendars, "memories": memories}
    arrays["clock"] = np.array([learned.middle, learned.interval, learned.length])
    for c, network in learned.networks.items():
        arrays |= {f"{c}/network/{name}": array for name, array in network.to_arrays().items()}
    if saved.history is not None:
        history = Rows.joined(saved.history, len(saved.columns))
        arrays |= {f"history/{name}": array for name, array in history._asdict().items()}
    meta = {key: getattr(saved, key) for key in (*_COUNTS, "controls", "columns", "sentinels")}
    meta |= {"kinds": learned.kinds, "reader": {key: getattr(saved.reader, key) for key in _READER}}
    meta["earlier"] = saved.settings == _EARLIER
    save_model(path, _KIND, arrays, meta)


def read(path: PathLike) -> Saved:
    with load_model(path, _KIND) as (arrays, meta):
        saved = Saved(controls=tuple(map(str, meta["controls"])))
        saved.settings = _EARLIER if meta.get("earlier", True) else saved.settings
        saved.sentinels = {name: tuple(map(float, own)) for name, own in meta["sentinels"].items()}
        if "probes" in meta:
            saved.learned, folders = from_probes(meta, arrays, saved.settings)
            saved.columns = list(saved.learned.names)
            saved.sentinels = {n: own for n, own in saved.sentinels.items() if n in saved.columns}
            saved.states = at.new_states(len(saved.columns))
            saved.reader.running = None if meta["running"] is None else str(meta["running"])
        else:
            _unpack(saved, arrays, meta)
            folders = {c: c for c in range(len(saved.states))}
        for c, folder in folders.items():
            if part := within(arrays, f"{folder}/network/"):
                from negent.dreams.world_model.api import WorldModel

                saved.learned.networks[c] = WorldModel.from_arrays(part)
                saved.learned.kinds[c] = "neural"
        _check(saved)
        return saved


def _unpack(saved: Saved, arrays: dict[str, Array], meta: dict[str, Any]) -> None:
    count = len(meta["kinds"])
    channels, saved.states = at.new_channels(count), at.new_states(count)
    if "earlier" not in meta:  # format 2
        arrays = arrays | {
            f"state/{name}": saved.states[name] for name in ("seen", "passed", "zone")
        }
        arrays["channel/window"] = np.full(count, 25.0)
        arrays["history/local"] = arrays.get("history/times", np.zeros(0))
    for folder, records in ("channel", channels), ("state", saved.states):
        for name in records.dtype.names or ():
            records[name] = arrays[f"{folder}/{name}"].reshape(records[name].shape)
    for key, kind in _COUNTS.items():
        setattr(saved, key, kind(meta[key]))
    saved.reader = Reader(**{key: meta["reader"][key] for key in _READER})
    saved.columns = list(map(str, meta["columns"]))
    tables = Tables(channels, arrays["calendars"].astype(float), arrays["memories"].astype("f4"))
    names = [saved.columns[column] for column in channels["column"]]
    middle, interval, length = map(float, arrays["clock"])
    saved.learned = Learned(tables, names, meta["kinds"], middle, interval, length)
    if "history/times" in arrays:
        values, times, numbers, local = (arrays[f"history/{name}"] for name in Rows._fields)
        values = values.astype(float).reshape(len(saved.columns), len(times))
        numbers, local = numbers.reshape(len(times)), local.astype(float).reshape(len(times))
        saved.history = [Rows(values, times.astype(float), numbers, local)]


def _check(saved: Saved) -> None:
    """The kernels trust every index, so a damaged one must show itself now."""
    (channels, calendars, memories), states = saved.learned.tables, saved.states
    ends: list[tuple[Array, Any]] = [
        (channels["column"], len(saved.columns)),
        (channels["source"], len(channels)),
        (channels["lag"], at.TAIL),
        (channels["context"], (len(channels), at.TAIL)),
        (channels["contexts"], at.CONTEXTS + 1),
        (channels["window"], np.inf),
        (channels["terms"], at.TERMS + 1),
        (channels["slots"], calendars.shape[1] + 1),
        (channels["best"], at.VIEWS),
        (channels["decimals"], at.MAX_DECIMALS + 1),
        (states["blame"] + 1, at.MISSING + 2),
        (states["latch"][..., 3], 2),
    ]
    shapes = [(calendars.shape[:-1], ()), (memories.shape[:-1], (len(at.SHAPES), 2))]
    if (
        any(((indices < 0) | (indices >= end)).any() for indices, end in ends)
        or any(shape != (len(channels), *rest) for shape, rest in shapes)
        or not ((channels["limit"] > 0).all() and saved.sensitivity > 0)
    ):
        raise ValueError("an index, a shape or a limit is out of range")
