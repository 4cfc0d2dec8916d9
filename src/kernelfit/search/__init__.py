"""What to fit: moves, outliers, validation, stacking, and one policy of sizes. Start at `pipeline.py`."""
