"""Spike trains or traces of many units, and their binning."""
