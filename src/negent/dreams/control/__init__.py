"""A controller for a fitted plant, which `train` learns in that plant's dreams."""
