"""Agents that share a problem, pass messages and hand variables to one another."""
