"""The one way in: a path or an object becomes a recording."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from negent.core.arrays import Floats
from negent.core.errors import InputError
from negent.core.io.files import PathLike, format_suffix
from negent.core.progress import note
from negent.core.results import counted
from negent.spikes.formats import names, neuroscope, phy, spikeinterface, suite2p, unit_files
from negent.spikes.formats.conversion import MAX_SECONDS, from_matrix, from_spike_list
from negent.spikes.formats.found import Found, Matrix, TimeUnit, UnitsIn
from negent.spikes.formats.groups import with_wells
from negent.spikes.formats.matlab import load_matlab
from negent.spikes.formats.numpy_files import load_numpy
from negent.spikes.formats.nwb import read_nwb
from negent.spikes.formats.objects import from_object
from negent.spikes.formats.ragged import read_ragged
from negent.spikes.formats.settings import SETTINGS
from negent.spikes.formats.variables import from_value, from_variables
from negent.spikes.recording.epochs import as_epochs
from negent.spikes.recording.pauses import without_pauses
from negent.spikes.recording.quantities import in_unit
from negent.spikes.recording.recording import Recording, Unit

# A path, a Recording, or an object of another library: too many kinds for a union.
Source: TypeAlias = Any
# Layouts of several files. Each has `find(path)`, which lists them, and `read(files, encoding)`.
_FOLDERS = (phy, spikeinterface, suite2p, neuroscope, unit_files)


class ReadOptions(TypedDict, total=False):
    """The keywords of `read`, which every spikes job takes too."""

    time_unit: TimeUnit | None
    rate: float | None
    labels: Sequence[str] | None
    units: Sequence[Unit] | None
    epochs: ArrayLike | PathLike | None
    start: float | None
    stop: float | None
    variable: str | None
    units_in: UnitsIn | None
    keep_pauses: bool
    encoding: str | None


def read(
    source: Source, *, column_width: float | None = None, **options: Unpack[ReadOptions]
) -> Recording:
    """Read spike times, or a matrix of counts or calcium traces.

    Parameters
    ----------
    source
        An NWB, CSV, text, Parquet, .npy, .npz or .mat file; a folder of Phy, Kilosort,
        SpikeInterface, suite2p or NeuroScope, or with a file for each unit; a dict or list of
        spike times; a units x time array; a DataFrame; or a pynapple, Neo or SpikeInterface object.
    column_width
        Seconds per column of a matrix whose rate is not stated or given; 1 by default.
    time_unit : {"s", "ms", "us", "ns", "min", "h", "samples"}
        The unit of the times, where the source does not state it.
    rate : float
        Samples per second, or columns per second of a matrix.
    labels : list of str
        Keep the units with one of these cluster labels, such as "good".
    units : list
        Keep these units, in this order.
    epochs
        Keep these stretches: rows of (start, stop) in seconds, a table file of them, or the name
        of an NWB interval table or tag.
    start, stop : float
        When the recording began and ended, in seconds.
    variable : str
        The variable of a .mat or .npz file, or a path into it such as ``session(2).spikes``.
    units_in : {"rows", "columns"}
        Which way a matrix lies, or cells of units and trials.
    keep_pauses : bool
        Count long silences of all units as data.
    encoding : str
        The encoding of text files that are not UTF-8.

    Returns
    -------
    Recording
        The spikes in seconds, with the epochs that are data and the spans of each unit.

    Examples
    --------
    >>> read({"a": [0.1, 0.25], "b": [0.3]}, stop=1)
    <Recording: 2 units, 3 spikes, 0 to 1 s>
    """
    if unknown := set(options) - set(ReadOptions.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if isinstance(source, Recording):
        return _chosen_units(_chosen_time(source, True, {}, options), options)
    file = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    time_unit, rate = options.get("time_unit"), in_unit(options.get("rate"), "Hz")
    if rate is not None and not rate > 0:
        raise InputError(f"the rate must be a positive number of samples per second, not {rate}")
    try:
        if file is None:
            variable, units_in = options.get("variable"), options.get("units_in")
            found = from_object(source, variable, units_in, time_unit is not None)
        else:
            found = _from_file(Path(file), options)
        if isinstance(found, Matrix):
            recording = from_matrix(found, time_unit, rate, in_unit(column_width))
            is_stated, named = True, {}
        else:
            recording, named = from_spike_list(found, time_unit, rate), found.named_epochs
            has_spans = any(spans is not None for spans in found.observed or ())
            is_stated = found.epochs is not None or has_spans or len(recording.epochs) > 1
        recording = with_wells(replace(recording, file=file))
        recording = _chosen_time(recording, is_stated, named, options)
        if not options.get("keep_pauses"):
            recording = without_pauses(recording)
        return _chosen_units(recording, options)
    except InputError as error:
        if error.file is not None or file is None:
            raise
        raise InputError(error.cause, file, error.place) from error


info = read
"""`negent spikes info` shows what `read` gives."""


def files_of(path: Path) -> list[Path]:
    """Every file that reading `path` may open."""
    parts: list[Path] = next(filter(None, (layout.find(path) for layout in _FOLDERS)), [])
    return [path, *filter(Path.exists, parts)]


def _from_file(path: Path, options: ReadOptions) -> Found:
    units_in, encoding = options.get("units_in"), options.get("encoding")
    try:
        for layout in _FOLDERS:
            if files := layout.find(path):
                return cast(Found, layout.read(files, encoding))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    if path.is_dir():
        raise InputError(
            "is a folder, but not one of Phy, Kilosort, SpikeInterface, suite2p or NeuroScope, "
            "nor one with a file of times for each unit"
        )
    suffix = format_suffix(path)
    if suffix in (".nwb", ".h5", ".hdf5"):
        if not path.exists():
            raise InputError("no such file")
        return read_nwb(path)
    if suffix in (".npy", ".npz", ".mat"):
        loaded = load_matlab(path) if suffix == ".mat" else load_numpy(path)
        if isinstance(loaded, dict):
            return from_variables(loaded, options.get("variable"), units_in)
        return from_value(loaded, units_in)
    if units_in != "columns" and path.is_file() and (spikes := read_ragged(path, encoding)):
        return spikes
    from negent.core.io.tables import read_table
    from negent.spikes.formats.tables import from_table

    return from_table(read_table(path, encoding), units_in)


def _chosen_time(
    recording: Recording, span_is_stated: bool, named: dict[str, Floats], options: ReadOptions
) -> Recording:
    start, stop = in_unit(options.get("start")), in_unit(options.get("stop"))
    epochs = options.get("epochs")
    if start is None and stop is None and epochs is None:
        return recording
    wanted = None if epochs is None else _epochs(epochs, named, options.get("encoding"))
    first, last = recording.start, recording.stop
    if wanted is not None and not span_is_stated and np.isfinite(wanted).all():
        _check_fit(recording, wanted)
        first, last = wanted[0, 0], wanted[-1, 1]
    span = as_epochs([first if start is None else start, last if stop is None else stop])
    if not np.abs(span).max() < MAX_SECONDS:
        raise InputError(f"start and stop must be within the limit of {MAX_SECONDS:g} s")
    recording = recording.restrict(span) if span_is_stated else recording.observed_in(span)
    return recording if wanted is None else recording.restrict(wanted)


def _chosen_units(recording: Recording, options: ReadOptions) -> Recording:
    recording, units = _labelled(recording, options.get("labels")), options.get("units")
    return recording if units is None else recording.select(units)


def _check_fit(recording: Recording, epochs: Floats) -> None:
    """Refuse epochs that miss the spikes altogether, or that cannot be in seconds."""
    recording.restrict(epochs)
    if len(recording.times) > 100 and np.ptp(epochs) > SETTINGS.longest_epochs * (
        recording.stop - recording.start
    ):
        raise InputError(
            f"the epochs run to {epochs[-1, 1]:g} s, but the spikes end by {recording.stop:g} s; "
            "give them in seconds, or name their columns as in start_ms"
        )


def _epochs(epochs: Any, named: dict[str, Floats], encoding: str | None) -> Floats:
    if isinstance(epochs, str | os.PathLike):
        if (name := os.fspath(epochs)) in named:
            return as_epochs(named[name])
        if named and not Path(name).exists():
            raise InputError(f"there are no epochs named {name!r}, only {', '.join(named)}")
    elif not hasattr(epochs, "iloc") or names.find(list(map(str, epochs)), names.START) is None:
        return as_epochs(epochs)
    from negent.spikes.formats.trials import read_epochs

    return read_epochs(epochs, encoding)


def _labelled(recording: Recording, labels: Sequence[str] | None) -> Recording:
    known = [str(label or "unsorted").lower() for label in recording.attributes.get("label", ())]
    if labels is None:
        if "noise" in known and recording.file:
            note(f"{counted(known.count('noise'), 'unit')} labelled noise; see --labels.")
        return recording
    wanted = {label.lower() for label in ([labels] if isinstance(labels, str) else labels)}
    if not wanted.intersection(known):
        there = f"the labels are {', '.join(sorted(set(known)))}" if known else "none has a label"
        raise InputError(f"no unit is labelled {' or '.join(sorted(wanted))}; {there}")
    pairs = zip(recording.units, known, strict=True)
    return recording.select(unit for unit, label in pairs if label in wanted)
