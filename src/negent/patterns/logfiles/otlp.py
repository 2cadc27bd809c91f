"""Batches of log records in OpenTelemetry's JSON, after its "Logs Data Model"."""

from contextlib import suppress
from typing import Any

import orjson

from negent.patterns.logfiles.json_lines import object_in

OTLP = b'"resourceLogs"'
_LEVELS = ("trace", "debug", "info", "warn", "error", "fatal")


def otlp_records(line: bytes) -> list[bytes]:
    """A flat object for each record of an OTLP batch. Any other line stays as it is."""
    with suppress(TypeError, KeyError, AttributeError, RecursionError, orjson.JSONEncodeError):
        return [
            orjson.dumps(_record(resource.get("resource", {}), record))
            for resource in (object_in(line) or {})["resourceLogs"]
            for scope in resource.get("scopeLogs", ())
            for record in scope.get("logRecords", ())
        ] or [b""]
    return [line]


def _record(resource: dict[str, Any], record: dict[str, Any]) -> dict[str, Any]:
    number, time = record.get("severityNumber"), record.get("timeUnixNano")
    known = isinstance(number, int) and 0 < number <= 4 * len(_LEVELS)
    return {
        **_value({"values": [*resource.get("attributes", ()), *record.get("attributes", ())]}),
        **{key: record[key] for key in ("traceId", "spanId") if record.get(key)},
        "@timestamp": record.get("observedTimeUnixNano") if time in (None, 0, "0") else time,
        "level": _LEVELS[(number - 1) // 4] if known else record.get("severityText"),  # type: ignore[operator]
        "message": _value(record.get("body", {})) or "",
    }


def _value(value: Any) -> Any:
    """What an AnyValue holds."""
    if not isinstance(value, dict):
        return value
    if "values" not in value:
        return _value(next(iter(value.values()), None))
    if all("key" in each for each in value["values"]):
        return {each["key"]: _value(each.get("value")) for each in value["values"]}
    return list(map(_value, value["values"]))
