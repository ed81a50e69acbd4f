"""Each query's least distances, and whose they are.

Distances tie if they agree to `TIE_BITS` binary digits. That is far more than float32 has, and
fewer than survive a sum in float64 in whatever order, so every backend sees the same ties.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from .blocks import steps_of
from .ops import arange, at_most, cast, join, least_places, lookup_rows
from .placement import Array, namespace, on_host
from .routes import fastest
from .space import Space
from .threads import split
from .tiles import MANY_FEATURES, tile_side

if TYPE_CHECKING:
    from .._core.job import Job

TIE_BITS = 32
# The longest lists that the registers of a card's kernel hold.
SHORT_LISTS = 32, 64
_HUGE = 2.0**1000
_TILE_ASPECT = 4


class Lists(NamedTuple):
    """For each query, `distances` and `indices` (q, m): nearest first, ties to the lower index."""

    distances: Array
    indices: Array

    def at(self, places: Array) -> Lists:
        return Lists(*(lookup_rows(x, places) for x in self))

    def first(self, count: int) -> Lists:
        return Lists(self.distances[:, :count], self.indices[:, :count])

    def in_order(self) -> Lists:
        xp = namespace(self.indices)
        by_index = self.at(xp.argsort(self.indices, axis=1, stable=False))
        return by_index.at(xp.argsort(tie_keys(by_index.distances), axis=1, stable=True))


def joined(parts: list[Lists], axis: int = 0) -> Lists:
    return Lists(*(join(arrays, axis) for arrays in zip(*parts)))


def merged(lists: Lists | None, more: Lists, count: int) -> Lists:
    both = (more if lists is None else joined([lists, more], axis=1)).in_order()
    return both.first(min(count, both.indices.shape[1]))


def tie_keys(distances: Array) -> Array:
    """Rounded to `TIE_BITS`, by Veltkamp's splitting."""
    if distances.dtype == namespace(distances).float32:
        return distances
    distances = at_most(distances, _HUGE)
    scaled = distances * (2.0 ** (53 - TIE_BITS) + 1)
    return scaled - (scaled - distances)


def nearest(space: Space, queries: slice, n: int, count: int, job: Job) -> Lists:
    """Of the first n objects of a single data set, the `count` nearest to each of the `queries`."""
    slots = next((length for length in SHORT_LISTS if count <= length), None)
    suits = space.suits_kernels and (slots or on_host(space.array))
    pairs = (queries.stop - queries.start) * n if suits else 0
    variant = space.metric, min(space.d, MANY_FEATURES), slots
    return fastest(find_nearest, space.array, pairs, space.d, variant)(
        space, queries, n, count, job
    )


def find_nearest(space: Space, queries: slice, n: int, count: int, job: Job) -> Lists:
    like, tiles, side = space.array, space.tiles(), tile_side(space.array)
    # Wide tiles need fewer merges, but each side's points are copied.
    widest = max(count, min(_TILE_ASPECT * side, side**2 // space.d))
    columns, length = split(n, math.ceil(n / widest)), queries.stop - queries.start
    strips = split(length, math.ceil(length * max(min(n, widest), space.d) / side**2))

    def search(strip: slice) -> Lists:
        rows, lists = slice(queries.start + strip.start, queries.start + strip.stop), None
        for cols in columns:
            found = _least(space.tile(rows, cols, tiles)[0, ...], count)
            lists = merged(lists, found._replace(indices=found.indices + cols.start), count)
        assert lists is not None
        return lists

    parts: list[Lists] = []
    for step in job.track(steps_of(strips, like), "Neighbours"):
        parts += tiles.map(search, step, like)
    return joined(parts)


def _least(tile: Array, count: int) -> Lists:
    """At least the `count` nearest of each row, in no particular order."""
    xp, width = namespace(tile), tile.shape[1]
    places = least_places(tile, min(count + 1, width))
    distances = lookup_rows(tile, places)
    if count + 1 >= width:
        return Lists(distances, places)
    keys = xp.sort(tie_keys(distances), axis=1, stable=False)
    if not bool(xp.any(keys[:, -2] == keys[:, -1])):
        return Lists(distances, places)
    # The nearer come first, then those that tie for the last place, each by their index.
    sides = xp.sign(tie_keys(tile) - keys[:, -2:-1])
    places = least_places(cast(sides, xp.int32) * width + arange(width, tile, xp.int32), count)
    return Lists(lookup_rows(tile, places), places)
