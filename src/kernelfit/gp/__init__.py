"""One model: its specification, objective, inference and optimiser."""
