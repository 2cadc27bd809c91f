"""How a network grows."""
