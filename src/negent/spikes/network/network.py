"""The network: its state, running it, and its file."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Unpack

import numpy as np

from negent.core.arrays import Array, Floats32
from negent.core.errors import InputError, check_limits
from negent.core.io.files import PathLike
from negent.core.store import load_model, save_model
from negent.spikes.formats.reading import ReadOptions, Source, read
from negent.spikes.network._dynamics import Constants, State, simulate
from negent.spikes.network.raster import Raster, join, raster_of
from negent.spikes.network.settings import STEP, Settings
from negent.spikes.recording.recording import Recording, Unit

MAX_NEURONS = 5_000
MAX_INPUTS = 10_000

_KIND = "spikes.network"
_CHUNK_STEPS = 4096
_LINE = 16  # weights per cache line


class Network:
    """Stochastic neurons in winner-take-all groups, with plastic input and recurrent synapses.

    Parameters
    ----------
    inputs
        The ids of the input units, or their number.
    neurons
        A multiple of ``settings.groups``.
    settings
        The rule and the constants.
    seed
        Fixes the first weights and every later spike.

    Attributes
    ----------
    steps, trials
        How much the network has run, and on how many trials `train` has trained it.
    task
        The arguments of `memory_task`, if that is what it was trained on.

    Examples
    --------
    >>> network = Network(["a", "b"], neurons=10)
    >>> len(network.run({"a": [0.1, 0.2], "b": [0.3]}, stop=1).units), network.steps
    (10, 1000)
    """

    def __init__(
        self,
        inputs: int | Sequence[Unit],
        neurons: int = 400,
        settings: Settings | None = None,
        seed: int = 0,
    ) -> None:
        self.settings = settings = settings or Settings()
        count = inputs if isinstance(inputs, int) else len(inputs)
        if not 1 <= count <= MAX_INPUTS:
            raise InputError(f"the network takes 1 to {MAX_INPUTS:,} input units, not {count:,}")
        if not 1 <= neurons <= MAX_NEURONS or neurons % settings.groups:
            raise InputError(
                f"neurons must be a multiple of the {settings.groups} groups, up to "
                f"{MAX_NEURONS:,}, not {neurons}"
            )
        check_limits(seed=seed)
        self.inputs = tuple(range(inputs) if isinstance(inputs, int) else inputs)
        self.neurons, self.seed, self.steps, self.trials = neurons, seed, 0, 0
        self.task: dict[str, Any] | None = None
        # With an odd number of cache lines per row, a column spreads over all of the cache.
        padded = (-(-neurons // _LINE) | 1) * _LINE
        state = State(
            weights=np.zeros((count + neurons, padded), np.float32),
            biases=np.zeros(neurons, np.float32),
            gains=np.array([settings.input_gain, settings.recurrent_gain], np.float64),
            scales=np.ones(2),
            potentials=np.zeros((2, neurons), np.float32),
            pre_traces=np.zeros(count + neurons, np.float32),
            post_traces=np.zeros((2, neurons), np.float32),
            in_flight=np.full((settings.delay_steps, settings.groups), -1, np.int32),
        )
        self._state = _aligned(state)
        self.weights[:] = np.random.default_rng([seed, 0]).normal(0, 0.3, self.weights.shape)
        np.fill_diagonal(self.weights[count:], 0)

    @property
    def weights(self) -> Floats32:
        """[presynaptic, neuron], the inputs first. A view: writing to it changes the network."""
        return self._state.weights[:, : self.neurons]

    @property
    def gains(self) -> tuple[float, float]:
        """The present gains of the input and the recurrent pathway."""
        return float(self._state.gains[0]), float(self._state.gains[1])

    def run(
        self, source: Source, *, plasticity: float = 1.0, **reading: Unpack[ReadOptions]
    ) -> Recording:
        """Play input spikes, in any form that `read` takes, and give the network's spikes.

        `plasticity` scales all learning; 0 freezes the network. Inputs are matched by id.
        """
        recording = read(source, column_width=STEP, **reading)
        inputs, bounds = raster_of(recording.select(self.inputs))
        steps, offsets = self.advance(inputs, plasticity).by_unit(self.neurons)
        epoch = np.searchsorted(bounds, steps, side="right") - 1
        times = recording.epochs[epoch, 0] + (steps - bounds[epoch]) * STEP
        return Recording(tuple(range(self.neurons)), times, offsets, recording.epochs)

    def advance(self, inputs: Raster, plasticity: float = 1.0) -> Raster:
        """`run` on the grid of steps. Two calls equal one call on the joined input."""
        if not 0 <= plasticity <= 10:
            raise InputError(f"plasticity must be from 0 to 10, not {plasticity}")
        units = inputs.units
        if len(units) != len(inputs.steps) or np.any((units < 0) | (units >= len(self.inputs))):
            raise InputError(f"each spike needs an input from 0 to {len(self.inputs) - 1}")
        constants, groups = self._constants(plasticity), self.settings.groups
        bits = np.random.PCG64([self.seed, 1]).advance(self.steps * groups)
        generator, pieces = np.random.Generator(bits), []
        for start in range(0, max(inputs.length, 1), _CHUNK_STEPS):
            piece = inputs.cut(start, min(start + _CHUNK_STEPS, inputs.length))
            draws = generator.random((piece.length, groups))
            winners = np.empty(draws.shape, np.int32)
            simulate(
                self._state, constants, self.steps, piece.firsts(), piece.units, draws, winners
            )
            self.steps += piece.length
            fired = np.flatnonzero(winners >= 0)
            pieces.append(Raster(fired // groups, winners.take(fired).astype(int), piece.length))
        return join(pieces)[0]

    def _constants(self, plasticity: float) -> Constants:
        settings, plasticity = self.settings, float(plasticity)
        return Constants(
            chance=settings.rate * STEP,
            decays=settings.decays,
            leads=settings.leads,
            learning_rate=settings.learning_rate * plasticity,
            bias_rate=settings.bias_rate * plasticity,
            gain_rate=settings.gain_rate * plasticity,
            laziness=settings.laziness,
            prior=float(settings.prior),
            cost=float(settings.cost),
        )

    def copy(self) -> Network:
        """A network that goes on exactly as this one would."""
        twin = copy.copy(self)
        twin.task, twin._state = copy.copy(self.task), _aligned(self._state)
        return twin

    def _arrays(self) -> dict[str, Any]:
        return {**self._state._asdict(), "weights": self.weights}

    def save(self, path: PathLike) -> None:
        """Write all of the state, so that a loaded network goes on exactly."""
        names = ("inputs", "neurons", "seed", "steps", "trials", "task")
        meta = {name: getattr(self, name) for name in names}
        save_model(path, _KIND, self._arrays(), {**meta, "settings": asdict(self.settings)})

    @classmethod
    def load(cls, path: PathLike) -> Network:
        """Read what `save` wrote."""
        with load_model(path, _KIND) as (arrays, meta):
            # Older files have one lead for both rules.
            settings = Settings(**{"hebb_recurrence": 1.0, **meta["settings"]})
            network = cls(meta["inputs"], meta["neurons"], settings, meta["seed"])
            network.steps, network.trials = int(meta["steps"]), int(meta["trials"])
            if meta["task"] is not None:
                task = meta["task"]
                network.task = {"contexts": int(task["contexts"]), "delay": float(task["delay"])}
            for name, array in network._arrays().items():
                if arrays[name].shape != array.shape or not np.isfinite(arrays[name]).all():
                    raise ValueError(f"{name} do not fit the network")
                array[...] = arrays[name]
            state = network._state
            if state.in_flight.max() >= network.neurons or state.scales.min() <= 0:
                raise ValueError("the state is out of range")
            if not (0 <= network.steps < 2**62 and 0 <= network.trials < 2**62):
                raise ValueError("the age is out of range")
            return network

    def __repr__(self) -> str:
        return (
            f"<Network: {len(self.inputs)} inputs, {self.neurons} neurons, "
            f"{self.settings.rule} rule, run for {self.steps * STEP:g} s>"
        )


def _aligned(state: State) -> State:
    """A copy whose arrays start on a cache line, so that no vector load straddles two."""
    copies: list[Array] = []
    for array in map(np.asarray, state):
        buffer = np.empty(array.size + _LINE, array.dtype)
        skip = -buffer.ctypes.data % (4 * _LINE) // array.itemsize
        copies.append(buffer[skip : skip + array.size].reshape(array.shape))
        copies[-1][...] = array
    return State(*copies)
