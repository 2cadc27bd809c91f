"""Between a learner and an `Agent`, whose arrays and metadata are those of a model file.

The keys here are the format: they stay, whatever is renamed.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from negent.core.errors import InputError
from negent.dreams.agent.encoder_storage import store_encoder
from negent.dreams.agent.experience import Experience
from negent.dreams.agent.history import Cycle, Episode, Trace
from negent.dreams.agent.ideas import store_ideas
from negent.dreams.agent.learner import Learner
from negent.dreams.agent.settings import Settings
from negent.dreams.agent.trained import Agent
from negent.dreams.agent.world import World
from negent.dreams.world_model.api import KINDS
from negent.dreams.world_model.storage import flatten, restore

# A record's keys, in the order of its fields.
_EXPERIENCE = "states actions rewards next_states terminated first steps worlds"
_EPISODE = "step total length"
_CYCLE = """step world free_energy temperature lucid_share waking_threshold lucid_threshold
coherence_threshold waking dreaming lucid"""


def _record(keys: str, fields: tuple[Any, ...]) -> dict[str, Any]:
    return dict(zip(keys.split(), fields, strict=True))


def _fields(keys: str, record: dict[str, Any]) -> list[Any]:
    return [record[key] for key in keys.split()]


def _keyed_world(world: World) -> dict[str, Any]:
    parameters, energies = world.parameters, world.parameters.energies
    return {
        "mind": {
            "model": parameters.model.keyed(),
            "energies": {"world": energies.world.layers, "dream": energies.dream.layers},
            "thresholds": _record("waking lucid coherence", parameters.thresholds),
            "policy": parameters.actor.layers,
            "value": parameters.critic.layers,
            "rules": _record("outcome endings values discount caution", parameters.rules),
        },
        "scales": _record("states outcomes", tuple(scale.keyed() for scale in world.scales)),
        "champion": world.best_policy.layers,
        "lucidity": _record("temperature share", world.lucidity),
        "forecasts": _record("contexts errors latents lost", world.forecasts),
    }


def _keyed(parts: tuple[list[World], Experience, Trace]) -> dict[str, Any]:
    return {
        "worlds": [_keyed_world(world) for world in parts[0]],
        "experience": _record(_EXPERIENCE, parts[1]),
        "trace": _record("steps e_world e_dream phases", parts[2]),
    }


def _keyed_frames(frames: Experience) -> dict[str, Any]:
    return {"frames": _record(_EXPERIENCE, frames)}


def to_agent(learner: Learner, recipe: dict[str, Any] | None, time_limit: int | None) -> Agent:
    """`time_limit` is what the environment states; the learner's may only have been seen."""
    states, layers = learner.world.scales.states, learner.world.best_policy.layers
    arrays, ideas = store_ideas(learner.ideas)
    arrays |= flatten(_keyed((learner.worlds, learner.experience, learner.trace)))
    arrays |= flatten({"policy": {"mean": states.mean, "unit": states.unit, "layers": layers}})
    scenes, senses = store_encoder(learner.encoder)
    arrays |= scenes | flatten(learner.frames and _keyed_frames(learner.frames))
    meta = {
        **senses,
        "environment": recipe,
        **_record("observations actions", learner.spaces),
        "world_model": learner.kind,
        "may_choose_model": learner.settings.world_model is None,
        "limit": learner.limit,
        "time_limit": time_limit,
        "repeat": learner.repeat,
        "steps": learner.steps,
        "learned": learner.learned,
        "worlds": len(learner.worlds),
        "active": learner.active,
        "episodes": [_record(_EPISODE, episode) for episode in learner.episodes],
        "cycles": [_record(_CYCLE, cycle) for cycle in learner.cycles],
        "ideas": ideas,
    }
    return Agent(arrays, meta)


def to_learner(agent: Agent, settings: Settings, seed: int) -> Learner:
    """A learner that goes on where `agent` stopped."""
    try:
        return _restore(agent, settings, seed)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"the model is damaged ({error!r})") from error


def _restore(agent: Agent, settings: Settings, seed: int) -> Learner:
    meta = agent.meta
    kind, free = meta["world_model"], meta.get("may_choose_model", False)
    if kind not in KINDS or not isinstance(free, bool):
        raise ValueError("its kind of world model is unknown")
    settings, limit = (
        replace(settings, world_model=settings.world_model if free else kind),
        meta["limit"],
    )
    learner = Learner.new(agent.spaces, limit and int(limit), settings, seed, agent.encoder, kind)
    if learner.frames is not None:
        kept = "frames.states" in agent.arrays
        learner.frames = restore(learner.frames, _keyed_frames, agent.arrays) if kept else None
    worlds = learner.worlds * min(int(meta["worlds"]), len(agent.arrays))
    blank = worlds, learner.experience, learner.trace
    learner.worlds, learner.experience, learner.trace = restore(blank, _keyed, agent.arrays)
    learner.repeat, learner.steps, learner.ideas = agent.repeat, agent.steps, list(agent.ideas)
    learner.learned, learner.active = int(meta["learned"]), int(meta["active"])
    learner.episodes = [Episode(*_fields(_EPISODE, saved)) for saved in meta["episodes"]]
    learner.cycles = [Cycle(*_fields(_CYCLE, saved)) for saved in meta["cycles"]]
    # The same seed must not repeat the episodes that the agent has already had.
    learner.rng = np.random.default_rng([seed, learner.steps])
    tables = learner.experience, learner.trace, *(world.forecasts for world in learner.worlds)
    if any(len({len(column) for column in t}) > 1 for t in (*tables, learner.frames or ())):
        raise ValueError("a table has columns of unequal length")
    if not 0 <= learner.learned <= learner.experience.size:
        raise ValueError("it has learned steps that it does not hold")
    if not 0 <= learner.active < len(learner.worlds):
        raise ValueError("its world is missing")
    return learner
