"""Whether the log moves each control enough, and freely enough, to show what it does."""

import numpy as np

from negent.core.arrays import Floats
from negent.dreams._fit.laguerre import least_squares
from negent.dreams._fit.levenberg_marquardt import independent_share
from negent.dreams._fit.settings import Settings
from negent.dreams.plant.model import Plant
from negent.dreams.plant.responses import follow_log, step_responses

_PAST = 3
_MEMBERS = 10
_STEPS = 30


def unexcited(plant: Plant, feedback: bool, settings: Settings) -> dict[str, str]:
    """The reason, for each control whose effect cannot be learned."""
    log, reasons = plant.log, {}
    lagged = [np.roll(np.column_stack([log.outputs, log.controls]), k, 0) for k in range(_PAST)]
    past = np.column_stack([log.outputs, *lagged[1:]])
    whole = np.isfinite(past).all(1) & ~log.starts & ~np.roll(log.starts, 1)
    shown = _effect_shows(plant, settings)
    for index, name in enumerate(plant.controls):
        own, others = log.controls[:, index], np.delete(log.controls, index, 1)
        moves = (own - np.roll(own, 1))[whole]
        if not np.ptp(own):
            reasons[name] = "it never moves"
        elif _unexplained(others, own) < settings.alike:
            reasons[name] = "it only moves together with other controls"
        elif (
            feedback
            and len(moves) > 10 * past.shape[1]
            and _unexplained(past[whole], moves) < settings.alike
        ):
            reasons[name] = "it only moves in answer to the outputs, with no new set point"
        elif not shown[index]:
            reasons[name] = "it has no effect, or moves too little or too seldom to show one"
    return reasons


def _unexplained(terms: Floats, target: Floats) -> float:
    rest = least_squares(np.column_stack([np.ones(len(target)), terms]), target)[1]
    return float(rest.var() / max(target.var(), 1e-30))


def _effect_shows(plant: Plant, settings: Settings) -> list[bool]:
    """Whether holding a control still clearly changes what is predicted of some output.

    Members that never saw a rare move differ on it, so most of them must agree.
    """
    shows = np.zeros(len(plant.controls), np.bool_)
    for output, ensemble in enumerate(plant.ensembles):
        if shows.all():
            break
        signals, dreamers = plant.signals(output), ensemble.dreamers[:_MEMBERS]
        runs = [follow_log(dreamer, signals)[1] for dreamer in dreamers]
        errors = runs[0].errors
        samples = len(errors) * independent_share(errors)
        least = np.mean(errors**2) * min(settings.effect / samples, 0.1)
        for control in np.flatnonzero(~shows).tolist():
            still = signals.controls * (np.arange(len(shows)) != control)
            effects = [
                np.mean((run.outputs - follow_log(dreamer, signals, still)[1].outputs) ** 2)
                for dreamer, run in zip(dreamers, runs, strict=True)
            ]
            steps = 2 * ensemble.dead_times()[control] + _STEPS
            levels = np.quantile(signals.controls[:, control], [0.1, 0.3, 0.5, 0.7, 0.9])
            responses = np.median(step_responses(plant, output, control, levels, steps), 1)
            usual = np.median(responses, 0)
            dissent = np.median(np.linalg.norm(responses - usual, axis=1))
            shows[control] = np.median(effects) > least and np.linalg.norm(usual) > 2 * dissent
    return list(shows.tolist())
