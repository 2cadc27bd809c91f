import h5py
import numpy as np
import pandas as pd
import pytest

from negent import spikes
from negent.core.errors import InputError
from negent.spikes.formats.trials import read_trials

TRAINS = {"a": [0.1, 1.2, 2.5, 4.4], "b": [0.2, 4.6]}
SPANS = [(4, 5), (0, 1), (1, 3)]
SIDES = ["left", "right", "left"]


def trials_of(epochs, condition="side", source=TRAINS, **options):
    return read_trials(spikes.read(source, epochs=epochs, **options), epochs, condition, None)


def saved(tmp_path, text):
    (tmp_path / "trials.csv").write_text(text)
    return tmp_path / "trials.csv"


def test_every_form_of_table_gives_the_same_trials(tmp_path):
    with h5py.File(tmp_path / "a.nwb", "w") as file:
        file["units/id"], file["units/spike_times_index"] = [0], [4]
        file["units/spike_times"] = TRAINS["a"]
        table = file.create_group("intervals/trials")
        table["start_time"], table["stop_time"] = np.transpose(SPANS)
        table["side"], table["tags"], table["tags_index"] = SIDES, ["x"], [1, 1, 1]
    text = "Start (ms);Stop (ms);Side\n4000;5000;left\n\n0;1000; right\n1000;3000;left\n"
    for trials in (
        trials_of(saved(tmp_path, text)),
        trials_of(pd.DataFrame(SPANS, columns=["start", "stop"]).assign(side=SIDES)),
        trials_of(SPANS, SIDES),
        trials_of("trials", source=tmp_path / "a.nwb"),
    ):
        assert trials.spans.tolist() == [[0, 1], [1, 3], [4, 5]]
        assert (trials.conditions, trials.labels) == (("right", "left"), ["right", "left", "left"])
        assert trials.rows.tolist() == [1, 2, 0]
        assert trials.spans_of("left").tolist() == [[1, 3], [4, 5]]
        assert trials.at(np.array([-1, 0, 1, 3, 4.5, 5])).tolist() == [-1, 0, 1, -1, 2, -1]


def test_trials_that_were_not_recorded_are_left_out():
    trials = trials_of(SPANS, SIDES, start=1)
    assert (trials.conditions, trials.rows.tolist()) == (("left",), [2, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,stop,side\n0,1,a\n1,3,\n", "line 3, column 'side': the condition is missing"),
        ("start,stop,side\n0,2,a\n1,3,b\n", "line 3: this trial overlaps"),
        ("start,stop,arm\n0,1,a\n1,3,b\n", "no column 'side', only start, stop, arm"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        trials_of(saved(tmp_path, text))


def test_conditions_must_fit_the_trials():
    with pytest.raises(InputError, match="need trials"):
        trials_of(None)
    with pytest.raises(InputError, match="3 trials, but 2 conditions"):
        trials_of(SPANS, SIDES[:2])
