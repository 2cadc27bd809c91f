"""Perception: beliefs and bounds by message passing."""
