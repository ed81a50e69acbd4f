"""Centroids and the spread about them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from .._backend.blocks import blocks
from .._backend.ops import arange, at_least, join, lookup_rows, squared_norms, total
from .._backend.placement import Array, namespace, widen
from .._backend.segments import segment_max, segment_sum
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.shared import shared
from .clusters import Clusters, clusters_of


@dataclass(eq=False)
class Moments:
    """The first two moments of each cluster of some data.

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
        """A point (B, 1, d) among the data."""
        return self.data.block(slice(0, 1))

    def centroids(self, part: slice = slice(None)) -> Array:
        """(B, k, d), relative to `origin`. They are not kept, since k may be close to n."""
        centroids = self.anchors[:, part, :] - self.origin
        centroids += self.offsets[:, part, :]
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
        xp, sizes = namespace(self.data.array), widen(self.clusters.sizes)
        batch, size, d = self.anchors.shape
        shares, parts = sizes[..., None] / self.data.n, blocks(size, batch * d, sizes)
        mean: Array = sum(xp.sum(shares[:, p, :] * self.centroids(p), axis=1) for p in parts)
        squares = [squared_norms(self.centroids(p) - mean[:, None, :]) for p in parts]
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
        return self.data.squared_residuals(codes, self.anchors, self.offsets)

    def squared_gaps(self, others: Array) -> Array:
        """Each centroid's squared distance (B, k) to the one that `others` names for it."""
        batch, size, d = self.anchors.shape

        def gaps(part: slice) -> Array:
            anchors = widen(self.anchors[:, part, :]) - lookup_rows(self.anchors, others[:, part])
            offsets = self.offsets[:, part, :] - lookup_rows(self.offsets, others[:, part])
            return squared_norms(anchors + offsets)

        return join([gaps(part) for part in blocks(size, batch * d, others)], axis=1)


@shared
def moments_of(clustering: Clustering) -> Moments:
    return Moments(clustering.coordinates, clusters_of(clustering))
