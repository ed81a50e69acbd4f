"""The search, tile by tile, for the cluster that comes closest to a point or to another cluster.

It only chooses. Its callers then measure the one distance that matters, in full precision.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from .._backend.blocks import steps_of
from .._backend.ops import arange, at_least, epsilon, join, ratio, wait
from .._backend.placement import Array, namespace
from .._backend.threads import split
from .._backend.tiles import tile_side, tiles_for
from .._core.job import Job
from .moments import Moments


def rivals_of_points(moments: Moments, variances: Array, job: Job) -> Array:
    """For each point, the other cluster (B, n) at the least mean squared distance."""
    codes, used = moments.clusters.codes, moments.clusters.sizes > 0

    def points(objects: slice) -> Array:
        return moments.data.block(objects) - moments.origin

    return _search(points, codes, moments.centroids(), used, variances, None, job)


def rivals_of_centres(centres: Array, used: Array, job: Job, spreads: Array = None) -> Array:
    """For each centre, the nearest other `used` one (B, k); in units of the two's `spreads`."""
    xp, reach = namespace(centres), None
    if spreads is not None:
        # The floor keeps distances in order where there is no spread at all.
        relative = ratio(spreads, xp.max(spreads, axis=1, keepdims=True), if_empty=0.0)
        reach = at_least(relative, epsilon(spreads))
    own, penalties = arange(centres.shape[1], centres)[None, :], xp.zeros_like(centres[..., 0])
    return _search(lambda rows: centres[:, rows, :], own, centres, used, penalties, reach, job)


def _search(
    points: Callable[[slice], Array],
    own: Array,
    centres: Array,
    used: Array,
    penalties: Array,
    reach: Array,
    job: Job,
) -> Array:
    """`cheapest_columns` of all squared distances from the `points` to the `centres`."""
    xp, (batch, size, d), m = namespace(centres), centres.shape, own.shape[1]
    tiles = tiles_for(centres, d, "sqeuclidean", batch * m * size)
    side = max(1, tile_side(centres) // 2)
    col_parts = split(size, math.ceil(size / side))
    row_parts = split(m, math.ceil(m * batch * min(max(size, d), side) / side**2))

    def search(rows: slice) -> Array:
        block, least, rivals = points(rows), None, None
        for cols in col_parts:
            costs, found = tiles.cheapest_columns(
                tiles.distances(block, centres[:, cols, :]),
                own[:, rows] - cols.start,
                used[:, cols],
                penalties[:, cols],
                None if reach is None else (reach[:, rows], reach[:, cols]),
            )
            rivals = found if least is None else xp.where(costs < least, found + cols.start, rivals)
            least = costs if least is None else xp.minimum(costs, least)
        return rivals

    steps = steps_of(row_parts, centres)
    found: list[Array] = []
    for step in job.track(steps, "Centroids"):
        found += tiles.map(search, step, centres)
        if len(steps) > 1:
            wait(found[-1])
    return join(found, axis=1)
