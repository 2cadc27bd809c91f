"""Gradient training through the links, from labelled spans.

The loss is ln Z over all interpretations less ln Z over those that agree with the labels. Its
gradient for a weight is the summed probability of that synapse's links: free less clamped.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats
from negent.core.errors import InputError
from negent.patterns.network._layout import PATTERN, Circuit
from negent.patterns.network.builder import Network
from negent.patterns.network.neurons import MAIN_LAYER, Category, Pattern
from negent.patterns.network.reading import Records, read
from negent.patterns.network.wiring import FIRST_GAIN, Sharing, Wiring

_CLAMP = 1e6
_PRIOR = 0.02  # the pull of each weight towards its old value
_MAX_ITERATIONS = 100


class Label(NamedTuple):
    """One of `neurons` must be active on this span or, if not `wanted`, none of them."""

    neurons: Sequence[int]
    start: int
    end: int
    wanted: bool = True


class Example(NamedTuple):
    """One record and what is known of its reading. Unlabelled parts stay free."""

    record: Records
    labels: Sequence[Label]


class ImpossibleLabels(InputError):
    """No interpretation of example number `example`, from 0, agrees with its labels."""

    example: int


def loss_and_gradient(circuit: Circuit, examples: Sequence[Example]) -> tuple[float, Floats]:
    """-ln P(labels), summed over the examples, and its derivative by each weight."""
    loss, gradient = 0.0, np.zeros(len(circuit.weights))
    for index, (record, labels) in enumerate(examples):
        clamps = [
            (_CLAMP if wanted else -_CLAMP, neuron, start, end)
            for neurons, start, end, wanted in set(map(_hashable, labels))
            for neuron in neurons
        ]
        free = read(circuit, record, probabilities=True)
        clamped = read(circuit, record, probabilities=True, clamps=clamps)
        wanted = sum(label.wanted for label in set(map(_hashable, labels)))
        cost = float(free.log_z.sum() - (clamped.log_z.sum() - _CLAMP * wanted))
        if cost > _CLAMP / 2:
            error = ImpossibleLabels(
                "no reading agrees with these labels", None, f"example {index + 1}"
            )
            error.example = index
            raise error
        loss += cost
        gradient += free.counts - clamped.counts
    return loss, gradient


def _hashable(label: Label) -> Label:
    return label._replace(neurons=tuple(label.neurons))


def train(network: Network, examples: Sequence[Example], layer: str = MAIN_LAYER) -> list[float]:
    """Fit a layer's weights to the examples, in place. Returns the loss before and after.

    Pattern gains and all synapse weights may move, as little as the labels allow.
    """
    from scipy.optimize import minimize

    wiring = network.wiring(layer, Sharing.NOTHING)
    circuit = wiring.circuit._replace(weights=wiring.circuit.weights.copy())
    trainable = np.ones(len(circuit.weights), bool)
    trainable[:FIRST_GAIN] = False
    size = len(network.neurons)
    trainable[FIRST_GAIN : FIRST_GAIN + size] = circuit.units["kind"][:size] == PATTERN
    before, _ = loss_and_gradient(circuit, examples)
    used = sum(read(circuit, record, probabilities=True).counts for record, _ in examples)
    moving = np.flatnonzero(trainable & (used > 0))
    old = circuit.weights[moving]

    def objective(change: Floats) -> tuple[float, Floats]:
        circuit.weights[moving] = old + change
        loss, gradient = loss_and_gradient(circuit, examples)
        return loss + _PRIOR / 2 * float(change @ change), gradient[moving] + _PRIOR * change

    if len(moving):
        options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-6}
        fit = minimize(
            objective, np.zeros(len(moving)), jac=True, method="L-BFGS-B", options=options
        )
        circuit.weights[moving] = old + fit.x
    _store(network, wiring, circuit.weights.tolist())
    return [before, loss_and_gradient(circuit, examples)[0]]


def _store(network: Network, wiring: Wiring, weights: list[float]) -> None:
    for index, path in wiring.paths.items():
        pattern = network.get(index, Pattern)
        steps = tuple(
            step._replace(
                inputs=tuple(
                    (n, weights[w]) for w, (n, _) in enumerate(step.inputs, branch.weights)
                )
            )
            for step, branch in zip(pattern.steps, path, strict=True)
        )
        network.replace(index, pattern._replace(steps=steps, gain=weights[FIRST_GAIN + index]))
    for index, first in wiring.member_weights.items():
        name, members = network.get(index, Category)
        network.replace(
            index, Category(name, {m: weights[w] for w, m in enumerate(members, first)})
        )
    for (left, right), weight in wiring.context_weights.items():
        network.context(left, right, weights[weight])
