"""A monitor of 0.1 or 0.2, which held probes with checks, as today's views and limits.

A probe's filter becomes the view `PAST`, its level checks `LEVEL` or `DRIFT`, and its relation
`RESPONSE`, with the same weights, network and discriminator. Each check's limit moves to the view.
Those files hold no normal rows, so there is no memory of shapes, and no calendar.
"""

from typing import Any

import numpy as np

from negent.core.arrays import Array
from negent.dreams._watch import layout as at
from negent.dreams._watch.layout import Learned, Tables
from negent.dreams._watch.settings import Settings
from negent.dreams.regimes.discriminator import WindowDiscriminator

_WINDOWS = {4: 1, 12: 2, 36: 3, 108: 3}
"""Each old window's limit serves the next longer of today's, or the longest."""
_NORMAL = np.abs(np.random.default_rng(0).normal(size=4096))


def within(arrays: dict[str, Array], folder: str) -> dict[str, Array]:
    return {key.removeprefix(folder): a for key, a in arrays.items() if key.startswith(folder)}


def from_probes(
    meta: dict[str, Any], arrays: dict[str, Array], settings: Settings
) -> tuple[Learned, dict[int, int]]:
    """What was learned, and for each channel with a relation the number of its probe."""
    watched = list(dict.fromkeys(probe["channel"] for probe in meta["probes"]))
    names = [name for name in meta["paces"] if name not in watched] + watched
    channels, kinds, folders = at.new_channels(len(names)), ["steady"] * len(names), {}
    for c, (name, channel) in enumerate(zip(names, channels, strict=True)):
        channel["column"], channel["watched"] = c, name in watched
        channel["wait"] = np.array(meta["paces"][name], float)
        channel["missing"] = max(settings.missing_rows, settings.missing_waits * channel["wait"][0])
    for number, probe in enumerate(meta["probes"]):
        c = names.index(probe["channel"])
        if "relation" in probe:
            _relation(channels[c], probe, [c, *map(names.index, probe["relation"]["inputs"])])
            old = WindowDiscriminator.from_arrays(within(arrays, f"{number}/discriminator/"))
            _discriminator(channels[c], old, probe["relation"]["deviation"])
            kinds[c], folders[c] = "linear", number
        else:
            kinds[c] = _own(channels[c], probe["encoder"], probe["checks"])
    memories = np.zeros((len(names), len(at.SHAPES), 2, at.SPAN), np.float32)
    return Learned(Tables(channels, np.zeros((len(names), 1)), memories), names, kinds), folders


def _own(channel: Any, encoder: dict[str, Any], checks: list[dict[str, Any]]) -> str:
    unit, weights = encoder["deviation"], np.array(encoder["filter"], float)
    error, kind = unit * encoder["innovation"], "steady"
    channel["centre"], channel["scale"], channel["best"] = encoder["mean"], unit, at.PAST
    channel["past"][: len(weights) - 1] = -weights[1:]
    channel["offset"][at.PAST] = unit * encoder["offset"] + encoder["mean"] * weights.sum()
    for check in checks:
        limit, signal = check["limit"], check.get("signal")
        if check["kind"] == "frozen":
            channel["limit"][at.FROZEN, 0, 0] = limit
        elif check["kind"] in ("moved", "stepped"):
            window, kind = 0 if check["kind"] == "moved" else 2, "constant"
            channel["limit"][at.LEVEL, window] = limit
        elif check["kind"] in ("noisy", "quiet"):
            _noise(channel, at.NOISE, check, error, encoder["resolution"] * unit)
        elif signal == "spike":
            channel["limit"][at.SPIKE, 0], channel["glitch"] = (
                limit * unit,
                encoder["glitch"] * unit,
            )
        elif signal == "level":
            view = at.DRIFT if check["centre"] is None else at.LEVEL
            kind = "drifting" if check["gain"] else kind
            _mean(channel, view, check, unit)
        else:
            _mean(channel, {"bias": at.PAST, "jolt": at.PAST}[str(signal)], check, error)
    return kind


def _relation(channel: Any, probe: dict[str, Any], sources: list[int]) -> None:
    relation, encoder = probe["relation"], probe["encoder"]
    terms, weights = np.array(relation["terms"]), np.array(relation["weights"], float)
    unit = relation["deviation"] * encoder["deviation"]
    if not weights.any():  # a network gave the step, and its errors were in its own deviations
        weights[0], channel["offset"][at.RESPONSE] = 1, 1
    channel["terms"][1], channel["best"] = len(terms), at.RESPONSE
    channel["source"][1, : len(terms)] = np.take(sources, terms[:, 0])
    channel["lag"][1, : len(terms)], channel["weight"][1, : len(terms)] = terms[:, 1], weights
    channel["constant"][1] = relation["constant"]
    white = len(encoder["filter"]) == 1
    for check in probe["checks"]:
        if check["kind"] in ("noisy", "quiet"):
            _noise(channel, at.MISFIT, check, unit, 0.0, 1.0 if white else 1.5)
        elif check["signal"] in ("level", "spike") or white:
            _mean(channel, at.RESPONSE, check, 1.25 * unit)  # its glitches were cut back


def _discriminator(channel: Any, old: WindowDiscriminator, unit: float) -> None:
    """Its contexts were each source at its shortest lag, with the channel itself first."""
    terms = list(zip(channel["source"][1], channel["lag"][1], strict=True))[: channel["terms"][1]]
    shortest = {source: min(lag for own, lag in terms if own == source) for source, _ in terms}
    if len(shortest) < at.CONTEXTS:  # a network may have had more
        at.install(channel, old, np.array(list(shortest.items())))
        channel["floor"][at.DISCRIMINATOR] = unit
        # A quarter of the threshold was enough, if the energy stayed there.
        channel["limit"][at.DISCRIMINATOR, ::3, 0] = np.sqrt(old.threshold) * np.array([1, 0.5])


def _mean(channel: Any, view: int, check: dict[str, Any], unit: float) -> None:
    if check["kind"] not in ("shift", "spike"):  # a lasting check only held an alarm up
        return
    limits = channel["limit"][view, _WINDOWS[check["window"]] if "window" in check else 0]
    np.minimum(limits, check["limit"] * unit, out=limits)
    if check.get("gain") and not channel["gain"][view]:
        # The reference lagged by its window too, and the limit widened in an alarm.
        channel["gain"][view] = 1 / (1 / check["gain"] + check["window"])
        channel["trend"][view] = check["speed"] * unit


def _noise(
    channel: Any, view: int, check: dict[str, Any], unit: float, step: float, doubt: float = 1.0
) -> None:
    """The limit at which Gaussian errors would have passed the old one."""
    side, usual = int(check["kind"] == "quiet"), check["centre"]
    floor = max(unit * usual / 4, step / 2)
    logs = [
        np.log1p(_NORMAL * unit * size / floor).mean()
        for size in (usual, usual + (1 - 2 * side) * check["limit"])
    ]
    channel["floor"][view], channel["offset"][view] = floor, logs[0]
    channel["limit"][view, 2:, side] = doubt * abs(logs[1] - logs[0]) * np.array([1.8, 0.9])
