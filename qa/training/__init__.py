"""Training a reader. `loop.train` is the place to start reading."""
