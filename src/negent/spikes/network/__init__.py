"""A recurrent spiking network that learns assembly sequences with local rules."""
