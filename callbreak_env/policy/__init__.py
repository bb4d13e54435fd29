"""A trained network without torch: its inputs, its file, and its forward pass in NumPy."""
