"""Decide: solve, sample and explain problems made of local costs."""
