from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr

from benchmarks.spikes._recordings import noise, two_spans, with_orders
from benchmarks.spikes._scoring import co_smoothing, event_ap, events_of, songbird, track
from negent import InputError
from negent.core.figures import png
from negent.core.parallel import workers
from negent.core.store import load_model, save_model
from negent.spikes import SequenceModel, read, sequences
from negent.spikes._sequences import api, scales, significance
from negent.spikes._sequences.request import Request
from negent.spikes._sequences.settings import Settings
from negent.spikes.datasets import calcium_traces, planted_sequences

SAVED = Path(__file__).parents[1] / "models" / "sequences.safetensors"


@pytest.fixture(scope="module")
def planted():
    return planted_sequences(seed=3)


@pytest.fixture(scope="module")
def found(planted):
    return sequences(planted.recording)


def test_defaults_find_count_members_lags_and_events(planted, found):
    assert len(found.sequences) == 3
    assert event_ap(events_of(found), planted.times, 0.1) > 0.9
    for units, lags in zip(planted.units, planted.lags, strict=True):
        match = max(found.sequences, key=lambda each: len(set(each.units) & set(units)))
        assert len(set(match.units) ^ set(units)) <= 4
        true_lags = dict(zip(units, lags, strict=True))
        pairs = zip(match.units, match.lags, strict=True)
        errors = [lag - true_lags[unit] for unit, lag in pairs if unit in true_lags]
        assert np.median(np.abs(errors)) < 0.03
        assert match.significant


@pytest.mark.parametrize("kind", ["poisson", "bursts", "rate", "own"])
def test_noise_gives_none(kind):
    assert sequences(noise(kind, 0)).sequences == ()
    assert sequences(noise(kind, 1), count=2, duration=0.5).sequences == ()


@pytest.mark.parametrize(
    "orders",
    [
        [range(25), range(24, -1, -1)],
        [range(30), [*range(15), *range(30, 45)]],
        [np.random.default_rng(seed).permutation(30) for seed in range(3)],
    ],
    ids=["reversed", "branching", "shuffled"],
)
def test_sequences_that_share_units_are_split(orders):
    recording, truths = with_orders(orders)
    result = sequences(recording, duration=0.6)
    assert len(result.sequences) == len(orders)
    assert event_ap(events_of(result), truths, 0.1) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_clean_sequences_have_no_echoes_or_strangers(seed):
    orders = [range(20), range(20, 40)]
    recording, _ = with_orders(orders, rate=0, participation=1, jitter=0, seed=seed)
    result = sequences(recording, duration=0.6)
    assert {each.units for each in result.sequences} == set(map(tuple, orders))
    assert all(22 <= len(each.times) <= 25 for each in result.sequences)


@pytest.mark.parametrize("seed", range(1000, 1003))
def test_a_precise_and_frequent_sequence_comes_back_once(seed):
    shape = {"participation": 1, "events": 100, "rate": 0.2, "jitter": 0.003}
    (sequence,) = sequences(planted_sequences(1, seed=seed, **shape).recording).sequences
    assert len(sequence.units) == 30


def test_it_takes_three_units():
    for members, expected in ((2, 0), (3, 1)):
        shape = {"members": members, "events": 200, "participation": 1, "jitter": 0.002}
        recording = planted_sequences(1, units=12, rate=0.5, **shape).recording
        assert len(sequences(recording, duration=0.5).sequences) == expected


def test_a_long_sequence_is_found_beside_a_stronger_short_one():
    shape = {"units": 50, "seconds": 200, "members": 18, "participation": 0.8, "rate": 0.3}
    short = planted_sequences(1, span=0.15, jitter=0.006, events=35, seed=1, **shape)
    long = planted_sequences(1, span=1.3, jitter=0.04, events=30, seed=2, **shape)
    both = {u: np.append(short.recording.train(u), long.recording.train(u)) for u in range(50)}
    result = sequences(both)
    assert len(result.sequences) == 2
    assert event_ap(events_of(result), short.times + long.times, 0.15) > 0.85


@pytest.mark.parametrize("seed", [1, 3])
def test_sequences_twenty_times_apart_are_found_in_one_run(seed, tmp_path):
    recording, truths = two_spans((0.15, 3), seed)
    result = sequences(recording)
    assert (len(result.sequences), result.assemblies) == (2, ())
    assert sorted(each.span for each in result.sequences) == pytest.approx([0.15, 3], rel=0.25)
    result.save(tmp_path / "model")
    for found in (result, sequences(recording, model=tmp_path / "model")):
        assert event_ap(events_of(found), truths, 0.4) > 0.8
    model = result.model
    own = [bank.shapes[0].sum(axis=1) * bank.dispersions for bank in model.banks]
    np.testing.assert_allclose(model.templates.sum(axis=2), own, rtol=1e-4)
    assert len(result.factors().activations) == 2


def test_wells_stay_apart(tmp_path):
    recording, (truth,) = with_orders([range(40)], units=40)
    plate = {f"{'AB'[u % 2]}1_{1 + u // 8}{1 + u % 8}": recording.train(u) for u in range(40)}
    plate["C1_11"], plate["D1_11"] = [], [3.0]
    result = sequences(plate, duration=0.6)
    result.save(tmp_path / "model")
    for found in (result, sequences(plate, model=tmp_path / "model")):
        assert [each.group for each in found.sequences] == ["A1", "B1"]
        assert all(unit[:2] == each.group for each in found.sequences for unit in each.units)
        assert event_ap(events_of(found), [truth, truth], 0.1) > 0.85
        assert set(found.to_frame().group) == {"A1", "B1"}
    (joined,) = sequences(plate, duration=0.6, by="none").sequences
    assert (len(joined.units), joined.group) == (40, None)


def test_durations_may_carry_a_unit(planted):
    result = sequences(planted.recording, 1, timedelta(seconds=0.5), np.timedelta64(20, "ms"))
    assert (result.duration, result.bin_width) == (0.5, 0.02)


def test_warps_are_recovered():
    planted = planted_sequences(1, warp=1.5, participation=0.8, jitter=0.008)
    (sequence,) = sequences(planted.recording, duration=0.6).sequences
    nearest = np.abs(sequence.times - planted.times[0][:, None]).argmin(axis=1)
    assert spearmanr(sequence.warps[nearest], planted.warps[0]).statistic > 0.85


def test_a_sequence_shows_among_population_bursts():
    (clean, truths), bursts = with_orders([range(30)], units=40, rate=0), noise("bursts", 0)
    both = {unit: np.append(clean.train(unit), bursts.train(unit)) for unit in clean.units}
    result = sequences(both, duration=0.6)
    assert len(result.sequences) == 1
    assert event_ap(events_of(result), truths, 0.1) > 0.85


def test_calcium_traces_of_any_scale():
    planted = planted_sequences(2, units=60, members=20, participation=0.8, rate=0.3)
    traces = calcium_traces(planted.recording)
    result = sequences(traces, rate=30)
    assert len(result.sequences) == 2
    assert event_ap(events_of(result), planted.times, 0.1) > 0.9
    scaled = sequences(traces * np.geomspace(1e-3, 1e3, 60)[:, None] + 100, duration=0.5, rate=30)
    assert event_ap(events_of(scaled), [each.times for each in result.sequences], 0.05) > 0.95


def test_events_stay_in_their_epochs_on_the_recordings_clock():
    recording, (truth,) = with_orders([range(30)])
    late = {f"u{unit}": recording.train(unit) + 4000 for unit in recording.units}
    result = sequences(late, duration=0.6, epochs=[(4000, 4030), (4050, 4100)])
    inside = truth[(truth < 29.8) | (truth > 50.2)] + 4000
    assert event_ap(events_of(result), [inside], 0.05) > 0.85
    assert result.sequences[0].units[0] in ("u0", "u1")


def test_saved_model_finds_its_sequences_elsewhere(cli, tmp_path):
    orders = [range(25), range(44, 19, -1)]
    sequences(with_orders(orders)[0], duration=0.6).save(tmp_path / "model")
    other, truths = with_orders(orders, seed=1, rate=2)
    rows = [f"{unit},{time}" for unit in other.units[:1:-1] for time in other.train(unit)]
    (tmp_path / "other.csv").write_text("\n".join(["unit,time", *rows]))
    run = cli(
        "spikes", "sequences", tmp_path / "other.csv", "--model", tmp_path / "model", "--json"
    )
    events = [
        [[event[key] for event in each["events"]] for key in ("time", "strength")]
        for each in run.json["sequences"]
    ]
    assert event_ap(events, truths, 0.1) > 0.9
    quiet = sequences(with_orders([])[0], model=tmp_path / "model")
    assert [(len(each.times), each.p) for each in quiet.sequences] == [(0, 1.0)] * 2
    assert all(map(png, quiet.figures().values()))


def test_command_writes_events(cli, tmp_path, planted):
    np.save(tmp_path / "counts.npy", planted.recording.bin(0.01).dense())
    flags = ("--count", 2, "--duration", 0.5, "--bin", 0.01, "--out", tmp_path / "events.csv")
    run = cli("spikes", "sequences", tmp_path / "counts.npy", *flags, "--json")
    lines = (tmp_path / "events.csv").read_text().splitlines()
    assert lines[0] == "sequence,time,strength,warp"
    assert [len(each["units"]) == len(each["lags"]) for each in run.json["sequences"]] == [True] * 2
    assert len(lines) - 1 == sum(len(each["events"]) for each in run.json["sequences"])


def test_an_excerpt_can_choose_the_duration(monkeypatch):
    planted = planted_sequences(1, units=40, seconds=400, events=300, participation=0.9)
    tried, go_on = [], scales.go_on

    def spy(job, attempt):
        tried.append(job[0].duration)
        return go_on(job, attempt)

    monkeypatch.setattr(scales, "go_on", spy)
    with workers(1) as pool:
        result = api.find(planted.recording, Settings(excerpt=(3000, 500)), pool, Request())
    assert max(tried) < 100
    assert event_ap(events_of(result), planted.times, 0.1) > 0.85


def test_surrogates_admit_what_the_bound_cannot():
    planted = planted_sequences(1, participation=0.38, seed=0)
    (sequence,) = sequences(planted.recording, duration=0.5).sequences
    assert sequence.evidence < 3
    assert sequence.p == 0.01
    assert event_ap([(sequence.times, sequence.strengths)], planted.times, 0.1) > 0.8


@pytest.mark.parametrize(
    ("beaten_every", "copies"), [(2, range(1, 20)), (20, [399]), (10**6, [99])]
)
def test_copies_are_drawn_for_as_long_as_the_verdict_is_close(monkeypatch, beaten_every, copies):
    drawn = []

    def worth(shared, index):
        drawn.append(index)
        return 1e9 if (index + 1) % beaten_every == 0 else -1e9

    monkeypatch.setattr(significance, "_surrogate_worth", worth)
    sequences(planted_sequences(1, participation=0.38, seed=0).recording, duration=0.5)
    assert len(drawn) in copies
    assert sorted(drawn) == list(range(len(drawn)))


def test_threads_change_nothing(planted, monkeypatch):
    alone = sequences(planted.recording, duration=0.5, threads=1)
    monkeypatch.setattr(api, "_THREADED_ENTRIES", 0)
    shared = sequences(planted.recording, duration=0.5, threads=3)
    np.testing.assert_array_equal(alone.model.templates, shared.model.templates)


def test_interrupt_keeps_what_was_found_and_says_so(planted, found):
    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    result = sequences(planted.recording, duration=0.5, progress=interrupt)
    assert 1 <= len(result.sequences) < 3
    assert result.to_dict()["interrupted"]
    assert "stopped early" in result.headline()
    assert not found.to_dict()["interrupted"]


def test_interrupt_among_the_surrogates_keeps_the_sure_sequences():
    def interrupt(stage, done, total):
        if "surrogates" in stage:
            raise KeyboardInterrupt

    weak = planted_sequences(1, participation=0.38, seed=0).recording
    strong, _ = with_orders([range(30)], seed=1)
    trains = [each.train(unit) for each in (weak, strong) for unit in each.units]
    result = sequences(trains, duration=0.5, progress=interrupt)
    assert result.interrupted
    assert [each.p < 0.01 for each in result.sequences] == [True]


def test_figures_draw(found):
    assert [png(figure)[:4] for figure in found.figures().values()] == [b"\x89PNG"] * 2
    empty = sequences({"a": [0.1, 0.2]})
    assert list(empty.figures()) == ["Activity"]
    assert png(empty.plot())[:4] == b"\x89PNG"


def test_factors_account_for_the_spikes(planted, found):
    factors = found.factors()
    np.testing.assert_allclose(factors.templates.sum(axis=(1, 2)), 1, rtol=1e-4)
    total = factors.activations.sum() + factors.background.sum() * len(factors.times)
    assert total == pytest.approx(len(planted.recording.times), rel=0.05)
    for sequence, activation in zip(found.sequences, factors.activations, strict=True):
        assert np.abs(sequence.times - factors.times[activation.argmax()]).min() < 0.05


@pytest.mark.parametrize("seed", range(25))
def test_odd_small_recordings_give_a_result(seed):
    generator = np.random.default_rng(seed)
    units, bins = generator.integers(1, 8), generator.integers(2, 120)
    values = generator.poisson(10.0 ** generator.uniform(-2, 2, (units, 1)), (units, bins))
    values[0, 0] = 1
    values = [values, np.tile(values[:, :7], 20), values * 0.37 - seed % 2][seed % 3]
    duration = [None, 3, 9, 150][seed % 4]
    recording = read(values, units_in="rows")
    result = sequences(recording, duration=duration, count=[None, 3][seed % 2])
    for sequence in result.sequences:
        assert np.all((sequence.times >= 0) & (sequence.times < recording.stop))
    assert np.isfinite(result.factors().activations).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"count": 0}, "count must be"),
        ({"duration": float("nan")}, "positive number"),
        ({"bin_width": -1}, "positive number"),
        ({"duration": 1, "bin_width": 1}, "must be 3 to"),
        ({"duration": 10, "bin_width": 1e-4}, "must be 3 to"),
        ({"duration": 1e-6}, "use wider bins"),
        ({"seed": -1}, "seed"),
        ({"model": SAVED, "count": 2}, "brings its own"),
        ({"model": SAVED, "units": [90, 91]}, "lacks the units"),
    ],
)
def test_bad_input_is_named(planted, options, cause):
    with pytest.raises(InputError, match=cause):
        sequences(planted.recording, **options)


@pytest.mark.parametrize("suffix", ["", "-2", "-3"])
def test_released_model_opens(suffix):
    recording, truths = with_orders([range(12)], units=12, participation=1, seed=9)
    result = sequences(recording, model=SAVED.with_stem(f"sequences{suffix}"))
    assert result.sequences[0].units == tuple(range(12))
    assert event_ap(events_of(result), truths, 0.1) > 0.8  # three pairs of events coincide


@pytest.mark.parametrize(
    "damage",
    [
        lambda arrays, meta: arrays["shapes"].fill(-1),
        lambda arrays, meta: arrays.update(shapes=arrays["shapes"][..., :1]),
        lambda arrays, meta: arrays.update(warp_odds=np.ones((1, 2))),
        lambda arrays, meta: meta["units"].pop(),
    ],
)
def test_damaged_model_is_refused(tmp_path, damage):
    with load_model(SAVED, "spikes.sequences") as (arrays, meta):
        damage(arrays, meta)
    save_model(tmp_path / "bad", "spikes.sequences", arrays, meta)
    with pytest.raises(InputError, match="damaged"):
        SequenceModel.load(tmp_path / "bad")


def test_track_has_a_sequence_per_direction(data):
    recording, laps = track(data)
    result = sequences(recording)
    assert len(result.sequences) == 2
    assert event_ap(events_of(result), laps, 2.0) >= 0.9


def test_songbird_templates_predict_held_out_units(data):
    train, test = songbird(data)
    templates = sequences(train, count=2, duration=20).factors().templates
    assert co_smoothing(templates, train, test) >= 0.43
