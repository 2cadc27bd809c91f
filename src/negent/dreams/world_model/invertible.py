"""The invertible pair: G(z, c) = mu(c) + sigma(c) z, and E its exact inverse.

An exact inverse is the optimum that a BiGAN strives for. With it the posterior of z is exact, so
the free energy is -ln p(x | c) and can be minimised with no adversary.
"""

from typing import Any, Self

import numpy as np

from negent.dreams.world_model.ensemble import (
    ENDING_OFFSET,
    ENDINGS,
    Batch,
    Ensemble,
    Shape,
    ending_loss,
)
from negent.dreams.world_model.free_energy import inaccuracy
from negent.dreams.world_model.networks import MLP
from negent.dreams.world_model.runtime import Tensor, jax, jnp

_DEVIATION_PER_ABSOLUTE_ERROR = 1.25


class Invertible(Ensemble):
    generator: MLP
    linear: Tensor
    """A skip connection from c to mu."""

    @classmethod
    def new(cls, shape: Shape, rng: np.random.Generator) -> Self:
        linear = np.zeros((shape.settings.members, shape.contexts, shape.outcomes), np.float32)
        return cls(
            shape, shape.network(rng, shape.contexts, 2, 2 * shape.outcomes + ENDINGS), linear
        )

    def keyed(self) -> dict[str, Any]:
        return {"generator": self.generator.layers, "linear": [self.linear]}

    def _heads(self, context: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """mu, the log of the mean absolute error, and the endings' logits."""
        columns = self.shape.outcomes
        mean, scale, endings = jnp.split(self.generator(context), [columns, 2 * columns], -1)
        return mean + context @ self.linear, jnp.clip(scale - 2, -7, 1), endings + ENDING_OFFSET

    def generate(self, latent: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        mean, scale, endings = self._heads(context)
        return mean + _DEVIATION_PER_ABSOLUTE_ERROR * jnp.exp(scale) * latent, endings

    def encode(self, outcome: Tensor, context: Tensor) -> Tensor:
        mean, deviation = self.moments(context)
        return (outcome - mean) / deviation

    def moments(self, context: Tensor) -> tuple[Tensor, Tensor]:
        mean, scale, _ = self._heads(context)
        return mean, _DEVIATION_PER_ABSOLUTE_ERROR * jnp.exp(scale)

    def free_energy(self, outcome: Tensor, context: Tensor) -> Tensor:
        return inaccuracy(outcome, *self.moments(context))

    def loss(self, batch: Batch) -> Tensor:
        # F under Laplace noise, |e| / b + ln b. Its slope for mu is taken times b, or else the
        # rows that are hardest to predict would teach least (Seitzer and others 2022).
        mean, scale, endings = self._heads(batch.context)
        error = batch.outcome - mean
        spread = jnp.abs(jax.lax.stop_gradient(error)) * jnp.exp(-scale) + scale
        spread *= batch.clean[..., None]
        rows = jnp.sum(self.misfit(error) + self.shape.settings.scale_weight * spread, -1)
        return jnp.mean(rows + ending_loss(endings, batch.endings))
