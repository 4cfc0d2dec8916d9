"""What to fit: learning parameters, comparing kernels, and blending the best."""
