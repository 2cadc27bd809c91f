"""Find structure and decide by minimising surprise.

The engines are `negent.teams`, `negent.patterns`, `negent.spikes` and `negent.dreams`;
`negent.bridges` joins them. Each loads when it is first used.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
