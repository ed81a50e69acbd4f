"""Points or ready distances, as one way to get any tile of a distance matrix."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .blocks import blocks
from .ops import at_least, batch_rows, join, lookup, put
from .placement import Array, namespace
from .tiles import KERNEL_METRICS, Tiles, tiles_for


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
    def array(self) -> Array:
        """An array with the device and dtype of the tiles."""
        return self.points

    @property
    def batch(self) -> int:
        return int(self.points.shape[0])

    @property
    def suits_kernels(self) -> bool:
        """Whether a kernel can take these distances from the points alone."""
        return self.metric in KERNEL_METRICS and self.extra is None

    @property
    def n(self) -> int:
        return int(self.points.shape[1])

    @property
    def d(self) -> int:
        return 1 if self.metric == "precomputed" else int(self.points.shape[2])

    def tiles(self, batch: int = 1) -> Tiles:
        """The fastest tiles for `batch` passes over all pairs."""
        return tiles_for(self.array, self.d, self.metric, batch * self.n**2)

    def rows(self, rows: slice) -> Space:
        extra = None if self.extra is None else batch_rows(self.extra, rows)
        return replace(self, points=batch_rows(self.points, rows), extra=extra)

    def subset(self, objects: Array) -> Space:
        """Some of the objects, in the order given."""
        extra = None if self.extra is None else lookup(self.extra, objects, axis=1)
        return replace(self, points=self._points_of(objects), extra=extra)

    def _points_of(self, objects: Array) -> Array:
        return of_objects(self.points, objects, square=self.metric == "precomputed")

    def tile(self, rows: slice, cols: slice, tiles: Tiles) -> Array:
        """New distances (B, r, c)."""
        tile = self._between(rows, cols, tiles)
        if self.extra is not None:
            tile += self.extra[:, rows, None] + self.extra[:, None, cols]
        elif self._is_zero_to_self:
            return tile
        overlap = cols.start < rows.stop and rows.start < cols.stop
        return without_self_pairs(tile, cols.start - rows.start) if overlap else tile

    @property
    def _is_zero_to_self(self) -> bool:
        return self.metric != "precomputed"

    def _between(self, rows: slice, cols: slice, tiles: Tiles) -> Array:
        if self.metric == "precomputed":
            return namespace(self.points).asarray(self.points[:, rows, cols], copy=True)
        return tiles.distances(self.points[:, rows, :], self.points[:, cols, :])

    def radius(self) -> Array:
        """The greatest distance (B,) from the first object."""
        xp, first = namespace(self.array), slice(0, 1)
        tiles = self.tiles(self.batch)
        parts = blocks(self.n - 1, self.batch * self.d, self.array)
        others = [slice(part.start + 1, part.stop + 1) for part in parts] if self.n > 1 else [first]
        ends = [xp.max(self.tile(first, cols, tiles), axis=2) for cols in others]
        return xp.max(join(ends, axis=1), axis=1)

    def matrix(self) -> Array:
        """All distances (B, n, n), of objects few enough to be one tile."""
        everyone = slice(0, self.n)
        return self.tile(everyone, everyone, self.tiles(self.batch))


@dataclass(frozen=True, eq=False, kw_only=True)
class CondensedSpace(Space):
    """Some `objects`, where `points` (1, pairs, 1) is the upper triangle for `total` of them."""

    total: int
    objects: Array

    @property
    def n(self) -> int:
        return int(self.objects.shape[0])

    def subset(self, objects: Array) -> Space:
        return replace(self, objects=lookup(self.objects, objects))

    def _between(self, rows: slice, cols: slice, tiles: Tiles) -> Array:
        xp, down, across = namespace(self.points), self.objects[rows], self.objects[cols]

        def start(i: Array) -> Array:
            """The place of the pair i < j, less j."""
            return i * (2 * self.total - 3 - i) // 2 - 1

        def gather(part: slice) -> Array:
            i = down[part][:, None]
            places = xp.where(i < across, start(i) + across, start(across) + i)
            # An object's pair with itself has no place, and reads a neighbour's.
            return lookup(self.points[0, :, 0], at_least(places, 0))

        parts = blocks(down.shape[0], 4 * across.shape[0], self.points)
        return join([gather(part) for part in parts])[None, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class MeasuredSpace(Space):
    """Data sets on the host. `points` lists them, dense or sparse, and each has its `measures`.

    Those give a tile from two runs of rows. Unless `threaded`, only the calling thread runs them.
    """

    measures: Sequence[Callable[[Any, Any], np.ndarray]]
    threaded: bool = True

    @property
    def array(self) -> Array:
        return np.empty(0)

    @property
    def batch(self) -> int:
        return len(self.points)

    @property
    def suits_kernels(self) -> bool:
        return False

    @property
    def n(self) -> int:
        return int(self.points[0].shape[0])

    @property
    def d(self) -> int:
        return 1

    def tiles(self, batch: int = 1) -> Tiles:
        tiles = super().tiles(batch)
        tiles.threaded = self.threaded
        return tiles

    def rows(self, rows: slice) -> Space:
        if self.batch == 1:
            return self
        return replace(self, points=self.points[rows], measures=self.measures[rows])

    def _points_of(self, objects: Array) -> Array:
        return [points[objects] for points in self.points]

    @property
    def _is_zero_to_self(self) -> bool:
        return False

    def _between(self, rows: slice, cols: slice, tiles: Tiles) -> Array:
        sets = zip(self.points, self.measures)
        return join([measure(points[rows], points[cols])[None, ...] for points, measure in sets])

    def tile(self, rows: slice, cols: slice, tiles: Tiles) -> Array:
        tile = super().tile(rows, cols, tiles)
        if not np.isfinite(tile).all():
            raise ValueError(
                f"metric={self.metric} gives NaN or inf for some pairs of objects, as several "
                "metrics do for two rows of zeros. Remove the objects that it is not defined for."
            )
        return tile


def of_objects(values: Array, objects: Array, square: bool) -> Array:
    """Some objects' rows of `values` (B, n, d); of a `square` matrix, their columns too."""
    if not square:
        return lookup(values, objects, axis=1)
    parts = [values[b, ...][objects[:, None], objects[None, :]] for b in range(values.shape[0])]
    return parts[0][None, ...] if len(parts) == 1 else namespace(values).stack(parts)


def without_self_pairs(tiles: Array, first: int = 0) -> Array:
    """Our own `tiles` (B, r, c), with 0 wherever row `first` + j meets column j."""
    xp, (batch, rows, cols) = namespace(tiles), tiles.shape
    start, last = max(0, -first), min(cols, rows - first) - 1
    diagonal = slice((first + start) * cols + start, (first + last) * cols + last + 1, cols + 1)
    flat = put(xp.reshape(tiles, (batch, -1)), (slice(None), diagonal), 0.0)
    return xp.reshape(flat, tiles.shape)
