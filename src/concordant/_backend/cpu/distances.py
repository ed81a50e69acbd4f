"""Kernels for distances: by differences, and after a matrix product."""

from __future__ import annotations

import numpy as np

from ..placement import Array
from .jit import inlined, kernel
from .lanes import BYTES, root_of, store
from .panels import ROWS, empty_panels, lanes_of, pack, six_rows

_PACKED_COORDINATES = 2**21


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


@inlined
def _fill(a: Array, b: Array, panels: Array, squared: bool, root: bool, tile: Array) -> None:
    """The last of the `panels` takes each run of `a` in turn; the others, what fits of `b`."""
    (rows, cols), lanes, room = tile.shape, lanes_of(tile), len(panels) - 1
    edge, band = np.empty(lanes, tile.dtype), panels[room]
    for left in range(0, cols, room * lanes):
        count = min(room, -(-(cols - left) // lanes))
        for panel in range(count):
            pack(b, left + panel * lanes, panels[panel])
        for top in range(0, rows, lanes // ROWS * ROWS):
            pack(a, top, band)
            height = min(lanes // ROWS * ROWS, rows - top)
            for panel in range(count):
                first = left + panel * lanes
                for i in range(0, height, ROWS):
                    for r, found in enumerate(six_rows(band.T, i, panels, panel, squared)):
                        found = root_of(found) if root else found
                        if i + r < height and first + lanes <= cols:
                            store(tile, (top + i + r) * cols + first, found)
                        elif i + r < height:
                            store(edge, 0, found)
                            for j in range(cols - first):
                                tile[top + i + r, first + j] = edge[j]


@kernel
def _fill_tiles(a: Array, b: Array, panels: Array, squared: bool, root: bool, tiles: Array) -> None:
    """`tiles` (B, r, c) from `a` (B, r, d) and `b` (B, c, d); either may have a single row."""
    for n in range(len(tiles)):
        rows, cols = a[min(n, len(a) - 1)], b[min(n, len(b) - 1)]
        if squared:
            _fill(rows, cols, panels, True, root, tiles[n])
        else:
            _fill(rows, cols, panels, False, False, tiles[n])


def by_differences(a: Array, b: Array, metric: str) -> Array:
    """Distances (B, r, c) between points as columns, however those lie in memory."""
    (_, d, rows), cols = a.shape, b.shape[2]
    tiles = np.empty((max(len(a), len(b)), rows, cols), a.dtype)
    packed = min(cols, max(1, _PACKED_COORDINATES // d))
    panels = empty_panels((), packed + BYTES // a.itemsize, d, a.dtype)
    _fill_tiles(a.mT, b.mT, panels, metric != "manhattan", metric == "euclidean", tiles)
    return tiles


def manhattan_columns(a: Array, b: Array) -> Array:
    return by_differences(a, b, "manhattan")
