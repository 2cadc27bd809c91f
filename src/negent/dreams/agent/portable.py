"""A controller learned by negent. It needs NumPy alone.

Call `policy.reset()` at the start of an episode and `policy.act(observation)` at every step.
"""

from typing import Any, NamedTuple

import numpy as np

MOMENTS = 6
"""Of an object in a picture, in pixels: its centre (2), its spread (3) and its size."""


def read_observation(parts: list[dict[str, Any]], observation: Any, batch: Any = ()) -> Any:
    """An observation as a row of numbers, in which each choice is one-hot; or a batch as rows."""
    columns = []
    for part in parts:
        value = observation
        for key in part["path"]:
            value = value[key]
        value = np.asarray(value, float).reshape(*batch, -1)
        if value.shape[-1] != part["size"]:
            raise ValueError(f"it has {value.shape[-1]} values where {part['size']} belong")
        if "choices" not in part:
            columns.append(_shrink(part, value) if "picture" in part else value)
            continue
        for choice, first, count in zip(value.T, part["first"], part["choices"], strict=True):
            columns.append(np.equal.outer(choice, np.arange(first, first + count)))
            if not columns[-1].any(-1).all():
                raise ValueError(f"it holds a choice outside {first} to {first + count - 1}")
    row = np.concatenate(columns, -1, dtype=float)
    if not np.isfinite(row).all():
        raise ValueError("it holds NaN or infinity")
    return row


def _shrink(part: dict[str, Any], value: Any) -> Any:
    """A picture as the means of square blocks, in the order height, width, channel."""
    batch, axis, block = value.shape[:-1], part["axis"], part["block"]
    height, width, _ = part["picture"]
    value = value.reshape(-1, *part["shape"])
    value = np.moveaxis(value, (axis + 1, axis + 2), (1, 2))[:, : height * block, : width * block]
    value = value.reshape(len(value), height, block, width, block, -1)
    return (value.sum(2).sum(3) / block**2).reshape(*batch, -1)


def columns_of(part: dict[str, Any]) -> int:
    """How many numbers `read_observation` makes of a part."""
    return int(np.prod(part.get("picture", sum(part.get("choices", [part["size"]])))))


def split_parts(parts: list[dict[str, Any]], rows: Any) -> list[Any]:
    return np.split(rows, np.cumsum([columns_of(part) for part in parts])[:-1], -1)


def write_action(space: dict[str, Any], code: Any) -> Any:
    """The environment's action for a row of numbers in [-1, 1], or of scores for each choice."""
    if "choices" in space:
        groups = np.split(code, np.cumsum(space["choices"])[:-1])
        action = np.add([group.argmax() for group in groups], space["first"])
    else:
        low, high = np.array(space["low"]), np.array(space["high"])
        action = np.clip(low + (high - low) * (code + 1) / 2, low, high)
        if np.dtype(space["dtype"]).kind != "f":
            action = np.rint(action)
    action = action.astype(space["dtype"]).reshape(space["shape"])
    return action[()] if "choices" in space else action


def evaluate_network(layers: list[Any], x: Any) -> Any:
    """The output of a network whose `layers` are weights and biases in turn."""
    for weights, bias in zip(layers[:-2:2], layers[1:-2:2], strict=True):
        x = x @ weights + bias[0]
        x = 0.5 * x * (1 + x / np.sqrt(x * x + 2))
    return x @ layers[-2] + layers[-1][0]


def foreground(frame: Any, background: Any, floor: float) -> tuple[Any, Any, Any, Any]:
    """The pixels that stand out: their places, sizes and changes, and the largest size nearby."""
    change = frame - background
    change -= np.median(change[::3, ::3], (0, 1))  # the light may flicker
    sizes = np.linalg.norm(change, axis=-1)
    ys, xs = np.nonzero(sizes > floor + 1e-3 * sizes.max())
    near = np.lib.stride_tricks.sliding_window_view(np.pad(sizes, 2), (5, 5))[ys, xs]
    return ys * sizes.shape[1] + xs, sizes[ys, xs], change[ys, xs], near.max((1, 2))


def on_circles(rows: Any, angles: list[int]) -> Any:
    if angles:
        rows = np.concatenate([rows, np.sin(rows[..., angles])], -1)
        rows[..., angles] = np.cos(rows[..., angles])
    return rows


class Scene(NamedTuple):
    """What a fixed camera sees: objects of some colours, in front of a background."""

    background: Any
    floor: float
    """Smaller differences from the background are noise."""
    colours: Any
    faint: float
    """An object that shows less than this is taken to be behind the others."""
    kept: list[int]
    """The moments that the agent uses."""

    def moments(self, frame: Any) -> Any:
        """All `MOMENTS` of each colour in turn."""
        height, width, channels = self.background.shape
        places, sizes, change, peaks = foreground(frame, self.background, self.floor)
        contrasts = self.colours - self.background.reshape(-1, 1, channels)[places]
        # An edge pixel is partly background, so its change is scaled up to the largest one nearby.
        pure = change * (peaks / sizes)[:, None]
        owners = np.linalg.norm(pure[:, None] - contrasts, axis=-1).argmin(1)
        own = contrasts[np.arange(len(owners)), owners]
        towards = np.sum(change * own, -1) / (np.linalg.norm(own, axis=-1) + 1e-30)
        weights = np.maximum(towards - self.floor, 0)
        x, y = places % width - (width - 1) / 2, (height - 1) / 2 - places // width
        powers = np.array([np.ones(len(x)), x, y, x * x, x * y, y * y]) * weights
        sums = powers @ np.equal.outer(owners, range(len(self.colours)))
        mass, everything = sums[0], powers.sum(1, keepdims=True)
        sums = sums + np.maximum(self.faint - mass, 0) * everything / (everything[0] + 1e-30)
        x, y, xx, xy, yy = sums[1:] / (sums[0] + 1e-30)
        xx, xy, yy = xx - x * x, xy - x * y, yy - y * y
        radius, size = np.sqrt(xx + yy + 1), np.sqrt(mass / self.faint) / 4
        return np.column_stack([x, y, xx / radius, xy / radius, yy / radius, size]).ravel()


class Window(NamedTuple):
    """The memory: how many past changes of the readings, and how many past actions."""

    changes: int = 0
    actions: int = 0


class Encoder(NamedTuple):
    """Makes a state: the readings, their past changes, and past actions, each latest first."""

    parts: list[dict[str, Any]]
    scenes: list[Scene]
    """One for each part that is a picture."""
    angles: list[int]
    """The readings that give way to their cosines. Their sines follow the other readings."""
    quantities: Any
    """For each reading, whether it is a quantity, and not one of a choice's columns."""
    action_columns: int
    window: Window

    @property
    def columns(self) -> int:
        changes, actions = self.window
        past = changes * sum(self.quantities) + actions * self.action_columns
        return int(len(self.quantities) + past)

    def sense(self, rows: Any) -> Any:
        """The readings in rows from `read_observation`: moments take the place of each picture."""
        if not self.scenes:
            return on_circles(rows, self.angles)
        pieces = split_parts(self.parts, rows)
        pictures = [at for at, part in enumerate(self.parts) if "picture" in part]
        for at, scene in zip(pictures, self.scenes, strict=True):
            frames = pieces[at].reshape(-1, *self.parts[at]["picture"])
            moments = np.array([scene.moments(frame)[scene.kept] for frame in frames])
            pieces[at] = moments.reshape(*rows.shape[:-1], len(scene.kept))
        return np.concatenate(pieces, -1, dtype=float)

    def begin(self, readings: Any) -> Any:
        """The state at the start of an episode, with nothing to remember."""
        blank = np.zeros((*readings.shape[:-1], self.columns - readings.shape[-1]))
        return np.concatenate([readings, blank], -1)

    def after(self, state: Any, action: Any, readings: Any) -> Any:
        """The state once the code `action` has led from `state` to `readings`."""
        now, split = readings.shape[-1], self.columns - self.window.actions * self.action_columns
        change = (readings - state[..., :now])[..., self.quantities]
        changes = np.concatenate([change, state[..., now:]], -1)[..., : split - now]
        actions = np.concatenate([action, state[..., split:]], -1)[..., : self.columns - split]
        return np.concatenate([readings, changes, actions], -1)


class Policy:
    """Maps observations to actions, and holds each action for `repeat` steps."""

    def __init__(
        self,
        encoder: Encoder,
        actions: dict[str, Any],
        repeat: int,
        mean: Any,
        unit: Any,
        layers: list[Any],
    ) -> None:
        self.encoder, self.actions, self.repeat = encoder, actions, repeat
        self.mean, self.unit = np.array(mean), np.array(unit)
        self.layers = [np.array(layer, float) for layer in layers]
        self.reset()

    def reset(self) -> None:
        self._state: Any = None
        self._held: Any = None
        self._steps = 0

    def decide(self, states: Any) -> Any:
        """The action codes for the encoder's states."""
        scores = evaluate_network(self.layers, (states - self.mean) / self.unit)
        if "choices" not in self.actions:
            return np.tanh(scores)
        groups = np.split(scores, np.cumsum(self.actions["choices"])[:-1], -1)
        return np.concatenate([np.eye(g.shape[-1])[g.argmax(-1)] for g in groups], -1)

    def act(self, observation: Any) -> Any:
        if self._steps % self.repeat == 0:
            encoder = self.encoder
            readings = encoder.sense(read_observation(encoder.parts, observation))
            if self._steps and any(encoder.window):
                self._state = encoder.after(self._state, self._held, readings)
            else:
                self._state = encoder.begin(readings)
            self._held = self.decide(self._state)
        self._steps += 1
        return write_action(self.actions, self._held)
