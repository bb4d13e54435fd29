"""Training the belief network of `expert`: `python -m callbreak_training.beliefs --help`."""
