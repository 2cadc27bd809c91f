"""Denoising across ties, so that a dream which leaves the data comes back.

No real step breaks a tie between columns, such as a sine and its cosine, so a model is arbitrary
across it and may be unstable there. Noise on the state, with the true next state as the target,
cures that (Sanchez-Gonzalez and others 2020). Noise in other directions would only hide what the
actions do, and teach the model that the edge of its data is a wall.
"""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats32
from negent.dreams.world_model.settings import Settings

_MOST_ROWS = 1000
_MOST_CURVED = 24
"""With more columns than this, only linear ties are looked for."""


class Ties(NamedTuple):
    """Quadrics on which all rows lie. The normal of each at x is `slopes + x @ curvatures`."""

    slopes: Floats32
    curvatures: Floats32

    @staticmethod
    def of(settings: Settings, rows: Floats32) -> "Ties":
        """By the method of Taubin (1991): the least values for the gradients that they have."""
        x, width = rows[:: 1 + len(rows) // _MOST_ROWS].astype(float), rows.shape[1]
        first, second = np.triu_indices(width)
        if width > _MOST_CURVED or len(x) < settings.rows_per_term * (width + len(first)):
            first = second = first[:0]
        terms = np.column_stack([x, x[:, first] * x[:, second]])
        # Each term's gradient is a matrix times (x, 1).
        gradients, products = np.zeros((terms.shape[1], width + 1, width)), np.arange(len(first))
        gradients[:width, width] = np.eye(width)
        gradients[width + products, first, second] += 1
        gradients[width + products, second, first] += 1
        lifted, flat = np.column_stack([x, np.ones(len(x))]), (len(gradients), -1)
        metric = (lifted.T @ lifted / len(x) @ gradients).reshape(flat) @ gradients.reshape(flat).T
        sizes, axes = np.linalg.eigh(metric)
        basis = axes[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6])
        values = (terms - terms.mean(0)) @ basis
        distances, mixtures = np.linalg.eigh(values.T @ values / len(x))
        tied = basis @ mixtures[:, distances < settings.tie_thickness**2]
        normals = np.tensordot(tied.T, gradients, 1).astype(np.float32)
        return Ties(normals[:, width], normals[:, :width])

    def across(self, batches: Floats32, rng: np.random.Generator) -> Floats32:
        """For batches of rows, unit vectors across a mixture of the ties that each batch draws."""
        mixtures = rng.standard_normal((*batches.shape[:-2], len(self.slopes)), np.float32)
        normals = batches @ np.tensordot(mixtures, self.curvatures, 1)
        normals += (mixtures @ self.slopes)[..., None, :]
        return np.asarray(normals / (np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-9))
