from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from negent.core.errors import InputError
from negent.core.figures import png
from negent.spikes import read


def test_spikes_on_a_border_fall_in_the_bin_that_it_opens():
    assert read({"a": [0.003, 0.006, 0.009]}).bin(0.003).bins.tolist() == [1, 2, 3]


@pytest.mark.parametrize("start", [0, 4397, 1_700_000_000])
@pytest.mark.parametrize("rate", [30, 1000])
def test_times_on_a_grid_keep_their_frames(start, rate):
    frames = np.arange(0, 5000, 3)
    assert np.array_equal(read([start + frames / rate]).bin(1 / rate).bins, frames)


@given(
    st.lists(st.lists(st.integers(0, 999), max_size=30), min_size=1, max_size=3),
    st.lists(st.integers(0, 1000), min_size=2, max_size=6, unique=True).map(sorted),
    st.integers(1, 50),
)
def test_binning_equals_whole_number_arithmetic(ticks, borders, width):
    epochs = list(zip(borders[::2], borders[1::2], strict=False))
    trains = {unit: np.array([*train, 1000]) / 1000 for unit, train in enumerate(ticks)}
    whole = read(trains, time_unit="s", start=0, stop=1)
    binned = whole.restrict(np.array(epochs) / 1000).bin(width / 1000)
    for row, train in enumerate(ticks):
        right, offset = Counter(), 0
        for start, stop in epochs:
            right.update(offset + (tick - start) // width for tick in train if start <= tick < stop)
            offset += -(-(stop - start) // width)
        assert binned.dense()[row].tolist() == [right[at] for at in range(offset)]


def test_with_a_time_unit_repeated_whole_numbers_are_times():
    assert read({0: [0, 0, 0, 0, 1]}, time_unit="s").bin_width is None


def test_bins_know_their_time_across_epochs():
    binned = read({0: [1.0, 7.2]}, epochs=[(7, 8), (1, 1.5), (1.2, 2)]).bin(0.5)
    assert binned.time_of([0, 1.5, 2, 4]).tolist() == [1, 1.75, 7, 8]


@pytest.mark.parametrize(
    ("times", "span"),
    [([0.08, 3599.98], (0, 3600)), ([4397.002, 6365.1], (4397, 6366)), ([-0.48, 0.97], (-0.5, 1))],
)
def test_an_unstated_span_has_round_ends(times, span):
    recording = read([times])
    assert (recording.start, recording.stop) == span


def test_selection_keeps_values_and_order():
    recording = read(np.array([[0, 2, 0, 1], [0, 0, 0, 0], [3, 0, 1, 0]]), rate=10, units=[2, "1"])
    assert recording.units == (2, 1)
    assert recording.bin(0.2).dense().tolist() == [[3, 1], [0, 0]]
    assert recording.to_frame()["rate"].tolist() == [10, 0]
    assert png(recording.plot())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": [(2, 1)]}, "start before it stops"),
        ({"epochs": [1, 2, 3]}, "rows of"),
        ({"epochs": [(50, 60)]}, "no epoch overlaps"),
        ({"start": 9}, "start before it stops"),
        ({"units": ["b"]}, "no unit 'b'; the units are a"),
        ({"labels": ["good"]}, "none has a label"),
        ({"rate": -1}, "rate must be"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        read({"a": [0.5, 1.5]}, **options)


@pytest.mark.parametrize(
    ("units", "spikes", "frames"), [(5, 20, 300), (200, 500, 3000), (9, 40, 30_000)]
)
def test_the_step_of_rounded_frame_times_shows_however_full_the_frames_are(units, spikes, frames):
    rng = np.random.default_rng(0)
    trains = {unit: (rng.choice(frames, spikes, False) / 30).round(3) for unit in range(units)}
    assert read(trains, time_unit="s").time_step() == pytest.approx(1 / 30, rel=0.1 / frames)
    assert read({0: rng.uniform(0, 100, spikes * units)}).time_step() == 0
    assert read({0: np.arange(frames) / 30}).time_step() == 0


def test_rounded_frame_times_keep_their_frames():
    frames = np.sort(np.random.default_rng(0).choice(9000, 2000, replace=False))
    recording = read([(frames / 30).round(3)])
    for width in (1 / 30, recording.time_step()):
        assert np.array_equal(recording.bin(width).bins, frames)
