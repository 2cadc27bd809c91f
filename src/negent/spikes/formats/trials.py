"""Tables of epochs or trials: a start, a stop and perhaps a condition."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from negent.core.arrays import Floats
from negent.core.errors import InputError
from negent.core.io.files import PathLike, format_suffix
from negent.core.io.tables import Table, read_table
from negent.spikes.formats import names
from negent.spikes.formats.columns import find_column, times_in
from negent.spikes.formats.nwb import read_interval_table
from negent.spikes.recording.epochs import as_epochs, as_rows
from negent.spikes.recording.recording import Recording
from negent.spikes.recording.trials import Trials


def read_epochs(source: Any, encoding: str | None) -> Floats:
    """Rows of start and stop from a table file or a DataFrame."""
    table = Table.from_frame(source) if hasattr(source, "iloc") else read_table(source, encoding)
    rows = _spans(table)
    try:
        return as_epochs(rows)
    except InputError as error:
        raise table.error(error.cause) from error


def read_events(recording: Recording, events: Any, encoding: str | None) -> Floats:
    """Rows of start and stop, in any form that `epochs` takes. Order and overlaps are kept."""
    table = _trial_table(recording, events, encoding)
    spans = _spans(table)
    if (wrong := spans[:, 0] >= spans[:, 1]).any():
        raise table.error("an event must start before it stops", int(wrong.argmax()))
    if len(spans) and not ((spans[:, 0] < recording.stop) & (spans[:, 1] > recording.start)).any():
        raise table.error(
            f"no event lies in the recording, which runs from {recording.start:g} to "
            f"{recording.stop:g} s"
        )
    return spans


def read_trials(
    recording: Recording, epochs: Any, condition: str | Sequence[Any], encoding: str | None
) -> Trials:
    """The trials of a recording that was read with these `epochs`, each with its condition.

    `condition` names a column of the table, or gives a label for each row of the epochs.
    Trials that the recording does not reach are left out.
    """
    if epochs is None:
        raise InputError("conditions need trials: give their table with --epochs")
    table = _trial_table(recording, epochs, encoding)
    if not isinstance(condition, str):
        labels, column = [str(label) for label in condition], None
        if len(labels) != len(table):
            raise table.error(f"there are {len(table)} trials, but {len(labels)} conditions")
    else:
        labels, column = list(table.texts(condition)), condition
    return _trials(table, labels, column).observed_in(recording.epochs)


def read_contexts(path: PathLike, epochs: Floats, encoding: str | None) -> list[str] | None:
    """The context of the trial that each epoch lies in; None if the table has no such column."""
    table = read_table(path, encoding)
    if (column := find_column(table, names.CONTEXT)) is None:
        return None
    trials = _trials(table, list(table.texts(column)), column)
    return [trials.conditions[code] for code in trials.codes[trials.at(epochs[:, 0])]]


def _trial_table(recording: Recording, epochs: Any, encoding: str | None) -> Table:
    if isinstance(epochs, str | os.PathLike):
        is_nwb = recording.file and format_suffix(recording.file) in (".nwb", ".h5", ".hdf5")
        if is_nwb and (table := read_interval_table(Path(recording.file or ""), os.fspath(epochs))):
            return Table.from_arrow(table, recording.file)
        return read_table(epochs, encoding)
    if hasattr(epochs, "as_dataframe"):  # pynapple's IntervalSet, with its metadata
        epochs = epochs.as_dataframe()
    if hasattr(epochs, "iloc") and names.find(list(map(str, epochs)), names.START) is not None:
        return Table.from_frame(epochs)
    return Table([pa.chunked_array([end]) for end in as_rows(epochs).T], [["start", "stop"]])


def _trials(table: Table, labels: list[str], column: int | str | None) -> Trials:
    labels = _respelled([label.strip() for label in labels])
    if "" in labels:
        raise table.error("the condition is missing", labels.index(""), column)
    spans = _spans(table)
    order = np.argsort(spans[:, 0], kind="stable")
    if (overlaps := spans[order[1:], 0] < spans[order[:-1], 1]).any():
        raise table.error("this trial overlaps the one before", int(order[1:][overlaps][0]))
    return Trials.labelled(spans[order], order, [labels[row] for row in order])


def _respelled(labels: list[str]) -> list[str]:
    """A label that occurs once, and differs from a commoner one only in case, is that one."""
    labels = [unicodedata.normalize("NFC", label) for label in labels]
    counts = Counter(labels)
    usual = {label.casefold(): label for label, count in counts.most_common()[::-1] if count > 1}
    return [label if counts[label] > 1 else usual.get(label.casefold(), label) for label in labels]


def _spans(table: Table) -> Floats:
    """(start, stop) in seconds, in the order of the table."""
    start, stop = find_column(table, names.START), find_column(table, names.STOP)
    if start is None or stop is None:
        if len(table.names) != 2 or table.has_header:
            raise table.error("needs the columns start and stop")
        start, stop = 0, 1
    ends = []
    for column in (start, stop):
        times, time_unit = times_in(table, column)
        if time_unit == "samples":
            raise table.error("epochs must be in seconds, not samples", column=column)
        ends.append(times / names.TICKS_PER_SECOND[time_unit or "s"])
    return np.column_stack(ends)
