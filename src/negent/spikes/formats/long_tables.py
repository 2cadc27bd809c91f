"""Tables with a column of ids and one of times: a row per spike, or per unit and frame."""

from dataclasses import replace

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.core.io.tables import Table
from negent.core.progress import note
from negent.spikes.formats import names
from negent.spikes.formats.arrays import sampled
from negent.spikes.formats.columns import find_column, ids_in, plain_values, time_unit_of
from negent.spikes.formats.found import Found, Matrix, SpikeList, number_units
from negent.spikes.formats.segments import ranges
from negent.spikes.formats.settings import SETTINGS
from negent.spikes.recording.recording import Unit


def from_long_table(table: Table, columns: list[int], time_at: int, unit_at: int) -> Found:
    units, rows = _units(table, unit_at)
    times = table.times(time_at)
    # A unit with no time beside it is how a table lists a silent unit.
    timed: Bools | slice = slice(None)
    if not (is_whole := np.isfinite(times).all()):
        timed = ~np.isnan(times)
        spoken = np.bincount(rows[timed], minlength=len(units)) > 0
        if (gaps := np.isinf(times) | (~timed & spoken[rows])).any():
            raise table.error("the time is missing or not finite", int(gaps.argmax()), time_at)
    if len(units) == len(rows) > SETTINGS.most_single_spikes:
        raise table.error("numbers the rows, not the units; name the ids unit", column=unit_at)
    spikes = SpikeList(units, rows[timed], times[timed], time_unit_of(table, time_at))
    if (at := find_column(table, names.SESSION)) is not None and len(spikes.times):
        _observe_sessions(spikes, table, at, timed)
    if (at := find_column(table, names.TRIAL)) is not None:
        spikes.trials = np.unique(ids_in(table, at)[1][timed], return_inverse=True)[1]
    taken = {time_at, unit_at, at}
    example = np.zeros(len(units), dtype=np.int64)
    example[rows[::-1]] = np.arange(len(rows))[::-1]
    for name, aliases in names.ATTRIBUTES.items():
        if (at := find_column(table, aliases)) is not None and at != unit_at:
            spikes.attributes[name] = plain_values(table, at, example)
            taken.add(at)
    others = [at for at in columns if at not in taken]
    for at in others:
        if _is_per_unit(table, at, rows) and names.are_groups(
            values := plain_values(table, at, example)
        ):
            spikes.attributes.setdefault(table.names[at], values)
    frames = _as_frames(table, spikes, others) if others and is_whole else None
    return spikes if frames is None else replace(frames, attributes=spikes.attributes)


def _is_per_unit(table: Table, column: int, rows: Ints) -> bool:
    """Whether each unit has one value. The first rows rule out a measurement of each spike."""
    if table.columns[column].type.num_fields:  # lists, such as waveforms
        return False
    for part in (replace(table, columns=[cells[:1000] for cells in table.columns]), table):
        codes, of_unit = part.codes(column)[0], np.zeros(rows.max() + 1, np.int64)
        of_unit[rows[: len(part)]] = codes
        if np.any(of_unit[rows[: len(part)]] != codes):
            return False
    return True


def _observe_sessions(spikes: SpikeList, table: Table, column: int, timed: Bools | slice) -> None:
    """Sessions that follow one another on one clock. A unit was seen in those that list it."""
    sessions = np.unique(table.codes(column)[0][timed], return_inverse=True)[1]
    spans = np.column_stack(ranges(spikes.times, sessions))
    with np.errstate(over="ignore", invalid="ignore"):  # absurd times are refused later
        if np.diff(spans).sum() > SETTINGS.overlap * np.ptp(spans):
            raise table.error(
                "names several recordings, whose times overlap; keep one", None, column
            )
    if (
        len(spans) > 1
        and np.all(spans[:, 0] < spans[:, 1])
        and find_column(table, names.TRIAL) is None
    ):
        pairs = np.unique(spikes.rows * len(spans) + sessions)
        cuts = pairs.searchsorted(np.arange(1, len(spikes.units)) * len(spans))
        spikes.observed = [
            own if len(own) else spans for own in np.split(spans[pairs % len(spans)], cuts)
        ]


def _units(table: Table, unit_at: int) -> tuple[list[Unit], Ints]:
    """The units and each row's, named site/id where each site numbers its own units."""
    units, rows = ids_in(table, unit_at)
    for site in ("channel", "group", "probe", "region", "well", "plate"):
        at = find_column(table, names.REGION if site == "region" else names.ATTRIBUTES[site])
        if at is None or at == unit_at:
            continue
        codes, sites = table.codes(at)
        pairs, pair_of_row = np.unique(codes * len(units) + rows, return_inverse=True)
        places, own = np.divmod(pairs, len(units))
        # A channel may also be where each single spike peaks; then ids do not start afresh on it.
        restart = np.mean(own[np.diff(places, prepend=-1) > 0] <= 1) > SETTINGS.clear_majority
        if (
            len(pairs) > len(units)
            and "" not in sites
            and (restart or site not in ("channel", "region"))
        ):
            note(f"Each {table.names[at]} numbers its own units, so an id is {site}/unit.")
            labels = [
                f"{sites[place]}/{units[row]}" for place, row in zip(places, own, strict=True)
            ]
            units, rows = number_units(np.array(labels, dtype=object))
            rows = rows[pair_of_row]
    return units, rows


def _as_frames(table: Table, spikes: SpikeList, others: list[int]) -> Matrix | None:
    """The matrix, if every unit has a row at every time, with a value in another column."""
    count = len(spikes.units)
    if count < 2 or np.ptp(np.bincount(spikes.rows)):
        return None
    trials = np.zeros(len(spikes.rows), np.int64) if spikes.trials is None else spikes.trials
    frames, columns = np.unique(spikes.times, return_inverse=True)
    shape = (int(trials.max()) + 1, count, len(frames))
    if len(frames) * count == len(columns):  # any trials lie on one clock
        shape, trials = (1, *shape[1:]), 0 * trials
    if len(frames) < SETTINGS.fewest_frames or np.prod(shape, dtype=float) != len(columns):
        return None
    numeric = [at for at in others if table.is_numeric(at)]
    named = names.find_all([table.names[at] for at in numeric], names.ACTIVITY)
    if not numeric:
        return None
    if len(named or numeric) > 1:
        raise table.error("has every unit at every time, as for traces; name one column value")
    values: Floats = np.full(shape, np.nan)
    values[trials, spikes.rows, columns] = table.numbers(numeric[named[0] if named else 0])
    return sampled(Matrix(values, spikes.units), frames, spikes.time_unit)
