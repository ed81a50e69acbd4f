"""Kernel for `pair_gradients`."""

from __future__ import annotations

import numpy as np

from ..placement import Array
from .jit import kernel

# This many rows of weights stay in the fastest cache while all the coordinates pass by.
_BAND = 16
_ROWS = 4


@kernel
def _term(x: float, y: float, weight: float) -> float:
    zero = weight - weight
    return (weight if x > y else zero) - (weight if x < y else zero)


@kernel
def _pull(a: Array, b: Array, weights: Array, on_a: Array, on_b: Array) -> None:
    """Four rows at once, so that each of `b` is read and written a quarter as often."""
    zero = weights.dtype.type(0)
    for top in range(0, a.shape[1], _BAND):
        # A tile on the diagonal has no weights left of it.
        first = 0
        while (
            first + _BAND < b.shape[1]
            and not weights[top : top + _BAND, first : first + _BAND].any()
        ):
            first += _BAND
        for c in range(len(a)):
            others, opposite = b[c, first:], on_b[c, first:]
            for i in range(top, min(top + _BAND, a.shape[1]), _ROWS):
                x0, x1, x2, x3 = a[c, i], a[c, i + 1], a[c, i + 2], a[c, i + 3]
                w0, w1 = weights[i, first:], weights[i + 1, first:]
                w2, w3 = weights[i + 2, first:], weights[i + 3, first:]
                p0 = p1 = p2 = p3 = zero
                for j in range(len(others)):
                    y = others[j]
                    t0, t1 = _term(x0, y, w0[j]), _term(x1, y, w1[j])
                    t2, t3 = _term(x2, y, w2[j]), _term(x3, y, w3[j])
                    p0, p1, p2, p3 = p0 + t0, p1 + t1, p2 + t2, p3 + t3
                    opposite[j] -= (t0 + t1) + (t2 + t3)
                on_a[c, i], on_a[c, i + 1], on_a[c, i + 2], on_a[c, i + 3] = p0, p1, p2, p3


def tile_gradients(a: Array, b: Array, weights: Array) -> tuple[Array, Array]:
    rows = a.shape[1]
    if spare := -rows % _ROWS:
        a, weights = np.pad(a, [(0, 0), (0, spare)]), np.pad(weights, [(0, spare), (0, 0)])
    on_a, on_b = np.zeros(a.shape, a.dtype), np.zeros(b.shape, b.dtype)
    _pull(*map(np.ascontiguousarray, (a, b, weights)), on_a, on_b)
    return on_a[:, :rows], on_b
