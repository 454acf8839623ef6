"""Training with Lightning. Nothing below this package loads it."""
