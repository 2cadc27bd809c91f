"""The job `causes`."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from negent import patterns, spikes
from negent.bridges.causing.events import rows_by_template, spread_ties, typical_pair
from negent.bridges.causing.result import Causes, Edge
from negent.bridges.causing.tracing import edges_behind, trace
from negent.core.errors import InputError
from negent.core.files import PathLike
from negent.core.progress import Progress, note, silent


def causes(
    *sources: PathLike | Iterable[PathLike],
    target: str | None = None,
    fdr: float = 0.05,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> Causes:
    """Find which event in logs triggers which, with delay and strength.

    Parameters
    ----------
    sources
        Raw logs of one or several services, as `patterns.logs` takes them.
    target
        Text in a message, or a whole line, to trace back to its likely origins.
    fdr
        The share of false links to allow.
    seed
        Places the records that share a timestamp within its tick, in line order.
    reading
        Options of `patterns.logs`, such as `since`, `until`, `field` and `model`.
    """
    logs = patterns.logs(*sources, threads=threads, progress=progress, **reading)
    templates = {template.id: template for template in logs.templates}
    records = logs.records()
    timed = np.isfinite(records.time)
    _require_times(records.file, timed, logs.files)
    targets = {} if target is None else _matching(target, logs.templates)

    files, lines = records.file[timed], records.line[timed]
    times, resolution = spread_ties(records.time[timed], files, seed)
    rows: dict[Any, Any] = rows_by_template(records.template[timed], times)
    trains = {id: times[found] for id, found in rows.items()}

    def edge_of(found: spikes.Trigger) -> Edge:
        cause, effect = templates[found.source], templates[found.target]
        first, second = typical_pair(trains[cause.id], trains[effect.id], found.delay)
        earlier, later = (
            f"{logs.files[files[row]]}:{lines[row]}"
            for row in (rows[cause.id][first], rows[effect.id][second])
        )
        numbers = (found.delay, found.strength, found.share, found.bits, found.p)
        examples = (cause.examples[0], effect.examples[0])
        return Edge(
            cause.text, effect.text, *numbers, cause.id, effect.id, *examples, (earlier, later)
        )

    links = spikes.triggers(
        trains, fdr=fdr, resolution=resolution, threads=threads, progress=progress
    )
    edges = [edge_of(link) for link in links]
    texts = {id: template.text for id, template in templates.items()}
    return Causes(
        edges=tuple(edges if target is None else edges_behind(edges, targets)),
        targets=tuple(texts[id] for id in targets),
        origins=tuple(trace(edges, targets, texts)),
        templates=len(templates),
        records=len(times),
        resolution=resolution,
    )


def _require_times(files: Any, timed: Any, names: Sequence[str]) -> None:
    if not len(timed):
        raise InputError("holds no records", ", ".join(names))
    for file in np.setdiff1d(files, files[timed]):
        raise InputError("has no timestamps that can be read, and causes needs them", names[file])
    if not timed.all():
        note(f"{np.count_nonzero(~timed):,} records have no timestamp and are left out")


def _matching(text: str, templates: Sequence[Any]) -> dict[int, int]:
    """The count of each template that holds `text` or, failing that, that `text` is a line of."""
    wanted = text.casefold()
    tests = (
        lambda template: wanted == template.text.casefold(),
        lambda template: wanted in template.text.casefold(),
        lambda template: any(wanted in line.casefold() for line in template.examples),
        lambda template: _has_in_order(wanted, template.text.casefold().split("<*>")),
    )
    for test in tests:
        if found := {template.id: template.count for template in templates if test(template)}:
            return found
    raise InputError(f"no message holds the target {text!r}; `negent patterns logs` lists them")


def _has_in_order(line: str, constants: list[str]) -> bool:
    position = 0
    for constant in constants:
        position = line.find(constant, position)
        if position < 0:
            return False
        position += len(constant)
    return any(re.search(r"[^\W\d]", constant) for constant in constants)
