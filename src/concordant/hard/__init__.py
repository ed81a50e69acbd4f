"""Indices of two hard partitions, as formulas over their contingency table."""
