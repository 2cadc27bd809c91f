"""The folder that Kilosort writes and Phy curates."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from negent.core.arrays import Array
from negent.core.errors import InputError
from negent.core.io.files import codec_for, read_bytes, read_text
from negent.spikes.formats import names
from negent.spikes.formats.found import SpikeList, as_unit, check_size, from_pairs, parsing
from negent.spikes.recording.recording import Unit

# Curation changes the clusters and leaves the templates as they were.
_ID_FILES = ("spike_clusters.npy", "spike_templates.npy")
# Later files win.
_TABLES = ("cluster_KSLabel.tsv", "cluster_info.tsv", "cluster_groups.csv", "cluster_group.tsv")
_UNSET = ("", "unsorted")


def find(path: Path) -> list[Path]:
    """The files of a sorter's folder, if `path` is that folder or one of its main files."""
    is_part = path.name in ("params.py", "spike_times.npy", *_ID_FILES) and path.is_file()
    for folder in [path.parent] if is_part else [path / "sorter_output", path]:
        if _id_file(folder) or (not is_part and (folder / "spike_times.npy").exists()):
            return [folder / "params.py", *folder.glob("*.npy"), *map(folder.joinpath, _TABLES)]
    return []


def read(files: list[Path], encoding: str | None) -> SpikeList:
    folder = files[0].parent
    id_file = _id_file(folder)
    if id_file is None or not (folder / "spike_times.npy").exists():
        raise InputError("a Phy or Kilosort folder needs spike_times.npy and spike_clusters.npy")
    ids, samples = _load(id_file).ravel(), _load(folder / "spike_times.npy")
    if samples.dtype.kind == "f" and np.any(samples != np.floor(samples)):
        raise InputError("must hold sample numbers, not fractions", folder / "spike_times.npy")
    spikes = from_pairs(ids, samples)
    spikes.time_unit, spikes.rate = "samples", _sample_rate(folder / "params.py")
    known = _from_templates(folder, spikes)
    for name in _TABLES:
        if (folder / name).exists():
            for attribute, values in _from_table(folder / name, encoding):
                known.setdefault(attribute, {}).update(values)
    # Once a person has labelled clusters, the sorter's guess no longer speaks for the others.
    if curated := known.pop("curated", None):
        known["label"] = curated
    spikes.attributes = {
        name: [values.get(unit) for unit in spikes.units] for name, values in known.items()
    }
    return spikes


def _id_file(folder: Path) -> Path | None:
    return next((folder / name for name in _ID_FILES if (folder / name).exists()), None)


def _load(path: Path) -> Array:
    with parsing(f"a Phy folder, for its {path.name}"):
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        check_size(array.nbytes, path.name)
        return np.asarray(array)


def _sample_rate(params: Path) -> float | None:
    """`params.py` is code, so it is searched and never run."""
    if not params.exists():
        return None
    pattern = r"(?m)^\ufeff?[ \t]*sample_rate\s*=\s*(\d[\d_]*\.?\d*(?:[eE]\+?\d+)?)[ \t]*(?:#.*)?$"
    raw = read_bytes(params, 1 << 20)
    text = raw.decode(codec_for(raw), "replace").replace("\r", "\n")  # its paths do not matter
    rates = re.findall(pattern, text)
    return float(rates[-1].replace("_", "")) if rates else None


def _from_table(path: Path, encoding: str | None) -> list[tuple[str, dict[Unit, Any]]]:
    if len(read_text(path, encoding=encoding).strip().splitlines()) < 2:
        return []  # Phy saves just the header until something is labelled
    from negent.core.io.tables import read_table
    from negent.spikes.formats.columns import plain_values

    table = read_table(path, encoding)
    units = [as_unit(unit) for unit in table.texts(names.find(table.names, names.UNIT) or 0)]
    rows = np.arange(len(units))
    columns = {name: plain_values(table, at, rows) for at, name in enumerate(table.names)}
    at = names.find(table.names, ("group",))  # Phy's word for a person's label
    curated = {} if at is None else {"curated": columns.pop(table.names[at])}
    return [
        (name, {u: v for u, v in zip(units, column, strict=True) if v not in _UNSET and v == v})
        for name, column in (names.attributes(columns) | curated).items()
    ]


def _from_templates(folder: Path, spikes: SpikeList) -> dict[str, dict[Unit, Any]]:
    """Before curation there is no table of channels; each unit's template shows its own."""
    files = [
        folder / f"{name}.npy" for name in ("templates", "spike_templates", "channel_positions")
    ]
    if not all(file.exists() for file in files) or (folder / "template_ind.npy").exists():
        return {}
    with parsing("a Phy folder, for its templates"):
        templates, template_of_spike, positions = map(_load, files)
        template_of_unit = np.zeros(len(spikes.units), dtype=np.int64)
        template_of_unit[spikes.rows] = template_of_spike.ravel()
        peaks = np.array([np.ptp(templates[at], axis=0).argmax() for at in template_of_unit])
        mapped = folder / "channel_map.npy"
        channels = _load(mapped).ravel()[peaks] if mapped.exists() else peaks
        return {
            "channel": dict(zip(spikes.units, channels.tolist(), strict=True)),
            "depth": dict(zip(spikes.units, positions[peaks, 1].tolist(), strict=True)),
        }
