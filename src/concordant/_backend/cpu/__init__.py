"""Numba kernels. Each module is imported when an input first grows large enough to need it."""
