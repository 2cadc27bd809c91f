"""The simulation kernel: potentials, winner-take-all spikes and the local rule."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats, Floats32, Ints, Ints32
from negent.core.jit import kernel

f32 = np.float32

# Decay is kept as one factor per pathway, and multiplied into the arrays only this often.
_SETTLE_STEPS = 16
_PIECE = 200
_MAX_GAINS = (8.0, 1.0)
# Only liberties that change no rounding. The network is chaotic, and with fused or reordered sums
# a freshly compiled kernel and its cached copy would train to different results.
_EXACT = {"nnan", "ninf", "nsz"}


class State(NamedTuple):
    """All that changes. Pathway 0 is the input and 1 the recurrent one.

    Potentials and traces are stored divided by their pathway's `scales` entry.
    """

    weights: Floats32  # [inputs + neurons, at least neurons], row = presynaptic
    biases: Floats32  # [neurons]
    gains: Floats  # [2]
    scales: Floats  # [2]
    potentials: Floats32  # [2, neurons]
    pre_traces: Floats32  # [inputs + neurons]
    post_traces: Floats32  # [2, neurons]
    in_flight: Ints32  # [delay, groups]: the winner of step t at t % delay, or -1


class Constants(NamedTuple):
    chance: float
    decays: tuple[float, float]
    leads: tuple[float, float]
    learning_rate: float
    bias_rate: float
    gain_rate: float
    laziness: float
    prior: float
    cost: float


@kernel(fastmath=_EXACT, error_model="numpy")
def simulate(
    state: State,
    constants: Constants,
    first_step: int,
    firsts: Ints,
    inputs: Ints,
    draws: Floats,
    winners: Ints32,
) -> None:
    """Run one step per row of `draws`, and write each group's winner, or -1, to `winners`.

    The inputs ``inputs[firsts[t]:firsts[t + 1]]`` spike in step t. A group fires when its
    uniform draw is below `chance`, and the same draw, rescaled, picks the winner.
    """
    weights, biases, gains, scales, potentials, pre_traces, post_traces, in_flight = state
    neurons, groups = len(biases), draws.shape[1]
    input_count, size = len(pre_traces) - neurons, neurons // groups
    depression = constants.learning_rate * constants.laziness
    column, odds = np.empty(_PIECE, f32), np.empty(size, f32)
    for t in range(len(draws)):
        if (first_step + t) % _SETTLE_STEPS == 0:
            for pathway in range(2):
                _settle(potentials[pathway], scales[pathway])
                _settle(post_traces[pathway], scales[pathway])
            _settle(pre_traces[:input_count], scales[0])
            _settle(pre_traces[input_count:], scales[1])
            scales[0] = scales[1] = 1.0
        scales[0] *= constants.decays[0]
        scales[1] *= constants.decays[1]

        for spike in range(firsts[t], firsts[t + 1]):
            _arrive(weights, potentials, post_traces, 0, inputs[spike], scales[0], depression)
            pre_traces[inputs[spike]] += f32(1 / scales[0])
        slot = (first_step + t) % len(in_flight)
        for group in range(groups):
            if in_flight[slot, group] >= 0:
                row = input_count + in_flight[slot, group]
                _arrive(weights, potentials, post_traces, 1, row, scales[1], depression)
                weights[row, row - input_count] = 0
                pre_traces[row] += f32(1 / scales[1])

        for group in range(groups):
            winner = -1
            if draws[t, group] < constants.chance:
                draw = draws[t, group] / constants.chance
                winner = _compete(
                    potentials, biases, gains, scales, constants, group * size, draw, odds
                )
                post_traces[0, winner] += f32(1 / scales[0])
                post_traces[1, winner] += f32(1 / scales[1])
                if constants.learning_rate > 0:
                    _potentiate(weights, pre_traces, scales, constants, input_count, winner, column)
            winners[t, group] = in_flight[slot, group] = winner


@kernel(fastmath=_EXACT)
def _settle(values: Floats32, scale: float) -> None:
    factor = f32(scale)
    for index in range(len(values)):
        value = values[index] * factor
        values[index] = value if abs(value) > f32(1e-10) else f32(0)  # denormals are slow


@kernel(fastmath=_EXACT, error_model="numpy", inline="always")
def _arrive(
    weights: Floats32,
    potentials: Floats32,
    post_traces: Floats32,
    pathway: int,
    row: int,
    scale: float,
    depression: float,
) -> None:
    """u += w, then w -= eta lambda zt."""
    rise, fall, pre = f32(1 / scale), f32(depression * scale), np.uint64(row)
    if depression > 0:
        for k in range(potentials.shape[1]):
            weight = weights[pre, k]
            potentials[pathway, k] += rise * weight
            weights[pre, k] = weight - fall * post_traces[pathway, k]
    else:
        for k in range(potentials.shape[1]):
            potentials[pathway, k] += rise * weights[pre, k]


@kernel(fastmath=_EXACT, error_model="numpy")
def _compete(
    potentials: Floats32,
    biases: Floats32,
    gains: Floats,
    scales: Floats,
    constants: Constants,
    first: int,
    draw: float,
    odds: Floats32,
) -> int:
    """Draw a group's winner from the softmax of its potentials; adapt biases and gains."""
    size = len(odds)
    driven, recalled = potentials[0, first : first + size], potentials[1, first : first + size]
    bias = biases[first : first + size]
    input_gain, recurrent_gain = f32(gains[0] * scales[0]), f32(gains[1] * scales[1])
    driven_sum = recalled_sum = total = f32(0)
    for k in range(size):
        odds[k] = input_gain * driven[k] + recurrent_gain * recalled[k] + bias[k]
        driven_sum += driven[k]
        recalled_sum += recalled[k]
    highest = odds[0]
    for k in range(size):
        highest = max(highest, odds[k])
    for k in range(size):
        odds[k] = _exp(odds[k] - highest)
        total += odds[k]
    winner, left = 0, f32(draw) * total - odds[0]
    while left >= 0 and winner < size - 1:
        winner += 1
        left -= odds[winner]

    share = f32(constants.bias_rate / size)
    for k in range(size):
        bias[k] += share
    bias[winner] -= constants.bias_rate
    leads = (
        input_gain * (driven[winner] - driven_sum / size),
        recurrent_gain * (recalled[winner] - recalled_sum / size),
    )
    if constants.gain_rate > 0:
        for pathway in range(2):
            shortfall = max(1 - leads[pathway] / constants.leads[pathway], -3.0)
            gain = gains[pathway] * (1 + constants.gain_rate * shortfall)
            gains[pathway] = min(gain, _MAX_GAINS[pathway])
    return first + winner


@kernel(fastmath=_EXACT, error_model="numpy")
def _potentiate(
    weights: Floats32,
    pre_traces: Floats32,
    scales: Floats,
    constants: Constants,
    input_count: int,
    winner: int,
    column: Floats32,
) -> None:
    """w += min(eta ((xt + a) exp(-w) - a - c), 1) on the winner's synapses."""
    rate, prior, post = f32(constants.learning_rate), f32(constants.prior), np.uint64(winner)
    charge = f32(constants.prior + constants.cost)
    # The column is strided. A contiguous copy lets the update vectorise, and pieces of it are
    # still in the first-level cache when they are written back.
    for pathway in range(2):
        scale = f32(scales[pathway])
        low, high = (input_count, len(pre_traces)) if pathway else (0, input_count)
        for start in range(low, high, len(column)):
            first, count = np.uint64(start), np.uint64(min(len(column), high - start))
            for j in range(count):
                column[j] = weights[first + j, post]
            for j in range(count):
                before = pre_traces[first + j] * scale + prior
                column[j] += min(rate * (before * _exp(-column[j]) - charge), f32(1))
            for j in range(count):
                weights[first + j, post] = column[j]
    weights[input_count + winner, winner] = 0


@kernel(fastmath=_EXACT, inline="always")
def _exp(x: np.float32) -> np.float32:
    """exp to a relative 4e-6, in a form that vectorises: 2^n by its bits, times a polynomial."""
    power = max(min(x, f32(60)), f32(-60)) * f32(1.442695041)
    whole = np.floor(power + f32(0.5))
    r = power - whole
    series = f32(0.05550411) + r * (f32(0.00961813) + r * f32(0.00133336))
    series = f32(1) + r * (f32(0.69314718) + r * (f32(0.24022651) + r * series))
    return f32(series * np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(f32))
