"""Kernel ridge regression, scored by leaving each row out: a judge that needs no training."""

import numpy as np

from negent.core.arrays import Array, Floats
from negent.dreams.world_model.scaling import Standard

_RIDGES = np.logspace(-7, 1, 9)


def standardised(rows: Array) -> Floats:
    scale = Standard.of(rows)
    return np.asarray((rows - scale.mean) / scale.unit)


def polynomial_kernel(rows: Floats) -> Floats:
    """Cubic, and damped so that the linear terms lead."""
    return np.asarray((1 + rows @ rows.T / (3 * rows.shape[1])) ** 3)


def left_out_errors(kernel: Floats, targets: Floats, power: int = 1) -> Floats:
    """Each row's errors in a fit to the others, at the ridge with their least mean `power`."""
    values, vectors = np.linalg.eigh(kernel)
    return errors_in_basis(np.maximum(values, 0), vectors, targets, power)


def errors_in_basis(values: Floats, vectors: Floats, targets: Floats, power: int = 1) -> Floats:
    """The same from the kernel's eigenvalues and eigenvectors, of which zero ones may be absent."""
    shares = values / (values + _RIDGES[:, None])
    fitted = vectors @ (shares[..., None] * (vectors.T @ targets))
    errors = (targets - fitted) / np.maximum(1 - shares @ (vectors**2).T, 1e-12)[..., None]
    best = (np.abs(errors) ** power).mean(1).argmin(0)
    return np.asarray(errors[best, :, np.arange(len(best))].T)


def trimmed_mean(errors: Floats, share: float) -> Floats:
    """Each column's mean absolute error, without that share of the largest."""
    return np.asarray(np.sort(np.abs(errors), 0)[: round((1 - share) * len(errors))].mean(0))
