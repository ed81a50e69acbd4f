"""Triton kernels, for torch and CuPy. Each module is imported when an array first needs it.

Triton reads a kernel's annotations as its own types, so only the constants have any.
"""
