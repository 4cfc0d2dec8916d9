"""Columns, frames, the data set, and its partitions on a cluster."""
