"""How evenly a partition uses its clusters: the check for a collapsed model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._backend.ops import as_int, full, lookup, ratio, total
from .._backend.placement import Array, ArrayLike, namespace, to_device_of, widen
from .._core.clustering import Clustering
from .._core.labels import Labels
from .._core.memberships import Partition
from .._core.options import MOST_CLUSTERS, Noise, bound, check_count
from .._core.scoring import blank_empty
from .._core.shared import shared
from .._inputs.clustering import score_clustering
from .._inputs.partitions import read_partitions
from .._results import Result
from .fuzziness import entropies


@dataclass(frozen=True, repr=False, eq=False)
class ClusterUsage(Result):
    """The result of `cluster_usage`. All but `clusters` keep the input's batch axis.

    Attributes
    ----------
    clusters : array of shape (k,)
        The label or column that each entry of `sizes` is for.
    sizes : array of shape (k,)
        How many objects each cluster has; for memberships, by their argmax.
    n_empty : array of shape ()
        How many clusters have none.
    effective_clusters : array of shape ()
        exp of the entropy of the sizes: k for equal sizes, and 1 for total collapse.
    mean_confidence : array of shape ()
        The mean of each object's largest membership; 1 for labels.
    """

    clusters: Array
    sizes: Array
    n_empty: Array
    effective_clusters: Array
    mean_confidence: Array


def cluster_usage(
    a: ArrayLike, n_clusters: int | None = None, *, noise: Noise = "cluster"
) -> ClusterUsage:
    """The sizes of the clusters, how many are empty, their effective number, and the confidence.

    Cost: O(n) for labels and O(nk) for memberships.

    Parameters
    ----------
    a : array of shape (n,), (B, n), (n, k) or (B, n, k)
        Labels or memberships.
    n_clusters : int, optional
        How many clusters the model could have used: by default the number of columns, or of
        distinct labels. If the labels all lie in 0 … n_clusters − 1, `sizes` is indexed by label.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.

    Returns
    -------
    ClusterUsage

    Examples
    --------
    >>> cluster_usage([0, 0, 2, 2], n_clusters=4)
    ClusterUsage(
        clusters=[0, 1, 2, 3],
        sizes=[2, 0, 2, 0],
        n_empty=2,
        effective_clusters=2,
        mean_confidence=1,
    )
    """
    (partition,), delivery = read_partitions({"a": a}, noise)
    usage = _usage(partition, n_clusters)
    counts = delivery.give(usage.sizes), delivery.give(usage.n_empty)
    is_empty = total(usage.sizes) == 0
    scores = (blank_empty(is_empty, x) for x in (usage.effective_clusters, usage.mean_confidence))
    return ClusterUsage(
        delivery.placement.give(usage.clusters), *counts, *map(delivery.give, scores)
    )


def _usage(partition: Partition, n_clusters: int | None) -> ClusterUsage:
    """With a batch axis, where the work runs."""
    labels = partition.hardened()
    if not labels.from_memberships:
        labels = labels.compacted()
    if n_clusters is not None:
        n_clusters = check_count("n_clusters", n_clusters, most=MOST_CLUSTERS)
        labels = _numbered(labels, n_clusters)
    xp, sizes = namespace(labels.codes), labels.sizes()
    used = as_int(xp.count_nonzero(sizes, axis=1))
    if n_clusters is not None:
        needed = labels.size if labels.from_memberships else int(xp.max(used))
        if needed > n_clusters:
            raise ValueError(
                f"n_clusters is {n_clusters}, but a has {needed} clusters. Raise it, leave it out, "
                'or pass noise="drop" if the label -1 is not a cluster.'
            )
    shares = ratio(widen(sizes), total(sizes)[:, None], if_empty=0.0)
    spread = xp.exp(entropies(shares, xp.ones_like(shares[:, 0])))
    unused = (n_clusters or labels.size) - used
    return ClusterUsage(
        labels.label_values(), sizes, unused, spread, _confidence(partition, labels)
    )


def _confidence(partition: Partition, argmax: Labels) -> Array:
    if isinstance(partition, Labels):
        return full((partition.batch,), 1.0, partition.codes)
    values = partition.values
    largest = namespace(values).take_along_axis(values, argmax.codes[..., None], axis=2)
    return total(widen(largest[..., 0]) / partition.totals) / partition.n


def _numbered(labels: Labels, n_clusters: int) -> Labels:
    """With one code for each of 0 … n_clusters − 1, if the labels are among those."""
    values = labels.label_values()
    if values.dtype.kind not in "iu" or values.min() < 0 or values.max() >= n_clusters:
        return labels
    codes = lookup(to_device_of(values.astype(np.int64), labels.codes), labels.codes)
    return labels.recoded(codes, size=n_clusters, values=range(n_clusters))


@shared
def _usage_of(clustering: Clustering, n_clusters: int | None) -> tuple[Array, ...]:
    usage = _usage(clustering.partition, n_clusters)
    # Labels alone do not say what is missing, and another row of the batch must have no say.
    is_known = n_clusters or clustering.partition.from_memberships
    unused = widen(usage.n_empty) * (1 if is_known else 0)
    scores = usage.effective_clusters, unused, usage.mean_confidence
    return tuple(namespace(x).broadcast_to(x, (clustering.batch,)) for x in scores)


def effective(clustering: Clustering) -> Array:
    return _usage_of(clustering, None)[0]


def empty(clustering: Clustering, n_clusters: int | None = None) -> Array:
    return _usage_of(clustering, n_clusters)[1]


def confidence(clustering: Clustering) -> Array:
    return _usage_of(clustering, None)[2]


# What calling those three records does.
def effective_clusters(a: ArrayLike, *, noise: Noise = "cluster") -> Array:
    return score_clustering(effective, None, a, noise, name="a", hard=False)


def n_empty(a: ArrayLike, n_clusters: int | None = None, *, noise: Noise = "cluster") -> Array:
    formula = bound(empty, n_clusters=n_clusters)
    return score_clustering(formula, None, a, noise, name="a", hard=False)


def mean_confidence(a: ArrayLike, *, noise: Noise = "cluster") -> Array:
    return score_clustering(confidence, None, a, noise, name="a", hard=False)
