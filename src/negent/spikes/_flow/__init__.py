"""The directed network of continuous signals, by conditional transfer entropy."""
