"""Indices from the clusters' centroids and spreads."""

from __future__ import annotations

from typing import NamedTuple

from .._backend.ops import epsilon, lookup_rows, ratio, total
from .._backend.placement import Array, ArrayLike, namespace
from .._core.clustering import Clustering
from .._core.options import Noise
from .._core.scoring import score_all
from .._core.shared import in_float64
from .._inputs.clustering import read_clustering, score_clustering
from .clusters import where_defined
from .moments import moments_of

# Centroids this many roundings apart, relative to their clusters' spread, may well be equal.
_ROUNDINGS = 64


class SumOfSquares(NamedTuple):
    """The result of `sum_of_squares`: `within` + `between` = `total`."""

    within: Array
    between: Array
    total: Array


def within(clustering: Clustering) -> Array:
    return clustering.data.restored_squares(moments_of(clustering).within)


def between(clustering: Clustering) -> Array:
    return clustering.data.restored_squares(moments_of(clustering).between)


def calinski_harabasz(clustering: Clustering) -> Array:
    moments = moments_of(clustering)
    n, k = clustering.n, moments.clusters.count
    score = ratio(moments.between * (n - k), moments.within * (k - 1), if_empty=float("inf"))
    return where_defined(clustering, score, moments.coincide, "Calinski–Harabasz")


def resolved(gaps: Array, spreads: Array) -> Array:
    """The gaps between centroids, with 0 for those that are lost in the rounding of their sums."""
    return namespace(gaps).where(gaps > _ROUNDINGS * epsilon(gaps) * spreads, gaps, 0.0)


@in_float64
def davies_bouldin(clustering: Clustering) -> Array:
    moments = moments_of(clustering)
    xp, used = namespace(clustering.array), moments.clusters.sizes > 0
    spreads = moments.cluster_means(xp.sqrt(moments.residuals))
    rivals = moments.rivals(clustering.job, spreads)
    both = spreads + lookup_rows(spreads, rivals)
    gaps = resolved(xp.sqrt(moments.squared_gaps(rivals)), both)
    similarities = xp.where(used, ratio(both, gaps, if_empty=xp.inf), 0.0)
    score = total(similarities) / moments.clusters.count
    return where_defined(clustering, score, moments.coincide, "Davies–Bouldin")


def sum_of_squares(X: ArrayLike, labels: ArrayLike, *, noise: Noise = "cluster") -> SumOfSquares:
    """The sums of squares within and between clusters, and their total.

    within = Σ‖x − centroid‖² (k-means' inertia; lower is better) and between =
    Σ size · ‖centroid − mean‖² (higher is better). The total does not depend on the labels. All
    are in the squared units of `X`, and defined for any number of clusters. Cost: O(nd).

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
        The data.
    labels : array of shape (n,) or (B, n)
        The cluster of each object.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.

    Returns
    -------
    SumOfSquares
        A named tuple `(within, between, total)`.

    Examples
    --------
    >>> [float(x) for x in sum_of_squares([1, 2, 4, 5], [0, 0, 1, 1])]
    [1.0, 9.0, 10.0]
    """
    clustering, delivery = read_clustering(X, labels, noise)
    inside, outside = score_all(clustering, [within, between])
    return SumOfSquares(*map(delivery.give, (inside, outside, inside + outside)))


def within_ss(X: ArrayLike, labels: ArrayLike, *, noise: Noise = "cluster") -> Array:
    """`sum_of_squares(X, labels).within`, as an index."""
    return score_clustering(within, X, labels, noise)


def between_ss(X: ArrayLike, labels: ArrayLike, *, noise: Noise = "cluster") -> Array:
    """`sum_of_squares(X, labels).between`, as an index."""
    return score_clustering(between, X, labels, noise)


def calinski_harabasz_score(X: ArrayLike, labels: ArrayLike, *, noise: Noise = "cluster") -> Array:
    """The variance ratio criterion: [between / (k − 1)] / [within / (n − k)].

    From 0 up; higher is better. It is inf if no cluster has any spread, and NaN with an
    `UndefinedIndexWarning` for one cluster, n clusters or equal points. Cost: O(nd).

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
        The data.
    labels : array of shape (n,) or (B, n)
        The cluster of each object.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Caliński and Harabasz (1974), A dendrite method for cluster analysis.

    Examples
    --------
    >>> float(calinski_harabasz_score([1, 2, 4, 5], [0, 0, 1, 1]))
    18.0
    """
    return score_clustering(calinski_harabasz, X, labels, noise)


def davies_bouldin_score(
    X: ArrayLike, labels: ArrayLike, *, noise: Noise = "cluster", progress: bool = True
) -> Array:
    """The mean over clusters i of max_j (s_i + s_j) / ‖c_i − c_j‖.

    Here c is a centroid and s the mean distance of its points to it. From 0 up; lower is better.
    It is inf if two centroids coincide, and NaN with an `UndefinedIndexWarning` for one cluster,
    n clusters or equal points. Cost: O(nd + k²d).

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
        The data.
    labels : array of shape (n,) or (B, n)
        The cluster of each object.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    progress : bool
        Whether long work may show a progress bar.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Davies and Bouldin (1979), A cluster separation measure.

    Examples
    --------
    >>> float(davies_bouldin_score([1, 2, 5, 6], [0, 0, 1, 1]))
    0.25
    """
    return score_clustering(davies_bouldin, X, labels, noise, progress)
