"""Kernels for `pair_gradients`."""

from __future__ import annotations

import numpy as np

from ..placement import Array
from .jit import kernel
from .lanes import lane_sum, load, spread, store, times_sign
from .panels import aligned_like, copy_columns, lanes_of

# So many features of a tile's columns, and of their gradients, stay in the second-level cache.
_FEATURES = 128
_STRIDE = 8


@kernel
def _pull(a: Array, b: Array, weights: Array, on_a: Array, on_b: Array) -> None:
    """Three rows at once, so that each of `b` is read and written a third as often."""
    (rows, cols), lanes = weights.shape, lanes_of(a)
    width, height = -(-cols // lanes) * lanes, min(len(a), _FEATURES)
    padded = aligned_like((rows + 2) * width, a).reshape(rows + 2, width)
    copy_columns(weights, 0, padded)
    others = aligned_like(height * width, a).reshape(height, width)
    opposite = aligned_like(height * width, a).reshape(height, width)
    for low in range(0, len(a), height):
        count = min(height, len(a) - low)
        copy_columns(b[low : low + count], 0, others)
        for i in range(0, rows, 3):
            i1, i2, first = min(i + 1, rows - 1), min(i + 2, rows - 1), 0
            # A tile on the diagonal has no weights left of it.
            while first < cols and padded[i, first] == padded[i1, first] == padded[i2, first] == 0:
                first += 1
            for c in range(count):
                x0, x1, x2 = a[low + c, i], a[low + c, i1], a[low + c, i2]
                p0 = p1 = p2 = spread(0, a)
                for j in range(first // lanes * lanes, width, lanes):
                    y, place = load(others, c * width + j), i * width + j
                    t0 = times_sign(load(padded, place), spread(x0, a) - y)
                    t1 = times_sign(load(padded, place + width), spread(x1, a) - y)
                    t2 = times_sign(load(padded, place + 2 * width), spread(x2, a) - y)
                    p0, p1, p2 = p0 + t0, p1 + t1, p2 + t2
                    store(opposite, c * width + j, load(opposite, c * width + j) - (t0 + t1 + t2))
                on_a[low + c, i2], on_a[low + c, i1] = lane_sum(p2), lane_sum(p1)
                on_a[low + c, i] = lane_sum(p0)
        copy_columns(opposite[:count], 0, on_b[low : low + count])
        opposite[:] = 0


def tile_gradients(a: Array, b: Array, weights: Array) -> tuple[Array, Array]:
    on_a, on_b = np.empty(a.shape, a.dtype), np.empty(b.shape, b.dtype)
    _pull(a, b, weights, on_a, on_b)
    return on_a, on_b


@kernel
def rank_balances(values: Array, ranked: Array) -> Array:
    balances, below, not_above = np.empty(len(values), np.int64), 0, 0
    for i, value in enumerate(values):
        if i == 0 or value > values[i - 1]:
            below = not_above
            while below + _STRIDE < len(ranked) and ranked[below + _STRIDE] < value:
                below += _STRIDE
            # A count has no branch to mispredict.
            for other in ranked[below : below + _STRIDE]:
                below += other < value
            not_above = below
            while not_above < len(ranked) and ranked[not_above] == value:
                not_above += 1
        balances[i] = below + not_above - len(ranked)
    return balances
