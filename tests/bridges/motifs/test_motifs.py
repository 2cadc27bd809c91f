from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.bridges._scoring import fault_f1, share_found
from negent import dreams
from negent.bridges import datasets, motifs
from negent.bridges._motifs.api import find_motifs
from negent.bridges._motifs.grammar import learn_cycles
from negent.bridges._motifs.settings import Settings
from negent.bridges._motifs.waveform import find_repeats
from negent.core.errors import InputError


@pytest.mark.parametrize(
    "options",
    [{}, {"cycles": 1, "runs": 40}, {"noise": 0.6, "faults": 0.2}, {"dwell": (8, 60), "cycles": 4}],
)
def test_cycles_and_order_faults_are_found(options):
    machine = datasets.machine_trace(**options, seed=11)
    result = motifs(machine.frame)
    assert sorted(len(m.symbols) for m in result.motifs) == sorted(map(len, machine.cycles))
    assert share_found(machine.runs, [span for m in result.motifs for span in m.spans]) >= 0.9
    assert fault_f1(machine.runs, [(s.start, s.end) for s in result.surprises]) >= 0.9


def test_a_sound_trace_cut_in_mid_cycle_holds_no_surprise():
    assert motifs(datasets.machine_trace(faults=0, seed=1).frame[90:-70]).surprises == ()


@pytest.mark.parametrize("cycles", [[(0, 1, 2, 3), (4, 5, 6)], [(0, 1, 2, 1, 3)]])
def test_a_fault_is_named(cycles):
    picks = np.random.default_rng(0).integers(len(cycles), size=60)
    runs = [cycles[0], *(cycles[pick] for pick in picks)]
    runs[20], runs[40] = cycles[0][:1] + cycles[0][2:], (0, 2, 1, *cycles[0][3:])
    runs[40] = runs[40] if len(cycles) > 1 else cycles[0]
    pieces = learn_cycles([symbol for run in runs for symbol in run], Settings())
    assert {piece.cycle for piece in pieces} == set(cycles)
    faults = [piece.fault for piece in pieces if piece.fault]
    assert faults == ["skipped 1", "swapped 1 and 2"][: len(cycles)]


def test_a_gait_is_one_cycle():
    generator = np.random.default_rng(0)
    phase = np.cumsum(generator.uniform(0.1, 0.3, 3000))
    joints = np.column_stack([np.sin(phase), np.sin(2 * phase + 1), np.cos(phase)])
    (motif,) = motifs(joints + 0.05 * generator.normal(size=joints.shape)).motifs
    assert motif.count == pytest.approx(phase[-1] / (2 * np.pi), rel=0.05)


@pytest.mark.parametrize("rows", [3, 20, 1500])
def test_noise_and_constants_hold_no_motif(rows):
    for values in (np.random.default_rng(0).normal(size=(rows, 3)), np.ones(rows)):
        result = motifs(values)
        assert (result.motifs, result.surprises, len(result.to_frame())) == ((), (), 0)


def test_a_table_without_readings_is_refused():
    with pytest.raises(InputError, match="no column of sensor readings"):
        motifs(pd.DataFrame({"name": list("abc"), "n": [1, 2, 3]}))


def test_the_command(cli, tmp_path):
    machine = datasets.machine_trace(40, cycles=2, seed=2)
    machine.frame.to_csv(tmp_path / "a.csv", index=False)
    files = ["--out", tmp_path / "spans.csv", "--report", tmp_path / "a.html"]
    found = cli("motifs", tmp_path / "a.csv", "--json", *files).json
    assert [motif["count"] for motif in found["motifs"]] == [
        len(m["spans"]) for m in found["motifs"]
    ]
    assert fault_f1(machine.runs, [(s["start"], s["end"]) for s in found["surprises"]]) == 1
    spans = pd.read_csv(tmp_path / "spans.csv")
    assert spans["kind"].tolist() == ["surprise" if run.fault else "motif" for run in machine.runs]
    assert spans["start_time"][0] == "2025-03-03 06:00:00"


def test_a_quick_step_is_not_skipped_and_a_passage_is_no_extra_step():
    runs = [[(0, 40), (1, 40), (2, 40), (3, 40)] for _ in range(30)]
    runs[10][2] = (2, 6)
    runs[20].insert(1, (3, 6))
    symbols, lengths = zip(*(visit for run in runs for visit in run), strict=True)
    regimes = dreams.find_regimes(np.zeros(sum(lengths)))
    regimes = replace(regimes, orbit=dreams.Orbit.of(np.repeat(symbols, lengths)))
    result = find_motifs(regimes, None, Settings())
    assert ([motif.count for motif in result.motifs], result.surprises) == ([30], ())


def test_a_named_encoding_reaches_the_table(cli, tmp_path):
    frame = datasets.machine_trace(20, cycles=1, seed=2).frame.rename(columns={"flow": "流量"})
    frame.to_csv(tmp_path / "a.csv", index=False, encoding="gbk")
    assert "--encoding" in cli("motifs", tmp_path / "a.csv").err
    run = cli("motifs", tmp_path / "a.csv", "--encoding", "gbk", "--ignore", "流量", "--json")
    assert len(run.json["motifs"]) == 1


def test_a_stopped_job_gives_no_result():
    def stop(stage, done, total):
        if stage == "learning cycles":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        motifs(np.arange(100.0) % 7, progress=stop)


def beats(count, seed=0):
    """Pulses with a second, smaller wave, at an uneven pace and on a wandering baseline."""
    generator = np.random.default_rng(seed)
    phase = np.concatenate([np.arange(n) / n for n in generator.integers(92, 108, count)])
    wave = 4 * np.exp(-(((phase - 0.3) / 0.03) ** 2)) + np.exp(-(((phase - 0.6) / 0.08) ** 2))
    return wave + np.sin(np.arange(len(wave)) / 300) + 0.05 * generator.normal(size=len(wave))


@pytest.mark.parametrize("count", [6, 80])
def test_a_waveform_is_counted_and_an_odd_beat_is_flagged(count):
    trace = beats(count)
    assert motifs(trace).surprises == ()
    trace[345:375] -= 3
    result = motifs(trace)
    assert [motif.count for motif in result.motifs] == [count]
    assert [(s.start < 360 < s.end, s.fault) for s in result.surprises] == [(True, "odd shape")]


def repeated(shape, unevenness):
    random = np.random.default_rng(0)
    lengths = 150 + random.integers(-unevenness, unevenness + 1, 80)
    trace = np.concatenate([shape(np.arange(length)) for length in lengths])
    return trace + random.normal(0, 0.02, len(trace))


def test_the_swings_of_a_ringing_are_not_its_cycles():
    trace = repeated(lambda t: np.exp(-t / 50) * (1.5 - np.cos(t / 3)), 3)
    assert [motif.count for motif in motifs(trace).motifs] == [80]


def test_uneven_sharp_beats_have_a_period():
    trace = repeated(lambda t: np.sin(t) * np.exp(-(((t - 30) / 12) ** 2)), 20)
    repeats = find_repeats(trace[:, None] / trace.std(), Settings())
    assert len(repeats.bounds) - 1 == pytest.approx(80, abs=1)


def test_a_flat_stretch_is_no_waveform():
    for seed in range(60):
        trace = 1.0 * (np.random.default_rng(seed).random((300, 1)) < 0.02)
        repeats = find_repeats((trace - trace.mean()) / (trace.std() or 1), Settings())
        assert repeats is None or len(repeats.bounds) - 1 <= trace.sum()


def test_three_cycles_are_not_taken_for_one_loose_waveform():
    frame = datasets.machine_trace(50, faults=0.1, seed=805, dwell=(40, 100), noise=0).frame
    slow = frame.iloc[:, 1:4].ewm(com=2).mean()
    assert len(motifs(slow + np.random.default_rng(805).normal(0, 0.1, slow.shape)).motifs) == 3


def test_a_pause_between_beats_is_flagged():
    trace = beats(60)
    result = motifs(np.insert(trace, 3000, np.full(400, trace[3000])))
    assert result.motifs[0].count == pytest.approx(60, abs=1)
    assert any(s.start < 3200 < s.end and "too long" in s.fault for s in result.surprises)


def test_a_step_that_lasts_far_too_long_is_flagged():
    machine = datasets.machine_trace(40, cycles=2, faults=0, seed=2)
    run, values = machine.runs[20], machine.frame.drop(columns="time").to_numpy()
    stuck = np.tile(values[run.end - 12 : run.end - 2], (30, 1))
    (surprise,) = motifs(np.insert(values, run.end - 2, stuck, axis=0)).surprises
    assert surprise.start < run.end < surprise.end and surprise.fault.endswith("lasted too long")


def test_real_cycles(data):
    folder = data / "dreams" / "anomalies"
    for trace in pd.read_csv(folder / "cycles" / "counts.csv").itertuples():
        result = motifs(folder / trace.file)
        assert sum(m.count for m in result.motifs) == pytest.approx(trace.cycles, abs=1, rel=0.03)
        marked = [s.start < trace.odd_end and s.end > trace.odd_start for s in result.surprises]
        assert np.isnan(trace.odd_start) or any(marked)


@pytest.mark.parametrize(
    ("name", "cycles"),
    [("InternalBleeding8", 45), ("WalkingAceleration5", 113), ("DISTORTEDqtdbSel1005V", 187)],
)
def test_real_cycles_that_ring_or_wander(data, name, cycles):
    result = motifs(data / f"dreams/anomalies/ucr/{name}.csv.xz", ignore="anomaly")
    assert sum(m.count for m in result.motifs) == pytest.approx(cycles, abs=1, rel=0.03)
