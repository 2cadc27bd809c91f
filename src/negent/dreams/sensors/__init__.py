"""Sensor logs: how `watch`, `fit` and `simulate` read them, and hold them in memory."""
