"""Points or ready distances, as one way to get any tile of a distance matrix."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .ops import batch_rows, lookup, put
from .placement import Array, namespace
from .tiles import Tiles, tiles_for


@dataclass(frozen=True, eq=False)
class Space:
    """`points` (B, n, d) under a `metric` of `Tiles`, or distances (B, n, n).

    Distances are right up to a constant factor, which no index depends on. Each object's `extra`
    (B, n), if there is one, adds to its distance from every other.
    """

    points: Array
    metric: str
    extra: Array = None

    @property
    def n(self) -> int:
        return int(self.points.shape[1])

    @property
    def d(self) -> int:
        return 1 if self.metric == "precomputed" else int(self.points.shape[2])

    def tiles(self, batch: int = 1) -> Tiles:
        """The fastest tiles for `batch` passes over all pairs."""
        return tiles_for(self.points, self.d, self.metric, batch * self.n**2)

    def rows(self, rows: slice) -> Space:
        extra = None if self.extra is None else batch_rows(self.extra, rows)
        return replace(self, points=batch_rows(self.points, rows), extra=extra)

    def subset(self, objects: Array) -> Space:
        """Some of the objects, in the order given."""
        points = of_objects(self.points, objects, square=self.metric == "precomputed")
        extra = None if self.extra is None else lookup(self.extra, objects, axis=1)
        return replace(self, points=points, extra=extra)

    def tile(self, rows: slice, cols: slice, tiles: Tiles) -> Array:
        """New distances (B, r, c). The objects `cols` are either all among the `rows`, or none."""
        if self.metric == "precomputed":
            tile = namespace(self.points).asarray(self.points[:, rows, cols], copy=True)
        else:
            tile = tiles.distances(self.points[:, rows, :], self.points[:, cols, :])
            if self.extra is None:
                return tile
            tile += self.extra[:, rows, None] + self.extra[:, None, cols]
        overlap = rows.start <= cols.start < rows.stop
        return without_self_pairs(tile, cols.start - rows.start) if overlap else tile

    def matrix(self) -> Array:
        """All distances (B, n, n), of objects few enough to be one tile."""
        everyone = slice(0, self.n)
        return self.tile(everyone, everyone, self.tiles(self.points.shape[0]))


def of_objects(values: Array, objects: Array, square: bool) -> Array:
    """Some objects' rows of `values` (B, n, d); of a `square` matrix, their columns too."""
    if not square:
        return lookup(values, objects, axis=1)
    parts = [values[b, ...][objects[:, None], objects[None, :]] for b in range(values.shape[0])]
    return parts[0][None, ...] if len(parts) == 1 else namespace(values).stack(parts)


def without_self_pairs(tiles: Array, first: int = 0) -> Array:
    """Our own `tiles` (B, r, c), with 0 wherever row `first` + j meets column j."""
    xp, (batch, _, cols) = namespace(tiles), tiles.shape
    diagonal = slice(first * cols, (first + cols) * cols, cols + 1)
    flat = put(xp.reshape(tiles, (batch, -1)), (slice(None), diagonal), 0.0)
    return xp.reshape(flat, tiles.shape)
