"""Kernels for `deviation_sums` and `squared_residuals`.

Deviations pass through a buffer: within one expression the compiler would be free to regroup the
terms, and a large anchor would swallow the digits that subtracting it first preserves.
"""

from __future__ import annotations

import numpy as np

from ..placement import Array
from .jit import kernel


@kernel
def add_deviations(points: Array, codes: Array, anchors: Array, sums: Array) -> None:
    d = points.shape[2]
    deviation = np.empty(d)
    for n in range(len(anchors)):
        p, q = min(n, len(points) - 1), min(n, len(codes) - 1)
        for i in range(points.shape[1]):
            code = np.uint64(codes[q, i])
            for c in range(d):
                deviation[c] = np.float64(points[p, i, c]) - anchors[n, code, c]
            for c in range(d):
                sums[n, code, c] += deviation[c]


@kernel
def residuals(points: Array, codes: Array, anchors: Array, offsets: Array) -> Array:
    d = points.shape[2]
    deviation, squares = np.empty(d), np.empty((len(anchors), points.shape[1]))
    for n in range(len(anchors)):
        p, q = min(n, len(points) - 1), min(n, len(codes) - 1)
        for i in range(points.shape[1]):
            code = np.uint64(codes[q, i])
            for c in range(d):
                deviation[c] = np.float64(points[p, i, c]) - anchors[n, code, c]
            total = 0.0
            for c in range(d):
                total += (deviation[c] - offsets[n, code, c]) ** 2
            squares[n, i] = total
    return squares
