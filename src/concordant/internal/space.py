"""The five metrics, as one way to get any tile of a distance matrix."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._backend.blocks import blocks, map_blocks
from .._backend.distances import distance_tile
from .._backend.ops import batch_rows, cast, put, sum_of_squares, widen
from .._backend.placement import Array, namespace
from .._backend.tile_reductions import without_self_pairs
from .._inputs.clustering import Clustering
from .._inputs.features import Features
from .._subject import shared


@dataclass(frozen=True, eq=False)
class Space:
    """`points` (B, n, d) under a `metric` of `distance_tile`, or distances (B, n, n).

    Distances are right up to a constant factor, which no index depends on. Each object's `extra`
    (B, n), if there is one, adds to its distance from every other.
    """

    points: Array
    metric: str
    extra: Array = None

    @property
    def d(self) -> int:
        return 1 if self.metric == "precomputed" else int(self.points.shape[2])

    def rows(self, rows: slice) -> Space:
        extra = None if self.extra is None else batch_rows(self.extra, rows)
        return replace(self, points=batch_rows(self.points, rows), extra=extra)

    def subset(self, objects: Array) -> Space:
        """Some of the objects, in the order given."""
        points = Features(self.points).subset(objects, self.metric == "precomputed").values
        extra = None if self.extra is None else namespace(objects).take(self.extra, objects, axis=1)
        return replace(self, points=points, extra=extra)

    def tile(self, rows: slice, cols: slice, kernel: bool) -> Array:
        """New distances (B, r, c). The objects `cols` are either all among the `rows`, or none."""
        if self.metric == "precomputed":
            tile = namespace(self.points).asarray(self.points[:, rows, cols], copy=True)
        else:
            tile = distance_tile(
                self.points[:, rows, :], self.points[:, cols, :], self.metric, kernel
            )
            if self.extra is None:
                return tile
            tile += self.extra[:, rows, None] + self.extra[:, None, cols]
        overlap = rows.start <= cols.start < rows.stop
        return without_self_pairs(tile, cols.start - rows.start) if overlap else tile


@shared
def space_of(clustering: Clustering) -> Space:
    if clustering.metric == "cosine":
        return _on_sphere(clustering.data)
    return Space(clustering.data.values, clustering.metric)


def _on_sphere(features: Features) -> Space:
    """Twice the cosine distance is the squared distance between rows of unit length.

    A row of zeros is at cosine distance 1 from all others, as in scikit-learn.
    """
    values, xp = features.values, namespace(features.values)

    def directions(objects: slice) -> tuple[Array, Array]:
        block = widen(values[:, objects, :])
        block = block if features.origin is None else block + features.origin
        # Dividing by the largest entry first makes proportional rows equal, and their squares safe.
        largest = xp.max(xp.abs(block), axis=2, keepdims=True)
        is_zero = largest == 0
        block = block / xp.where(is_zero, 1.0, largest)
        block /= xp.where(is_zero, 1.0, xp.sqrt(sum_of_squares(block))[..., None])
        return block, is_zero[..., 0]

    # Relative to one of them, nearly parallel rows keep their digits in working precision.
    reference = directions(slice(0, 1))[0]
    points = xp.empty(values.shape, dtype=values.dtype, device=values.device)

    def fill(objects: slice) -> Array:
        nonlocal points
        block, is_zero = directions(objects)
        points = put(points, (slice(None), objects, ...), cast(block - reference, values.dtype))
        return is_zero

    parts = blocks(features.n, features.batch * features.d, values)
    is_zero = xp.concat(map_blocks(fill, parts, values), axis=1)
    extra = cast(is_zero, values.dtype) if bool(xp.any(is_zero)) else None
    return Space(points, "sqeuclidean", extra)
