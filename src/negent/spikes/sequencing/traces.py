"""Calcium traces as sparse, positive activity."""

from dataclasses import replace

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.spikes.recording.recording import Recording

_DENSE_SHARE = 0.3
_SD_PER_MAD = 1.4826


def transients(recording: Recording) -> Recording:
    """Spikes as they are; deconvolved traces less their negative cells; else the traces' rises."""
    if recording.values is None or recording.bin_width is None or not recording.holds_traces:
        return recording
    binned = recording.bin(recording.bin_width)
    matrix = binned.dense()
    if np.count_nonzero(matrix) > _DENSE_SHARE * matrix.size:
        for trace in matrix:
            trace[:] = _rises(trace, binned.segments[:-1])
    rows, bins = np.nonzero(matrix > 0)
    offsets = np.searchsorted(rows, np.arange(len(matrix) + 1))
    return replace(
        recording, times=binned.time_of(bins), offsets=offsets, values=matrix[rows, bins]
    )


def _rises(trace: Floats, starts: Ints) -> Floats:
    """What each frame adds to the decay of the last, where that stands out from the noise."""
    centred = trace - np.median(trace)
    # Noise in single frames is in neither covariance, so their ratio is the decay.
    near, far = centred[1:] @ centred[:-1], centred[2:] @ centred[:-2]
    decay = np.clip(far / near, 0, 1) if near > 0.1 * (centred @ centred) else 0.0
    rises = centred - decay * np.roll(centred, 1)
    if decay > 0:
        rises[starts] = 0
        rises = np.convolve(rises, np.array([1, 2, 3, 2, 1]) / 9)[2:-2]
    rises -= np.median(rises)
    noise = _SD_PER_MAD * np.median(np.abs(rises))
    return np.asarray(np.maximum(rises - 1.5 * noise, 0))
