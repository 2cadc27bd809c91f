"""Kernels that eliminate for many cases at once. The last axis of a matrix is the case (a *lane*).

They multiply plain probabilities, which vectorises, and scale each message to a peak of 1.
"""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats, Ints, Ints32
from negent.core.jit import NO_ALLOCATION, inlined, kernel
from negent.teams.model._bundles import bundle
from negent.teams.model._compile import FloatMatrix, IntMatrix, at, least, most, unmasked

_summing = kernel(**NO_ALLOCATION, fastmath={"reassoc", "contract"})


@bundle
class Tree(NamedTuple):
    """The buckets, and all that the cases share. Cells and rows are as in `_elimination`."""

    size: Ints
    cell_start: Ints
    row_start: Ints
    weights: Floats  # by cell: the product of the bucket's own tables, with a peak of 1
    lightest: Floats  # by bucket: the least of those that is not 0
    child_start: Ints
    children: Ints
    place_start: Ints  # by child
    places: Ints32
    column: Ints  # by bucket: its variable's row among the codes, or -1
    answer_start: Ints  # by bucket: its variable's first row among the answers, or -1
    wanted: Bools  # by bucket: whether the backward pass goes there


@bundle
class Lanes(NamedTuple):
    """Work space. The last rows of `message` are ones, a product, and one for each value."""

    message: FloatMatrix
    posterior: FloatMatrix  # by row, and two rows to work in
    peak: FloatMatrix  # by bucket: what its message was divided by
    low: FloatMatrix  # by bucket: its least entry that is not 0
    floor: Floats  # no product that is not 0 has been less


@inlined
def _observe(tree: Tree, lanes: Lanes, codes: IntMatrix, bucket: int) -> None:
    """Write the likelihood of each value of the bucket's variable."""
    column = tree.column[bucket]
    if column >= 0:
        for value in range(tree.size[bucket]):
            row = at(tree.row_start[-1] + 2 + value)
            for lane in range(codes.shape[1]):
                code = codes[at(column), at(lane)]
                lanes.message[row, at(lane)] = 1.0 if (code < 0) | (code == value) else 0.0


@inlined
def _inputs(tree: Tree, lanes: Lanes, bucket: int, row: int, value: int) -> tuple[int, int]:
    """Two rows of `message` whose product is that of all that a cell receives."""
    message, ones = lanes.message, tree.row_start[-1]
    one, two = ones + 2 + value if tree.column[bucket] >= 0 else ones, ones
    for k in range(tree.child_start[bucket], tree.child_start[bucket + 1]):
        if one == ones:
            one = two
        elif two != ones:
            for lane in range(message.shape[1]):
                product = message[at(one), at(lane)] * message[at(two), at(lane)]
                lanes.posterior[at(ones), at(lane)] = product
            for lane in range(message.shape[1]):
                message[at(ones + 1), at(lane)] = lanes.posterior[at(ones), at(lane)]
            one = ones + 1
        two = tree.places[at(tree.place_start[at(tree.children[at(k)])] + row)] + value
    return one, two


@_summing
def collect(tree: Tree, lanes: Lanes, codes: IntMatrix) -> None:
    """Send every bucket's message. `codes` has the observed values, and -1 for none."""
    message, peak, low, width = lanes.message, lanes.peak, lanes.low, codes.shape[1]
    work, scale = lanes.posterior, at(tree.row_start[-1] + 1)
    for bucket in range(len(tree.size)):
        _observe(tree, lanes, codes, bucket)
        own, first, cell = at(bucket), tree.row_start[bucket], tree.cell_start[bucket]
        for lane in range(width):
            peak[own, at(lane)], low[own, at(lane)] = 0.0, tree.lightest[own]
        for k in range(tree.child_start[bucket], tree.child_start[bucket + 1]):
            for lane in range(width):
                low[own, at(lane)] *= low[at(tree.children[k]), at(lane)]
        for lane in range(width):
            lanes.floor[at(lane)] = least(unmasked(lanes.floor[at(lane)]), low[own, at(lane)])
            low[own, at(lane)] = 1.0
        for row in range(first, tree.row_start[bucket + 1]):
            for lane in range(width):
                work[scale, at(lane)] = 0.0
            for value in range(tree.size[bucket]):
                weight = tree.weights[at(cell + value)]
                if weight > 0:
                    one, two = _inputs(tree, lanes, bucket, row - first, value)
                    for lane in range(width):
                        product = message[at(one), at(lane)] * message[at(two), at(lane)]
                        work[scale, at(lane)] += weight * product
            cell += tree.size[bucket]
            for lane in range(width):
                total = message[at(row), at(lane)] = work[scale, at(lane)]
                peak[own, at(lane)] = most(unmasked(peak[own, at(lane)]), total)
                low[own, at(lane)] = least(
                    unmasked(low[own, at(lane)]), total if total > 0 else 1.0
                )
        for lane in range(width):
            top = peak[own, at(lane)]
            work[scale, at(lane)] = 1 / top if top > 1e-300 else 0.0
            low[own, at(lane)] = low[own, at(lane)] / top if top > 1e-300 else 1.0
        for row in range(first, tree.row_start[bucket + 1]):
            for lane in range(width):
                message[at(row), at(lane)] *= work[scale, at(lane)]


@_summing
def distribute(
    tree: Tree, lanes: Lanes, codes: IntMatrix, answers: FloatMatrix, counts: Floats
) -> None:
    """Turn the posterior of each root, which is its case's weight, into that of wanted buckets.

    Variables' posteriors are added to `answers`. Cells', summed over the cases, are added to
    `counts`, unless that is empty.
    """
    message, posterior, width = lanes.message, lanes.posterior, codes.shape[1]
    share = at(tree.row_start[-1] + 1)
    for bucket in range(len(tree.size) - 1, -1, -1):
        if not tree.wanted[bucket]:
            continue
        _observe(tree, lanes, codes, bucket)
        children = tree.children[tree.child_start[bucket] : tree.child_start[bucket + 1]]
        for child in children:
            if tree.wanted[child]:
                for row in range(tree.row_start[child], tree.row_start[child + 1]):
                    for lane in range(width):
                        posterior[at(row), at(lane)] = 0.0
        first, size, answer = tree.row_start[bucket], tree.size[bucket], tree.answer_start[bucket]
        for row in range(tree.row_start[bucket + 1] - first):
            own = at(first + row)
            for lane in range(width):
                total = message[own, at(lane)] * lanes.peak[at(bucket), at(lane)]
                posterior[own, at(lane)] = posterior[own, at(lane)] / most(total, 1e-300)
            for value in range(size):
                cell = at(tree.cell_start[bucket] + row * size + value)
                weight = tree.weights[cell]
                if weight == 0:
                    continue
                one, two = _inputs(tree, lanes, bucket, row, value)
                count = np.float64(0)
                for lane in range(width):
                    product = message[at(one), at(lane)] * message[at(two), at(lane)]
                    found = weight * product * posterior[own, at(lane)]
                    posterior[share, at(lane)] = found
                    count += found
                if len(counts):
                    counts[cell] += count
                if answer >= 0:
                    for lane in range(width):
                        answers[at(answer + value), at(lane)] += posterior[share, at(lane)]
                for child in children:
                    if tree.wanted[at(child)]:
                        place = at(tree.places[at(tree.place_start[at(child)] + row)] + value)
                        for lane in range(width):
                            posterior[place, at(lane)] += posterior[share, at(lane)]
