"""The search, tile by tile, for the cluster that comes closest to a point or to another cluster."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .._backend.blocks import steps_of
from .._backend.ops import arange, at_least, join, ratio, wait
from .._backend.placement import Array, namespace
from .._backend.threads import split
from .._backend.tiles import Tiles, tile_side, tiles_for
from .._core.job import Job

# Below any spread that the data can have beside the largest, and yet safe to square and divide by.
_LEAST_REACH = 2.0**-400


class Grid(NamedTuple):
    """Squared distances from points to centres: `squares(rows)` has a tile for each of `cols`."""

    tiles: Tiles
    rows: list[slice]
    cols: list[slice]
    squares: Callable[[slice], Iterator[Array]]


def dense_grid(points: Callable[[slice], Array], m: int, centres: Array) -> Grid:
    batch, size, d = centres.shape
    tiles = tiles_for(centres, d, "sqeuclidean", batch * m * size)
    side = max(1, tile_side(centres) // 2)
    col_parts = split(size, math.ceil(size / side))
    row_parts = split(m, math.ceil(m * batch * min(max(size, d), side) / side**2))

    def squares(rows: slice) -> Iterator[Array]:
        block = points(rows)
        return (tiles.distances(block, centres[:, cols, :]) for cols in col_parts)

    return Grid(tiles, row_parts, col_parts, squares)


def reach_of(spreads: Array) -> Array:
    """Spreads (B, k) of float64, or None, as units of distance that are never 0."""
    if spreads is None:
        return None
    largest = namespace(spreads).max(spreads, axis=1, keepdims=True)
    return at_least(ratio(spreads, largest, if_empty=1.0), _LEAST_REACH)


def rivals_of_centres(centres: Array, used: Array, job: Job, spreads: Array = None) -> Array:
    """For each centre, the nearest other `used` one (B, k); in units of the two's `spreads`."""
    xp, size = namespace(centres), centres.shape[1]
    own, penalties = arange(size, centres)[None, :], xp.zeros_like(centres[..., 0])
    grid = dense_grid(lambda rows: centres[:, rows, :], size, centres)
    return cheapest(grid, own, used, penalties, reach_of(spreads), job)[1]


def cheapest(
    grid: Grid, own: Array, used: Array, penalties: Array, reach: Array, job: Job
) -> tuple[Array, Array]:
    """`cheapest_columns` of a whole grid: each row's least cost, and the column that has it."""
    xp = namespace(penalties)

    def search(rows: slice) -> tuple[Array, Array]:
        least, rivals = None, None
        for cols, squares in zip(grid.cols, grid.squares(rows)):
            costs, found = grid.tiles.cheapest_columns(
                squares,
                own[:, rows] - cols.start,
                used[:, cols],
                penalties[:, cols],
                None if reach is None else (reach[:, rows], reach[:, cols]),
            )
            rivals = found if least is None else xp.where(costs < least, found + cols.start, rivals)
            least = costs if least is None else xp.minimum(costs, least)
        return least, rivals

    steps = steps_of(grid.rows, penalties)
    found: list[tuple[Array, Array]] = []
    for step in job.track(steps, "Centroids"):
        found += grid.tiles.map(search, step, penalties)
        if len(steps) > 1:
            wait(found[-1][1])
    costs, columns = zip(*found)
    return join(costs, axis=1), join(columns, axis=1)
