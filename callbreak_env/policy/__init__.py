"""A trained network without torch: its file, its inputs, and its forward pass in NumPy."""
