from .sequences import calcium_traces as calcium_traces
from .sequences import choice_trials as choice_trials
from .sequences import planted_sequences as planted_sequences
from .signals import CoupledSignals as CoupledSignals
from .signals import coupled_signals as coupled_signals
from .wiring import WiredNetwork as WiredNetwork
from .wiring import wired_network as wired_network
