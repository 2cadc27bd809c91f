"""What a world model gets wrong, as an alarm and as symbols. NumPy, on plain arrays."""
