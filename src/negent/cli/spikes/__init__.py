"""Spike trains: transfer entropy, wiring, sequences and a plastic network."""
