"""What the indices of centroids ask about clusters, however their data are stored."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

from .._backend.ops import at_least, total
from .._backend.placement import Array, widen
from .._backend.segments import segment_sum
from .._core.job import Job
from .clusters import Clusters


class Spreads(ABC):
    """The spread of points about their centroids, and of those about each other."""

    clusters: Clusters

    @cached_property
    @abstractmethod
    def residuals(self) -> Array:
        """Each point's squared distance (B, n) to its centroid."""

    @cached_property
    @abstractmethod
    def between(self) -> Array:
        """The sum of squares (B,) between clusters."""

    @abstractmethod
    def squared_gaps(self, others: Array) -> Array:
        """Each centroid's squared distance (B, k) to the one that `others` names for it."""

    @abstractmethod
    def nearest_other(self, variances: Array, job: Job) -> Array:
        """Each point's least mean squared distance (B, n) to another cluster."""

    @abstractmethod
    def rivals(self, job: Job, spreads: Array = None) -> Array:
        """For each centroid, the nearest other (B, k); in units of the two's `spreads`."""

    @abstractmethod
    def centroid_squares(self) -> Array:
        """The squared distances (B, k, k) among the centroids, which have to be few."""

    @abstractmethod
    def point_squares(self, objects: slice) -> Array:
        """The squared distances (B, m, k) from a run of points to all centroids."""

    @cached_property
    def within(self) -> Array:
        return total(self.residuals)

    @property
    def coincide(self) -> Array:
        """Whether (B,) all points are equal."""
        return self.within + self.between == 0

    def cluster_means(self, values: Array) -> Array:
        """The mean (B, k) of `values` (B, n) in each cluster."""
        sums = segment_sum(values, self.clusters.codes, self.clusters.size)
        return sums / at_least(widen(self.clusters.sizes), 1.0)
