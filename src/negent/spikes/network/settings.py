"""The constants of the network."""

import math
from dataclasses import dataclass, fields
from typing import Literal, TypeAlias, get_args

from negent.core.errors import InputError

Rule: TypeAlias = Literal["lazy", "hebb"]

STEP = 0.001
"""Seconds per step of the simulation."""

_MAY_BE_ZERO = ("learning_rate", "bias_rate", "gain_rate", "cost", "input_gain", "recurrent_gain")
_LARGEST = {
    "rate": 1 / STEP,
    "delay": 1.0,
    "input_tau": 10.0,
    "recurrent_tau": 10.0,
    "gain_rate": 0.01,
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How the network fires and learns. Times are in seconds.

    Attributes
    ----------
    rule
        ``"lazy"`` also weakens a synapse whose input follows the neuron's spike; ``"hebb"``
        does not.
    groups
        The neurons compete in this many equal groups.
    rate
        Spikes per second of each group.
    input_tau, recurrent_tau
        Decay times of the potentials and traces of the two pathways.
    delay
        Conduction time of a recurrent spike.
    learning_rate, bias_rate, gain_rate
        Step sizes of the weights, of rate homeostasis, and of the self-tuning gains.
    prior, cost
        The rule's a and c: activity assumed before a spike, and charged after it.
    input_gain, recurrent_gain
        Where the gains start.
    input_lead, recurrent_lead
        What the gains aim at: the nats by which each pathway lifts a winner above its group.
    hebb_recurrence
        The share of `recurrent_lead` that the hebb rule aims at. Nothing in that rule ends a
        sequence, so with all of it the network would run on and ignore the next cue.
    """

    rule: Rule = "lazy"
    groups: int = 5
    rate: float = 100.0
    input_tau: float = 0.018
    recurrent_tau: float = 0.08
    delay: float = 0.015
    learning_rate: float = 0.1
    bias_rate: float = 0.2
    gain_rate: float = 3e-4
    prior: float = 0.05
    cost: float = 0.3
    input_gain: float = 0.6
    recurrent_gain: float = 0.08
    input_lead: float = 9.0
    recurrent_lead: float = 11.0
    hebb_recurrence: float = 0.62

    def __post_init__(self) -> None:
        if self.rule not in get_args(Rule):
            raise InputError(f"the rule must be lazy or hebb, not {self.rule!r}")
        if not isinstance(self.groups, int):
            raise InputError(f"groups must be a whole number, not {self.groups!r}")
        for name in (field.name for field in fields(self) if field.name != "rule"):
            value, largest = getattr(self, name), _LARGEST.get(name, 100)
            if not (0 < value <= largest or (value == 0 and name in _MAY_BE_ZERO)):
                raise InputError(f"{name} must be positive and at most {largest:g}, not {value}")
        if min(self.input_tau, self.recurrent_tau) < STEP:
            raise InputError(f"a decay time must be at least one step, {STEP:g} s")

    @property
    def laziness(self) -> float:
        """The rule's lambda."""
        return float(self.rule == "lazy")

    @property
    def leads(self) -> tuple[float, float]:
        """What the gains of the input and the recurrent pathway aim at."""
        share = self.hebb_recurrence if self.rule == "hebb" else 1.0
        return float(self.input_lead), self.recurrent_lead * float(share)

    @property
    def delay_steps(self) -> int:
        return max(1, round(self.delay / STEP))

    @property
    def decays(self) -> tuple[float, float]:
        """What a step leaves of an input trace, and of a recurrent one."""
        return math.exp(-STEP / self.input_tau), math.exp(-STEP / self.recurrent_tau)
