"""`triggers`: from trains of events to a graph of what sets off what."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from negent.core.arrays import Floats
from negent.core.errors import InputError, check_limits
from negent.core.parallel import Pool, workers
from negent.core.progress import Progress, note, silent
from negent.spikes._triggers.hawkes import Parent, find_parents
from negent.spikes._triggers.periodicity import clock_explains, period_of
from negent.spikes._triggers.screening import Lead, screen
from negent.spikes._triggers.settings import Settings
from negent.spikes.fdr import discovery_threshold
from negent.spikes.formats.found import as_times
from negent.spikes.recording.quantities import in_unit

MOST_TRAINS = 1500


@dataclass(frozen=True)
class Trigger:
    """Events of `source` make events of `target` more likely.

    Attributes
    ----------
    delay
        The median lag of the response, in seconds.
    strength
        Target events that follow from one source event, on average.
    share
        The share of the target's events that this accounts for.
    bits
        Transfer entropy per source event, given the target's own past and its other parents.
    p
        The larger of the p-values for the direction and for the test given the other parents.
    """

    source: Any
    target: Any
    delay: float
    strength: float
    share: float
    bits: float
    p: float


def triggers(
    events: Mapping[Any, ArrayLike],
    *,
    fdr: float = 0.05,
    resolution: float = 0.0,
    threads: int | None = None,
    progress: Progress = silent,
) -> list[Trigger]:
    """Find which kind of event sets off which, each pair at its own time scale.

    Shared load, periodic jobs, chains and common causes give no edge. For synapses, whose time
    scale is known, `connectivity` is the sharper tool.

    Parameters
    ----------
    events
        The times, in seconds, of each kind of event. Kinds with under 6 events are left out.
    fdr
        The share of false edges to allow.
    resolution
        How far the times may be from the truth, in seconds.

    Returns
    -------
    list of Trigger
        The edges, those that carry most information first.

    References
    ----------
    Hawkes (1971), "Spectra of some self-exciting and mutually exciting point processes".

    Scargle, Norris, Jackson and Chiang (2013), "Studies in astronomical time series analysis. VI.
    Bayesian block representations".

    Benjamini and Hochberg (1995), "Controlling the false discovery rate".
    """
    if not 0 < fdr < 1:
        raise InputError(f"fdr must lie between 0 and 1, not {fdr}")
    check_limits(resolution=(resolution := in_unit(resolution)))
    by_name = {
        name: np.unique(as_times(times, f"the times of {name!r}")) for name, times in events.items()
    }
    for name, train in by_name.items():
        if not np.isfinite(train).all():
            raise InputError(f"the times of {name!r} are not all finite")
    with workers(threads) as pool:
        return find_triggers(by_name, fdr, resolution, Settings(), pool, progress)


def find_triggers(
    events: Mapping[Any, Floats],
    fdr: float,
    resolution: float,
    settings: Settings,
    pool: Pool,
    progress: Progress,
) -> list[Trigger]:
    """Screen all pairs, select parents, drop clocks, and control false discoveries."""
    names = [name for name, train in events.items() if len(train) >= settings.least_events]
    if len(names) > MOST_TRAINS:
        note(f"testing the {MOST_TRAINS:,} commonest of {len(names):,} kinds of event")
        names = sorted(names, key=lambda name: -len(events[name]))[:MOST_TRAINS]
    if len(names) < 2:
        return []
    start = min(events[name][0] for name in names)
    trains = [events[name] - start for name in names]
    span = float(max(train[-1] for train in trains))
    shared = trains, [period_of(train, settings) for train in trains], span, settings

    leads: defaultdict[int, list[Lead]] = defaultdict(list)
    for done, found in enumerate(pool.map(partial(screen, *shared), range(len(names))), 1):
        for lead in found:
            leads[lead.target].append(lead)
        progress("screening pairs", done, len(names))

    parents: list[Parent] = []
    for done, kept in enumerate(pool.map(partial(find_parents, *shared), leads.values()), 1):
        for parent in kept:
            ends = trains[parent.lead.source], trains[parent.lead.target]
            if not clock_explains(*ends, parent.delay, resolution, settings):
                parents.append(parent)
        progress("removing chains and common causes", done, len(leads))

    sharp_pairs = sum(lead.sharp for found in leads.values() for lead in found)
    passed = [
        *_discoveries([p for p in parents if p.lead.sharp], 2 * sharp_pairs, fdr),
        *_discoveries([p for p in parents if not p.lead.sharp], len(names) * (len(names) - 1), fdr),
    ]
    passed.sort(key=lambda parent: -parent.bits * len(trains[parent.lead.source]))
    return [Trigger(names[lead.source], names[lead.target], *rest) for lead, *rest in passed]


def _discoveries(parents: list[Parent], tests: int, fdr: float) -> list[Parent]:
    """The parents that pass among `tests` tests, of which those not listed count as p = 1."""
    p = np.r_[[parent.p for parent in parents], np.ones(tests - len(parents))]
    threshold = discovery_threshold(p, fdr)
    return [parent for parent in parents if parent.p <= threshold]
