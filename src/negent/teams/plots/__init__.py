"""Figures for the results of this engine."""
