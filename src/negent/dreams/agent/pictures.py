"""Fitting the encoder of pictures: background subtraction, then the moments of each colour.

Moments (Hu 1962) move with an object, so they hold where it has never been seen. `portable`
computes them. Here we find the background, the objects' colours, and the moments that matter.
"""

from typing import Any

import numpy as np
from scipy import ndimage

from negent.core.arrays import Array, Bools, Floats
from negent.core.progress import note
from negent.dreams.agent.portable import MOMENTS, Scene, foreground, split_parts
from negent.dreams.agent.regression import left_out_errors, polynomial_kernel, standardised
from negent.dreams.agent.settings import Settings
from negent.dreams.agent.spaces import MAX_OBJECTS, blank_scene

_MOST_ROWS = 1000
_Colour = tuple[Floats, float]
"""An object's colour, and how far from it a colour is still the same."""


def fit_scenes(settings: Settings, parts: list[dict[str, Any]], rows: Array) -> list[Scene]:
    """A scene for each picture in rows from `read_observation`."""
    return [
        fit_scene(settings, piece.reshape(-1, *part["picture"]))
        for part, piece in zip(parts, split_parts(parts, rows), strict=True)
        if "picture" in part
    ]


def fit_scene(settings: Settings, frames: Array) -> Scene:
    """From successive frames (time, height, width, channels) of a fixed camera."""
    sample = frames[:: 1 + (len(frames) - 1) // settings.most_frames]
    median = np.median(sample, 0).astype(float)
    gaps = np.linalg.norm(sample - median, axis=-1)
    floor = settings.noise_floor * float(np.median(gaps))
    moving = np.quantile(gaps, 1 - settings.least_absence, 0) > floor
    if np.median(gaps) > settings.still_share * np.quantile(gaps, 0.999):
        note("much of the picture changes; the agent can follow only objects on a still background")

    found = _colours(settings, sample, median, floor)
    background = _without_resting(settings, sample, median, moving, found) if found else median
    # Against that background, what only blurred a resting object is gone.
    again = [colour for colour, _ in _colours(settings, sample, background, floor)]
    colours = [new for new in again if any(np.linalg.norm(new - old) < r for old, r in found)]
    if not colours:
        return blank_scene(list(median.shape))._replace(background=median, floor=floor)
    mass = np.mean([np.sum(foreground(frame, background, floor)[1] - floor) for frame in sample])
    scene = Scene(background, floor, np.array(colours), settings.hidden_share * float(mass), [])
    moments = np.array([scene.moments(frame) for frame in frames[-_MOST_ROWS:]])
    steady = _steady_objects(settings, moments)
    if not steady.all():
        scene = scene._replace(colours=scene.colours[steady])
        moments = np.array([scene.moments(frame) for frame in frames[-_MOST_ROWS:]])
    return scene._replace(kept=_telling(settings, moments))


def _colours(settings: Settings, frames: Array, background: Floats, floor: float) -> list[_Colour]:
    """The objects' colours, strongest first.

    They are the modes, among the pixels that stand out most, which many frames show.
    """
    palette, parts = background.reshape(-1, background.shape[-1]), []
    usual = _surroundings(background).reshape(palette.shape)
    for index, frame in enumerate(frames):
        places, sizes, change, peaks = foreground(frame, background, floor)
        pure = sizes > (1 - settings.same_colour / 2) * peaks
        # What a resting object uncovers stands out too, but looks more like its surroundings.
        odd = palette[places] - usual[places]
        pure &= np.linalg.norm(odd + change, axis=1) > np.linalg.norm(odd, axis=1)
        parts.append((np.full(pure.sum(), index), sizes[pure], (palette[places] + change)[pure]))
    times, sizes, colours = map(np.concatenate, zip(*parts, strict=True))
    weights, reach = sizes - floor, settings.same_colour * sizes
    least = settings.hidden_share * np.bincount(times, weights, len(frames))
    left = np.ones(len(times), bool)
    found: list[_Colour] = []
    while left.any() and len(found) < MAX_OBJECTS:
        rows = _sample(np.flatnonzero(left))
        near = _distances(colours[rows], colours[rows]) < reach[rows, None]
        mode = rows[np.argmax(near @ weights[rows])]
        members = left & (np.linalg.norm(colours - colours[mode], axis=1) < reach[mode])
        colour = np.average(colours[members], 0, weights[members])
        shown = np.mean(np.bincount(times, weights * members, len(frames)) > least)
        if found and shown < settings.least_presence:
            break
        found.append((colour, float(reach[mode])))
        left &= ~members
    return found


def _surroundings(picture: Floats) -> Floats:
    """The median colour of about a third of the picture around each pixel."""
    step = 1 + max(picture.shape[:2]) // 32
    coarse = ndimage.median_filter(picture[::step, ::step], (11, 11, 1))
    return np.asarray(coarse.repeat(step, 0).repeat(step, 1)[: len(picture), : picture.shape[1]])


def _without_resting(
    settings: Settings, frames: Array, median: Floats, moving: Bools, found: list[_Colour]
) -> Floats:
    """The median holds an object that mostly rests. Put in what showed when it was away, or else
    what lies next to it."""

    def unlike(pixels: Array) -> Floats:
        """How far each pixel is out of reach of all the objects' colours."""
        gaps = [np.linalg.norm(pixels - colour, axis=-1) - reach for colour, reach in found]
        return np.asarray(np.min(gaps, 0))

    alike = unlike(median) < 0
    patches = ndimage.label(alike)[0]
    resting = alike & np.isin(patches, patches[ndimage.binary_dilation(moving)])
    resting = ndimage.binary_dilation(resting, np.ones((3, 3)), 2)
    if not 0 < resting.mean() < 0.5:
        return median
    nearest = ndimage.distance_transform_edt(resting, return_distances=False, return_indices=True)
    beside, seen = median[tuple(nearest)][resting], frames[:, resting]
    order = np.argsort(unlike(seen), 0)
    away = seen[order[int((1 - settings.least_absence) * (len(seen) - 1))], range(seen.shape[1])]
    roughness = settings.noise_floor * np.median(np.linalg.norm(np.diff(median, axis=0), axis=-1))
    was_bare = unlike(away) > np.maximum(unlike(beside) - roughness, 0)
    background = median.copy()
    background[resting] = np.where(was_bare[:, None], away, beside)
    return background


def _steady_objects(settings: Settings, moments: Floats) -> Bools:
    """A thin object's paler pixels may pass for another, whose centre then jumps about."""
    centres = moments.reshape(len(moments), -1, MOMENTS)[..., :2]
    steady = np.arange(centres.shape[1]) == 0
    if len(moments) > 2:
        jumps = np.median(np.linalg.norm(np.diff(centres, 2, 0), axis=-1), 0)
        steady |= jumps <= settings.most_jump * np.linalg.norm(centres.std(0), axis=-1)
    return np.asarray(steady)


def _telling(settings: Settings, moments: Floats) -> list[int]:
    """The moments that move, and are neither noise nor told by the others. Centres come first."""
    columns = np.arange(moments.shape[1])
    centres = columns % MOMENTS < 2
    kept = list(columns[centres & (moments.std(0) > settings.least_motion)])
    rows = slice(-settings.trial_rows, None)
    for column in columns[~centres] if len(moments) > 2 else ():
        rest = moments[rows, [column]] - moments[rows, column].mean()
        if kept:
            rest = left_out_errors(polynomial_kernel(standardised(moments[rows, kept])), rest)
        size, jitter = (np.median(np.abs(part)) for part in (rest, np.diff(rest, axis=0)))
        if size > max(settings.least_motion, jitter):
            kept.append(column)
    return sorted(map(int, kept)) or [0, 1]


def _sample(rows: Array) -> Array:
    return np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]


def _distances(these: Array, those: Array) -> Array:
    squares = (these**2).sum(1)[:, None] + (those**2).sum(1) - 2 * these @ those.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))
