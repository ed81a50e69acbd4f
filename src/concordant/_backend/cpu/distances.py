"""Kernels for distances: by differences, and after a matrix product."""

from __future__ import annotations

import numpy as np

from ..ops import contiguous
from ..placement import Array
from .jit import kernel
from .rows import ROWS, WIDTH, manhattan_rows, squared_rows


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


@kernel
def _fill_tiles(a: Array, b: Array, squared: bool, root: bool, tiles: Array) -> None:
    """`tiles` (B, r, c) from `a` (B, d, r) and `b` (B, d, c); either may have a single row."""
    out = np.empty(ROWS * WIDTH, tiles.dtype)
    batch, rows, cols = tiles.shape
    for n in range(batch):
        left, right = a[min(n, len(a) - 1)], b[min(n, len(b) - 1)]
        for start in range(0, cols, WIDTH):
            width = min(WIDTH, cols - start)
            for i in range(0, rows, ROWS):
                if squared:
                    squared_rows(left, i, right, start, width, out)
                else:
                    manhattan_rows(left, i, right, start, width, out)
                for r in range(min(ROWS, rows - i)):
                    source, target = out[r * WIDTH :], tiles[n, i + r, start:]
                    for j in range(width):
                        target[j] = np.sqrt(source[j]) if root else source[j]


def by_differences(a: Array, b: Array, metric: str) -> Array:
    tiles = np.empty((max(len(a), len(b)), a.shape[2], b.shape[2]), a.dtype)
    _fill_tiles(contiguous(a), contiguous(b), metric != "manhattan", metric == "euclidean", tiles)
    return tiles


def manhattan_columns(a: Array, b: Array) -> Array:
    return by_differences(a, b, "manhattan")
