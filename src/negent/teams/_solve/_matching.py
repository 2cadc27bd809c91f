"""The kernel that gives one more row of a cost matrix a column, by a shortest augmenting path.

SciPy has the same method, but it cannot be paused, and a large matrix can take many seconds.
"""

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.teams.model._compile import FloatMatrix, at, entry


@entry
def augment(
    costs: FloatMatrix, row: int, price: Floats, holder: Ints, distance: Floats, via: Ints
) -> float:
    """Returns the work, negated if there is no path. `holder` has each column's row, or -1.

    Each row holds a column that is its cheapest, with the columns' `price` added.
    """
    columns, column, offset, work = len(price), -1, 0.0, 0.0
    for k in range(columns):
        distance[k], via[k], via[columns + k] = np.inf, -1, 0
    tip = row
    while tip >= 0:
        nearest, chosen, work = np.inf, 0, work + 1.5 * columns
        for k in range(columns):
            if not via[at(columns + k)]:  # the second half marks the columns that are reached
                through = offset + costs[at(tip), k] + price[k]
                if through < distance[k]:
                    distance[k], via[k] = through, column
                if distance[k] < nearest or (distance[k] == nearest and holder[k] < 0):
                    nearest, chosen = distance[k], k
        if nearest == np.inf:
            return -work
        column, tip, via[columns + chosen] = chosen, holder[chosen], 1
        offset = nearest - costs[max(tip, 0), column] - price[column]
    for k in range(columns):
        price[k] += distance[column] - distance[k] if via[columns + k] else 0.0
    while column >= 0:
        holder[column] = holder[via[column]] if via[column] >= 0 else row
        column = via[column]
    return work
