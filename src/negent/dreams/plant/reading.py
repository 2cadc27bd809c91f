"""Logs and inputs are read as `watch` reads them."""

from collections.abc import Sequence

from negent.dreams.sensors.log import SensorLog
from negent.dreams.sensors.reading import Reader, Source
from negent.dreams.sensors.sentinels import find_sentinels, without_sentinels


def read_log(source: Source, reader: Reader, names: Sequence[str] = ()) -> SensorLog:
    """A whole log, with its columns spelled as in `names`, and without values such as -9999."""
    log = reader.matched(reader.read(source), names, set())
    sentinels = {name: find_sentinels(series.values) for name, series in log.channels.items()}
    return without_sentinels(log, sentinels)
