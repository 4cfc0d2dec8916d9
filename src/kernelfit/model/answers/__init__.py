"""The questions that a curve was fitted for. Each is one function of the model, and comes with an interval."""
