"""The numbers, such as -9999, that a logger writes for "no reading"."""

from dataclasses import replace

import numpy as np

from negent.core.arrays import Floats
from negent.dreams.sensors.log import SensorLog

_SENTINELS = np.array([999, 999.25, 999.9, 9999, 9999.9, 99999, 999999, 32767, 32768, 65535.0])


def find_sentinels(values: Floats) -> tuple[float, ...]:
    """The values such as -9999 that lie far from a channel's others."""
    suspect = np.isin(np.abs(values), _SENTINELS)
    if not suspect.any() or suspect.all():
        return ()
    low, high = np.quantile(values[~suspect], [0.01, 0.99])
    found = np.unique(values[suspect])
    return tuple(found[(found < 2 * low - high) | (found > 2 * high - low)].tolist())


def without_sentinels(log: SensorLog, sentinels: dict[str, tuple[float, ...]]) -> SensorLog:
    """The log with those values missing."""
    channels = dict(log.channels)
    for name, values in sentinels.items():
        if name in channels:
            channels[name] = channels[name].where(~np.isin(channels[name].values, values))
    return replace(log, channels=channels)
