"""The tabs. Each is drawn from the workspace alone."""
