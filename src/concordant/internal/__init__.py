"""Indices of one partition, with or without its data."""
