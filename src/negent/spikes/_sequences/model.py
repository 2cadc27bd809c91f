"""Learned templates: their file, and finding them in another recording."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Floats32, Ints
from negent.core.errors import InputError
from negent.core.io.files import PathLike
from negent.core.progress import note
from negent.core.store import load_model, save_model
from negent.spikes._sequences._matched_filter import workspace
from negent.spikes._sequences.activity import WARPS, Activity
from negent.spikes._sequences.em import Fit, event_cost, events_of, template_of
from negent.spikes._sequences.grid import MAX_WINDOW, MIN_WINDOW, Grid, Scale
from negent.spikes._sequences.mixture import Part, assess, residual, worth
from negent.spikes.recording.recording import Recording, Unit

_KIND = "spikes.sequences"


@dataclass(frozen=True, repr=False, eq=False)
class SequenceModel:
    """The templates of some sequences.

    Attributes
    ----------
    units, bin_width
        The ids of the templates' rows, and the seconds per lag.
    shapes
        [sequence, unit, lag]: an event's mean excess activity, over the unit's dispersion.
    dispersions
        Each unit's variance over mean in the recording that was fitted.
    members
        [sequence, unit]: whether the unit takes part beyond doubt.
    warp_odds
        [sequence, warp]: how common each of the seven warps is, the commonest being 1.
    """

    units: tuple[Unit, ...]
    bin_width: float
    shapes: Floats32
    dispersions: Floats
    members: Bools
    warp_odds: Floats

    @property
    def templates(self) -> Floats:
        """[sequence, unit, lag]: the spikes, or trace values, that an event adds to each bin."""
        return self.shapes * self.dispersions[:, None]

    @property
    def scale(self) -> Scale:
        return Scale(self.bin_width, self.shapes.shape[2])

    def save(self, path: PathLike) -> None:
        """Write the model to one file."""
        arrays: dict[str, Array] = {
            "shapes": self.shapes,
            "dispersions": self.dispersions,
            "members": self.members,
            "warp_odds": self.warp_odds,
        }
        save_model(path, _KIND, arrays, {"units": self.units, "bin_width": self.bin_width})

    @classmethod
    def load(cls, path: PathLike) -> SequenceModel:
        """Read what `save` wrote."""
        with load_model(path, _KIND) as (arrays, meta):
            model = cls(
                tuple(meta["units"]),
                float(meta["bin_width"]),
                arrays["shapes"].astype(np.float32),
                arrays["dispersions"].astype(np.float64),
                arrays["members"].astype(np.bool_),
                arrays["warp_odds"].astype(np.float64),
            )
            count, units, window = model.shapes.shape
            sizes = (model.dispersions.shape, model.members.shape, model.warp_odds.shape)
            fitting = ((units,), (count, units), (count, len(WARPS)))
            if sizes != fitting or units != len(model.units):
                raise ValueError("the arrays do not fit each other")
            values = (model.shapes, model.dispersions, model.warp_odds)
            in_range = all(np.all(np.isfinite(each) & (each >= 0)) for each in values)
            if not (in_range and MIN_WINDOW <= window <= MAX_WINDOW and model.bin_width > 0):
                raise ValueError("a value is out of range")
            return model

    def __repr__(self) -> str:
        count, units, window = self.shapes.shape
        return f"<SequenceModel: {count} sequences, {units} units, {window * self.bin_width:g} s>"


def model_of(
    recording: Recording, grid: Grid, kept: list[Part], parts: list[Part]
) -> SequenceModel:
    """The model of the `kept` ones among all `parts`."""
    units, window = len(recording.units), grid.activity.window
    # A member must beat about as many chance bumps as there are places for one.
    strict = grid.settings.polish[0]._replace(gate=math.log(20 * units))
    members = np.zeros((len(kept), units), np.bool_)
    for row, part in zip(members, kept, strict=True):
        rest = residual(grid, [other for other in parts if other is not part])
        _, gains = template_of(rest, part.fit.events, strict, grid.settings)
        row[:] = (gains > 0) & part.fit.template.any(axis=1)
        if np.count_nonzero(row) < 2:
            row[:] = part.fit.template.any(axis=1)
    shapes = np.array([part.fit.template for part in kept], np.float32).reshape(-1, units, window)
    costs = np.array([part.fit.warp_costs for part in kept]).reshape(-1, len(WARPS))
    return SequenceModel(
        recording.units, grid.binned.width, shapes, grid.dispersions, members, np.exp(-costs)
    )


def locate(model: SequenceModel, recording: Recording, grid: Grid) -> list[Part]:
    """The events of a model's sequences. Nothing is learned but the background."""
    theirs, ours = _shared_rows(model, recording)
    templates = np.zeros((len(model.shapes), len(recording.units), model.scale.window), np.float32)
    templates[:, ours] = model.shapes[:, theirs]
    with np.errstate(divide="ignore"):
        costs = -np.log(model.warp_odds)
    # Each is first found alone, so that none gets to claim another's events by its place in line.
    parts = [_find(grid, grid.activity, *own) for own in zip(templates, costs, strict=True)]
    for index in sorted(range(len(parts)), key=lambda index: worth(parts[index])):
        rest = residual(grid, parts[:index] + parts[index + 1 :])
        parts[index] = _find(grid, rest, templates[index], costs[index])
    return parts


def _find(grid: Grid, rest: Activity, template: Floats32, warp_costs: Floats) -> Part:
    # From the assumption of a single event, the count rises only as far as the data carry it.
    count, space = 1.0, workspace(rest)
    for _ in range(3):
        cost = event_cost(rest, count, grid.settings)
        events = events_of(rest, template, warp_costs, cost, space, grid.settings)
        count = float(events.weights.sum())
    return assess(grid, rest, Fit(template, events, warp_costs, 0.0))


def _shared_rows(model: SequenceModel, recording: Recording) -> tuple[Ints, Ints]:
    names = [[str(unit) for unit in holder.units] for holder in (model, recording)]
    _, theirs, ours = np.intersect1d(names[0], names[1], return_indices=True)
    needed = np.asarray(model.members.any(axis=0))
    present = np.count_nonzero(needed[theirs])
    if needed.any() and present < 2:
        shown = ", ".join(np.array(names[0])[needed][:5])
        raise InputError(f"lacks the units of the model's sequences ({shown}, ...)", recording.file)
    if missing := np.count_nonzero(needed) - present:
        note(f"{missing} units of the model's sequences are not in this recording.")
    return theirs, ours
