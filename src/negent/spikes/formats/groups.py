"""Groups of units that a job takes one at a time: wells unasked, or those of any column."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from negent.core.errors import InputError
from negent.core.progress import note
from negent.spikes.formats import names
from negent.spikes.formats.found import as_unit, natural_order
from negent.spikes.recording.recording import Recording

Group: TypeAlias = int | str | None
"""A value of the column, as in the file; None where the recording is not split."""

# Axion calls an electrode by its well, and its column and row there. A letter marks a sorted unit.
_ELECTRODE = re.compile(r"([A-H](?:1[0-2]|[1-9]))_[1-8][1-8](?:[a-z]|/.+)?")


def with_wells(recording: Recording) -> Recording:
    """With the attribute `well`, if the names of the units or of their electrodes give it."""
    known = recording.attributes
    for ids in () if "well" in known else (recording.units, known.get("channel", [""])):
        matches = [_ELECTRODE.fullmatch(str(name)) for name in ids]
        if all(matches):
            wells = tuple(match[1] for match in matches if match)
            return replace(recording, attributes={**known, "well": wells})
    return recording


def split(recording: Recording, by: str | None = None) -> dict[Group, Recording]:
    """Each group's units, on the recording's clock and epochs; {None: recording} if unsplit.

    Wells are separate cultures, so they stay apart whatever `by` names, unless it is "none".
    """
    known = recording.attributes
    if by is not None and by.lower() == "none":
        return {None: recording}
    apart = [name for name in ("plate", "well") if len(set(known.get(name, ()))) > 1]
    columns = list(dict.fromkeys(apart if by is None else [*apart, _column(recording, by)]))
    if not columns:
        return {None: recording}
    members: dict[Any, list[Any]] = {}
    for unit, *values in zip(recording.units, *(known[name] for name in columns), strict=True):
        members.setdefault(_name(values), []).append(unit)
    if by is None:
        note(f"Each of the {len(members)} {apart[-1]}s is taken by itself; --by none joins them.")
    return {group: recording.select(members[group]) for group in sorted(members, key=natural_order)}


def _name(values: Sequence[Any]) -> int | str:
    return as_unit("/".join("unknown" if value is None else str(value) for value in values))


def _column(recording: Recording, by: str) -> str:
    """The attribute that the user means, by the file's name for it or by ours."""
    known = list(recording.attributes)
    ours = [name for name, said in names.ATTRIBUTES.items() if names.find([by], said) is not None]
    if (at := names.find(known, [names.plain(by), *ours])) is None:
        there = f"there are {', '.join(known)}" if known else "the source has none"
        raise InputError(
            f"there is no column {by!r} that sorts the units into groups; {there}", recording.file
        )
    return known[at]
