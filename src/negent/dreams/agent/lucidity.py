"""Training the two energies, calibrating the phases, and holding a dream lucid."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Array, Floats32
from negent.dreams.agent.imagination import Dream, imagine
from negent.dreams.agent.parameters import Config, Parameters
from negent.dreams.agent.planner import red_noise
from negent.dreams.agent.portable import evaluate_network
from negent.dreams.world_model.energies import Thresholds, world_evidence
from negent.dreams.world_model.ensemble import Reading
from negent.dreams.world_model.networks import MLP

_ROWS_AT_ONCE = 4096


class Lucidity(NamedTuple):
    temperature: float
    """Of the next lucid dream."""
    share: float
    """Of the last one's steps that were lucid."""


def measure(energy: MLP, evidence: Floats32) -> Floats32:
    """An energy outside a kernel, for any number of rows."""
    pieces = np.array_split(evidence, 1 + len(evidence) // _ROWS_AT_ONCE)
    return np.concatenate([evaluate_network(energy.layers, piece)[..., 0] for piece in pieces])


def lucid_dream(
    parameters: Parameters,
    states: Floats32,
    follow: Array,
    pushes: Array,
    temperature: float,
    rng: np.random.Generator,
) -> Dream:
    """A dream whose start and causes are perturbed."""
    config, settings = parameters.config, parameters.config.settings
    shake = rng.standard_normal((settings.plans, config.states)) * config.loose
    size = len(pushes), settings.model.members, settings.plans, config.shape.latents
    noise = min(temperature, settings.hottest_cause) * rng.standard_normal(size, np.float32)
    return imagine(
        parameters, states + settings.heat[0] * temperature * shake, follow, pushes, noise
    )


def calibrate_phases(
    parameters: Parameters,
    states: Floats32,
    known: Reading,
    unseen: Floats32,
    temperature: float,
    rng: np.random.Generator,
) -> tuple[Parameters, Lucidity]:
    """Train both discriminators on one lucid dream, and set the thresholds and the temperature.

    `known` is the model's reading of steps that it has learned. `unseen` is what second encodings
    lost of real steps before the model had learned them.
    """
    config, settings = parameters.config, parameters.config.settings
    starts = states[rng.integers(len(states), size=settings.plans)]
    pushes = red_noise(config, settings.plan_length, rng) * min(settings.heat[1] * temperature, 1)
    hot = lucid_dream(parameters, starts, np.ones(settings.plans), pushes, temperature, rng)
    lost, sample = hot.lost.reshape(-1, hot.lost.shape[-1]), settings.evidence_sample

    def evidence(rows: Array) -> Array:
        latents = known.latent[rng.integers(len(known.latent), size=sample)]
        return np.asarray(world_evidence(states[rng.choice(rows, sample)], latents))

    rows, every = np.arange(len(states)), settings.held_back
    held = rows % every == every - 1 if len(rows) >= every else rows == 0
    real = evidence(rows[~held] if not held.all() else rows)
    hotter = _hotter(config, real, rng)
    energies = parameters.energies.trained((real, known.lost), (hotter, lost), rng)

    e_dream = measure(energies.dream, lost)
    lucid = np.quantile(measure(energies.dream, unseen), settings.lucid_quantile)
    waking = np.quantile(measure(energies.world, evidence(rows[held])), settings.waking_quantile)
    coherence = max(energies.coherence_level(e_dream, lost), lucid)
    thresholds = Thresholds(*np.array([waking, lucid, coherence], np.float32))
    share = float(np.mean(e_dream > lucid))
    temperature *= np.exp(settings.temperature_gain * (settings.lucid_share - share))
    lucidity = Lucidity(float(np.clip(temperature, *settings.temperatures[::2])), share)
    return replace(parameters, energies=energies, thresholds=thresholds), lucidity


def _hotter(config: Config, real: Array, rng: np.random.Generator) -> Array:
    """E_world's negatives: a hot z, or else unit noise on a quantity and any one-hot choice."""
    share, heat = config.settings.hot_causes
    hotter, split = real.copy(), int(share * len(real))
    states = hotter[split:, :-1]
    changes = rng.standard_normal(states.shape)
    for start, stop in config.state_groups:
        drawn = changes[:, start:stop] == changes[:, start:stop].max(1, keepdims=True)
        changes[:, start:stop] = drawn - states[:, start:stop]
    states += changes
    causes = heat * rng.standard_normal((split, config.shape.latents), np.float32)
    hotter[:split] = world_evidence(real[:split, :-1], causes)
    return hotter
