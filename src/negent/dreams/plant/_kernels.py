"""A neural state-space model in innovation form, and its forward sensitivities.

    z = (load, states, controls, 1)
    h = s(z[1:] hidden),  s(a) = a / sqrt(1 + a^2)
    (load', states', y) = linear z + (0, readout h) + (gain e, 0),  e = reading - y

Without a reading e is 0, and the model runs freely. The rows are windows laid end to end: window w
is rows edges[w] to edges[w + 1]. The sensitivities follow Paduart and others (2010).
"""

import numpy as np

from negent.core.arrays import Bools, Floats, Floats32, Ints
from negent.core.jit import kernel

_fast = kernel(fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")
_at = np.uint64  # an unsigned index is not checked for its sign, so its loop can be vectorised
_STRIDE = 32
"""Numbers that a vectorised loop takes in one turn."""


@_fast
def run(
    linear: Floats,
    readout: Floats,
    hidden: Floats,
    gain: Floats,
    bounds: Floats,
    controls: Floats,
    readings: Floats,
    edges: Ints,
    states: Floats,
    z: Floats,
    units: Floats,
    outputs: Floats,
    shocks: bool,
) -> None:
    """Fill `z`, `units` and `outputs`, and move each window's row of `states` to its end.

    With `shocks`, `readings` are the innovations e themselves.
    """
    size, width, inputs = len(gain), readout.shape[1], controls.shape[1]
    after = np.empty(size + 1)
    for w in range(len(states)):
        for t in range(edges[w], edges[w + 1]):
            for i in range(size):
                z[t, i] = min(max(states[w, i], bounds[0, i]), bounds[1, i])
            for j in range(inputs):
                z[t, size + j] = controls[t, j]
            z[t, size + inputs] = 1.0
            for k in range(width):
                total = 0.0
                for j in range(size + inputs):
                    total += z[t, j + 1] * hidden[j, k]
                units[t, k] = total / np.sqrt(1.0 + total * total)
            for i in range(size + 1):
                total = 0.0
                for j in range(size + inputs + 1):
                    total += linear[i, j] * z[t, j]
                for k in range(width if i else 0):
                    total += readout[i - 1, k] * units[t, k]
                after[i] = total
            outputs[t], reading = after[size], readings[t]
            error = 0.0 if reading != reading else reading if shocks else reading - after[size]
            for i in range(size):
                states[w, i] = after[i] + gain[i] * error


@_fast
def sensitivities(
    linear: Floats,
    readout: Floats,
    hidden: Floats,
    gain: Floats,
    bounds: Floats,
    readings: Floats,
    edges: Ints,
    scored: Bools,
    z: Floats,
    units: Floats,
    outputs: Floats,
    jacobian: Floats32,
) -> None:
    """The derivatives of a run's outputs, or 0 where they are not `scored`.

    They are by the first four arrays, laid end to end, and then by the window's first state
    if there is room. Single precision is twice as quick, and enough: they only propose steps.
    """
    size, width, columns = len(gain), readout.shape[1], linear.shape[1]
    count, links, real = jacobian.shape[1], hidden.size, np.float32
    at_readout = linear.size
    at_hidden = at_readout + readout.size
    at_gain = at_hidden + links
    # The sums take three states at once, in whole strides; zeros fill both up.
    states, padded = -(-size // 3) * 3, -(-count // _STRIDE) * _STRIDE
    now, after = np.zeros((states, padded), real), np.zeros((size + 1, padded), real)
    slopes, outer = np.empty(width, real), np.empty(links, real)
    tiled, local = np.empty((size, links), real), np.empty((size + 1) * states, real)
    paths = np.zeros((width + 1, len(local)), real)  # to `local`: through each unit, and straight
    for i in range(size + 1):
        for j in range(size):
            paths[width, i * states + j] = linear[i, j]
            for k in range(width if i and j else 0):
                paths[k, i * states + j] = readout[i - 1, k] * hidden[j - 1, k]
        for link in range(links if i else 0):
            tiled[i - 1, link] = readout[i - 1, link % width]
    for w in range(len(edges) - 1):
        for t in range(edges[w], edges[w + 1]):
            for i in range(size):
                if t == edges[w] or z[t, i] <= bounds[0, i] or z[t, i] >= bounds[1, i]:
                    for p in range(padded):
                        now[i, p] = 0.0
                if t == edges[w] and count > at_gain + size:
                    now[i, at_gain + size + i] = 1.0
            for k in range(width):
                rest = 1.0 - units[t, k] * units[t, k]
                slopes[k] = rest * np.sqrt(max(rest, 0.0))
            for entry in range(len(local)):
                local[entry] = paths[width, entry]
            for k in range(width):
                slope = slopes[k]
                for entry in range(len(local)):
                    local[entry] += slope * paths[k, entry]
            for j in range(columns - 1):
                for k in range(width):
                    outer[_at(j * width + k)] = z[t, j + 1] * slopes[k]
            for i in range(size + 1):
                a, b, c = local[i * states], local[i * states + 1], local[i * states + 2]
                for p in range(padded):
                    after[i, p] = a * now[0, p] + b * now[1, p] + c * now[2, p]
                for j in range(3, states, 3):
                    first = i * states + j
                    a, b, c = local[first], local[first + 1], local[first + 2]
                    for p in range(padded):
                        after[i, p] += a * now[j, p] + b * now[j + 1, p] + c * now[j + 2, p]
                for j in range(columns):
                    after[i, _at(i * columns + j)] += z[t, j]
                if i:
                    for k in range(width):
                        after[i, _at(at_readout + (i - 1) * width + k)] += units[t, k]
                    for link in range(links):
                        after[i, _at(at_hidden + link)] += tiled[i - 1, link] * outer[link]
            share, read = real(scored[t]), readings[t] == readings[t]
            for p in range(count):
                jacobian[t, p] = share * after[size, p]
            for i in range(size):
                share = real(gain[i] * read)
                for p in range(padded):
                    now[i, p] = after[i, p] - share * after[size, p]
                if read:
                    now[i, at_gain + i] += readings[t] - outputs[t]
