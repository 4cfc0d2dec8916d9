"""What to measure next: Bayesian optimisation over candidates, or over a space of recipes."""
