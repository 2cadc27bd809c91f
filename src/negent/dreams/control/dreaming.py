"""Closed loops in the plant's dreams.

A dream starts from a logged state, and meets again the surprises that its member had in the log.
Those hold the log's loads and noise, so under the logged controls it would repeat the log.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.dreams.control.goal import Goal
from negent.dreams.plant.model import Plant
from negent.dreams.plant.responses import follow_log


class Law(Protocol):
    def begin(self, controls: Any, measured: Any, readings: Any) -> None: ...
    def decide(self, measured: Any, readings: Any, setpoints: Any) -> Any: ...


class Scenario(NamedTuple):
    """In standard units. The first axis is the dream."""

    firsts: Ints
    """The logged step at which each starts."""
    setpoints: Floats
    """As (dreams, steps, tracked)."""
    loads: Floats
    """What is added to the moved controls, as (dreams, steps, moved)."""
    gains: Floats
    """The factor by which a move is stronger than in the member."""
    delays: Floats
    """The share by which the dead time is longer."""


class Dreamed(NamedTuple):
    """As (candidates, dreams, steps, columns)."""

    controls: Floats
    readings: Floats


class Dreams:
    """So many members of each of the goal's outputs, ready to dream."""

    def __init__(self, plant: Plant, goal: Goal, count: int, every: int) -> None:
        self.plant, self.goal, self.count, self.every = plant, goal, count, every // plant.stride
        self._members = []
        for column, output in enumerate(goal.outputs):
            dreamers, signals = plant.ensembles[output].dreamers, plant.signals(output)
            for dream in range(count):
                dreamer = dreamers[dream % len(dreamers)]
                self._members.append((dream, column, dreamer.member, *follow_log(dreamer, signals)))

    def as_logged(self, setpoints: Floats) -> Scenario:
        """The log's last steps in each member, under `setpoints` of (steps, tracked)."""
        count, first = self.count, max(len(self.plant.log.starts) - len(setpoints), 0)
        loads = np.zeros((count, len(setpoints), len(self.goal.moved)))
        wanted = setpoints[None].repeat(count, 0)
        return Scenario(np.full(count, first), wanted, loads, np.ones(count), np.zeros(count))

    def run(self, law: Law, candidates: int, scenario: Scenario) -> Dreamed:
        """Every candidate of the `law` in every dream."""
        goal, log, steps = self.goal, self.plant.log, scenario.setpoints.shape[1]
        past = 2 * max(member.delays.max() for _, _, member, *_ in self._members) + 3
        logged = np.maximum(scenario.firsts[:, None] + np.arange(-past, steps), 0) % len(log.starts)
        felt = log.controls[logged][None].repeat(candidates, 0)
        shape, inputs = (candidates, self.count, steps), np.arange(log.controls.shape[1])
        controls, readings = (
            np.empty((*shape, len(goal.moved))),
            np.empty((*shape, len(goal.outputs))),
        )
        running = []
        for dream, column, member, known, run in self._members:
            start = min(np.searchsorted(known, scenario.firsts[dream]), len(known) - 1)
            surprises = np.zeros(len(log.starts))
            surprises[known] = run.errors
            delays = np.rint(member.delays + (member.delays + 5) * scenario.delays[dream]).clip(1)
            states = np.tile(run.z[start, : member.size], (candidates, 1))
            shocks = surprises[logged[dream, past:], None].repeat(candidates, 1)
            running.append((dream, column, member, past - delays.astype(np.int64), states, shocks))

        def flat(values: Floats) -> Floats:
            whole = np.broadcast_to(values, (*shape[:2], values.shape[-1]))
            return whole.reshape(candidates * self.count, -1)

        first = log.controls[logged[:, past]][:, goal.moved]
        for t in range(steps):
            for dream, column, member, sent, states, shocks in running:
                arriving = felt[:, dream, t + sent, inputs]
                readings[:, dream, t, column] = member.step(states, arriving, shocks[t])
            if t % self.every == 0:
                mean = flat(readings[:, :, max(t + 1 - self.every, 0) : t + 1].mean(2))
                measured = flat(felt[:, :, past + t, goal.measured])
                if t == 0:
                    law.begin(flat(first), measured, mean)
                held = law.decide(measured, mean, flat(scenario.setpoints[:, t])).reshape(
                    *shape[:2], -1
                )
            controls[:, :, t] = held
            moves = scenario.gains[:, None] * (held - first) + scenario.loads[:, t]
            felt[:, :, past + t, goal.moved] = first + moves
        return Dreamed(controls, readings)
