"""Hand-written rules: their file format, and matching with them."""
