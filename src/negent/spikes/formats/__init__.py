"""Readers: a path or an object becomes a recording."""
