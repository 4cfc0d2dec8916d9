"""Ways to solve (K + noise) c = y, and the planner that picks one."""
