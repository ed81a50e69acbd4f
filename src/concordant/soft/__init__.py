"""Indices of two partitions, either or both of them soft."""
