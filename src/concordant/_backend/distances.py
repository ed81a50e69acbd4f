"""Distances between two sets of points, by differences or by a repaired matrix product."""

from __future__ import annotations

import numpy as np

from .blocks import blocks
from .ops import cast, full, lookup, matmul, put, ratio, squared_norms
from .placement import Array, namespace, on_host


def cancellation_limit(squares: Array) -> Array:
    """A difference of such `squares` that comes out below this has lost too many digits."""
    return squares * (2.0**-3 if namespace(squares).finfo(squares.dtype).bits == 32 else 2.0**-14)


def repaired(tiles: Array, limits: Array, a: Array, b: Array) -> Array:
    """Our own squared distances (B, r, c) of `a` and `b`, taken afresh where below `limits`."""
    xp = namespace(tiles)
    (_, rows, cols), d = tiles.shape, a.shape[2]
    cancelled = xp.reshape(tiles < limits, (-1,))
    cells = xp.nonzero(cancelled)[0]
    if not cells.shape[0]:
        return tiles
    flat_a, flat_b = xp.reshape(a, (-1, d)), xp.reshape(b, (-1, d))

    def directly(cells: Array) -> Array:
        i, j = cells // cols, cells // (rows * cols) * cols + cells % cols
        # The remainders let a batch of one stand for all.
        i, j = i % flat_a.shape[0], j % flat_b.shape[0]
        return squared_norms(lookup(flat_a, i) - lookup(flat_b, j))

    exact = xp.concat([directly(cells[part]) for part in blocks(cells.shape[0], d, tiles)])
    exact = xp.astype(exact, tiles.dtype, copy=False)
    return xp.reshape(put(xp.reshape(tiles, (-1,)), cancelled, exact), tiles.shape)


def manhattan_columns(a: Array, b: Array) -> Array:
    """Distances (B, r, c) between points stored as columns: `a` (B, d, r) and `b` (B, d, c)."""
    xp, shape = namespace(a), (max(a.shape[0], b.shape[0]), a.shape[2], b.shape[2])
    tiles = full(shape, 0, a, a.dtype)
    for features in blocks(a.shape[1], shape[0] * shape[1] * shape[2], a):
        gaps = xp.abs(a[:, features, :, None] - b[:, features, None, :])
        tiles += gaps[:, 0, ...] if gaps.shape[1] == 1 else xp.sum(gaps, axis=1)
    return tiles


def chebyshev_or_hamming(a: Array, b: Array, metric: str) -> Array:
    """The largest gap (B, r, c) of `a` (B, r, d) and `b` (B, c, d), or the share that are not 0."""
    xp, shape = namespace(a), (max(a.shape[0], b.shape[0]), a.shape[1], b.shape[1])
    if on_host(a):  # One pass in C, where NumPy would make three.
        from scipy.spatial.distance import cdist

        sets = [cdist(a[i % len(a)], b[i % len(b)], metric) for i in range(shape[0])]
        return np.stack(sets, dtype=a.dtype)
    tiles, d = full(shape, 0, a, a.dtype), a.shape[2]
    for features in blocks(d, shape[0] * shape[1] * shape[2], a):
        x, y = a.mT[:, features, :, None], b.mT[:, features, None, :]
        if metric == "chebyshev":
            tiles = xp.maximum(tiles, xp.max(xp.abs(x - y), axis=1))
        else:
            tiles += xp.sum(cast(x != y, a.dtype), axis=1)
    return tiles if metric == "chebyshev" else tiles / d


def jaccard(a: Array, b: Array) -> Array:
    """Distances (B, r, c) between sets, as rows of 0 and 1: `a` (B, r, d) and `b` (B, c, d)."""
    xp = namespace(a)
    return jaccard_from(
        matmul(a, b.mT), xp.sum(a, axis=2)[..., None] + xp.sum(b, axis=2)[:, None, :]
    )


def jaccard_from(shared: Array, both_sizes: Array) -> Array:
    union = both_sizes - shared
    return ratio(union - shared, union, if_empty=0.0)
