"""Candidate events: loose bursts of the sequences' members, chosen with no regard to order."""

import numpy as np

from negent.core.arrays import Floats
from negent.core.errors import InputError
from negent.spikes._bursts.coactivity import active_units, coactivity
from negent.spikes._replay.settings import Settings
from negent.spikes.recording.recording import Recording

MAX_BINS = 50_000_000


def candidates(members: Recording, settings: Settings) -> Floats:
    """Rows of (start, stop) in seconds. None reaches out of its epoch."""
    frame = members.time_step()
    width = frame * max(round(settings.bin_width / frame), 1) if frame else settings.bin_width
    if members.duration > MAX_BINS * width:
        raise InputError(
            f"is past the limit of {MAX_BINS * width:,.0f} s for finding candidates; give --events",
            members.file,
        )
    binned, (edge, peak) = members.bin(width), settings.levels
    activity = coactivity(binned, max(round(settings.reach / width), 1))
    padding = round(settings.padding / width)
    runs = activity.runs(activity.mean + edge * activity.spread)
    runs = runs[activity.peaks(runs) > activity.mean + peak * activity.spread]
    runs = runs[active_units(binned, runs) >= settings.fewest_units]
    epoch = binned.segments.searchsorted(runs[:, :1], "right")
    padded = runs + np.array([-padding, padding])
    runs = padded.clip(binned.segments[epoch - 1], binned.segments[epoch])
    overlaps = np.maximum(runs[:-1, 1] - runs[1:, 0], 0)
    runs[:-1, 1] -= overlaps // 2
    runs[1:, 0] += overlaps - overlaps // 2
    spans = binned.time_of(runs - np.array([0, 1])) + np.array([0, width])
    return np.asarray(np.minimum(spans, members.epochs[epoch - 1, 1]))
