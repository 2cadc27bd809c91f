from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy import optimize

from negent import InputError, spikes
from negent.bridges.datasets import linked_events
from negent.spikes._triggers import _kernels, hawkes

DAY = 86_400


@pytest.fixture
def random():
    return np.random.default_rng(0)


def pairs(events, **options):
    return {(edge.source, edge.target) for edge in spikes.triggers(events, **options)}


def follow(random, times, delay, chance=0.8):
    kept = times[random.random(len(times)) < chance]
    return kept + random.gamma(4, delay / 4, len(kept))


def test_lag_counts_equal_those_of_all_differences(random):
    anchors, others = np.sort(random.random(200)), np.sort(random.random(700))
    lags = others - anchors[:, None]
    counts = np.empty((2, 80))
    _kernels.mirrored_counts(anchors, others, 0.05, 128, counts)
    near = lags[np.abs(lags) <= 0.05]
    for side, sign in enumerate((-1, 1)):
        assert (
            counts[side].tolist()
            == np.histogram(sign * near, _kernels.lag_edges(0.05, 80))[0].tolist()
        )
    inside = ((lags > -0.02) & (lags < 0.01)).sum(axis=1)
    assert _kernels.window_counts(anchors, others, -0.02, 0.01).tolist() == inside.tolist()


def test_the_excess_counts_each_stretch_once(random):
    anchors, others = np.sort(random.random(200)), np.sort(random.random(300))
    lags = others - anchors[:, None]
    inside, mirror = (((way > 0.001) & (way < 0.002)).sum(axis=1) for way in (lags, -lags))
    stretch = ((anchors - anchors[0]) / 0.03).astype(int)
    excess = np.bincount(stretch, inside - mirror)
    expected = excess.sum() / np.linalg.norm(excess), inside.sum(), len(set(stretch[inside > 0]))
    assert _kernels.stretch_excess(anchors, others, 0.001, 0.002, 0.03) == pytest.approx(expected)


def test_the_best_window_is_the_best_of_all(random):
    later, earlier = random.poisson(9, (2, 30)).astype(float)
    scores = {
        (a, b): (later - earlier)[a:b].sum() / np.sqrt((later + earlier)[a:b].sum())
        for a, b in combinations(range(31), 2)
    }
    first, last, z = _kernels.best_window(later, earlier)
    assert scores[first, last] == pytest.approx(z) == max(scores.values())


def test_the_best_partition_is_the_best_of_all(random):
    counts, edges = random.poisson([5, 5, 60, 50, 9, 30]) + 1.0, np.r_[0, 1, 2, 3, 4, 6, 7.0]

    def score(cuts):
        steps = [(counts[a:b].sum(), edges[b] - edges[a]) for a, b in pairwise(cuts)]
        return sum(count * np.log(count / width) - 3 for count, width in steps)

    best = max(
        ([0, *inner, 6] for n in range(6) for inner in combinations(range(1, 6), n)), key=score
    )
    values = np.repeat(edges[:-1] + 0.5, counts.astype(int))
    assert (
        hawkes.bayesian_blocks(values, edges, 3.0).tolist() == edges[list(pairwise(best))].tolist()
    )


def test_rates_reach_the_optimisers_likelihood(random):
    design = np.column_stack([np.ones(80), random.poisson(0.7, (80, 2))])
    exposure = np.array([100.0, 40.0, 55.0])
    terms, rows = np.nonzero(design.T)
    entries = rows.astype(np.uint32), np.bincount(terms), design[rows, terms]
    likelihood, credit = _kernels.fit_rates(*entries, exposure, 80, 500)
    best = optimize.minimize(
        lambda w: w @ exposure - np.log(design @ w).sum(), np.ones(3), bounds=[(1e-9, None)] * 3
    )
    assert likelihood == pytest.approx(-best.fun, abs=1e-5)
    assert credit == pytest.approx(best.x * exposure, abs=0.02)


def test_delay_and_strength_are_those_planted(random):
    cause = random.uniform(0, DAY, 2000)
    effect = np.r_[follow(random, cause, 2.0, chance=0.6), random.uniform(0, DAY, 1200)]
    (edge,) = spikes.triggers({"cause": cause, "effect": effect})
    assert (edge.source, edge.target) == ("cause", "effect")
    assert edge.delay == pytest.approx(1.84, rel=0.1)  # the median of that gamma law
    assert (edge.strength, edge.share) == pytest.approx((0.6, 0.5), abs=0.05)


def test_chains_and_common_causes_give_no_edge(random):
    a = random.uniform(0, DAY, 1500)
    b = follow(random, a, 0.02)
    events = {"a": a, "b": b, "c": follow(random, b, 0.05), "d": follow(random, a, 5.0)}
    assert pairs(events) == {("a", "b"), ("b", "c"), ("a", "d")}


def test_jobs_in_step_give_no_edge_unless_lateness_carries_over(random):
    ticks = np.arange(0, DAY, 60.0)
    first, second = (ticks + offset + random.normal(0, 0.5, len(ticks)) for offset in (0, 5))
    done = first + random.normal(2, 0.05, len(ticks))
    assert pairs({"first": first, "second": second, "done": done}) == {("first", "done")}


def test_one_burst_after_another_is_one_observation(random):
    events = {"a": random.uniform(100, 101, 500), "b": random.uniform(101, 102, 500)}
    assert not pairs({**events, "other": random.uniform(0, DAY, 500)})


def test_a_rare_but_sharp_link_is_found(random):
    events = {kind: random.uniform(0, DAY, 300) for kind in range(30)}
    events["disk"] = random.uniform(0, DAY, 12)
    events["crash"] = follow(random, events["disk"], 0.1, chance=1)
    assert pairs(events) == {("disk", "crash")}


def test_shared_load_alone_gives_no_edge():
    assert not pairs(linked_events(40, 40_000, linked=0).times)


def test_threads_change_nothing():
    events = linked_events(20, 10_000).times
    assert spikes.triggers(events, threads=1) == spikes.triggers(events, threads=2) != []


def test_bad_times_are_refused():
    with pytest.raises(InputError, match="'a' are not all finite"):
        spikes.triggers({"a": [1, np.nan]})


def test_times_and_their_resolution_may_be_durations(random):
    first = np.sort(random.uniform(0, DAY, 300))
    events = {"a": first, "b": follow(random, first, 2.0)}
    in_ms = {name: (1000 * times).astype("timedelta64[ms]") for name, times in events.items()}
    assert pairs(in_ms, resolution=np.timedelta64(1, "ms")) == {("a", "b")}
