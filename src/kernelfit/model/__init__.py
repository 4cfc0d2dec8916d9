"""The ensemble, its predictive distribution, and the questions that it answers."""
