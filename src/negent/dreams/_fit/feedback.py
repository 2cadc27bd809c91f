"""Whether a controller moved the controls in answer to the output while it was logged.

Then the controls betray the loads, and a model that is fitted to free runs learns the controller's
inverse along with the plant (Forssell and Ljung 1999). The sign is that an output's innovations
foretell the controls.
"""

import numpy as np

from negent.core.arrays import Floats
from negent.dreams._fit.laguerre import Regression, dead_times, least_squares
from negent.dreams._fit.settings import Settings
from negent.dreams.plant.signals import Signals


def feedback_scores(signals: Signals, settings: Settings) -> Floats:
    """For each control, the largest such correlation, in standard errors."""
    regression = Regression(signals, settings.orders[-2], settings)
    delays, rows = dead_times(regression, 1, settings), regression.rows
    pole = regression.best_pole(delays)
    present = [regression.arriving(pole, control, 0) for control in range(len(delays))]
    terms = np.column_stack([regression.terms(pole, delays), *present])
    innovations, controls = least_squares(terms, regression.target)[1], signals.controls
    sums, last = np.cumsum(controls, 0), len(controls) - 1
    futures = [controls[np.minimum(rows + 1, last)] - controls[rows]]
    for horizon in settings.horizons:
        ahead = np.minimum(rows + horizon, last)
        mean = (sums[ahead] - sums[rows]) / np.maximum(ahead - rows, 1)[:, None]
        futures.append(least_squares(terms, mean)[1])
    # A new set point or a dither moves a control far more than its feedback does.
    limits = np.quantile(futures, [0.25, 0.75], 1, keepdims=True)
    products = innovations[:, None] * np.clip(futures, *limits)
    return np.asarray(np.max(np.abs(products.sum(1)) / np.sqrt((products**2).sum(1) + 1e-30), 0))
