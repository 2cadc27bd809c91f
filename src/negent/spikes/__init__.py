"""Transfer entropy, wiring and sequences in spike trains, and a network that learns them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
