"""Kernel for `pair_gradients`."""

from __future__ import annotations

import numpy as np

from ..placement import Array
from .jit import kernel

# This many rows of weights stay in the fastest cache while all the coordinates pass by.
_BAND = 16


@kernel
def _pull(a: Array, b: Array, weights: Array, on_a: Array, on_b: Array) -> None:
    zero = weights.dtype.type(0)
    for top in range(0, a.shape[1], _BAND):
        for c in range(len(a)):
            others, opposite = b[c], on_b[c]
            for i in range(top, min(top + _BAND, a.shape[1])):
                x, row, pull = a[c, i], weights[i], zero
                for j in range(len(others)):
                    weight, y = row[j], others[j]
                    term = (weight if x > y else zero) - (weight if x < y else zero)
                    pull += term
                    opposite[j] -= term
                on_a[c, i] = pull


def tile_gradients(a: Array, b: Array, weights: Array) -> tuple[Array, Array]:
    on_a, on_b = np.zeros(a.shape, a.dtype), np.zeros(b.shape, b.dtype)
    _pull(*map(np.ascontiguousarray, (a, b, weights)), on_a, on_b)
    return on_a, on_b
