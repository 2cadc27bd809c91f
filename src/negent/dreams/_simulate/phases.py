"""The paper's phase of each step, from its two energies.

E_world asks "have I been here?", and is the distance to the nearest logged step. E_dream asks
whether a second encoding gives the same dream, and is the spread of the members.
"""

import numpy as np
from scipy.spatial import KDTree

from negent.core.arrays import Floats, Ints
from negent.dreams._simulate.settings import Settings
from negent.dreams.plant.model import Plant


def phases(
    plant: Plant, controls: Floats, outputs: Floats, spreads: Floats, settings: Settings
) -> Ints:
    """0 for waking, 1 for dreaming and 2 for lucid. The arrays are (steps, columns), standard."""
    points, (low, high) = (
        np.column_stack([controls, outputs]),
        (plant.ranges - plant.centres) / plant.scales,
    )
    slack = settings.beyond * (high - low) + 1e-9
    outside = ((points < low - slack) | (points > high + slack)).any(1)
    e_dream = (spreads / [ensemble.error for ensemble in plant.ensembles]).max(1)
    by_world = np.digitize(*_world_energy(plant, points, settings))
    return np.where(outside, 2, np.maximum(by_world, np.digitize(e_dream, settings.agreed)))


def _world_energy(plant: Plant, points: Floats, settings: Settings) -> tuple[Floats, Floats]:
    """Each point's distance from the log, and the two thresholds."""
    steps, filled = np.arange(len(plant.log.starts)), []
    for values in plant.log.outputs.T:
        read = np.isfinite(values)
        filled.append(np.interp(steps, steps[read], values[read]) if read.any() else 0 * steps)
    logged = np.column_stack([plant.log.controls, *filled])
    odd = steps * settings.blocks // len(steps) % 2 == 1
    usual = np.concatenate([KDTree(logged[half]).query(logged[~half])[0] for half in (odd, ~odd)])
    share, times = settings.familiar
    waking, rare = np.maximum(np.quantile(usual, [share, 0.99]), settings.near)
    distances = KDTree(logged).query(points, distance_upper_bound=1.01 * times * rare)[0]
    return distances, np.array([waking, times * rare])
