"""The world model of a plant, which `fit` learns and `simulate` and `train` dream in."""
