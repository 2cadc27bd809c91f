"""Sequences and the conditions of trials, as in Harvey, Coen and Tank (2012)."""

from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.core.errors import InputError
from negent.core.progress import note
from negent.spikes._sequences.decoding import (
    guesses_from_events,
    is_better,
    left_out_likelihoods,
    patterns,
    preference_p,
)
from negent.spikes._sequences.findings import Findings, Sequence
from negent.spikes._sequences.grid import MIN_WINDOW, Scale
from negent.spikes._sequences.request import Request
from negent.spikes._sequences.scales import frame_of
from negent.spikes._sequences.settings import Settings
from negent.spikes._sequences.significance import LEVEL
from negent.spikes._sequences.trial_templates import trial_sequences
from negent.spikes.recording.recording import Recording
from negent.spikes.recording.trials import Trials

MAX_CONDITIONS = 200
MAX_TRIAL_CELLS = 5_000_000


class TrialFit(NamedTuple):
    """For each trial, the condition that the others suggest; and the sequences of whole trials."""

    guesses: Ints
    whole: Findings | None

    @property
    def sequences(self) -> list[Sequence]:
        return _significant([self.whole] if self.whole else [])


def check_trials(recording: Recording, trials: Trials) -> None:
    """Refuse labels that sort the trials into no groups, or too many."""
    kinds, count = len(trials.conditions), len(trials)
    if kinds < 2:
        raise InputError(f"the recording's trials have {kinds} condition; comparing needs two")
    if kinds == count:
        raise InputError(f"each of the {count} trials has a condition of its own; some must repeat")
    if kinds > MAX_CONDITIONS:
        raise InputError(f"{kinds:,} conditions are past the limit of {MAX_CONDITIONS}")
    if count * len(recording.units) > MAX_TRIAL_CELLS:
        raise InputError(
            f"{count:,} trials x {len(recording.units):,} units is past the limit of "
            f"{MAX_TRIAL_CELLS:,}"
        )
    if lone := list(compress(trials.conditions, np.bincount(trials.codes) == 1)):
        note(f"A condition with one trial cannot be decoded: {', '.join(map(repr, lone[:5]))}.")
    if len({name.casefold() for name in trials.conditions}) < kinds:
        note("Conditions that differ only in letter case are kept apart.")


def fit_trials(
    recording: Recording, trials: Trials, request: Request | None, settings: Settings
) -> TrialFit:
    """Decode the trials and, given a request, fit a template to each condition."""
    # A unit that was seen in one block of trials alone would give its condition away.
    is_steady = recording.durations >= settings.steady * recording.durations.max()
    steady = recording.select(compress(recording.units, is_steady))
    counts, whole = patterns(steady, trials, settings), None
    likelihoods = left_out_likelihoods(counts, trials.codes, settings)
    if request and (scale := _scale(recording, trials, request, settings)):
        whole = trial_sequences(steady, trials, scale, counts, likelihoods, request, settings)
    return TrialFit(likelihoods.argmax(axis=1), whole)


def with_conditions(
    searched: list[Findings], fit: TrialFit, trials: Trials, seed: int, settings: Settings
) -> tuple[list[Findings], Ints]:
    """Test the search's sequences, which never saw a label, and give the better decoder's guesses.

    Templates of whole trials take their place where those have more evidence, unless the search
    tells the conditions apart as well with no more sequences.
    """
    searched = [
        each._replace(sequences=[_tested(one, trials, seed, settings) for one in each.sequences])
        for each in searched
    ]
    (guesses, whole), sure, is_enough = fit, _significant(searched), False
    if sure:
        tallies = np.column_stack([_tally(each, trials) for each in sure])
        by_events = guesses_from_events(tallies, trials.codes, settings)
        ours, theirs = by_events == trials.codes, guesses == trials.codes
        guesses = by_events if is_better(ours, theirs, LEVEL) else guesses
        selective = sum((each.selectivity_p or 1) <= LEVEL for each in sure)
        is_enough = 0 < selective <= len(fit.sequences) and not is_better(theirs, ours, LEVEL)
    if whole and fit.sequences and _evidence(fit.sequences) >= _evidence(sure) and not is_enough:
        assemblies = [assembly for each in searched for assembly in each.assemblies]
        return [whole._replace(assemblies=assemblies)], guesses
    return searched, guesses


def _tested(sequence: Sequence, trials: Trials, seed: int, settings: Settings) -> Sequence:
    """A preference must hold per trial and per second, or the trials' lengths may explain it."""
    counts, lengths = _tally(sequence, trials), np.diff(trials.spans)[:, 0]
    p = max(preference_p(each, trials.codes, seed, settings) for each in (counts, counts / lengths))
    rates = np.bincount(trials.codes, counts) / np.bincount(trials.codes, lengths)
    return replace(sequence, preferred=trials.conditions[rates.argmax()], selectivity_p=p)


def _tally(sequence: Sequence, trials: Trials) -> Floats:
    return np.bincount(trials.at(sequence.times) + 1, minlength=len(trials) + 1)[1:].astype(float)


def _significant(findings: list[Findings]) -> list[Sequence]:
    return [sequence for each in findings for sequence in each.sequences if sequence.significant]


def _evidence(sequences: list[Sequence]) -> float:
    return sum(max(sequence.evidence, 0) for sequence in sequences)


def _scale(
    recording: Recording, trials: Trials, request: Request, settings: Settings
) -> Scale | None:
    """That of the median trial; None if the user asked for much shorter sequences."""
    length = float(np.median(np.diff(trials.spans)))
    width = request.bin_width or max(length / settings.window, frame_of(recording))
    window = min(round(length / width), settings.windows[1])
    if window < MIN_WINDOW or length > settings.trial_slack * (request.duration or length):
        return None
    return Scale(length / window, window)
