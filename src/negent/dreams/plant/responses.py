"""Step tests in the plant's dreams."""

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.dreams.plant.encoder import Dreamer
from negent.dreams.plant.member import Run
from negent.dreams.plant.model import Plant
from negent.dreams.plant.signals import Signals, steps_of

_MEMBERS = 10
_POINTS = 8
_SPAN = 2000


def follow_log(
    dreamer: Dreamer, signals: Signals, controls: Floats | None = None
) -> tuple[Ints, Run]:
    """The steps of a log that a member can follow, and its run there, with every reading.

    The run may be under other `controls`, from the same first states.
    """
    member = dreamer.member
    signals = signals.past_dead_time(member.delays.max())
    spans = signals.spans(_SPAN)
    given = signals if controls is None else signals._replace(controls=controls)
    windows = given.windows(member.delays, spans, len(signals.output))
    return steps_of(spans), member.run(windows, dreamer.encode(signals, spans, 8 * member.size))


def step_responses(plant: Plant, output: int, control: int, levels: Floats, steps: int) -> Floats:
    """The response to a small step at each level, as (members, levels, steps), in standard units.

    Each is the median over states that the plant had when the control was near that level.
    """
    signals, responses = plant.signals(output), []
    for dreamer in plant.ensembles[output].dreamers[:_MEMBERS]:
        member, column = dreamer.member, dreamer.member.size + control
        z = follow_log(dreamer, signals)[1].z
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
