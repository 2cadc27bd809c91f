"""Sequences in trials with conditions."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest, spearmanr

from benchmarks.spikes._recordings import in_trials
from negent import InputError
from negent.core.figures import png
from negent.spikes import read, sequences
from negent.spikes._sequences.decoding import (
    embedding,
    left_out_likelihoods,
    likeness_p,
    preference_p,
)
from negent.spikes._sequences.settings import Settings
from negent.spikes.datasets import calcium_traces, choice_trials


@pytest.fixture(scope="module")
def made():
    """Trials up to 25 times apart in length, which no warp of the search covers."""
    return choice_trials(40, units=40, members=20, seconds=2, warp=5)


@pytest.fixture(scope="module")
def found(made):
    return sequences(made.recording, duration=2, epochs=made.trials, condition="choice")


def test_each_choice_has_its_sequence(made, found):
    assert found.decoding_accuracy > 0.95
    assert sorted(each.preferred for each in found.sequences) == ["left", "right"]
    for each, fields in zip(found.sequences, found.to_dict()["sequences"], strict=True):
        order = list(made.units[each.preferred])
        members = [order.index(unit) for unit in each.units if unit in order]
        assert len(members) >= 18
        assert spearmanr(members, range(len(members))).statistic > 0.95
        assert (each.significant, each.selectivity_p) == (True, 0.0005)
        events = pd.DataFrame(fields["events"])
        trials = made.trials.iloc[events.trial].reset_index()
        assert len(events) >= 18
        assert (events.condition == trials.choice).all()
        assert events.time.between(trials.start, trials.stop).all()
        assert spearmanr(events.warp, trials.stop - trials.start).statistic > 0.99
    assert [png(figure)[:4] for figure in found.figures().values()] == [b"\x89PNG"] * 4


def test_wrong_labels_are_not_echoed(made):
    labels = made.trials.choice.to_numpy().copy()
    labels[:4] = np.where(labels[:4] == "left", "right", "left")
    result = sequences(made.recording, duration=2, epochs=made.trials, condition=labels)
    events = result.to_frame().set_index("trial").loc[range(4)]
    assert [result.sequences[at].preferred for at in events.sequence] == [*made.trials.choice[:4]]


def test_shuffled_labels_give_chance(made):
    labels = np.random.default_rng(0).permutation(made.trials.choice)
    result = sequences(made.recording, 2, 2, epochs=made.trials, condition=labels)
    assert result.decoding_accuracy < 0.7
    assert all(each.selectivity_p > 0.01 for each in result.sequences)


def test_a_sequence_of_all_trials_is_listed_once():
    made = choice_trials(40, choices=("one",), units=20, members=20, seconds=2, warp=5)
    result = sequences(made.recording, 2, 2, epochs=made.trials, condition=["a", "b"] * 20)
    assert [(len(s.times), s.selectivity_p > 0.05) for s in result.sequences] == [(40, True)]


def test_sequences_at_any_time_of_a_trial_keep_their_events(tmp_path):
    recording, trials = in_trials(["a", "b", "ab"], 0, trials=40)
    options = {"epochs": trials[::-1], "condition": "condition"}
    result = sequences(recording, duration=0.6, **options)
    for each in (result, sequences(recording, model=result.model, **options)):
        by_first = {min(s.units) // 20: s for s in each.sequences}
        assert [(by_first[at].preferred, by_first[at].selectivity_p) for at in (0, 1)] == [
            ("a", 0.0005),
            ("b", 0.0005),
        ]
        assert by_first[2].selectivity_p > 0.05
        events = each.to_frame()
        assert (39 - events.trial == events.time // 4).all()


@pytest.mark.parametrize("seed", range(3))
def test_responses_with_no_order_decode_but_are_no_sequence(seed):
    recording, trials = in_trials(["a", "b"], seed, delay=0, span=0)
    result = sequences(recording, duration=2, epochs=trials, condition="condition")
    assert (result.sequences, result.decoding_accuracy) == ((), 1)
    assert seed or png(result.plot())


def test_the_command_takes_calcium_traces(cli, tmp_path, made):
    np.save(tmp_path / "traces.npy", calcium_traces(made.recording, rate=15))
    made.trials.to_csv(tmp_path / "trials.csv", index=False)
    flags = "--epochs", tmp_path / "trials.csv", "--condition", "Choice", "--duration", 2
    fields = cli(
        "spikes", "sequences", tmp_path / "traces.npy", "--rate", 15, *flags, "--json"
    ).json
    assert fields["decoding_accuracy"] > 0.9
    assert sorted(each["preferred"] for each in fields["sequences"]) == ["left", "right"]
    assert [trial["condition"] for trial in fields["trials"]] == list(made.trials.choice)


def test_a_unit_seen_in_one_block_does_not_give_it_away():
    generator, spans = np.random.default_rng(0), np.arange(40)[:, None] + [0, 0.9]
    recording = read(list(generator.uniform(0, 40, (10, 800))), start=0, stop=40)
    blocks = recording.seen_in([np.array([[0, 20.0]])] * 5 + [recording.epochs] * 5)
    result = sequences(blocks, duration=0.1, epochs=spans, condition=np.repeat([0, 1], 20))
    assert result.decoding_accuracy < 0.75


def test_a_left_out_trial_is_scored_as_if_it_were_absent():
    counts, codes = np.random.default_rng(0).random((9, 4, 10)), np.resize(range(3), 9)
    settings, bins = Settings(trial_prior=0), np.arange(10)
    blur = np.exp(-0.5 * ((bins[:, None] - bins) / settings.trial_blur) ** 2)
    got = left_out_likelihoods(counts, codes, settings)
    even = counts.mean(axis=(0, 2))[:, None] / counts.mean(axis=0).sum()
    for trial, code in np.ndindex(got.shape):
        template = counts[(codes == code) & (np.arange(9) != trial)].sum(0) @ (blur / blur.sum(0))
        expected = np.sum(counts[trial] * np.log(template / template.sum() / even))
        assert got[trial, code] == pytest.approx(expected, abs=1e-5)


def test_selectivity_is_uniform_with_no_preference():
    generator, settings, codes = np.random.default_rng(0), Settings(shuffles=99), np.arange(20) % 3
    noise = generator.random((150, 20, 3, 10))
    for ps in (
        [likeness_p(embedding(x), codes == 0, seed, settings) for seed, x in enumerate(noise)],
        [preference_p(each[:, 0, 0], codes, seed, settings) for seed, each in enumerate(noise)],
    ):
        assert kstest(ps, "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    ("condition", "cause"), [(["a"] * 40, "needs two"), ("start", "some must repeat")]
)
def test_labels_that_form_no_groups_are_refused(made, condition, cause):
    with pytest.raises(InputError, match=cause):
        sequences(made.recording, epochs=made.trials, condition=condition)


def test_a_slip_of_spelling_is_no_condition(made, caplog):
    caplog.set_level("INFO", "negent")
    labels = made.trials.choice.replace("left", "cöté").tolist()
    slips = {"cöté": "Co\u0308te\u0301 ", "right": "RIGHT"}
    for usual, slip in slips.items():
        labels[labels.index(usual)] = slip
    labels[-1] = "right."
    result = sequences(made.recording, duration=2, epochs=made.trials, condition=labels)
    assert set(result.trials.conditions) == {"cöté", "right", "right."}
    assert "one trial cannot be decoded: 'right.'" in caplog.text


def test_the_four_routes_of_the_maze(data):
    maze = data / "spikes/w_maze"
    options = {"epochs": maze / "routes.csv", "condition": "condition"}
    result = sequences(maze / "spikes.csv.xz", duration=13, **options)
    assert result.decoding_accuracy >= 0.88
    assert sorted(s.preferred for s in result.sequences) == ["CL", "CR", "LC", "RC"]
    assert all(s.significant and s.selectivity_p <= 0.001 for s in result.sequences)
