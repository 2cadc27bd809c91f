"""Least squares for a member's weights.

Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna 2012). The decay of the
network's readout is the one that maximises the evidence (MacKay 1992).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri

from negent.core.arrays import Bools, Floats
from negent.dreams._fit.settings import Settings
from negent.dreams._fit.stability import growth, growth_jacobian, mean_slopes
from negent.dreams.plant.member import Member, Run, Windows

_PROBE = 0.1
_TRIES = 8
_PATIENCE = 4
_TINY = 1e-14


class Prior(NamedTuple):
    """A normal distribution for each weight."""

    mean: Floats
    precision: Floats
    chosen: Bools
    """The weights whose precision the evidence scales, all by one factor."""
    free: Bools
    """The weights that may move."""


def independent_share(errors: Floats) -> float:
    """What each error is worth, where 1 is a new one: by Bartlett's sum of squared correlations."""
    power = np.abs(np.fft.rfft(errors, 1 << (2 * len(errors)).bit_length())) ** 2
    lags = np.fft.irfft(power)[: len(errors) // 8 + 1] + _TINY
    return float(1 / (2 * np.sum((lags / lags[0]) ** 2) - 1))


@np.errstate(over="ignore", invalid="ignore")
def minimise(
    member: Member,
    prior: Prior,
    windows: Windows,
    initial: Floats,
    distinct: int,
    settings: Settings,
) -> tuple[Member, Prior, Run]:
    """Lower the errors on `windows`, which hold so many `distinct` readings."""
    free, weights, run = prior.free, member.flat(), member.run(windows, initial)
    mean, precision, chosen = prior.mean[free], prior.precision[free], prior.chosen[free]
    # Without the first states: their effect fades to subnormal numbers, which can be slow.
    jacobian = np.empty((len(run.z), len(free)), np.float32)
    columns, judged = np.flatnonzero(free), np.isfinite(windows.targets)
    damping, calm, samples = 1e-3, 0, 0.0

    def moved(step: Floats) -> tuple[Floats, Run]:
        trial = weights.copy()
        trial[free] += step
        trial[0] = min(max(trial[0], 0.0), 1.0)  # a load may last, but not grow
        return trial, member.with_weights(trial).run(windows, initial)

    def cost(weights: Floats, run: Run, grows: Floats | None = None) -> float:
        decay = precision @ (weights[free] - mean) ** 2
        if grows is None:
            grows = growth(member.with_weights(weights), mean_slopes(run), settings)
        return float(samples * np.log(run.errors @ run.errors + _TINY) + decay + grows @ grows) / 2

    def pull(errors: Floats) -> Floats:
        return np.asarray((errors.astype(np.float32) @ jacobian)[columns], float)

    def accelerated(factor: Floats, slope: Floats) -> tuple[Floats, Floats]:
        step, whole = dpotrs(factor, slope, lower=1)[0], np.zeros_like(jacobian[0])
        whole[columns] = step
        bend = ((run.errors - moved(_PROBE * step)[1].errors) / _PROBE - jacobian @ whole) / _PROBE
        return step, dpotrs(factor, trust * pull(bend), lower=1)[0]

    for turn in range(settings.rounds):
        member.with_weights(weights).jacobian(windows, run, jacobian)
        if turn % _PATIENCE == 0:
            samples = distinct * independent_share(run.errors[judged]) ** settings.dependence
        trust, away = samples / (run.errors @ run.errors + _TINY), weights[free] - mean
        curvature = trust * (jacobian.T @ jacobian)[np.ix_(columns, columns)].astype(float)
        if not np.isfinite(curvature).all():
            break
        if turn % _PATIENCE == _PATIENCE - 1 and chosen.any() and settings.evidence:
            precision[chosen] *= _evidence_factor(precision, chosen, curvature, away)
        grows, rows = growth_jacobian(member.with_weights(weights), mean_slopes(run), settings)
        scales, before = np.diag(curvature) + precision, cost(weights, run, grows)
        rows = rows[:, columns]
        curvature += rows.T @ rows
        slope = trust * pull(run.errors) - grows @ rows - precision * away
        for _ in range(_TRIES):
            factor, failed = dpotrf(curvature + np.diag(precision + damping * scales), lower=1)
            if not failed:
                step, curve = accelerated(factor, slope)
                if scales @ curve**2 < scales @ step**2:
                    trial = moved(step - curve)
                    if (gained := before - cost(*trial)) > 0:
                        break
            damping *= 4
        else:
            break
        (weights, run), damping = trial, max(damping / 5, _TINY)
        calm = calm + 1 if gained < settings.tolerance else 0
        if calm == _PATIENCE:
            break
    learned = prior.precision.copy()
    learned[free] = precision
    return member.with_weights(weights), prior._replace(precision=learned), run


def _evidence_factor(precision: Floats, chosen: Bools, curvature: Floats, away: Floats) -> float:
    """MacKay's update, at most threefold, so that the network does not die before it has grown."""
    factor, failed = dpotrf(curvature + np.diag(precision + 1e-12 * np.diag(curvature)), lower=1)
    if failed:
        return 1.0
    determined = np.clip(1 - precision * np.sum(dtrtri(factor, lower=1)[0] ** 2, 0), 0, 1)
    size = (precision * away**2)[chosen].sum()
    return float(np.clip((determined[chosen].sum() + 0.1) / (size + 0.1), 1 / 3, 3))
