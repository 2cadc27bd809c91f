"""The kernel that fits a train's rate as a sum of non-negative terms."""

import numpy as np

from negent.core.arrays import Array, Floats
from negent.core.jit import kernel


@kernel(fastmath=True, error_model="numpy")
def fit_rates(
    rows: Array, terms: Array, counts: Floats, exposure: Floats, events: int, rounds: int
) -> tuple[float, Floats]:
    """Fit a Poisson process by EM. Return its log likelihood, and the events due to each term.

    The rate at event i is r_i = sum_j x_ij w_j, with x given as unsigned `rows` and `terms` and
    their `counts`. The log likelihood is sum_i ln r_i - sum_j w_j exposure_j.
    """
    credit = np.zeros(len(exposure))
    weights = np.empty(len(exposure))
    rates = np.empty(events)
    for term in terms:
        credit[term] += 0.25
    for done in range(rounds + 1):
        for term in range(len(exposure)):
            weights[term] = max(credit[term], 1e-12) / exposure[term]
        rates[:] = 0.0
        for entry in range(len(rows)):
            rates[rows[entry]] += counts[entry] * weights[terms[entry]]
        if done < rounds:
            credit[:] = 0.0
            for entry in range(len(rows)):
                credit[terms[entry]] += counts[entry] * weights[terms[entry]] / rates[rows[entry]]
    likelihood = 0.0
    for rate in rates:
        likelihood += np.log(rate)
    for share in credit:
        likelihood -= share
    return likelihood, credit
