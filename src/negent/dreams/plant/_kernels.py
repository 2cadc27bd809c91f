"""A neural state-space model in innovation form, and its forward sensitivities.

    z = (load, states, controls, 1)
    h = s(z[1:] hidden),  s(a) = a / sqrt(1 + a^2)
    (load', states', y) = linear z + (0, readout h) + (gain e, 0),  e = reading - y

Without a reading e is 0, and the model runs freely. The rows are windows laid end to end: window w
is rows edges[w] to edges[w + 1]. The sensitivities follow Paduart and others (2010).
"""

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.core.jit import kernel

_fast = kernel(fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")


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
    jacobian: Floats,
) -> None:
    """The derivatives of a run's outputs, or 0 where they are not `scored`.

    They are by the first four arrays, laid end to end, and then by the window's first state.
    """
    size, width, columns = len(gain), readout.shape[1], linear.shape[1]
    count, links = jacobian.shape[1], hidden.size
    at_readout = linear.size
    at_hidden = at_readout + readout.size
    at_gain = at_hidden + links
    now, after = np.zeros((size, count)), np.zeros((size + 1, count))
    slopes, outer, tiled = np.empty(width), np.empty(links), np.empty((size, links))
    for i in range(size):
        for link in range(links):
            tiled[i, link] = readout[i, link % width]
    for w in range(len(edges) - 1):
        for t in range(edges[w], edges[w + 1]):
            for i in range(size):
                if t == edges[w] or z[t, i] <= bounds[0, i] or z[t, i] >= bounds[1, i]:
                    for p in range(count):
                        now[i, p] = 0.0
                if t == edges[w]:
                    now[i, at_gain + size + i] = 1.0
            for k in range(width):
                rest = 1.0 - units[t, k] * units[t, k]
                slopes[k] = rest * np.sqrt(max(rest, 0.0))
            for j in range(columns - 1):
                for k in range(width):
                    outer[j * width + k] = z[t, j + 1] * slopes[k]
            for i in range(size + 1):
                slope = linear[i, 0]
                for p in range(count):
                    after[i, p] = slope * now[0, p]
                for j in range(1, size):
                    slope = linear[i, j]
                    for k in range(width if i else 0):
                        slope += readout[i - 1, k] * slopes[k] * hidden[j - 1, k]
                    for p in range(count):
                        after[i, p] += slope * now[j, p]
                for j in range(columns):
                    after[i, i * columns + j] += z[t, j]
                if i:
                    for k in range(width):
                        after[i, at_readout + (i - 1) * width + k] += units[t, k]
                    by_hidden = after[i, at_hidden:at_gain]
                    for link in range(links):
                        by_hidden[link] += tiled[i - 1, link] * outer[link]
            share, read = 1.0 if scored[t] else 0.0, readings[t] == readings[t]
            for p in range(count):
                jacobian[t, p] = share * after[size, p]
            for i in range(size):
                share = gain[i] if read else 0.0
                for p in range(count):
                    now[i, p] = after[i, p] - share * after[size, p]
                if read:
                    now[i, at_gain + i] += readings[t] - outputs[t]
