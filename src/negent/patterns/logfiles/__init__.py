"""Log templates: reading, folding, learning, matching and comparing."""
