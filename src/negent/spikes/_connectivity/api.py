"""`connectivity`: from a recording to its functional connectivity."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.core.errors import InputError
from negent.core.parallel import Pool, workers
from negent.core.progress import Progress, silent
from negent.spikes._connectivity import comparison
from negent.spikes._connectivity.artefacts import find_duplicates
from negent.spikes._connectivity.conditioning import Pruner, Verdict
from negent.spikes._connectivity.correlograms import UNITS_PER_TASK, Trains, count_correlograms
from negent.spikes._connectivity.deconvolution import Deconvolution, measure_strengths
from negent.spikes._connectivity.hidden_units import find_two_steps
from negent.spikes._connectivity.lags import Lags, check_units, choose_lags
from negent.spikes._connectivity.likelihood_ratio import learn_null_model, surprises
from negent.spikes._connectivity.network_bursts import find_burst_marks
from negent.spikes._connectivity.pair_tests import run_pair_tests
from negent.spikes._connectivity.result import Connectivity
from negent.spikes._connectivity.settings import Settings
from negent.spikes._connectivity.signs import weigh_by_sign
from negent.spikes._connectivity.wiring import Wiring
from negent.spikes.fdr import discovery_threshold
from negent.spikes.formats.groups import Group, split
from negent.spikes.formats.reading import ReadOptions, Source, read
from negent.spikes.recording.binned import DEFAULT_BIN
from negent.spikes.recording.quantities import in_unit
from negent.spikes.recording.recording import Recording

DEFAULT_FDR = 0.02
MAX_CONDITIONS = 100


def connectivity(
    source: Source,
    *,
    bin_width: float | None = None,
    max_delay: float | None = None,
    fdr: float = DEFAULT_FDR,
    prune: bool = True,
    artefacts: bool = True,
    by: str | None = None,
    compare: str | Sequence[Any] | None = None,
    threads: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
    **reading: Unpack[ReadOptions],
) -> Connectivity:
    """Find which units drive which, with the delay and sign of each edge.

    This is functional connectivity: putative monosynaptic edges, from cross-correlograms.

    Parameters
    ----------
    source
        A path or an object that `read` takes; `reading` holds its options.
    bin_width
        Seconds per bin: 1 ms, or the step of the times if that is longer.
    max_delay
        The latest start of a response, in seconds: 20 ms, and at least 5 bins.
    fdr
        The share of false edges that is accepted.
    prune
        Drop the edges that a chain or a common driver explains, recorded or not.
    artefacts
        Drop duplicate units, the sorter's dip around lag 0, and peaks that begin by lag 0.
    by
        Take each value of this column by itself, such as "probe" or "region". Wells are kept
        apart unasked; "none" joins them.
    compare
        A column of the table of `epochs`, or a label for each epoch. Each edge's strength in every
        later condition is tested against that in the first.

    Returns
    -------
    Connectivity
        The significant edges, their `changes` between conditions, each unit's putative sign, and
        a score and a correlogram for every ordered pair.

    References
    ----------
    Perkel, Gerstein and Moore (1967). Neuronal spike trains and stochastic point processes II.
    Kobayashi et al. (2019). Reconstructing neuronal circuitry from parallel spike trains.
    Spivak, Levi, Sloin, Someck and Stark (2022). Deconvolution improves the detection and
    quantification of spike transmission gain from spike trains.
    Rasmussen and Williams (2006). Gaussian Processes for Machine Learning.
    Benjamini, Krieger and Yekutieli (2006). Adaptive linear step-up procedures that control the
    false discovery rate.

    Examples
    --------
    >>> from negent.spikes.datasets import wired_network
    >>> network = wired_network(units=6, density=0.1)
    >>> {edge[:2] for edge in connectivity(network.recording).edges} == network.edges
    True
    """
    if not 0 < fdr < 1:
        raise InputError(f"the false-discovery rate must lie between 0 and 1, not {fdr}")
    bin_width, max_delay = in_unit(bin_width), in_unit(max_delay)
    recording = read(source, column_width=bin_width or DEFAULT_BIN, **reading)
    recording.require_spikes("connectivity")
    conditions = {} if compare is None else _conditions(recording, compare, reading)
    settings = Settings(conditioning=prune, burst_marks=prune, hidden_units=prune)
    if not artefacts:
        marks = ("dips", "duplicates", "splits", "synchrony")
        settings = replace(settings, **dict.fromkeys(marks, False))  # type: ignore[arg-type]
    with workers(threads, cluster) as pool:
        return infer(recording, settings, pool, bin_width, max_delay, fdr, by, conditions, progress)


def infer(
    recording: Recording,
    settings: Settings,
    pool: Pool,
    bin_width: float | None = None,
    max_delay: float | None = None,
    fdr: float = DEFAULT_FDR,
    by: str | None = None,
    conditions: Mapping[str, Floats] | None = None,
    progress: Progress = silent,
) -> Connectivity:
    """Each group by itself, on the same lags. `conditions` has the epochs of each."""
    lags, groups = choose_lags(recording, bin_width, max_delay, settings), split(recording, by)
    check_units([len(part.units) for part in groups.values()], lags, recording.file)
    wirings = [
        _infer_group(group, part, conditions or {}, lags, fdr, pool, progress)
        for group, part in groups.items()
    ]
    return Connectivity(
        recording.units, recording.attributes, tuple(conditions or ()), fdr, wirings
    )


def _infer_group(
    group: Group,
    recording: Recording,
    conditions: Mapping[str, Floats],
    lags: Lags,
    fdr: float,
    pool: Pool,
    progress: Progress,
) -> Wiring:
    """Count, learn the backgrounds, test each pair, drop what has another explanation, measure."""
    trains, correlograms = count_correlograms(recording, lags, pool, progress)
    model = learn_null_model(correlograms, lags)
    tests = run_pair_tests(correlograms, model, pool, progress)
    originals, tested = find_duplicates(correlograms, lags), correlograms.tested

    # Peaks that will be dropped may give a source the wrong sign, so that rules out no candidate.
    scores = surprises(tests.z, tests.response, model.weights)
    scores = np.maximum(scores, weigh_by_sign(scores, tests.z, tested, model))
    evidence = Deconvolution(correlograms, model, tests, _discoveries(scores, tested, fdr))
    verdicts, z = _prune(trains, evidence, originals, pool, progress)

    # The dropped pairs no longer count as discoveries, which tightens the threshold.
    kept = verdicts <= Verdict.EDGE
    scores = weigh_by_sign(surprises(z, tests.response, model.weights), z, tested & kept, model)
    verdicts[kept & ~_discoveries(scores * kept, tested, fdr)] = Verdict.NONE
    # Two steps are a real link, so they keep their order, just under the edges.
    paths, cap = verdicts == Verdict.TWO_STEP, scores[verdicts == Verdict.EDGE].min(initial=np.inf)
    scores[paths] = np.minimum(scores[paths], cap - 1 / scores[paths].clip(1))

    strengths = measure_strengths(evidence, verdicts == Verdict.EDGE, pool, progress)
    for pair in [pair for pair, strength in strengths.items() if strength.value * z[pair] <= 0]:
        verdicts[pair], scores[pair] = Verdict.ECHO, 0.0  # nothing is left without the side lobes
        del strengths[pair]
    changes = comparison.compare(recording, conditions, evidence, strengths, pool, progress)
    return Wiring(group, recording.units, scores, verdicts, originals, evidence, strengths, changes)


def _prune(
    trains: Trains, evidence: Deconvolution, originals: Ints, pool: Pool, progress: Progress
) -> tuple[Array, Floats]:
    """Each candidate's verdict, and the z that is left to it."""
    correlograms, tests, lags = evidence.correlograms, evidence.tests, evidence.model.lags
    z, verdicts = tests.z.copy(), np.zeros(tests.z.shape, dtype=np.int8)
    pruner, tasks = Pruner(trains, evidence, originals), range(0, len(z), UNITS_PER_TASK)
    for judged in pool.each("pruning", Pruner.judge, pruner, tasks, progress):
        for pair, verdict, left in judged:
            verdicts[pair], z[pair] = verdict, np.copysign(left, z[pair])
    if lags.settings.burst_marks:
        marks = find_burst_marks(trains, correlograms, tests, verdicts == Verdict.EDGE, lags)
        verdicts[marks], z[marks] = Verdict.BURSTS, np.sign(z[marks]) * lags.settings.doubtful
    if lags.settings.hidden_units:
        paths = find_two_steps(tests, correlograms.spikes, verdicts == Verdict.EDGE, lags)
        verdicts[paths] = Verdict.TWO_STEP
    return verdicts, z


def _discoveries(scores: Floats, tested: Bools, fdr: float) -> Bools:
    """Two stages: the pairs found in the first are no longer counted as nulls in the second."""
    p = np.exp(-np.maximum(scores, 0))
    nulls = int(np.sum(p[tested] > discovery_threshold(p[tested], fdr)))
    limit = discovery_threshold(p[tested], fdr * int(tested.sum()) / max(nulls, 1))
    return np.asarray(tested & (p <= limit))


def _conditions(
    recording: Recording, compare: str | Sequence[Any], reading: ReadOptions
) -> dict[str, Floats]:
    from negent.spikes.formats.trials import read_trials

    trials = read_trials(recording, reading.get("epochs"), compare, reading.get("encoding"))
    if not 2 <= len(trials.conditions) <= MAX_CONDITIONS:
        raise InputError(
            f"a comparison needs 2 to {MAX_CONDITIONS} conditions, but the epochs have "
            f"{len(trials.conditions):,}: {', '.join(trials.conditions[:5])}"
        )
    return {name: trials.spans_of(name) for name in trials.conditions}
