"""Sequences that take a whole trial: one template for each condition, over stretched trials."""

from dataclasses import replace

import numpy as np

from negent.core.arrays import Array, Floats, Ints
from negent.spikes._sequences._templates import Events, middle_lag
from negent.spikes._sequences.activity import UNWARPED, WARPS
from negent.spikes._sequences.decoding import Phases, embedding, likeness_p, phases
from negent.spikes._sequences.em import Fit, template_of, warp_costs_of
from negent.spikes._sequences.evidence import weigh
from negent.spikes._sequences.findings import Findings, bank_of, sequence_of
from negent.spikes._sequences.grid import Grid, Scale, grid_of, padded
from negent.spikes._sequences.mixture import Part, worth
from negent.spikes._sequences.model import peaks_of
from negent.spikes._sequences.order import order_p
from negent.spikes._sequences.request import Request
from negent.spikes._sequences.settings import Round, Settings
from negent.spikes._sequences.significance import LEVEL, bound
from negent.spikes._sequences.verdicts import Verdict, beyond_doubt
from negent.spikes.fdr import discovery_threshold
from negent.spikes.recording.recording import Recording
from negent.spikes.recording.trials import Trials


def trial_sequences(
    recording: Recording,
    trials: Trials,
    scale: Scale,
    counts: Floats,
    likelihoods: Floats,
    request: Request,
    settings: Settings,
) -> Findings:
    """A template is fitted to a condition's trials. Its events are the trials that the left-out
    `likelihoods` give to that condition, so that a wrong label is not echoed.
    """
    spikes, lengths = phases(recording, trials), np.diff(trials.spans)[:, 0]
    warps, tries = lengths / scale.duration, len(trials.conditions)
    spikes = spikes._replace(values=spikes.values / warps[spikes.trials] ** settings.trial_power)
    resultants = _resultants(spikes, len(trials), len(recording.units))

    def fitted(codes: tuple[int, ...]) -> tuple[Grid, Verdict]:
        chosen = np.flatnonzero(np.isin(trials.codes, codes))
        grid = _stretched(recording, spikes, chosen, scale, settings)
        return grid, _verdict(grid, warps[chosen], resultants[chosen], tries)

    def is_kept(verdict: Verdict) -> bool:
        if request.count is not None:
            return bool(np.count_nonzero(np.isfinite(verdict.peaks)) > 2)
        return verdict.p <= LEVEL and verdict.order_p <= settings.order_level

    keys: list[tuple[int, ...]] = [(code,) for code in range(tries)]
    fits = {key: fit for key in keys if is_kept((fit := fitted(key))[1])}
    points = embedding(counts) if fits else counts
    ps = {key: likeness_p(points, trials.codes == key[0], request.seed, settings) for key in fits}
    # Conditions that cannot be told apart share one sequence.
    if len(alike := [key for key in fits if ps[key] > LEVEL]) > 1:
        shared = sum(alike, ())
        fits = {key: fit for key, fit in fits.items() if key not in alike}
        fits[shared], ps[shared] = fitted(shared), min(ps[key] for key in alike)
    keys = sorted(fits, key=lambda key: -worth(fits[key][1].part))[: request.count]
    whole = _stretched(recording, spikes, np.arange(len(trials)), scale, settings)
    bank, guesses, found = (
        bank_of(recording.units, whole, [fits[key][1] for key in keys]),
        likelihoods.argmax(axis=1),
        [],
    )
    for index, key in enumerate(keys):
        (grid, verdict), own = fits[key], np.flatnonzero(np.isin(guesses, key))
        bank.shapes[index] *= (grid.dispersions / whole.dispersions)[:, None]
        middle = (middle_lag(bank.shapes[index, bank.members[index]]) + 0.5) / scale.window
        shares = [np.isin(guesses[trials.codes == code], key).mean() for code in key]
        sequence = replace(
            sequence_of(bank, index, grid, verdict),
            times=trials.spans[own, 0] + middle * lengths[own],
            strengths=likelihoods[own].max(axis=1),
            warps=warps[own],
            preferred=trials.conditions[key[np.argmax(shares)]],
            selectivity_p=ps[key],
        )
        found.append(sequence)
    return Findings(bank, found, [])


def _stretched(
    recording: Recording, spikes: Phases, chosen: Ints, scale: Scale, settings: Settings
) -> Grid:
    """The chosen trials end to end, each one window long."""
    kept = np.isin(spikes.trials, chosen)
    bins = (chosen.searchsorted(spikes.trials[kept]) + spikes.shares[kept]) * scale.window
    offsets = spikes.rows[kept].searchsorted(np.arange(len(recording.units) + 1))
    epochs = (np.arange(len(chosen))[:, None] + np.array([0.0, 1.0])) * scale.window
    binned = Recording(recording.units, bins, offsets, epochs, spikes.values[kept]).bin(1.0)
    return grid_of(
        replace(binned, width=scale.bin_width), scale.window, recording.holds_traces, settings
    )


def _resultants(spikes: Phases, trials: int, units: int) -> Array:
    """[trial, unit]: the mean of the spikes as complex numbers, with a trial as one turn."""
    cells, turns = spikes.trials * units + spikes.rows, np.exp(2j * np.pi * spikes.shares)
    real, imaginary, total = (
        np.bincount(cells, spikes.values * each, trials * units).reshape(trials, units)
        for each in (turns.real, turns.imag, 1)
    )
    return np.asarray((real + 1j * imaginary) / total.clip(1e-300))


def _verdict(grid: Grid, warps: Floats, resultants: Array, tries: int) -> Verdict:
    """A member prefers a part of the trial, by Rayleigh's test over trials, or has a sharp peak."""
    activity, settings, count = grid.activity, grid.settings, len(warps)
    nats = np.abs(resultants.sum(axis=0)) ** 2 / np.sum(np.abs(resultants) ** 2, axis=0).clip(1e-9)
    ps = np.exp(-nats)
    bins = padded(grid.binned.segments[:-1] + activity.window // 2, grid.binned, grid.padding)
    events = Events(bins, np.full(count, UNWARPED), np.zeros(count), np.ones(count))
    template = template_of(activity, events, Round(*settings.trial_round, 0), settings)[0]
    is_tuned = ps <= discovery_threshold(ps, settings.member_rate)
    template[~(is_tuned | (beyond_doubt(grid, activity, events) > 0))] = 0
    levels = np.abs(np.log(warps[:, None] / WARPS)).argmin(axis=1)
    fit = Fit(template, events, warp_costs_of(events._replace(levels=levels)), 0.0)
    evidence = weigh(grid, activity.masses, template, events, is_chosen=False)
    members = np.asarray(template.any(axis=1))
    order = order_p(grid, template, np.flatnonzero(members), events, is_chosen=False)
    simes = np.min(np.sort(ps) * len(ps) / np.arange(1, len(ps) + 1))
    part = Part(fit, activity.masses, evidence)
    p = min(2 * tries * float(simes), bound(part, 2 * tries))
    return Verdict(part, peaks_of(template, members), p, order)
