"""How `train` sizes, trains and tests a network. The network's own constants are public."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    steps_per_neuron: int = 3
    """Milliseconds of each context's trial for one neuron, so that sequences can tile it."""
    usual_groups: int = 5
    """Past this many groups, neurons grow with the root of their number. Each group must tile all
    contexts, and in a small one the contexts' sequences merge."""
    neuron_range: tuple[int, int] = (400, 2000)
    """Neurons by default. Fewer learn the memory task less often, and more take minutes."""
    most_steps: int = 10_000_000
    """Milliseconds of training by default, which bounds the time for long trials."""
    fade: float = 0.2
    """What half a trial per neuron leaves of plasticity, so that sequences come to hold still."""
    least_plasticity: float = 0.1
    """The share of plasticity that stays, so that a saved network can still learn."""
    checkpoints: int = 10
    """Points of the learning curve after the first."""
    probe_trials: int = 32
    """Fresh trials for each point: enough to show a trend, and cheap beside training."""
    test_trials: int = 200
    """Fresh trials for the final accuracy, whose standard error is then at most 0.035."""
    entropy_steps: int = 10
    """Milliseconds per bin of transfer entropy, about half of an input's decay time."""
    entropy_units: int = 100
    """Neurons, and inputs, in the mean transfer entropy. A mean over pairs needs no more."""
    cue_steps: int = 200
    """Milliseconds that a recorded trial is stretched to: a few of the recurrent decay times."""
    cue_bins: int = 5
    """Parts of a recorded trial, each with rates of its own. Finer ones hold too few spikes."""
    standardised: bool = True
    """Drive the inputs by what is unusual in a trial, and not by its plain counts."""
    components_per_context: int = 2
    """Principal components that are kept: one to tell a context, and one for what else varies."""
    contrast: float = 2.0
    """The power of a unit's excess that drives it, so that the few which stand out lead."""
    cue_inputs: int = 200
    """Inputs that few units are fanned out to, as many as the memory task has."""
    cue_rate: float = 1500.0
    """Input spikes per second in all, about those of the memory task."""
    readout_steps: int = 100
    """Milliseconds at the end of the silence from which the condition is read."""
