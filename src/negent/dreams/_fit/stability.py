"""A price on modes that grow.

Without it, a member can fit its windows by being unstable and steering with their first states.
"""

import numpy as np
from scipy.special import expit

from negent.core.arrays import Floats
from negent.dreams._fit.settings import Settings
from negent.dreams.plant.member import Member, Run


def mean_slopes(run: Run) -> Floats:
    """Of the hidden units, over a run."""
    rest = np.maximum(1 - run.units**2, 0)
    return np.asarray((rest * np.sqrt(rest)).mean(0))


def growth(member: Member, slopes: Floats, settings: Settings) -> Floats:
    """For each mode of the mean linearisation, a residual that is near 0 unless it grows."""
    radii = np.abs(np.linalg.eigvals(_transition(member, slopes)))
    return _residuals(_excess(radii, settings), settings)


def growth_jacobian(member: Member, slopes: Floats, settings: Settings) -> tuple[Floats, Floats]:
    """Those residuals, and their derivatives by the member's weights, with `slopes` held."""
    poles, right = np.linalg.eig(_transition(member, slopes))
    excess, order = _excess(np.abs(poles), settings), len(poles)
    scales = settings.stability * expit(excess) / settings.growth * np.exp(-1j * np.angle(poles))
    by_entries = np.einsum("m,mi,jm->mij", scales, np.linalg.pinv(right), right).real
    rows = np.zeros((order, len(member.flat())))
    for row, by_entry in zip(rows, by_entries, strict=True):
        by = member.with_weights(row)
        by.linear[1:-1, 1 : order + 1] = by_entry
        by.readout[:order] = by_entry @ member.hidden[:order] * slopes
        by.hidden[:order] = by_entry.T @ member.readout[:order] * slopes
    return _residuals(excess, settings), rows


def _transition(member: Member, slopes: Floats) -> Floats:
    order = member.size - 1
    bent = (member.readout[:order] * slopes) @ member.hidden[:order].T
    return np.asarray(member.linear[1:-1, 1 : order + 1] + bent)


def _excess(radii: Floats, settings: Settings) -> Floats:
    return (radii - 1) / settings.growth - 1


def _residuals(excess: Floats, settings: Settings) -> Floats:
    return settings.stability * np.logaddexp(0, excess)
