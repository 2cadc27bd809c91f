"""`simulate`: what a plant would do under given controls."""
