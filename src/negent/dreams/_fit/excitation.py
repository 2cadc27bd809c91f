"""Whether the log moves each control enough, and freely enough, to show what it does."""

import numpy as np

from negent.core.arrays import Floats
from negent.dreams._fit.laguerre import least_squares
from negent.dreams._fit.settings import Settings
from negent.dreams.plant.model import Plant

_PAST = 3
_POINTS = 16


def unexcited(plant: Plant, feedback: bool, settings: Settings) -> dict[str, str]:
    """The reason, for each control whose effect cannot be learned."""
    log, reasons = plant.log, {}
    lagged = [np.roll(np.column_stack([log.outputs, log.controls]), k, 0) for k in range(_PAST)]
    past = np.column_stack([log.outputs, *lagged[1:]])
    whole = np.isfinite(past).all(1) & ~log.starts & ~np.roll(log.starts, 1)
    shown = _effect_shows(plant)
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
            reasons[name] = "it moves too little or too seldom to show an effect"
    return reasons


def _unexplained(terms: Floats, target: Floats) -> float:
    rest = least_squares(np.column_stack([np.ones(len(target)), terms]), target)[1]
    return float(rest.var() / max(target.var(), 1e-30))


def _effect_shows(plant: Plant) -> list[bool]:
    """Whether holding a control still makes some output's free runs clearly worse.

    Members that never saw a rare move differ on it, so most of them must agree.
    """
    shows = np.zeros(len(plant.controls), np.bool_)
    for output, ensemble in enumerate(plant.ensembles):
        signals = plant.signals(output)
        spans = signals.spans(len(signals.output))
        for control in np.flatnonzero(~shows):
            still = signals._replace(controls=signals.controls * (np.arange(len(shows)) != control))
            effects = []
            for dreamer in ensemble.dreamers[:_POINTS]:
                member, initial = dreamer.member, dreamer.encode(signals, spans, _POINTS)
                moved, held = (
                    member.run(one.windows(member.delays, spans, 0), initial).outputs
                    for one in (signals, still)
                )
                effects.append(moved - held)
            size = np.sqrt(np.mean(np.median(effects, 0) ** 2))
            dissent = np.median(np.sqrt(np.mean((effects - np.median(effects, 0)) ** 2, 1)))
            shows[control] = size > max(2 * dissent, ensemble.error / 3)
    return list(shows.tolist())
