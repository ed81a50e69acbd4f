"""Centroids and the spread about them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from .._backend.blocks import blocks
from .._backend.ops import arange, at_least, join, lookup_rows, squared_norms, total
from .._backend.placement import Array, namespace, widen
from .._backend.segments import segment_max
from .._backend.tiles import Tiles, tiles_for
from .._core.clustering import Clustering
from .._core.features import Features, nearest_to_zero
from .._core.job import Job
from .._core.shared import shared
from .._core.sparse_features import SparseFeatures
from .clusters import Clusters, clusters_of
from .rivals import cheapest, dense_grid, rivals_of_centres
from .sparse_moments import SparseMoments
from .spreads import Spreads


@dataclass(eq=False)
class Moments(Spreads):
    """The first two moments of each cluster of dense data.

    A centroid is held as one of the cluster's own points, its anchor, plus an offset. No digits
    are lost to a shift of the data, and equal points have a spread of exactly 0.
    """

    data: Features
    clusters: Clusters

    @cached_property
    def anchors(self) -> Array:
        codes = self.clusters.codes
        members = segment_max(arange(codes.shape[1], codes)[None, :], codes, self.clusters.size)
        return self.data.points_at(members)

    @cached_property
    def offsets(self) -> Array:
        sums = self.data.deviation_sums(self.clusters.codes, self.anchors)
        sums /= at_least(widen(self.clusters.sizes), 1.0)[..., None]
        return sums

    @cached_property
    def origin(self) -> Array:
        """A point (B, 1, d) among the clusters."""
        return nearest_to_zero(self.anchors)

    def centroids(self, part: slice = slice(None)) -> Array:
        """(B, k, d), relative to `origin`. They are not kept, since k may be close to n."""
        centroids = self.anchors[:, part, :] - self.origin
        centroids += self.offsets[:, part, :]
        return centroids

    @cached_property
    def residuals(self) -> Array:
        return self.squares_to(self.clusters.codes)

    @cached_property
    def between(self) -> Array:
        xp, sizes = namespace(self.data.array), widen(self.clusters.sizes)
        batch, size, d = self.anchors.shape
        shares, parts = sizes[..., None] / self.data.n, blocks(size, batch * d, sizes)
        mean: Array = sum(xp.sum(shares[:, p, :] * self.centroids(p), axis=1) for p in parts)
        squares = [squared_norms(self.centroids(p) - mean[:, None, :]) for p in parts]
        return total(sizes * join(squares, axis=1))

    def squares_to(self, codes: Array) -> Array:
        """Each point's squared distance (B, n) to the centroid that `codes` names for it."""
        return self.data.squared_residuals(codes, self.anchors, self.offsets)

    def squared_gaps(self, others: Array) -> Array:
        batch, size, d = self.anchors.shape

        def gaps(part: slice) -> Array:
            anchors = widen(self.anchors[:, part, :]) - lookup_rows(self.anchors, others[:, part])
            offsets = self.offsets[:, part, :] - lookup_rows(self.offsets, others[:, part])
            return squared_norms(anchors + offsets)

        return join([gaps(part) for part in blocks(size, batch * d, others)], axis=1)

    def _points(self, objects: slice) -> Array:
        return self.data.block(objects) - self.origin

    def nearest_other(self, variances: Array, job: Job) -> Array:
        grid, used = (
            dense_grid(self._points, self.data.n, self.centroids()),
            self.clusters.sizes > 0,
        )
        # The search only chooses. The one distance that matters is then taken in full precision.
        _, rivals = cheapest(grid, self.clusters.codes, used, variances, None, job)
        return self.squares_to(rivals) + lookup_rows(variances, rivals)

    def rivals(self, job: Job, spreads: Array = None) -> Array:
        return rivals_of_centres(self.centroids(), self.clusters.sizes > 0, job, spreads)

    @cached_property
    def _targets(self) -> tuple[Tiles, Array]:
        centres, pairs = self.centroids(), self.data.n * self.clusters.size
        return tiles_for(centres, self.data.d, "sqeuclidean", pairs), centres

    def centroid_squares(self) -> Array:
        tiles, centres = self._targets
        return tiles.distances(centres, centres)

    def point_squares(self, objects: slice) -> Array:
        tiles, centres = self._targets
        return tiles.distances(self._points(objects), centres)


def moments_for(data: Features, clusters: Clusters) -> Spreads:
    if isinstance(data, SparseFeatures):
        return SparseMoments(data, clusters)
    return Moments(data, clusters)


@shared
def moments_of(clustering: Clustering) -> Spreads:
    return moments_for(clustering.coordinates, clusters_of(clustering))
