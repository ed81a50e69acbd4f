"""What the quadratic indices want to know of the distances, and one tile's share of it.

own (B, n)      an object's summed distance to its own cluster
nearest (B, n)  its least mean distance to another cluster
closest (B,)    the least distance between two clusters
widest (B,)     the greatest distance within one
sum (B,)        of the excess, distance / typical distance − 1, over all pairs
squares (B,)    of its square
inside (B,)     of the excess over the pairs within clusters
"""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

from .ops import arange, at_least, cast, squared_norms, total
from .placement import Array, namespace, widen
from .routes import fastest
from .space import Space, without_self_pairs
from .threads import split
from .tiles import MANY_FEATURES, Tiles

MEANS, EXTREMES, SPREAD = "mean distances", "extreme distances", "spread of distances"

# The statistics of each need, and how those of two tiles or two workers merge.
GATHERED = {
    MEANS: {"own": "sum", "nearest": "min"},
    EXTREMES: {"closest": "min", "widest": "max"},
    SPREAD: {"sum": "sum", "squares": "sum", "inside": "sum"},
}
_OBJECTS_SAMPLED = 32
_LEAST_SHARE = 2.0**-20

Statistics = dict[str, Array]


class Block(NamedTuple):
    """A run of objects, their `codes` (B, r) counted from 0, and their clusters' `sizes` (B, k).

    `large` numbers the cluster that it is a piece of, and is None for whole clusters.
    """

    objects: slice
    codes: Array
    sizes: Array
    place: int = 0
    large: int | None = None

    def shares_cluster(self, other: Block) -> bool:
        return self.large is not None and self.large == other.large


def _typical_distance(space: Space) -> Array:
    """About the mean distance (B, 1, 1). Sums taken around it do not cancel in the variance."""
    count = min(space.n, _OBJECTS_SAMPLED)
    tile = space.subset(arange(count, space.array) * (space.n // count)).matrix()
    mean = cast(total(tile) / max(1, count * (count - 1)), tile.dtype)
    xp = namespace(mean)
    if count < space.n:  # Relative to the sample, the square of an outlier could overflow.
        mean = xp.maximum(mean, space.radius() * _LEAST_SHARE)
    return xp.where(mean > 0, mean, 1.0)[:, None, None]


def tiler_for(space: Space, needs: Collection[str], tiles: Tiles) -> Tiler:
    """The fastest tiler for one data set of many tiles, whose objects are sorted by cluster."""
    pairs = space.n**2 if space.suits_kernels else 0
    wanted = tuple(need for need in GATHERED if need in needs)
    variant = space.metric, min(space.d, MANY_FEATURES), wanted
    return fastest(Tiler, space.array, pairs, space.d, variant)(space, needs, tiles)


class Tiler:
    """Reduces one tile to its statistics. On the host, several threads do so at once."""

    def __init__(self, space: Space, needs: Collection[str], tiles: Tiles) -> None:
        self.space, self.needs, self.tiles = space, needs, tiles
        self.typical: Array = _typical_distance(space) if SPREAD in needs else None
        # In one order for all workers.
        wanted = [GATHERED[need] for need in GATHERED if need in needs]
        self.merges = {name: how for merges in wanted for name, how in merges.items()}

    def strips(self, side: int, workers: int) -> list[slice]:
        """Runs of objects to set against all; none, if the upper triangle's tiles are cheaper."""
        n = self.space.n
        return split(n, math.ceil(n * n / side**2)) if self.space.metric == "precomputed" else []

    def within(self, block: Block, cols: slice) -> Statistics:
        """The statistics of the objects `cols`, which are in the `block`, against all of it."""
        tile = self.space.tile(block.objects, cols, self.tiles)
        xp, first, size = namespace(tile), cols.start - block.objects.start, block.sizes.shape[1]
        codes = block.codes[:, None, first : first + tile.shape[2]]
        found: Statistics = {}
        if MEANS in self.needs:
            sums = widen(self.tiles.sum_rows(tile, block.codes, size))
            is_own, sizes = arange(size, codes)[:, None] == codes, block.sizes[..., None]
            means = xp.where(is_own | (sizes == 0), xp.inf, sums / at_least(sizes, 1.0))
            found["own"] = xp.sum(xp.where(is_own, sums, 0.0), axis=1)
            found["nearest"] = xp.min(means, axis=1)
        if EXTREMES in self.needs or SPREAD in self.needs:
            together = block.codes[:, :, None] == codes
        if EXTREMES in self.needs:
            found["closest"] = widen(xp.min(xp.where(together, xp.inf, tile), axis=(1, 2)))
            found["widest"] = widen(xp.max(tile * cast(together, tile.dtype), axis=(1, 2)))
        if SPREAD in self.needs:
            excess = without_self_pairs(self._excess(tile), first)
            # Over all the block's columns, each pair comes up twice.
            found["sum"] = total(xp.sum(excess, axis=2)) / 2
            found["squares"] = total(squared_norms(excess)) / 2
            found["inside"] = total(xp.sum(excess * cast(together, tile.dtype), axis=2)) / 2
        # Labelings of one data set share some of these.
        batch = max(tile.shape[0], codes.shape[0])
        return {name: xp.broadcast_to(x, (batch, *x.shape[1:])) for name, x in found.items()}

    def across(self, rows: Block, cols: Block) -> Statistics:
        """The statistics of two blocks of one labeling.

        For `MEANS`, each side's objects get their least mean distance to a cluster of the other:
        for a piece of a large cluster, that piece's part of the mean.
        """
        if rows is cols:
            return self.within(rows, rows.objects)
        tile = self.space.tile(rows.objects, cols.objects, self.tiles)
        xp, together = namespace(tile), rows.shares_cluster(cols)
        found: Statistics = {}
        if MEANS in self.needs:
            found["rows"] = self.tiles.least_means(tile, cols.codes, cols.sizes, 2)
            found["cols"] = self.tiles.least_means(tile, rows.codes, rows.sizes, 1)
        if EXTREMES in self.needs:
            name, extreme = ("widest", xp.max) if together else ("closest", xp.min)
            found[name] = widen(extreme(tile, axis=(1, 2)))
        if SPREAD in self.needs:
            excess = self._excess(tile)
            found["sum"] = total(xp.sum(excess, axis=2))
            found["squares"] = total(squared_norms(excess))
            if together:
                found["inside"] = found["sum"]
        return found

    def _excess(self, tile: Array) -> Array:
        """In place, so it has to be a tile's last use."""
        tile -= self.typical
        tile *= 1 / self.typical
        return tile
