"""Tiles of distances between two sets of points."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from .blocks import block_size, blocks, map_blocks
from .ops import lookup, matmul, put, sum_of_squares
from .placement import Array, namespace, on_host
from .threads import Item, Outcome

# Up to this many features, differences are cheaper than a matrix product and its repairs.
_FEW_FEATURES = 3
_FEW_FEATURES_IN_KERNEL = 24


def tile_side(like: Array) -> int:
    """The most points along one side of a tile."""
    if on_host(like):
        return math.isqrt(8 * block_size(like))
    return math.isqrt(64 * block_size(like) // namespace(like).finfo(like.dtype).bits)


def cancellation_limit(squares: Array) -> Array:
    """A difference of such `squares` that comes out below this has lost too many digits."""
    return squares * (2.0**-3 if namespace(squares).finfo(squares.dtype).bits == 32 else 2.0**-14)


def _uses_product(d: int, metric: str, kernel: bool) -> bool:
    few = _FEW_FEATURES_IN_KERNEL if kernel else _FEW_FEATURES
    return metric in ("euclidean", "sqeuclidean") and d > few


def map_tiles(
    work: Callable[[Item], Outcome], items: Sequence[Item], points: Array, metric: str, kernel: bool
) -> list[Outcome]:
    """`map_blocks` for work on tiles of these points. Matrix products bring their own threads."""
    if _uses_product(points.shape[2], metric, kernel):
        return [work(item) for item in items]
    return map_blocks(work, items, points)


def distance_tile(a: Array, b: Array, metric: str, kernel: bool = False) -> Array:
    """Distances (B, r, c) between the points `a` (B, r, d) and `b` (B, c, d).

    `metric` is "euclidean", "sqeuclidean" or "manhattan". Every distance has a small relative
    error, wherever the points lie; equal points are at exactly 0.
    """
    root = metric == "euclidean"
    if metric == "manhattan":
        return manhattan_columns(a.mT, b.mT, kernel)
    if _uses_product(a.shape[2], metric, kernel):
        return _by_product(a, b, root, kernel)
    if kernel:
        return _by_kernel(a.mT, b.mT, squared=True, root=root)
    tiles = (a[:, :, None, 0] - b[:, None, :, 0]) ** 2
    for feature in range(1, a.shape[2]):
        tiles += (a[:, :, None, feature] - b[:, None, :, feature]) ** 2
    return namespace(a).sqrt(tiles) if root else tiles


def _by_kernel(a: np.ndarray, b: np.ndarray, squared: bool, root: bool) -> np.ndarray:
    """By differences, for points stored as columns."""
    from .cpu.tiles import fill_tiles

    tiles = np.empty((max(len(a), len(b)), a.shape[2], b.shape[2]), a.dtype)
    fill_tiles(np.ascontiguousarray(a), np.ascontiguousarray(b), squared, root, tiles)
    return tiles


def _by_product(a: Array, b: Array, root: bool, kernel: bool) -> Array:
    """‖x‖² + ‖y‖² − 2x·y about the mean of `a`, and then differences wherever that cancelled."""
    xp = namespace(a)
    centre = xp.mean(a, axis=1, keepdims=True)
    x, y = a - centre, b - centre
    x_norms, y_norms = sum_of_squares(x)[..., None], sum_of_squares(y)[..., None]
    limits = cancellation_limit(x_norms)
    if kernel:
        from .cpu.distances import finish_products

        tiles = x @ y.mT
        a, b = np.ascontiguousarray(a), np.ascontiguousarray(b)
        finish_products(a, b, x_norms[..., 0], y_norms[..., 0], limits[..., 0], root, tiles)
        return tiles
    # With the norms as two more features, the product is the only pass that writes the tile.
    left = xp.concat([-2 * x, x_norms, xp.ones_like(x_norms)], axis=2)
    right = xp.concat([y, xp.ones_like(y_norms), y_norms], axis=2)
    tiles = _repaired(matmul(left, right.mT), limits, a, b)
    return xp.sqrt(tiles) if root else tiles


def _repaired(tiles: Array, limits: Array, a: Array, b: Array) -> Array:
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
        return sum_of_squares(
            lookup(flat_a, i % flat_a.shape[0]) - lookup(flat_b, j % flat_b.shape[0])
        )

    exact = xp.concat([directly(cells[part]) for part in blocks(cells.shape[0], d, tiles)])
    return xp.reshape(put(xp.reshape(tiles, (-1,)), cancelled, exact), tiles.shape)


def manhattan_columns(a: Array, b: Array, kernel: bool = False) -> Array:
    """Distances (B, r, c) between points stored as columns: `a` (B, d, r) and `b` (B, d, c)."""
    if kernel:
        return _by_kernel(a, b, squared=False, root=False)
    shape = max(a.shape[0], b.shape[0]), a.shape[2], b.shape[2]
    xp = namespace(a)
    tiles = xp.zeros(shape, dtype=a.dtype, device=a.device)
    for features in blocks(a.shape[1], shape[0] * shape[1] * shape[2], a):
        gaps = xp.abs(a[:, features, :, None] - b[:, features, None, :])
        tiles += gaps[:, 0, ...] if gaps.shape[1] == 1 else xp.sum(gaps, axis=1)
    return tiles
