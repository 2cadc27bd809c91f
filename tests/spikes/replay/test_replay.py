from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from benchmarks.spikes._recordings import noise, with_bursts, with_orders, with_replay
from benchmarks.spikes.replay import line_fit, on_track
from negent import InputError
from negent.core.figures import png
from negent.spikes import replay, sequences
from negent.spikes._replay._kernels import line_fits
from negent.spikes._replay.api import find
from negent.spikes._replay.settings import Settings

MODELS = Path(__file__).parents[1] / "models"
QUICK = Settings(permutations=(49, 150))


@pytest.fixture(scope="module")
def learned():
    return sequences(with_orders([range(15), range(12, 27)], units=30)[0], duration=0.6)


@pytest.fixture(scope="module")
def planted(learned):
    orders = [(each.units, each.lags) for each in learned.sequences]
    return with_replay(
        noise("poisson", 0, units=30, seconds=130), orders, 0, count=40, participation=0.9
    )


def test_the_kernel_is_the_likelihood_of_a_line():
    generator, lags = np.random.default_rng(0), np.linspace(-0.5, 0.5, 8)
    owners = np.append(np.arange(8), [2, 2, 5])
    times = np.append(generator.normal(0.25 - 0.3 * lags, 0.02), [0.1, 0.4, 0.2])
    spans = np.array([0.1, 0.3])
    errors = spans * 1.5 / 14  # so that each lag falls on a cell of the kernel's grid
    got = line_fits(times, owners, lags[None], 0.5, spans, errors, 0.2)[0]
    for way, at in np.ndindex(2, 2):
        middles = np.arange(int(0.5 / (errors[at] / 1.5)) + 1) * errors[at] / 1.5
        expected = middles[:, None] + (1 - 2 * way) * spans[at] * lags[owners]
        densities = norm.pdf(times, expected, errors[at])
        ratios = [0.2 + 0.8 * 0.5 * densities[:, owners == unit].mean(1) for unit in range(8)]
        mean = logsumexp(np.log(ratios).sum(0)) - np.log(len(middles))
        assert got[way, at] == pytest.approx(mean, abs=0.02)
    assert got.argmax() == 3


def test_direction_sequence_and_speed(learned, planted):
    found, false, error, found_alone, false_alone = line_fit(
        planted[0], learned.model, planted[1], QUICK
    )
    assert min(found, found_alone) > 0.8
    assert max(false, false_alone) <= 0.1
    assert error < 0.15


def test_bursts_with_no_order_are_significant_one_time_in_twenty(learned):
    recording, spans = with_bursts(0, count=300, gain=1)
    result = replay(recording, learned.model, spans)
    assert 0.02 < np.mean([event.significant for event in result.events]) < 0.08
    assert result.p > 0.05


def test_the_command_keeps_every_row_in_its_order(cli, tmp_path, learned, planted):
    recording, truth = planted[0], planted[1][:8]
    np.savez(
        tmp_path / "rest.npz",
        times=recording.times,
        ids=np.repeat(recording.units, np.diff(recording.offsets)),
    )
    rows = [f"{e.start * 1000};{e.stop * 1000}" for e in truth.itertuples()]
    (tmp_path / "events.csv").write_text(
        "\n".join(["Start (ms);End (ms)", *rows, rows[0], "1e6;2e6"])
    )
    learned.save(tmp_path / "model")
    flags = "--model", tmp_path / "model", "--events", tmp_path / "events.csv", "--json"
    *events, again, empty = cli("spikes", "replay", tmp_path / "rest.npz", *flags).json["events"]
    assert [event["start"] for event in events] == pytest.approx(list(truth.start))
    assert [event["direction"] for event in events] == list(truth.direction)
    assert all(event["significant"] == (event["p"] <= 0.05) for event in events)
    assert (again["speed"], empty["p"], empty["units"]) == (events[0]["speed"], 1, 0)


@pytest.mark.parametrize("suffix", ["", "-2", "-3"])
def test_released_models_replay(suffix):
    times = {unit: [5 + 0.01 * unit, 9 - 0.02 * unit] for unit in range(12)}
    result = replay(times, MODELS / f"sequences{suffix}.safetensors", stop=20)
    assert [(e.direction, e.p) for e in result.events] == [("forward", 0.001), ("reverse", 0.001)]
    assert [event.speed for event in result.events] == pytest.approx(
        [0.4 / 0.11, 0.4 / 0.22], rel=0.15
    )
    assert all(map(png, result.figures().values()))


def test_wells_have_their_own_events():
    run = with_orders([range(12), range(12, 24)], units=24, participation=1)[0]
    names = [f"{'AB'[unit // 12]}1_{1 + unit // 8}{1 + unit % 8}" for unit in range(24)]
    model = sequences(dict(zip(names, map(run.train, run.units), strict=True)), duration=0.6).model
    rest = {name: [5 + 0.01 * (unit % 12)] for unit, name in enumerate(names)}
    events = replay(rest, model, stop=20).to_frame()
    assert events[["sequence", "group", "significant"]].values.tolist() == [
        [0, "A1", True],
        [1, "B1", True],
    ]
    assert [each.group for each in replay(rest, model, by="none", stop=20).events] == [None]


def test_an_interrupt_keeps_the_events_so_far(learned, planted):
    def interrupt(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    result = replay(planted[0], learned.model, progress=interrupt)
    assert (len(result.events), result.to_dict()["interrupted"]) == (3, True)


def test_threads_do_not_change_the_result(learned, planted):
    one, three = (find(planted[0], learned.model, QUICK, threads=count) for count in (1, 3))
    assert one.events and one.events == three.events


def test_no_candidate_is_a_result(learned):
    result = replay({0: [1.0], 1: [5.0], 2: []}, learned.model)
    assert (result.summary(), len(result.to_frame())) == ("no candidate event", 0)
    assert png(result.plot())


def test_bad_input_is_named(learned, planted, tmp_path):
    (tmp_path / "back.csv").write_text("start,stop\n1,2\n4,3\n")
    for options, cause in [
        ({"events": tmp_path / "back.csv"}, "line 3: an event must start before"),
        ({"events": [(5000, 5100)]}, "no event lies in the recording"),
        ({"units": [28, 29]}, "lacks the units"),
        ({"model": sequences({"a": [0.1]}).model}, "holds no sequence"),
    ]:
        with pytest.raises(InputError, match=cause):
            replay(planted[0], **{"model": learned.model, **options})


def test_replay_planted_on_the_tracks_rest(data):
    rest, laps = on_track(data)
    recording, truth = with_replay(
        rest, [(each.units, each.lags) for each in laps.sequences], 0, count=150
    )
    found, false, _, found_alone, false_alone = line_fit(recording, laps.model, truth, QUICK)
    assert (found >= 0.9, found_alone >= 0.8) == (True, True)
    assert max(false, false_alone) < 0.09
