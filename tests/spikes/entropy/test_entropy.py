import tracemalloc
from collections import Counter
from math import log2

import numpy as np
import pytest

from negent.core.errors import InputError
from negent.spikes import entropy, local_transfer_entropy, read, transfer_entropy
from negent.spikes._entropy.binary import next_step_bits

METHODS = ["sparse", "popcount", "sorted"]


def counted(sources, target, samples, delay, history=1, source_history=1, given=(), given_delay=1):
    """The definition, sample by sample."""
    triples = [
        (
            target[t],
            (*target[t - history : t], *(row[t - given_delay] for row in given)),
            tuple(row[t - delay - lag] for row in sources for lag in range(source_history)),
        )
        for t in samples
    ]
    full, past = Counter(triples), Counter(p for _, p, _ in triples)
    own, cross = Counter(t[:2] for t in triples), Counter(t[1:] for t in triples)
    terms = (n * log2(n * past[p] / (cross[p, w] * own[f, p])) for (f, p, w), n in full.items())
    return sum(terms) / len(triples)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(8))
def test_every_method_equals_the_definition(method, seed):
    rng = np.random.default_rng(seed)
    history, source_history, given_delay, trials = rng.integers(1, 4, 4).tolist()
    length, delays = int(rng.integers(90, 200)), [3, 70][seed == 0]
    levels, joint, given = [2, 5][seed % 2], seed % 3 == 1, [2] * (seed % 4 > 1)
    cube = rng.integers(1, levels, (trials, 4, length))
    cube *= rng.random(cube.shape) < np.array([0.05, 0.4, 0.8, 0])[:, None]
    steps = {"history": history, "source_history": source_history, "given_delay": given_delay}
    result = entropy(cube, delays=delays, given=given, joint=joint, method=method, **steps)

    rows = np.hstack(list(cube)).tolist()
    lead = max(history, delays + source_history - 1, given_delay * len(given))
    samples = [t for t in range(trials * length) if t % length >= lead]
    assert (result.method, result.samples) == (method, len(samples))
    for at, group in enumerate([rows] if joint else [[row] for row in rows]):
        for target in range(4):
            for delay in {1, 2, min(64, delays), delays}:
                others = [rows[row] for row in given]
                right = counted(group, rows[target], samples, delay, given=others, **steps)
                assert result.bits[at, target, delay - 1] == pytest.approx(right, abs=1e-13)


@pytest.mark.parametrize(("occupancy", "method"), [(0.01, "sparse"), (0.4, "popcount")])
def test_equals_pyinform_with_the_kernel_that_suits(occupancy, method):
    pyinform = pytest.importorskip("pyinform")
    rows = (np.random.default_rng(0).random((6, 40_000)) < occupancy).astype(int)
    rows[1, 3:] |= rows[0, :-3]
    result = entropy(rows, delays=5)
    assert result.method == method
    for source, target, delay in [(0, 1, 3), (0, 1, 1), (1, 0, 5), (4, 2, 2)]:
        shifted = rows[source, 5 - delay : rows.shape[1] - delay + 1]
        right = pyinform.transfer_entropy(shifted, rows[target, 4:], k=1)
        assert result.bits[source, target, delay - 1] == pytest.approx(right, abs=1e-12)


def test_series_equal_pyinform_in_conditional_and_local_form():
    pyinform = pytest.importorskip("pyinform")
    a, b, c = np.random.default_rng(1).integers(0, 3, (3, 500))
    right = pyinform.transfer_entropy(a, b, k=2, condition=c)
    assert transfer_entropy(a, b, history=2, given=c) == pytest.approx(right, abs=1e-12)
    local = local_transfer_entropy(a, b, history=2)
    assert np.isnan(local[:2]).all()
    np.testing.assert_allclose(
        local[2:], pyinform.transfer_entropy(a, b, 2, local=True)[0], 0, 1e-12
    )


def test_xor_is_seen_only_by_both_sources_together():
    a, b = np.random.default_rng(0).integers(0, 2, (2, 20_000))
    target = np.roll(a ^ b, 1)
    assert max(transfer_entropy(a, target), transfer_entropy(b, target)) < 1e-3
    assert transfer_entropy([a, b], target) == pytest.approx(1, abs=1e-3)
    assert transfer_entropy(a, target, given=b) == pytest.approx(1, abs=1e-3)
    named = {"a": a, "b": b, "y": target}
    together = entropy(named, sources=["a", "b"], targets=["y"], joint=True, delays=1)
    assert together.sources == ("a+b",)
    assert together.bits.item() == pytest.approx(1, abs=1e-3)


def test_many_states_and_a_long_history_need_little_memory():
    a, b = np.tile(np.random.default_rng(0).integers(0, 37, (2, 500)), 2)  # states must recur
    entropy([a, b], delays=1)
    tracemalloc.start()
    bits = transfer_entropy(a, b, history=3), entropy([a, b], history=3, delays=1).bits[0, 1, 0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert bits == pytest.approx([counted([a], b.tolist(), range(3, 1000), 1, 3)] * 2, abs=1e-12)
    assert peak < 5e6


def test_a_history_too_long_for_a_table_is_counted_by_sorting():
    rows = (np.random.default_rng(0).random((2, 400)) < 0.03).astype(int)
    result = entropy(rows, history=70, delays=1)
    right = counted([rows[0]], rows[1].tolist(), range(70, 400), 1, 70)
    assert (result.method, result.bits[0, 1, 0]) == ("sorted", pytest.approx(right, abs=1e-12))
    assert transfer_entropy(*rows, history=70) == pytest.approx(right, abs=1e-12)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([0, 1, -1, 0] * 5, "-1 at step 2|negative"),
        ([0, 0.5, 1, 0] * 5, "0.5 at step 1|non-integer"),
        ([0, 1, np.nan, 0] * 5, "nan"),
        ([0, 1, 0] * 5, "15 values, but target has 20|unequal lengths"),
    ],
)
def test_bad_series_are_refused(source, message):
    target = [0, 1, 1, 0] * 5
    with pytest.raises(InputError, match=message):
        transfer_entropy(source, target)
    with pytest.raises(InputError, match=message):
        entropy([source, target], delays=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delays": 0}, "delays must be"),
        ({"history": 1.5}, "history must be"),
        ({"bin_width": 0}, "bin width"),
        ({"bin_width": float("nan")}, "bin width"),
        ({"bin_width": 1e-15}, "use wider bins"),
        ({"bin_width": 5}, "first sample needs 11 bins"),
        ({"sources": ["c"]}, "no unit 'c'"),
        ({"window": 1e-5}, "window"),
        ({"history": 100, "bin_width": 1e-8}, "shorten the histories"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        entropy({"a": [0.1, 0.5, 2.0], "b": [0.2, 1.7]}, **options)


def test_odd_units_and_rows_leave_other_pairs_alone():
    rng = np.random.default_rng(0)
    trains = {unit: np.sort(rng.uniform(0, 30, 300)) for unit in range(4)}
    plain = entropy(trains)
    odd = {unit: rng.permutation(np.append(times, times[:50])) for unit, times in trains.items()}
    result = entropy({**odd, "heavy": rng.uniform(0, 30, 12_600), "silent": []})
    np.testing.assert_array_equal(result.bits[:4, :4], plain.bits)
    assert not result.bits[5].any()
    assert not result.bits[:, 5].any()
    assert result.clipped > 200 + plain.clipped


def test_windows_show_when_the_influence_holds():
    a, b = np.random.default_rng(0).integers(0, 2, (2, 3000))
    b[1000:2000] = a[998:1998]
    result = entropy(np.array([a, b]), rate=1000, delays=2, window=1.0)
    np.testing.assert_allclose(result.times, [0.5, 1.5, 2.5])
    np.testing.assert_allclose(result.course[:, 0, 1, 1], [0, 1, 0], atol=0.01)
    right = counted([a], b.tolist(), range(2000, 3000), 2)
    assert result.course[2, 0, 1, 1] == pytest.approx(right, abs=1e-13)
    assert list(result.to_frame().columns) == ["source", "target", "delay", "bits", "time"]
    assert list(result.figures()) == ["Transfer entropy", "Over time"]


def test_command(cli, tmp_path):
    times = np.sort(np.random.default_rng(0).uniform(0, 19.9, 400)).round(4)
    rows = [f"a,{time}\nb,{time + 0.003:.4f}\n" for time in times]
    (tmp_path / "s.csv").write_text("unit,time\n" + "".join(rows))
    out = tmp_path / "te.csv"
    found = cli("spikes", "entropy", tmp_path / "s.csv", "--delays", 4, "--json", "--out", out).json
    assert (found["units"], found["delays"]) == (["a", "b"], [0.001, 0.002, 0.003, 0.004])
    assert np.argmax(found["bits"][0][1]) == 2
    assert len(out.read_text().splitlines()) == 1 + 2 * 2 * 4
    assert "0.003" in cli("spikes", "entropy", tmp_path / "s.csv").out


def test_the_published_value_on_real_data(data):
    recording = read(next((data / "spikes/connectivity").glob("*.npz")))
    result = entropy(recording)
    assert result.strongest(1) == [(6, 2, 3)]
    assert result.bits[6, 2, 3] == pytest.approx(6.91869798410122e-05, abs=1e-15)


def test_the_matrix_product_counts_as_the_general_path_does():
    series = np.random.default_rng(0).random((5, 20_000)) < [[0.3], [0.02], [0.9], [0], [0.5]]
    series[4] |= np.roll(series[0], 1)
    bits = next_step_bits(series[:3], series)
    np.testing.assert_allclose(bits.T, entropy(series, delays=1).bits[:3, :, 0], atol=1e-15)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(4))
def test_a_pair_is_measured_where_both_were_seen(method, seed):
    rng = np.random.default_rng(seed)
    series = rng.integers(0, 2 + seed % 2, (5, 300))
    seen = [[[0, 140], [141, 300]], [[30, 90], [90, 200]], [[5, 20], [60, 290]], [[210, 300]], []]
    spans = [np.reshape(own, (-1, 2)) * 1.0 for own in seen]
    recording = read(series, rate=1).seen_in(spans)
    given, steps = [0] * (seed > 1), {"history": 1 + seed % 2, "source_history": 2 - seed % 2}
    result = entropy(recording, delays=3, given=given, method=method, window=300, **steps)
    lead = 2 + steps["source_history"]
    expected = np.full((5, 5, 3), np.nan)
    for source, target, delay in np.ndindex(expected.shape):
        samples = [
            t
            for t in range(300)
            if all(any(a + lead <= t < b for a, b in seen[u]) for u in (source, target, *given))
        ]
        if samples:
            expected[source, target, delay] = counted(
                series[[source]], series[target], samples, delay + 1, given=series[given], **steps
            )
    assert np.isnan(expected[1, 3]).all()
    np.testing.assert_allclose(result.bits, expected, atol=1e-12)
    np.testing.assert_allclose(result.course[0], expected, atol=1e-12)
    assert len(result.figures()) == 2


def test_raw_signals_are_refused_and_sent_to_flow():
    source, noise = np.random.default_rng(0).normal(0, 30, (2, 5000))
    raw = (np.array([source, np.roll(source, 1) + noise]) + 500).round().astype(int)
    for call in (lambda: transfer_entropy(*raw), lambda: entropy(raw)):
        with pytest.raises(InputError, match=r"too many to count.*spikes flow"):
            call()
    classes = np.digitize(raw, [470, 500, 530])
    assert transfer_entropy(*classes) > 20 * transfer_entropy(*classes[::-1])


def test_pieces_of_time_count_as_the_whole_does(monkeypatch):
    rows = np.random.default_rng(0).poisson(0.1, (4, 3000))
    options = {"delays": 7, "source_history": 2}
    expected = entropy(rows, method="sorted", **options).bits
    monkeypatch.setattr("negent.spikes._entropy.counting._PIECE_ENTRIES", 50)
    np.testing.assert_allclose(entropy(rows, method="sparse", **options).bits, expected, atol=1e-12)
