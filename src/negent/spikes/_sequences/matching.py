"""Finding a model's templates in another recording."""

import numpy as np

from negent.core.arrays import Floats, Floats32, Ints
from negent.core.errors import InputError
from negent.core.progress import note
from negent.spikes._sequences._matched_filter import workspace
from negent.spikes._sequences.activity import Activity
from negent.spikes._sequences.em import Fit, event_cost, events_of
from negent.spikes._sequences.grid import Grid
from negent.spikes._sequences.mixture import Part, assess, residual, worth
from negent.spikes._sequences.model import Bank
from negent.spikes.recording.recording import Recording


def locate(bank: Bank, recording: Recording, grid: Grid) -> list[Part]:
    """The events of some templates. Nothing is learned but the background."""
    theirs, ours = shared_rows(bank, recording)
    templates = np.zeros((len(bank.shapes), len(recording.units), bank.scale.window), np.float32)
    templates[:, ours] = bank.shapes[:, theirs]
    with np.errstate(divide="ignore"):
        costs = -np.log(bank.warp_odds)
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


def shared_rows(bank: Bank, recording: Recording) -> tuple[Ints, Ints]:
    """The rows, in each, of the units that both have."""
    names = [[str(unit) for unit in holder.units] for holder in (bank, recording)]
    _, theirs, ours = np.intersect1d(names[0], names[1], return_indices=True)
    return theirs, ours


def check_units(bank: Bank, recording: Recording) -> None:
    """Refuse a recording that lacks the members, and say if it lacks some."""
    needed = np.asarray(bank.members.any(axis=0))
    present = np.count_nonzero(needed[shared_rows(bank, recording)[0]])
    if needed.any() and present < 2:
        shown = ", ".join(str(bank.units[row]) for row in np.flatnonzero(needed)[:5])
        raise InputError(f"lacks the units of the model's sequences ({shown}, ...)", recording.file)
    if missing := np.count_nonzero(needed) - present:
        note(f"{missing} units of the model's sequences are not in this recording.")
