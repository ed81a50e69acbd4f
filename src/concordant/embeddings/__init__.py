"""What the data say of themselves: nearest neighbours, and how many directions they span."""
