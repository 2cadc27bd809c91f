"""The Bayes factor, the counts under it and the sample under those, against plain twins."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from negent.core.progress import silent
from negent.patterns import LogModel, datasets
from negent.patterns._diff.api import compare_logs
from negent.patterns._logs.counting import RecordCounter
from negent.patterns._logs.stream import RecordStream
from negent.patterns.incidents import bayes_factor
from negent.patterns.incidents.events import Sampler, half_octaves
from negent.patterns.incidents.keys import neighbours, numbered
from negent.patterns.incidents.settings import Settings
from negent.patterns.incidents.tables import tables
from negent.patterns.incidents.timeline import Timeline
from negent.patterns.logfiles import chunks
from negent.patterns.logfiles.masked_lines import MaskedLines
from negent.patterns.logfiles.reader import Reader
from negent.patterns.logfiles.sources import ReadOptions, Sources

SMALL_SAMPLE = replace(Settings(), sampled_records=2000)


def timeline(lines, settings):
    sources, model = Sources([lines], ReadOptions()), LogModel()
    counter = RecordCounter(Reader(sources, MaskedLines(model, settings)), settings)
    counter.take(silent)
    sampler = Sampler(RecordStream(counter), settings)
    events = sampler.sample(lambda block: np.zeros(len(block.line), np.uint8), silent)
    return Timeline(events, sampler, model, sources, 1)


@pytest.mark.parametrize(("before", "after", "share"), [(0, 1, 0.5), (3, 20, 0.4), (30, 30, 0.5)])
def test_evidence_is_the_integral(before, after, share):
    def likelihood(p):
        return stats.binom.pmf(after, before + after, p)

    free = integrate.quad(lambda u: likelihood(stats.beta.ppf(u, 0.5, 0.5)), 0, 1)[0]
    found = bayes_factor.evidence(before, after, share)
    assert found == pytest.approx(np.log(free / likelihood(share)), abs=1e-6)


def test_keys_are_numbered_and_chained_in_order():
    keys = np.array([7, 3, 7, 9, 3, 7])
    assert [each.tolist() for each in numbered(keys)] == [[0, 1, 0, 2, 1, 0], [0, 1, 3]]
    assert sorted(zip(*neighbours(keys, np.arange(6)), strict=True)) == [(0, 2), (1, 4), (2, 5)]


def test_bins_keep_the_order_of_any_numbers():
    bins = half_octaves(np.array([-1e300, -3, -1e-9, 0, 1e-300, 1e-9, 1, 1.5, 2, 1e300]))
    assert (np.diff(bins) > 0).all()
    assert np.abs(bins).max() < 512


def test_counts_are_those_of_plain_loops():
    log = timeline(datasets.incident_log(150, fault="exception").lines, Settings())
    families = [each for each in tables(log, False) if len(each.record)]
    assert len({each.family for each in families}) == 11
    for family in families:
        counts = bayes_factor.count(log, family)
        for row, (context, outcome) in enumerate(zip(counts.context, counts.outcome, strict=True)):
            own = family.context == context
            hit = own & (family.outcome >= outcome if family.margin else family.outcome == outcome)
            near = own & (family.outcome >= outcome - family.margin) if family.margin else hit
            for found, chosen in ((counts.hits, hit), (counts.base, near)):
                slices = log.slice[family.record[chosen]]
                assert found[row].tolist() == [(slices < end).sum() for end in range(65)]
            if not family.margin:
                sizes = np.unique(log.unit[family.record[hit]], return_counts=True)[1]
                assert counts.squares[row, -1] == (sizes**2).sum()


def test_a_sample_is_bounded_unbiased_and_keeps_sessions_whole(monkeypatch, tmp_path):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 18)
    written = datasets.incident_log(8000, fault="crash")
    log = timeline(written.write(tmp_path / "a.log"), SMALL_SAMPLE)
    assert log.size < len(written.lines) / 4
    assert log.weight.sum() == pytest.approx(len(written.lines), rel=0.1)
    assert any("panic" in log.example(at) for at in np.flatnonzero(log.records.level == 7))
    sizes = np.bincount(np.bincount(log.session[log.steps[0]]))
    assert sizes[[3, 7, 8]].sum() > 0.97 * sizes[1:].sum()


@pytest.mark.parametrize(("fault", "kind"), [(None, None), ("crash", "new"), ("slow", "value")])
def test_a_sample_tells_what_the_whole_does(monkeypatch, tmp_path, fault, kind):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 18)
    good = datasets.incident_log(5000, seed=1).write(tmp_path / "good.log")
    bad = datasets.incident_log(5000, fault=fault, at=0.3).write(tmp_path / "bad.log")
    result = compare_logs(Sources([good, bad], ReadOptions()), 1, None, LogModel(), SMALL_SAMPLE)
    assert {each.kind for each in result.findings} == {kind} - {None}
