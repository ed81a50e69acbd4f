"""The hard clusters of a partition, and when there are too few or too many to score."""

from __future__ import annotations

from typing import NamedTuple

from .._backend.ops import lookup_rows
from .._backend.placement import Array, namespace, widen
from .._core.clustering import Clustering
from .._core.scoring import nan_where
from .._core.shared import shared


class Clusters(NamedTuple):
    """`codes` (B, n) and `sizes` (B, k). Each row of a batch may leave some codes unused."""

    codes: Array
    sizes: Array

    @property
    def size(self) -> int:
        return int(self.sizes.shape[1])

    @property
    def count(self) -> Array:
        """The number of clusters (B,), as a float."""
        return widen(namespace(self.sizes).count_nonzero(self.sizes, axis=1))

    @property
    def own_sizes(self) -> Array:
        """The size (B, n) of each object's cluster, as a float."""
        return lookup_rows(widen(self.sizes), self.codes)


@shared
def clusters_of(clustering: Clustering) -> Clusters:
    labels = clustering.partition.hardened()
    sizes = labels.sizes()
    if not bool(namespace(sizes).all(sizes > 0)):
        labels = labels.compacted()
        sizes = labels.sizes()
    return Clusters(labels.codes, sizes)


def has_trivial_count(clustering: Clustering) -> Array:
    """Whether (B,) there is one cluster, or one for each object."""
    count = clusters_of(clustering).count
    return (count < 2) | (count == clustering.n)


def where_defined(clustering: Clustering, values: Array, coincide: Array, index: str) -> Array:
    """`values` (B, ...), with NaN for one cluster, for n clusters, and where points `coincide`."""
    undefined = has_trivial_count(clustering) | coincide
    undefined = namespace(values).reshape(undefined, (-1,) + (1,) * (values.ndim - 1))
    reason = f"{index} needs 2 to n − 1 clusters, and points that are not all equal"
    return nan_where(undefined, values, reason)
