"""Step tests in the plant's dreams."""

import numpy as np

from negent.core.arrays import Floats
from negent.dreams.plant.model import Plant

_MEMBERS = 10
_POINTS = 8


def step_responses(plant: Plant, output: int, control: int, levels: Floats, steps: int) -> Floats:
    """The response to a small step at each level, as (members, levels, steps), in standard units.

    Each is the median over states that the plant had when the control was near that level.
    """
    signals, responses = plant.signals(output), []
    spans = signals.cut_at_gaps(_POINTS).spans(1000)
    for dreamer in plant.ensembles[output].dreamers[:_MEMBERS]:
        member, column = dreamer.member, dreamer.member.size + control
        windows = signals.windows(member.delays, spans, len(signals.output))
        z = member.run(windows, dreamer.encode(signals, spans, 4 * member.size)).z
        share = max(len(z) // (10 * _POINTS), 1)
        nearest = np.argsort(np.abs(z[:, column] - levels[:, None]))[:, : share * _POINTS : share]
        points = z[nearest]
        points[..., column] = levels[:, None]
        own = member.step_responses(points.reshape(-1, z.shape[1]), steps)[:, control]
        own = np.median(own.reshape(len(levels), -1, steps), 1)
        responses.append(np.pad(own, ((0, 0), (member.delays[control], 0)))[:, :steps])
    return np.array(responses)


def settling_steps(response: Floats, share: float) -> int:
    """The step after which a response changes by less than that `share` of its fastest."""
    speeds = np.abs(np.diff(response, prepend=0))
    return int(np.flatnonzero(speeds >= share * speeds.max())[-1]) + 1
