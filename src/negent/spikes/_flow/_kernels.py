"""Kernel: the KSG estimate of conditional mutual information, for many sources at once."""

import numpy as np

from negent.core.arrays import Floats, Floats32, Ints
from negent.core.jit import kernel

f32 = np.float32

LANES = 64
"""Sources in one pass. A number known when compiling lets whole vector registers hold them."""
# Points are visited by distance, sorted only into this many classes per unit.
_CLASSES, _PER_UNIT = 256, 32


@kernel(fastmath=True)
def add_information(
    target: Floats32,
    given: Floats32,
    sources: Floats32,
    neighbours: int,
    digammas: Floats,
    sums: Floats,
) -> None:
    """sums[c] += psi(k) - psi(n_xz + 1) - psi(n_yz + 1) + psi(n_z + 1), over all points.

    `given` is [dimension, point], `sources` is [point, c], and `digammas[n]` is psi(n + 1). The
    counts are of other points nearer, by the maximum norm, than the k-th in the joint space.
    All sources share the distances in y and z, so the inner loops run across sources.
    """
    count = len(target)
    far_z, far_yz = np.empty(count, f32), np.empty(count, f32)
    order, starts = np.empty(count, np.int64), np.empty(_CLASSES + 1, np.int64)
    nearest, carried = np.empty((neighbours + 1, LANES), f32), np.empty(LANES, f32)
    tallies = np.empty((3, LANES), np.int32)
    # Distances order as their bits do. A float's `min` into its own place compiles to a masked
    # store, which takes three times as long on AMD's processors.
    held, new, z_bits = nearest.view(np.int32), carried.view(np.int32), far_z.view(np.int32)
    for i in range(count):
        for j in range(count):
            far_z[j] = 0
        for axis in range(len(given)):
            own = given[axis, i]
            for j in range(count):
                z_bits[j] = max(z_bits[j], f32(abs(given[axis, j] - own)).view(np.int32))
        for j in range(count):
            far_yz[j] = max(far_z[j], abs(target[j] - target[i]))
        _sort_roughly(far_yz, order, starts)

        # The point itself is the first of k + 1, and is counted below as well.
        for rank in range(neighbours + 1):
            for c in range(LANES):
                nearest[rank, c] = f32(1e30)
        reach = f32(1e30)
        for step in range(_CLASSES):
            if step >= reach * _PER_UNIT:
                break
            for j in order[starts[step] : starts[step + 1]]:
                shared, nearer = far_yz[j], np.int32(0)
                for c in range(LANES):
                    carried[c] = max(shared, abs(sources[j, c] - sources[i, c]))
                    nearer |= np.int32(carried[c] < nearest[neighbours, c])
                if not nearer:
                    continue
                for rank in range(neighbours + 1):
                    for c in range(LANES):
                        old, other = held[rank, c], new[c]
                        held[rank, c], new[c] = min(old, other), max(old, other)
            most = np.int32(0)
            for c in range(LANES):
                most = max(most, held[neighbours, c])
            reach = np.int32(most).view(f32)

        for c in range(LANES):
            tallies[0, c] = tallies[1, c] = tallies[2, c] = 0
        for j in range(count):
            z, yz = far_z[j], far_yz[j]
            if z >= reach:
                continue
            for c in range(LANES):
                radius = nearest[neighbours, c]
                tallies[0, c] += np.int32(z < radius)
                tallies[1, c] += np.int32(yz < radius)
                tallies[2, c] += np.int32(max(z, abs(sources[j, c] - sources[i, c])) < radius)
        for c in range(LANES):
            sums[c] += digammas[neighbours - 1] + digammas[max(tallies[0, c] - 1, 0)]
            sums[c] -= digammas[max(tallies[1, c] - 1, 0)] + digammas[max(tallies[2, c] - 1, 0)]


@kernel
def _sort_roughly(distances: Floats32, order: Ints, starts: Ints) -> None:
    """A counting sort: class s is order[starts[s]:starts[s + 1]]."""
    for step in range(_CLASSES + 1):
        starts[step] = 0
    for distance in distances:
        starts[min(int(distance * _PER_UNIT), _CLASSES - 1)] += 1
    for step in range(_CLASSES):
        starts[step + 1] += starts[step]
    for j in range(len(distances)):
        step = min(int(distances[j] * _PER_UNIT), _CLASSES - 1)
        starts[step] -= 1
        order[starts[step]] = j
