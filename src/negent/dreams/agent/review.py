"""While the agent is young, it chooses its encoder, its memory and its world model anew."""

from dataclasses import replace

import numpy as np

from negent.core.progress import note
from negent.core.results import counted
from negent.dreams.agent import branching
from negent.dreams.agent.angles import find_angles
from negent.dreams.agent.experience import Experience
from negent.dreams.agent.history_window import Trial, remembered
from negent.dreams.agent.learner import Learner
from negent.dreams.agent.portable import Encoder, on_circles
from negent.dreams.agent.world import World


def reviewed(learner: Learner) -> Learner:
    """The learner, or one to take its place once that has learned the same steps."""
    settings, size = learner.settings, learner.experience.size
    if len(learner.worlds) > 1:
        learner.frames = None
        return learner
    due = any(learner.learned < decisions <= size for decisions in settings.reviews)
    if not due and (learner.cycles or learner.frames is None):
        return learner
    encoder, sensed = sense_anew(learner)
    kind = learner.kind
    if due:
        encoder, sensed = _with_angles(learner, encoder, sensed)
        encoder, kind = _memory_and_model(learner, encoder, sensed)
    experience = remembered(encoder, sensed)
    frames = learner.frames if size < max(settings.reviews, default=0) else None
    draft = replace(learner, encoder=encoder, kind=kind, frames=frames)
    if draft.config == learner.config and _reads_alike(learner, encoder):
        return draft if learner.frames is None else replace(draft, experience=experience)
    world = World.new(draft.config, draft.rng)
    return replace(draft, experience=experience, worlds=[world], learned=0, ideas=[])


def sense_anew(learner: Learner) -> tuple[Encoder, Experience]:
    """An encoder for all pictures so far, and the steps as it reads them, with no memory."""
    encoder, steps = learner.encoder, learner.experience
    if learner.frames is None:
        now = slice(len(encoder.quantities))
        states, later = steps.states[:, now], steps.next_states[:, now]
    else:
        from negent.dreams.agent.pictures import fit_scenes  # brings in SciPy

        steps = learner.frames
        scenes = fit_scenes(learner.settings, encoder.parts, steps.next_states)
        encoder = learner.spaces.encoder(scenes, [], encoder.window)
        states, later = encoder.sense(steps.states), encoder.sense(steps.next_states)
    return encoder, steps._replace(states=states, next_states=later)


def _with_angles(
    learner: Learner, encoder: Encoder, sensed: Experience
) -> tuple[Encoder, Experience]:
    angles = [] if encoder.scenes else find_angles(learner.settings, encoder, sensed)
    if not angles:
        return encoder, sensed
    states, later = (on_circles(rows, angles) for rows in (sensed.states, sensed.next_states))
    encoder = learner.spaces.encoder([], encoder.angles + angles, encoder.window)
    return encoder, sensed._replace(states=states, next_states=later)


def _memory_and_model(
    learner: Learner, encoder: Encoder, sensed: Experience
) -> tuple[Encoder, str]:
    settings, trial = learner.settings, Trial(learner.settings, encoder, sensed)
    if not trial.is_possible:
        return encoder, learner.kind
    encoder = encoder._replace(window=trial.choose())
    if encoder.window != learner.encoder.window:
        note(f"step {learner.steps}: the agent remembers {_in_words(encoder)}")
    if (
        settings.world_model is None
        and learner.kind == "invertible"
        # By absolute errors, any fit between two branches would be as good as the middle.
        and branching.branches(settings, trial.errors(encoder.window, 2)[:, encoder.quantities])
        and branching.bigan_wins(
            replace(learner, encoder=encoder).config, remembered(encoder, sensed)
        )
    ):
        note(f"step {learner.steps}: outcomes branch, and the BiGAN predicts them better")
        return encoder, "bigan"
    return encoder, learner.kind


def _reads_alike(learner: Learner, encoder: Encoder) -> bool:
    """Whether the networks can go on with the new encoder's readings."""
    if learner.frames is None:
        return True
    rows = learner.frames.next_states[:: 1 + learner.frames.size // learner.settings.most_frames]
    old, new = learner.encoder.sense(rows), encoder.sense(rows)
    return bool(np.all(np.abs(new - old).mean(0) <= learner.settings.drift * new.std(0)))


def _in_words(encoder: Encoder) -> str:
    pairs = zip(encoder.window, ("change", "action"), strict=True)
    return " and ".join(counted(n, f"past {word}") for n, word in pairs if n) or "nothing"
