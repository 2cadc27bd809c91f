import numpy as np
import pandas as pd
import pytest

from negent.core.errors import InputError
from negent.spikes import read
from negent.spikes.formats.groups import split


def table(**columns):
    """Three spikes for each row of the columns."""
    frame = pd.DataFrame(columns).loc[np.tile(np.arange(4), 3)]
    return frame.assign(time=np.arange(12) * 0.11).reset_index(drop=True)


def members(source, by=None):
    return {group: part.units for group, part in split(read(source), by).items()}


@pytest.mark.parametrize("name", ["well", "Well Label", "WELL_ID"])
def test_wells_are_kept_apart_unasked(name):
    source = table(unit=[1, 2, 3, 4], **{name: ["A10", "A2", "A10", "A2"]})
    assert list(members(source).items()) == [("A2", (2, 4)), ("A10", (1, 3))]
    assert members(source, "none") == {None: (1, 2, 3, 4)}


def test_a_wells_label_is_preferred_to_its_number():
    columns = {"Channel ID": [1, 2, 3, 4], "Well ID": [0, 0, 1, 1], "Well Label": [*"AABB"]}
    assert members(table(**columns)) == {"A": (1, 2), "B": (3, 4)}


def test_units_that_each_well_or_region_numbers_anew_are_not_merged():
    assert members(table(unit=[1, 2, 1, 2], well=[*"AABB"])) == {
        "A": ("A/1", "A/2"),
        "B": ("B/1", "B/2"),
    }
    assert members(table(unit=[1, 2, 1, 2], area=[*"XXYY"]), "area")["Y"] == ("Y/1", "Y/2")
    assert len(members(table(unit=[1, 1, 1, 1], well=[*"ABAB"], plate=[1, 1, 2, 2]))) == 4


def test_the_names_of_electrodes_give_their_wells():
    assert members({"A1_11": [0.1], "A1_12": [0.2], "B2_11": [0.3]}).keys() == {"A1", "B2"}
    assert members({"A1_01": [0.1], "A2_01": [0.3]}).keys() == {None}


def test_any_column_with_a_value_for_each_unit_makes_groups():
    source = table(unit=[1, 2, 3, 4], Genotype=["wt", "ko", "ko", "wt"], shank=[1, 1, 1, None])
    assert members(source) == {None: (1, 2, 3, 4)}
    assert members(source, "genotype") == {"ko": (2, 3), "wt": (1, 4)}
    assert members(source, "shank") == {1: (1, 2, 3), "unknown": (4,)}
    assert members(source.assign(well=np.tile([*"AABB"], 3)), "genotype")["B/ko"] == (3,)
    with pytest.raises(InputError, match=r"no column 'side'.*group, Genotype"):
        members(source.assign(side=np.repeat([*"lrl"], 4)), "side")


def test_a_plate_as_exported_has_the_wells_of_its_table(data):
    folder = data / "spikes" / "mea_plate"
    wells = members(folder / "axion_spike_list.csv.gz")
    assert len(wells) == 21
    assert wells == members(folder / "spikes.csv.xz")
