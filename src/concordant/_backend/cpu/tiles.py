"""Kernels for `Tiles`."""

from __future__ import annotations

import numpy as np

from .. import tiles
from ..distances import cancellation_limit
from ..ops import contiguous
from ..placement import Array
from .distances import by_differences, finish_products
from .jit import kernel
from .lanes import SUBTRACTS_FOR_FREE
from .segments import add_rows

# Kernels are compiled on the promise that they meet no infinities.
_HUGE = 1e200


class Tiles(tiles.Tiles):
    few_features = 1024 if SUBTRACTS_FOR_FREE else 32
    sum_rows = staticmethod(add_rows)

    def _by_differences(self, a: Array, b: Array) -> Array:
        return by_differences(a, b, self.metric)

    def _by_product(
        self, a: Array, b: Array, x: Array, y: Array, x_norms: Array, y_norms: Array
    ) -> Array:
        products, limits, root = x @ y.mT, cancellation_limit(x_norms), self.metric == "euclidean"
        finish_products(contiguous(a), contiguous(b), x_norms, y_norms, limits, root, products)
        return products

    def least_means(self, tile: Array, codes: Array, sizes: Array, axis: int) -> Array:
        starts = np.searchsorted(codes[0], np.arange(sizes.shape[1] + 1)).astype(np.uint64)
        least = _least_down if axis == 1 else _least_across
        return least(contiguous(tile[0]), starts, 1 / sizes[0])[None, :]

    def cheapest_columns(
        self,
        squares: Array,
        own: Array,
        used: Array,
        penalties: Array,
        reach: tuple[Array, Array] | None,
    ) -> tuple[Array, Array]:
        batch, rows, cols = squares.shape
        by_row, by_col = reach or (np.ones((1, rows)), np.zeros((1, cols)))
        of_rows = [np.broadcast_to(x, (batch, rows)).copy() for x in (own, by_row)]
        of_cols = [np.broadcast_to(x, (batch, cols)).copy() for x in (used, penalties, by_col)]
        least, found = _find_cheapest(squares, *of_rows, *of_cols)
        return np.where(found < 0, np.inf, least), np.maximum(found, 0)


@kernel
def _least_down(tile: Array, starts: Array, weights: Array) -> Array:
    """For each column, the least weighted sum over a run of rows."""
    cols = tile.shape[1]
    least, sums = np.full(cols, _HUGE), np.zeros(cols)
    for run in range(len(weights)):
        for i in range(starts[run], starts[run + 1]):
            row = tile[i]
            for j in range(cols):
                sums[j] += row[j]
        weight = weights[run]
        for j in range(cols):
            least[j] = min(least[j], sums[j] * weight)
            sums[j] = 0
    return least


@kernel
def _least_across(tile: Array, starts: Array, weights: Array) -> Array:
    """For each row, the least weighted sum over a run of columns."""
    last = len(tile) - 1
    least = np.empty(last + 4)
    # Four rows share the cost of starting a run, which is most of the cost of a short one.
    for i in range(0, len(tile), 4):
        r0, r1, r2, r3 = (
            tile[i],
            tile[min(i + 1, last)],
            tile[min(i + 2, last)],
            tile[min(i + 3, last)],
        )
        m0 = m1 = m2 = m3 = _HUGE
        for run in range(len(weights)):
            s0 = s1 = s2 = s3 = 0.0
            for j in range(starts[run], starts[run + 1]):
                s0, s1, s2, s3 = s0 + r0[j], s1 + r1[j], s2 + r2[j], s3 + r3[j]
            w = weights[run]
            m0, m1, m2, m3 = min(m0, s0 * w), min(m1, s1 * w), min(m2, s2 * w), min(m3, s3 * w)
        least[i], least[i + 1], least[i + 2], least[i + 3] = m0, m1, m2, m3
    return least[: last + 1]


@kernel
def _find_cheapest(
    squares: Array, own: Array, by_row: Array, used: Array, penalties: Array, by_col: Array
) -> tuple[Array, Array]:
    least, found = np.empty(own.shape), np.empty(own.shape, np.int64)
    for n in range(len(squares)):
        extras, reaches = penalties[n], by_col[n]
        for i in range(squares.shape[1]):
            row, reach, best, where = squares[n, i], by_row[n, i], _HUGE, -1
            for j in range(len(row)):
                cost, scale = row[j] + extras[j], (reach + reaches[j]) ** 2
                if cost < best * scale and used[n, j] and j != own[n, i]:
                    best, where = cost / scale, j
            least[n, i], found[n, i] = best, where
    return least, found
