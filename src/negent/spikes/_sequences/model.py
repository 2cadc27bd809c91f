"""Learned templates, and their file."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Floats32
from negent.core.io.files import PathLike
from negent.core.results import counted
from negent.core.store import load_model, save_model
from negent.spikes._sequences.activity import WARPS
from negent.spikes._sequences.grid import MAX_WINDOW, MIN_WINDOW, Scale
from negent.spikes.recording.recording import Unit

_KIND = "spikes.sequences"


class Bank(NamedTuple):
    """Templates over the same units and bins.

    Attributes
    ----------
    shapes
        [sequence, unit, lag]: an event's mean excess activity, over the unit's dispersion.
    dispersions
        Each unit's variance over mean in the recording that was fitted.
    peaks
        [sequence, unit]: the lag, in bins, at which a member fires; NaN for the other units.
    warp_odds
        [sequence, warp]: how common each of the seven warps is, the commonest being 1.
    """

    units: tuple[Unit, ...]
    bin_width: float
    shapes: Floats32
    dispersions: Floats
    peaks: Floats
    warp_odds: Floats

    @property
    def scale(self) -> Scale:
        return Scale(self.bin_width, self.shapes.shape[2])

    @property
    def members(self) -> Bools:
        return np.isfinite(self.peaks)


@dataclass(frozen=True, repr=False, eq=False)
class SequenceModel:
    """The templates of some sequences: a `Bank` for each well and each duration, in order."""

    banks: tuple[Bank, ...]

    @cached_property
    def merged(self) -> Bank:
        """All templates over all units, on the bins of the longest."""
        if len(self.banks) == 1:
            return self.banks[0]
        width, window = max((bank.scale for bank in self.banks), key=lambda scale: scale.duration)
        spreads = {u: d for b in self.banks for u, d in zip(b.units, b.dispersions, strict=True)}
        rows, dispersions = {u: row for row, u in enumerate(spreads)}, np.array([*spreads.values()])
        shapes, peaks = [], []
        for bank in self.banks:
            own, ratio = [rows[unit] for unit in bank.units], bank.bin_width / width
            lags = (np.arange(bank.scale.window) - bank.scale.window // 2) * ratio + window // 2
            shares = np.maximum(1 - np.abs(lags[:, None] - np.arange(window)) / max(ratio, 1), 0)
            shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-9)
            shapes.append(np.zeros((len(bank.shapes), len(rows), window), np.float32))
            shapes[-1][:, own] = (
                bank.shapes @ shares * (bank.dispersions / dispersions[own])[:, None]
            )
            peaks.append(np.full((len(bank.shapes), len(rows)), np.nan))
            peaks[-1][:, own] = lags[0] + bank.peaks * ratio
        odds = np.concatenate([bank.warp_odds for bank in self.banks])
        return Bank(tuple(rows), width, np.vstack(shapes), dispersions, np.vstack(peaks), odds)

    @property
    def units(self) -> tuple[Unit, ...]:
        """The ids of the rows of `templates`."""
        return self.merged.units

    @property
    def bin_width(self) -> float:
        """The seconds per lag of `templates`."""
        return self.merged.bin_width

    @property
    def members(self) -> Bools:
        """[sequence, unit]: whether the unit takes part beyond doubt."""
        return self.merged.members

    @property
    def templates(self) -> Floats:
        """[sequence, unit, lag]: the spikes, or trace values, that an event adds to each bin."""
        return self.merged.shapes * self.merged.dispersions[:, None]

    def save(self, path: PathLike) -> None:
        """Write the model to one file."""
        arrays: dict[str, Array] = {}
        for at, bank in enumerate(self.banks):
            arrays[f"{at}.shapes"], arrays[f"{at}.dispersions"] = bank.shapes, bank.dispersions
            arrays[f"{at}.peaks"], arrays[f"{at}.warp_odds"] = bank.peaks, bank.warp_odds
        banks = [{"units": bank.units, "bin_width": bank.bin_width} for bank in self.banks]
        save_model(path, _KIND, arrays, {"banks": banks})

    @classmethod
    def load(cls, path: PathLike) -> SequenceModel:
        """Read what `save` wrote, in this release or an earlier one."""
        with load_model(path, _KIND) as (arrays, meta):
            if "banks" not in meta:  # formats 1 and 2 hold one, with members but no peaks
                arrays["peaks"] = peaks_of(arrays["shapes"], arrays["members"].astype(np.bool_))
                arrays, meta = {f"0.{name}": arrays[name] for name in arrays}, {"banks": [meta]}
            if not meta["banks"]:
                raise ValueError("it is empty")
            return cls(tuple(_bank(arrays, at, own) for at, own in enumerate(meta["banks"])))

    def __repr__(self) -> str:
        count, units, window = self.merged.shapes.shape
        sizes = f"{counted(count, 'sequence')}, {units} units, {window * self.bin_width:g} s"
        return f"<SequenceModel: {sizes}>"


def _bank(arrays: dict[str, Array], at: int, meta: dict[str, Any]) -> Bank:
    shapes = arrays[f"{at}.shapes"].astype(np.float32)
    dispersions, peaks, odds = (
        arrays[f"{at}.{name}"].astype(np.float64) for name in ("dispersions", "peaks", "warp_odds")
    )
    bank = Bank(tuple(meta["units"]), float(meta["bin_width"]), shapes, dispersions, peaks, odds)
    count, units, window = shapes.shape
    sizes = (len(bank.units), dispersions.shape, peaks.shape, odds.shape)
    if sizes != (units, (units,), (count, units), (count, len(WARPS))):
        raise ValueError("the arrays do not fit each other")
    values = (shapes, dispersions, odds, window - np.abs(peaks[bank.members] - window / 2))
    in_range = all(np.all(np.isfinite(each) & (each >= 0)) for each in values)
    if not (in_range and MIN_WINDOW <= window <= MAX_WINDOW and 0 < bank.bin_width < np.inf):
        raise ValueError("a value is out of range")
    return bank


def peaks_of(shapes: Floats32, members: Bools) -> Floats:
    """For each member, the centre of the bump around its maximum; for the other units, NaN."""
    weights, peaks = main_bumps(shapes[members]), np.full(members.shape, np.nan)
    peaks[members] = weights @ np.arange(shapes.shape[-1]) / weights.sum(axis=-1).clip(1e-30)
    return peaks


def main_bumps(responses: Floats32) -> Floats32:
    """[member, lag], cut to the bump around each member's maximum."""
    is_high = responses >= 0.3 * responses.max(axis=-1, keepdims=True)
    bumps = np.cumsum(~is_high, axis=-1)
    highest = np.take_along_axis(bumps, responses.argmax(axis=-1, keepdims=True), -1)
    return np.asarray(responses * (is_high & (bumps == highest)))
