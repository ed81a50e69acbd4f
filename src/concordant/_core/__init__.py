"""What every layer speaks in: partitions, data, the subjects, `Index`, and the scoring loop."""
