"""Indices that set the distances within clusters against those between them."""

from __future__ import annotations

from .._backend.ops import at_least, epsilon, ratio, total
from .._backend.placement import Array, ArrayLike, namespace, widen
from .._backend.tile_statistics import EXTREMES, SPREAD
from .._core.clustering import Clustering
from .._core.metrics import MetricLike
from .._core.options import Noise
from .._core.scoring import nan_where
from .._inputs.clustering import score_clustering
from .clusters import clusters_of, where_defined
from .distance_pass import distance_statistics

# Distances whose spread is this many roundings of their mean may well be equal.
_ROUNDINGS = 16


def dunn(clustering: Clustering) -> Array:
    found = distance_statistics(clustering, EXTREMES)
    closest, widest = found["closest"], found["widest"]
    score = ratio(closest, widest, if_empty=float("inf"))
    return where_defined(clustering, score, (closest == 0) & (widest == 0), "Dunn's index")


def correlation(clustering: Clustering) -> Array:
    found, sizes = distance_statistics(clustering, SPREAD), widen(clusters_of(clustering).sizes)
    xp, n = namespace(sizes), clustering.n
    pairs = max(1.0, n * (n - 1) / 2)
    together = total(sizes * (sizes - 1)) / 2 / pairs
    apart = total(sizes * (n - sizes)) / 2 / pairs
    mean = found["sum"] / pairs
    variance = at_least(found["squares"] / pairs - mean**2, 0.0)
    covariance = found["inside"] / pairs - together * mean
    score = xp.clip(ratio(covariance, xp.sqrt(variance * together * apart), 0.0), -1.0, 1.0)
    is_constant = xp.sqrt(variance) <= _ROUNDINGS * epsilon(clustering.data.array) * (1 + mean)
    name = "The incidence correlation"
    score = nan_where(
        is_constant & (n > 2), score, f"{name} needs distances that are not all equal"
    )
    return where_defined(clustering, score, False, name)


def dunn_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: MetricLike = "euclidean",
    noise: Noise = "cluster",
    progress: bool = True,
) -> Array:
    """The least distance between points of different clusters, over the greatest within one.

    From 0 up; higher is better. It is inf if no cluster has any spread, and NaN with an
    `UndefinedIndexWarning` for one cluster, n clusters or 0/0. Cost: O(n²d).

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
        The data, or with ``metric="precomputed"`` their distances, (n, n) or condensed.
    labels : array of shape (n,) or (B, n)
        The cluster of each object.
    metric : str or callable
        The distance between objects, as in `silhouette_score`.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    progress : bool
        Whether long work may show a progress bar.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Dunn (1974), Well-separated clusters and optimal fuzzy partitions.

    Examples
    --------
    >>> float(dunn_score([1, 2, 4, 5], [0, 0, 1, 1]))
    2.0
    """
    return score_clustering(dunn, X, labels, noise, progress, metric=metric)


def incidence_correlation(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: MetricLike = "euclidean",
    noise: Noise = "cluster",
    progress: bool = True,
) -> Array:
    """Pearson's r, over all pairs of objects, between their distance and sharing a cluster.

    This is the normalised Hubert Γ. From −1 to 1; lower is better. It is NaN with an
    `UndefinedIndexWarning` for one cluster, n clusters or equal distances. Cost: O(n²d).

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
        The data, or with ``metric="precomputed"`` their distances, (n, n) or condensed.
    labels : array of shape (n,) or (B, n)
        The cluster of each object.
    metric : str or callable
        The distance between objects, as in `silhouette_score`.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    progress : bool
        Whether long work may show a progress bar.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Hubert and Schultz (1976), Quadratic assignment as a general data analysis strategy.

    Examples
    --------
    >>> round(float(incidence_correlation([1, 2, 4, 5], [0, 0, 1, 1])), 4)
    -0.8528
    """
    return score_clustering(correlation, X, labels, noise, progress, metric=metric)
