from .wiring import WiredNetwork as WiredNetwork
from .wiring import wired_network as wired_network
