"""Centroids and the spread about them, and the search for the nearest other centroid."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from .._backend.blocks import blocks, map_blocks, wants_kernel
from .._backend.deviations import deviation_sums, squared_residuals
from .._backend.distances import distance_tile, squared_norms, tile_side, uses_product
from .._backend.job import Job
from .._backend.ops import arange, as_int, at_least, join, lookup_rows, total, wait, widen
from .._backend.placement import Array, namespace
from .._backend.segments import segment_max, segment_sum
from .._backend.threads import split, thread_count
from .._inputs.clustering import Clustering
from .._subject import shared
from .clusters import Clusters, clusters_of


@dataclass(eq=False)
class Moments:
    """The first two moments of each cluster of `points` (B, n, d).

    A centroid is held as one of the cluster's own points, its anchor, plus an offset. No digits
    are lost to a shift of the data, and equal points have a spread of exactly 0.
    """

    points: Array
    clusters: Clusters

    @cached_property
    def anchors(self) -> Array:
        codes = self.clusters.codes
        members = segment_max(arange(codes.shape[1], codes)[None, :], codes, self.clusters.size)
        return lookup_rows(self.points, members)

    @cached_property
    def offsets(self) -> Array:
        sums = deviation_sums(self.points, self.clusters.codes, self.anchors)
        sums /= at_least(widen(self.clusters.sizes), 1.0)[..., None]
        return sums

    @cached_property
    def origin(self) -> Array:
        """A point (B, 1, d) among the data."""
        return widen(self.points[:, :1, :])

    @cached_property
    def centroids(self) -> Array:
        """(B, k, d), relative to `origin`."""
        centroids = self.anchors - self.origin
        centroids += self.offsets
        return centroids

    @cached_property
    def residuals(self) -> Array:
        """Each point's squared distance (B, n) to its centroid."""
        return self.squares_to(self.clusters.codes)

    @cached_property
    def within(self) -> Array:
        return total(self.residuals)

    @cached_property
    def between(self) -> Array:
        xp, centroids = namespace(self.points), self.centroids
        sizes, (batch, size, d) = widen(self.clusters.sizes), centroids.shape
        shares, parts = sizes[..., None] / self.points.shape[1], blocks(size, batch * d, sizes)
        mean = sum(xp.sum(shares[:, p, :] * centroids[:, p, :], axis=1) for p in parts)
        squares = [squared_norms(centroids[:, p, :] - mean[:, None, :]) for p in parts]
        return total(sizes * join(squares, axis=1))

    @property
    def coincide(self) -> Array:
        """Whether (B,) all points are equal."""
        return self.within + self.between == 0

    def cluster_means(self, values: Array) -> Array:
        """The mean (B, k) of `values` (B, n) in each cluster."""
        sums = segment_sum(values, self.clusters.codes, self.clusters.size)
        return sums / at_least(widen(self.clusters.sizes), 1.0)

    def squares_to(self, codes: Array) -> Array:
        """Each point's squared distance (B, n) to the centroid that `codes` names for it."""
        return squared_residuals(self.points, codes, self.anchors, self.offsets)

    def squared_gaps(self, others: Array) -> Array:
        """Each centroid's squared distance (B, k) to the one that `others` names for it."""
        batch, size, d = self.anchors.shape

        def gaps(part: slice) -> Array:
            anchors, offsets = (
                lookup_rows(x, others[:, part]) for x in (self.anchors, self.offsets)
            )
            return squared_norms(
                (widen(self.anchors[:, part, :]) - anchors) + (self.offsets[:, part, :] - offsets)
            )

        return join([gaps(part) for part in blocks(size, batch * d, others)], axis=1)


@shared
def moments_of(clustering: Clustering) -> Moments:
    return Moments(clustering.coordinates.values, clusters_of(clustering))


def nearest_other(
    points: Callable[[slice], Array],
    own: Array,
    centres: Array,
    cost: Callable[[Array, slice, slice], Array],
    job: Job,
) -> Array:
    """For each point, which of the `centres` (B, k, d) costs least, other than its `own` (B, m).

    `points(rows)` gives some of the m points. `cost(squares, rows, cols)` turns a tile of squared
    distances into costs, which are inf for the centres that do not count.
    """
    xp, (batch, size, d), m = namespace(centres), centres.shape, own.shape[1]
    kernel = wants_kernel(centres, batch * m * size * d)
    side = max(1, tile_side(centres) // 2)
    col_parts = split(size, math.ceil(size / side))
    row_parts = split(m, math.ceil(m * batch * max(min(size, side), min(d, side)) / side**2))

    def search(rows: slice) -> Array:
        block, least, nearest = points(rows), None, None
        for cols in col_parts:
            squares = distance_tile(block, centres[:, cols, :], "sqeuclidean", kernel)
            is_own = own[:, rows, None] - cols.start == arange(squares.shape[2], own)
            costs = xp.where(is_own, xp.inf, cost(squares, rows, cols))
            found = as_int(xp.argmin(costs, axis=2))
            if len(col_parts) == 1:
                return found
            low, found = (
                xp.take_along_axis(costs, found[..., None], axis=2)[..., 0],
                found + cols.start,
            )
            nearest = found if least is None else xp.where(low < least, found, nearest)
            least = low if least is None else xp.minimum(low, least)
        return nearest

    together = 1 if uses_product(d, "sqeuclidean", kernel) else 4 * thread_count()
    found: list[Array] = []
    for group in job.track(
        split(len(row_parts), math.ceil(len(row_parts) / together)), "Centroids"
    ):
        found += map_blocks(search, row_parts[group], centres)
        if len(row_parts) > 1:
            wait(found[-1])
    return join(found, axis=1)


def nearest_centres(centres: Array, used: Array, reach: Array, job: Job) -> Array:
    """For each centre, the other `used` one (B, k) whose distance is least, in units of the two's
    summed `reach` (B, k)."""
    xp = namespace(centres)
    # The floor keeps distances in order where there is no reach at all.
    reach = at_least(reach, math.sqrt(xp.finfo(reach.dtype).smallest_normal))
    unused = xp.where(used, xp.zeros_like(reach), xp.inf)

    def cost(squares: Array, rows: slice, cols: slice) -> Array:
        costs = xp.sqrt(squares)
        costs /= reach[:, rows, None] + reach[:, None, cols]
        costs += unused[:, None, cols]
        return costs

    own = arange(centres.shape[1], centres)[None, :]
    return nearest_other(lambda rows: centres[:, rows, :], own, centres, cost, job)
