"""The keys under which loggers write a record's message, time, level and exception."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from negent.core.io._timestamps import NO_DATE, NO_TIME
from negent.core.io.times import read_stamps
from negent.patterns.logfiles.header_fields import LEVEL_OF, SYSLOG_LEVELS
from negent.patterns.logfiles.json_lines import as_line, one_line

_MESSAGE_KEYS = (
    "message", "msg", "log", "@message", "@m", "@mt", "textpayload", "event", "text", "body",
    "jsonpayload", "protopayload",
)  # fmt: skip
_TIME_KEYS = (
    "__realtime_timestamp", "@timestamp", "timestamp", "time", "ts", "@t", "t", "datetime",
    "asctime", "date", "day",
)  # fmt: skip
_LEVEL_KEYS = (
    "level", "severity", "levelname", "level_name", "log.level", "loglevel", "lvl", "@l", "@level",
    "severitytext", "severity_text", "error_severity", "priority", "s",
)  # fmt: skip
_TRACE_KEYS = ("exception", "exc_info", "stack_trace", "stacktrace", "stack", "err", "error", "@x")
_DOCKER_KEYS = {"log", "stream", "time", "attrs"}
# Bunyan and pino count in tens; the journal gives syslog's severities as text.
_LEVEL_CODES = {10: 1, 20: 2, 30: 3, 40: 5, 50: 6, 60: 7} | {
    str(severity): level for severity, level in enumerate(SYSLOG_LEVELS)
}
_IN_UTC = re.compile(rb"^[\d.]+$|:\d\d.*(?:[A-Z]|[-+]\d\d:?\d*)$(?<![AP]M)")
_DURATION = re.compile(r"[\d.]+ ?[a-zµ]*")


class Keys(NamedTuple):
    """Where objects with the same keys keep what we need."""

    message: str | None
    times: list[str]
    level: str | None
    traces: list[str]
    is_docker: bool


def keys_of(found: dict[str, Any]) -> Keys:
    spelled = {key.lower(): key for key in found}
    times, levels, traces = (
        [spelled[name] for name in names if name in spelled]
        for names in (_TIME_KEYS, _LEVEL_KEYS, _TRACE_KEYS)
    )
    is_docker = {"log", "stream"} <= found.keys() <= _DOCKER_KEYS
    return Keys(
        message_key(found), _best_times(found, times), next(iter(levels), None), traces, is_docker
    )


def _best_times(found: dict[str, Any], keys: list[str]) -> list[str]:
    """The field with the time, or those with its date and its time of day. Not a duration's."""
    keys = sorted(keys, key=lambda key: not _IN_UTC.search(time_line(found[key])))
    seconds, flags, _ = read_stamps(b"".join(time_line(found[key]) + b"\n" for key in keys))
    parts: dict[int | None, str] = {}
    for key, time, flag in zip(keys, seconds.tolist(), flags.tolist(), strict=True):
        if flag or not math.isnan(time):
            parts.setdefault(flag & (NO_DATE | NO_TIME), key)
        elif isinstance(found[key], str | None) and not _DURATION.fullmatch(found[key] or "?"):
            parts.setdefault(None, key)  # unreadable, but meant as a date
    chosen = [parts[0]] if 0 in parts else [parts.get(NO_TIME, parts.get(None)), parts.get(NO_DATE)]
    return [key for key in chosen if key is not None]


def message_key(found: dict[str, Any]) -> str | None:
    spelled = {key.lower(): key for key in found}
    return next((spelled[name] for name in _MESSAGE_KEYS if name in spelled), None)


def time_line(value: Any) -> bytes:
    if isinstance(value, dict):
        value = value.get("$date")
    return b"" if value is None else as_line(value).lstrip(b"[ ")


def texts_in(values: Iterable[Any]) -> Iterator[bytes]:
    for value in values:
        inner = value.values() if isinstance(value, dict) else [value]
        yield from (one_line(text) for text in inner if isinstance(text, str))


def level_code(level: Any) -> int:
    if type(level) not in (str, int):
        return 0
    return _LEVEL_CODES.get(level) or LEVEL_OF.get(one_line(str(level).lower()), 0)
