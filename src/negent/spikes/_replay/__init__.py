"""Replay of known sequences, by a line fit in each event and a permutation test."""
