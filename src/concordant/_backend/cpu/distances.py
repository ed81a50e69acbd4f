"""Kernel for `distance_tile`, after its matrix product."""

from __future__ import annotations

import numpy as np

from ..placement import Array
from .jit import kernel


@kernel
def _squared_distance(x: Array, y: Array) -> float:
    total = x[0] - x[0]  # A zero of the points' own precision.
    for c in range(len(x)):
        total += (x[c] - y[c]) * (x[c] - y[c])
    return total


@kernel
def finish_products(
    a: Array, b: Array, a_norms: Array, b_norms: Array, limits: Array, root: bool, tiles: Array
) -> None:
    """Turn inner products into distances in place, taking afresh those below their row's limit."""
    for n in range(len(tiles)):
        p, q = min(n, len(a) - 1), min(n, len(b_norms) - 1)
        others, norms = b[min(n, len(b) - 1)], b_norms[q]
        for i in range(tiles.shape[1]):
            row, norm, limit = tiles[n, i], a_norms[p, i], limits[p, i]
            cancelled = False
            for j in range(len(row)):
                square = norm + norms[j] - (row[j] + row[j])
                cancelled |= square < limit
                row[j] = square
            if cancelled:
                point = a[p, i]
                for j in range(len(row)):
                    if row[j] < limit:
                        row[j] = _squared_distance(point, others[j])
            if root:
                for j in range(len(row)):
                    row[j] = np.sqrt(row[j])
