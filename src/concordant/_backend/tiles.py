"""Tiles of distances between two sets of points, and their reductions by cluster."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from .blocks import block_size, map_blocks
from .distances import (
    cancellation_limit,
    chebyshev_or_hamming,
    jaccard,
    manhattan_columns,
    repaired,
)
from .ops import arange, as_int, cast, matmul, squared_norms
from .placement import Array, namespace, on_host, widen
from .routes import fastest
from .segments import add_rows
from .threads import Item, Outcome

# Kernels take these distances. For the others, the host's only reduce the tiles.
KERNEL_METRICS = ("euclidean", "sqeuclidean", "manhattan")
# A card's kernel takes any more features as it takes these.
MANY_FEATURES = 40


def tile_side(like: Array) -> int:
    """The most points along one side of a tile."""
    if on_host(like):
        return math.isqrt(8 * block_size(like))
    return math.isqrt(64 * block_size(like) // namespace(like).finfo(like.dtype).bits)


def tiles_for(like: Array, d: int, metric: str, pairs: int) -> Tiles:
    """The fastest tiles for a pass over so many pairs of points with `d` features."""
    pairs = pairs if metric in KERNEL_METRICS or on_host(like) else 0
    return fastest(Tiles, like, pairs, d, (metric,))(d, metric)


class Tiles:
    """Tiles of points with `d` features.

    The metric is one of `KERNEL_METRICS`, "chebyshev", "hamming" or, for 0 and 1, "jaccard".
    """

    # Up to this many features, differences are cheaper than a matrix product and its repairs.
    few_features = 3
    sum_rows = staticmethod(add_rows)

    def __init__(self, d: int, metric: str) -> None:
        self.metric = metric
        self.uses_product = metric in ("euclidean", "sqeuclidean") and d > self.few_features
        # Matrix products bring their own threads.
        self.threaded = not (self.uses_product or metric == "jaccard")

    def map(
        self, work: Callable[[Item], Outcome], items: Sequence[Item], like: Array
    ) -> list[Outcome]:
        """`map_blocks` for work on tiles."""
        return map_blocks(work, items, like) if self.threaded else list(map(work, items))

    def distances(self, a: Array, b: Array) -> Array:
        """New distances (B, r, c) between the points `a` (B, r, d) and `b` (B, c, d).

        Each has a small relative error, wherever the points lie; equal points are at exactly 0.
        """
        if self.metric == "jaccard":
            return jaccard(a, b)
        if self.metric not in KERNEL_METRICS:
            return chebyshev_or_hamming(a, b, self.metric)
        if not self.uses_product:
            return self._by_differences(a.mT, b.mT)
        centre = namespace(a).mean(a, axis=1, keepdims=True)
        x, y = a - centre, b - centre
        return self._by_product(a, b, x, y, squared_norms(x), squared_norms(y))

    def _by_differences(self, a: Array, b: Array) -> Array:
        if self.metric == "manhattan":
            return manhattan_columns(a, b)
        tiles = (a[:, 0, :, None] - b[:, 0, None, :]) ** 2
        for feature in range(1, a.shape[1]):
            tiles += (a[:, feature, :, None] - b[:, feature, None, :]) ** 2
        return self._from_squares(tiles)

    def _by_product(
        self, a: Array, b: Array, x: Array, y: Array, x_norms: Array, y_norms: Array
    ) -> Array:
        """‖x‖² + ‖y‖² − 2x·y of the centred points, and differences wherever that cancelled."""
        xp, x_norms, y_norms = namespace(a), x_norms[..., None], y_norms[..., None]
        # With the norms as two more features, the product is the only pass that writes the tile.
        left = xp.concat([-2 * x, x_norms, xp.ones_like(x_norms)], axis=2)
        right = xp.concat([y, xp.ones_like(y_norms), y_norms], axis=2)
        squares = repaired(matmul(left, right.mT), cancellation_limit(x_norms), a, b)
        return self._from_squares(squares)

    def _from_squares(self, squares: Array) -> Array:
        return namespace(squares).sqrt(squares) if self.metric == "euclidean" else squares

    def least_means(self, tile: Array, codes: Array, sizes: Array, axis: int) -> Array:
        """Reduce an `axis` of one `tile` (1, r, c) to the least mean over a cluster.

        That axis has sorted `codes`, and its clusters have `sizes` (1, k) in the widest float.
        """
        means = self.sum_rows(tile if axis == 1 else tile.mT, codes, sizes.shape[1])
        means /= cast(sizes, means.dtype)[..., None]
        return widen(namespace(means).min(means, axis=1))

    def cheapest_columns(
        self,
        squares: Array,
        own: Array,
        used: Array,
        penalties: Array,
        reach: tuple[Array, Array] | None,
    ) -> tuple[Array, Array]:
        """For each row of `squares` (B, r, c), the least cost and the column that has it.

        A cost is (square + the column's penalty) / (the row's reach + the column's)². Only `used`
        columns count, and not the row's `own`; if that leaves none, the cost is inf. The tile is
        overwritten.
        """
        xp = namespace(squares)
        squares += xp.where(used, penalties, xp.inf)[:, None, :]
        if reach is not None:
            squares /= (reach[0][:, :, None] + reach[1][:, None, :]) ** 2
        costs = xp.where(own[..., None] == arange(squares.shape[2], own), xp.inf, squares)
        return xp.min(costs, axis=2), as_int(xp.argmin(costs, axis=2))
