"""Reducing a tile of distances by cluster."""

from __future__ import annotations

import numpy as np

from .ops import arange, as_int, cast, matmul, put, widen
from .placement import Array, namespace, on_host
from .segments import segment_sum

_FEW_CLUSTERS = 32


def without_self_pairs(tiles: Array, first: int = 0) -> Array:
    """Our own `tiles` (B, r, c), with 0 wherever row `first` + j meets column j."""
    xp, (batch, _, cols) = namespace(tiles), tiles.shape
    diagonal = slice(first * cols, (first + cols) * cols, cols + 1)
    return xp.reshape(
        put(xp.reshape(tiles, (batch, -1)), (slice(None), diagonal), 0.0), tiles.shape
    )


def sum_rows_by_code(tiles: Array, codes: Array, size: int, kernel: bool = False) -> Array:
    """Add up the rows of `tiles` (B, r, c) by their `codes` (B, r), giving (B, size, c)."""
    if kernel:
        from .cpu.segments import add_rows

        sums = np.zeros((max(len(tiles), len(codes)), size, tiles.shape[2]))
        add_rows(np.ascontiguousarray(tiles), np.ascontiguousarray(codes), sums)
        return sums
    if size == 1 and not on_host(tiles):
        return namespace(tiles).sum(tiles, axis=1, keepdims=True)
    if size <= _FEW_CLUSTERS:
        return matmul(cast(arange(size, codes)[:, None] == codes[:, None, :], tiles.dtype), tiles)
    return segment_sum(tiles, codes, size)


def least_means(tile: Array, codes: Array, sizes: Array, axis: int, kernel: bool = False) -> Array:
    """Reduce an `axis` of one `tile` (1, r, c) to the least of its clusters' sums over their sizes.

    That axis has sorted `codes`, and its clusters have `sizes` (1, k) in the widest float.
    """
    if kernel:
        from .cpu.tile_reductions import least_across, least_down

        starts = np.searchsorted(codes[0], np.arange(sizes.shape[1] + 1)).astype(np.uint64)
        least = least_down if axis == 1 else least_across
        return least(np.ascontiguousarray(tile[0]), starts, 1 / sizes[0])[None, :]
    means = sum_rows_by_code(tile if axis == 1 else tile.mT, codes, sizes.shape[1])
    means /= cast(sizes, means.dtype)[..., None]
    return widen(namespace(means).min(means, axis=1))


def cheapest_columns(
    squares: Array,
    own: Array,
    used: Array,
    penalties: Array,
    reach: tuple[Array, Array] | None,
    kernel: bool = False,
) -> tuple[Array, Array]:
    """For each row of `squares` (B, r, c), the least cost and the column that has it.

    A cost is (square + the column's penalty) / (the row's reach + the column's)². Only `used`
    columns count, and not the row's `own`; if that leaves none, the cost is inf. The tile is
    overwritten.
    """
    xp, (batch, rows, cols) = namespace(squares), squares.shape
    if kernel:
        from .cpu.tile_reductions import find_cheapest

        by_row, by_col = reach or (np.ones((1, rows)), np.zeros((1, cols)))
        of_rows = [np.broadcast_to(x, (batch, rows)).copy() for x in (own, by_row)]
        of_cols = [np.broadcast_to(x, (batch, cols)).copy() for x in (used, penalties, by_col)]
        least, found = find_cheapest(squares, *of_rows, *of_cols)
        return np.where(found < 0, np.inf, least), np.maximum(found, 0)
    squares += xp.where(used, penalties, xp.inf)[:, None, :]
    if reach is not None:
        squares /= (reach[0][:, :, None] + reach[1][:, None, :]) ** 2
    costs = xp.where(own[..., None] == arange(cols, own), xp.inf, squares)
    return xp.min(costs, axis=2), as_int(xp.argmin(costs, axis=2))
