"""A fitted plant, and its file."""

import os
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from negent.core.arrays import Array, Floats
from negent.core.errors import InputError
from negent.core.io.files import PathLike
from negent.core.store import load_model, save_model
from negent.dreams.plant.encoder import Dreamer
from negent.dreams.plant.ensemble import Ensemble
from negent.dreams.plant.grid import Grid
from negent.dreams.plant.member import Member
from negent.dreams.plant.signals import Signals

KIND = "dreams.plant"
_NAMES = ("controls", "outputs", "setpoints")


@dataclass(frozen=True, eq=False, repr=False)
class Plant:
    """The world model of a plant: how its `outputs` answer its `controls`."""

    controls: tuple[str, ...]
    outputs: tuple[str, ...]
    setpoints: tuple[str, ...]
    centres: Floats
    scales: Floats
    """Of the controls and then the outputs. They define the standard units."""
    ranges: Floats
    """The lowest and highest of each in the whole log, in its own units."""
    interval: float
    """The usual time between rows, in seconds if it is `dated`. NaN if the log had no times."""
    dated: bool
    stride: int
    """The rows in a step."""
    log: Grid
    """The last of the log, in standard units. It says what is familiar, and gives dreams loads."""
    demands: Floats
    """The set points at its steps, in their own units."""
    ensembles: tuple[Ensemble, ...]
    unexcited: dict[str, str] = field(default_factory=dict)
    """The controls that the log does not show the effect of, and why."""

    def standard(self, log: Grid) -> Grid:
        """A grid in standard units."""
        values = (np.column_stack([log.controls, log.outputs]) - self.centres) / self.scales
        controls, outputs = np.hsplit(values, [len(self.controls)])
        return Grid(controls, outputs, log.starts)

    def signals(self, output: int, log: Grid | None = None) -> Signals:
        """One output of a standard grid, by default the plant's own."""
        log = self.log if log is None else log
        return Signals(log.controls, np.ascontiguousarray(log.outputs[:, output]), log.starts)

    def units(self, output: int) -> tuple[float, float]:
        """An output's centre and scale."""
        column = len(self.controls) + output
        return float(self.centres[column]), float(self.scales[column])

    def save(self, path: PathLike) -> None:
        """Write the members, and the last of the log, to one file."""
        arrays: dict[str, Array] = {f"log.{name}": a for name, a in self.log._asdict().items()}
        arrays |= {name: getattr(self, name) for name in ("centres", "scales", "ranges", "demands")}
        for output, ensemble in enumerate(self.ensembles):
            for index, (member, guess, precision) in enumerate(ensemble.dreamers):
                parts = {**member._asdict(), "guess": guess, "precision": precision}
                arrays |= {f"{output}.{index}.{name}": part for name, part in parts.items()}
        meta: dict[str, Any] = {name: getattr(self, name) for name in (*_NAMES, "dated", "stride")}
        meta["interval"] = None if np.isnan(self.interval) else self.interval
        meta["ensembles"] = [{**e._asdict(), "dreamers": len(e.dreamers)} for e in self.ensembles]
        save_model(path, KIND, arrays, meta | {"unexcited": self.unexcited})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote."""
        with load_model(path, KIND) as (arrays, meta):
            controls, outputs, setpoints = (tuple(map(str, meta[name])) for name in _NAMES)
            inputs, columns = len(controls), len(controls) + len(outputs)
            ensembles = tuple(
                Ensemble(
                    tuple(
                        _dreamer(arrays, f"{output}.{i}.", inputs) for i in range(own["dreamers"])
                    ),
                    *(float(own[name]) for name in Ensemble._fields[1:]),
                )
                for output, own in enumerate(meta["ensembles"])
            )
            steps = len(starts := arrays["log.starts"].astype(np.bool_))
            log = Grid(
                _part(arrays, "log.controls", steps, inputs),
                arrays["log.outputs"].astype(float).reshape(steps, len(outputs)),
                starts.reshape(steps),
            )
            plant = cls(
                controls,
                outputs,
                setpoints,
                _part(arrays, "centres", columns),
                _part(arrays, "scales", columns),
                _part(arrays, "ranges", 2, columns),
                float(meta["interval"] or np.nan),
                bool(meta["dated"]),
                int(meta["stride"]),
                log,
                arrays["demands"].astype(float).reshape(steps, len(setpoints)),
                ensembles,
                dict(meta["unexcited"]),
            )
            whole = len(ensembles) == len(outputs) > 0 and all(e.dreamers for e in ensembles)
            if not (whole and starts[0] and plant.stride > 0 and plant.scales.min() > 0):
                raise ValueError("its parts do not fit together")
            return plant

    def __repr__(self) -> str:
        return f"<Plant: {', '.join(self.controls)!a} -> {', '.join(self.outputs)!a}>"


def _part(arrays: dict[str, Array], name: str, *shape: int) -> Floats:
    if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
        raise ValueError(f"{name} is misshapen or not finite")
    return arrays[name].astype(float)


def _dreamer(arrays: dict[str, Array], key: str, inputs: int) -> Dreamer:
    """The kernels check nothing, so every shape is checked here."""
    size, width = arrays[key + "readout"].shape
    shapes = {
        "linear": (size + 1, size + inputs + 1),
        "readout": (size, width),
        "hidden": (size + inputs, width),
        "gain": (size,),
        "bounds": (2, size),
        "delays": (inputs,),
        "guess": (inputs + 2, size),
        "precision": (size, size),
    }
    *weights, delays, guess, precision = (_part(arrays, key + n, *s) for n, s in shapes.items())
    if size < 2 or not 0 <= delays.min() <= delays.max() < 2**16:
        raise ValueError(f"{key} has no state or an impossible dead time")
    return Dreamer(Member._make([*weights, delays.astype(np.int64)]), guess, precision)


def as_plant(plant: Plant | PathLike) -> Plant:
    if not isinstance(plant, Plant | str | os.PathLike):
        raise InputError(f"needs the `model` of a fit, or its file, not a {type(plant).__name__}")
    return plant if isinstance(plant, Plant) else Plant.load(plant)
