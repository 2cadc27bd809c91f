"""An encoder in a model file. Older files have no memory, angles or pictures."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from negent.core.arrays import Array
from negent.dreams.agent.portable import MOMENTS, Encoder, Scene, Window
from negent.dreams.agent.settings import MAX_WINDOW
from negent.dreams.agent.spaces import MAX_OBJECTS, Spaces

_SCENE = "background", "floor", "colours", "faint", "kept"


def store_encoder(encoder: Encoder) -> tuple[dict[str, Array], dict[str, Any]]:
    """The arrays and the metadata."""
    arrays = {
        f"scenes.{index}.{key}": np.asarray(field)
        for index, scene in enumerate(encoder.scenes)
        for key, field in zip(_SCENE, scene, strict=True)
    }
    changes, actions = encoder.window
    return arrays, {"memory": {"changes": changes, "actions": actions}, "angles": encoder.angles}


def restore_encoder(
    arrays: Mapping[str, Array], meta: Mapping[str, Any], spaces: Spaces
) -> Encoder:
    """The inverse of `store_encoder`."""
    memory = meta.get("memory", {"changes": 0, "actions": 0})
    window = Window(int(memory["changes"]), int(memory["actions"]))
    if not all(0 <= length <= most for length, most in zip(window, MAX_WINDOW, strict=True)):
        raise ValueError("the memory is too long")
    scenes = []
    for index, part in enumerate(spaces.pictures):
        fields = [arrays[f"scenes.{index}.{key}"] for key in _SCENE]
        background, floor, colours, faint, kept = fields
        shapes = [tuple(part["picture"]), (), (len(colours), part["picture"][2]), (), (len(kept),)]
        if [field.shape for field in fields] != shapes or not (
            all(np.isfinite(field).all() for field in fields)
            and faint > 0
            and 0 <= kept.min() <= kept.max() < MOMENTS * len(colours) <= MOMENTS * MAX_OBJECTS
        ):
            raise ValueError(f"scene {index} does not fit its picture")
        scenes.append(Scene(background, float(floor), colours, float(faint), [*map(int, kept)]))
    angles, plain = [*map(int, meta.get("angles", []))], spaces.encoder(scenes, [], window)
    if angles and (scenes or not set(angles) <= set(np.flatnonzero(plain.quantities))):
        raise ValueError("an angle is none of the readings")
    return spaces.encoder(scenes, angles, window)
