"""A probabilistic ensemble (Chua and others 2018): what every kind of world model offers.

Tensors are (members, rows, columns), in standard deviations. The context c is what is known before
a step, the outcome x is what the step brings, and z is its cause.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from negent.core.arrays import Array, Floats32, Ints
from negent.dreams.world_model.networks import MLP, adamw, descend
from negent.dreams.world_model.runtime import Kernel, Tensor, eqx, jax, jnp, optax
from negent.dreams.world_model.settings import Settings

ENDINGS = 2
"""A model also predicts whether the episode ends, for better or for worse."""
ENDING_OFFSET = -3
"""Added to those logits, so that a new model expects no ending. Saved weights depend on it."""

_CHUNK = 128


class Shape(NamedTuple):
    """All that a model's kernels are compiled for."""

    kind: str
    contexts: int
    outcomes: int
    latents: int
    settings: Settings
    categories: tuple[int, ...] = ()
    """The outcome columns that are one-hot, whose mean is learned as a probability."""

    def network(self, rng: np.random.Generator, inputs: int, depth: int, outputs: int) -> MLP:
        """A new network for each member, wider for a larger world."""
        width = self.settings.widths[self.contexts > self.settings.narrow]
        sizes = inputs, *[width] * depth, outputs
        return MLP.new(rng, self.settings, sizes, self.settings.members)


class Batch(NamedTuple):
    context: Tensor
    outcome: Tensor
    endings: Tensor
    noise: Tensor
    clean: Tensor
    """Whether a row is as it was seen, and so tells of the world's own noise."""


class Reading(NamedTuple):
    """What a model makes of real steps. The first axis is the step."""

    mean: Tensor
    deviation: Tensor
    """Of the outcome: the members' own noise and their disagreement together."""
    latent: Tensor
    """E(x, c) of the first member."""
    lost: Tensor
    """What a second encoding loses of a dream of this step: the input of E_dream."""
    free_energy: Tensor


class Ensemble(eqx.Module):
    """Members that each have an encoder E and a generator G."""

    shape: Shape = eqx.field(static=True)

    @classmethod
    @abstractmethod
    def new(cls, shape: Shape, rng: np.random.Generator) -> Self: ...

    @abstractmethod
    def keyed(self) -> dict[str, Any]:
        """The parameters, under their keys in a model file."""

    @abstractmethod
    def generate(self, latent: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """G(z, c), and the logits of the endings."""

    @abstractmethod
    def encode(self, outcome: Tensor, context: Tensor) -> Tensor:
        """E(x, c)."""

    @abstractmethod
    def moments(self, context: Tensor) -> tuple[Tensor, Tensor]:
        """The centre and the deviation of G(z, c) over z."""

    @abstractmethod
    def free_energy(self, outcome: Tensor, context: Tensor) -> Tensor:
        """F for each row, in nats."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """What training descends."""

    def noise_columns(self) -> int:
        """How many normal numbers `loss` takes for each row."""
        return 0

    def misfit(self, error: Tensor) -> Tensor:
        """A smooth absolute error, which outliers do not rule; squared where a mean is needed."""
        shape = self.shape
        absolute = jnp.sqrt(error * error + shape.settings.smoothing)
        if not shape.categories:
            return absolute
        one_hot = np.isin(np.arange(shape.outcomes), shape.categories)
        return jnp.where(one_hot, shape.settings.one_hot_weight * error * error, absolute)

    def next_members(self) -> Any:
        """The ensemble, moved on by one place."""
        return jax.tree.map(lambda array: jnp.roll(array, 1, 0), self)

    def second_encoding(self, dream: Tensor, latent: Tensor, context: Tensor) -> Tensor:
        """What is lost when these members encode other members' G(z, c) again.

        The columns are the change in z, the log of its mean square, and the log of the mean squared
        gap between the two members' dreams. The same member would give z back, and tell nothing.
        """
        change = self.encode(dream, context) - latent
        gap = self.generate(latent, context)[0] - dream
        sizes = [jnp.log(jnp.mean(part * part, -1, keepdims=True) + 1e-8) for part in (change, gap)]
        return jnp.concatenate([change * jax.lax.rsqrt(change * change + 9), *sizes], -1)


def ending_loss(logits: Tensor, endings: Tensor) -> Tensor:
    return jnp.sum(optax.sigmoid_binary_cross_entropy(logits, endings), -1)


def epoch_size(settings: Settings) -> tuple[int, int, int]:
    return settings.updates, settings.members, settings.batch_size


def epoch_of(
    model: Ensemble, examples: Sequence[Floats32], rows: Ints, rng: np.random.Generator, rate: float
) -> tuple[Batch, Tensor]:
    """Batches of those `rows` of (contexts, outcomes, endings), and a share of the usual `rate`."""
    noise = rng.standard_normal((*rows.shape, model.noise_columns()), np.float32)
    context, outcome, endings = (part.take(rows, 0) for part in examples)
    batch = Batch(context, outcome, endings, noise, np.ones(rows.shape, bool))
    return batch, np.float32(rate * model.shape.settings.rate)


@Kernel
def train_model(model: Ensemble, epoch: tuple[Batch, Tensor]) -> Ensemble:
    settings, (batches, rate) = model.shape.settings, epoch
    optimiser = adamw(settings, rate, settings.updates, settings.weight_decay)
    return descend(type(model).loss, model, batches, optimiser)


def _for_each_member(model: Ensemble, *tables: Tensor) -> list[Tensor]:
    return [jnp.broadcast_to(a, (model.shape.settings.members, *a.shape)) for a in tables]


@Kernel
def _read(model: Ensemble, context: Tensor, outcome: Tensor) -> Reading:
    context, outcome = _for_each_member(model, context, outcome)
    means, deviations = model.moments(context)
    latent = model.encode(outcome, context)
    return Reading(
        mean=means.mean(0),
        deviation=jnp.sqrt(jnp.mean(deviations**2, 0) + means.var(0)),
        latent=latent[0],
        lost=model.next_members().second_encoding(means, 0 * latent, context)[0],
        free_energy=model.free_energy(outcome, context).mean(0),
    )


def read(model: Ensemble, context: Floats32, outcome: Floats32) -> Reading:
    """Show the model any number of steps, at least one."""
    return Reading(*_in_chunks(_read, model, context, outcome))


@Kernel
def _generate(model: Ensemble, latent: Tensor, context: Tensor) -> list[Tensor]:
    return [model.generate(*_for_each_member(model, latent, context))[0][0]]


def generate(model: Ensemble, latent: Floats32, context: Floats32) -> Array:
    """G(z, c) of the first member, for any number of rows."""
    return _in_chunks(_generate, model, latent, context)[0]


def _in_chunks(kernel: Callable[..., Any], model: Ensemble, *tables: Floats32) -> list[Array]:
    """A kernel's results for all rows. It always gets as many, so that it is compiled once."""
    count = len(tables[0])
    results: list[Array] = []
    for start in range(0, count, _CHUNK):
        rows = np.arange(start, start + _CHUNK)
        parts = kernel(model, *(table.take(rows, 0, mode="clip") for table in tables))
        results = results or [np.empty((count, *part.shape[1:]), part.dtype) for part in parts]
        for result, part in zip(results, parts, strict=True):
            result[start : start + _CHUNK] = part[: count - start]
    return results
