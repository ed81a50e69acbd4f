"""Triton kernels. Each module is imported when a CUDA array first needs it."""
