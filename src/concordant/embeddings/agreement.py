"""How far a partition keeps each object with its nearest neighbours."""

from __future__ import annotations

from typing import Annotated, TypeAlias

from .._backend.blocks import batches
from .._backend.ops import cast, full, lookup_rows, total
from .._backend.placement import Array, ArrayLike, namespace, widen
from .._core.clustering import Clustering
from .._core.metrics import MetricLike
from .._core.options import Noise, bound, check_count
from .._core.scoring import nan_where
from .._core.shared import shared
from .._inputs.clustering import score_clustering
from .._inputs.queries import check_neighbor_count
from ..internal.clusters import clusters_of
from .search import lists_of

NeighborCount: TypeAlias = Annotated[int, check_count]
NEIGHBOURS, _USUAL = "n_neighbors", 10


def has_enough_objects(clustering: Clustering) -> bool:
    return clustering.n > _USUAL


def _nearest(clustering: Clustering, count: int) -> Array:
    """Indices (B, n, count). The search is kept with the data, and so serves all partitions."""
    data, key = clustering.data, (NEIGHBOURS, clustering.metric)
    if key not in data.memo or data.memo[key].shape[2] < count:
        wanted = [need[1] for need in clustering.needs if isinstance(need, tuple)]
        wanted += [_USUAL] * (NEIGHBOURS in clustering.needs)
        longest = min(max([count, *wanted]), data.n - 1)
        data.memo[key] = lists_of(data, None, clustering.metric, longest, clustering.job).indices
    return data.memo[key][:, :, :count]


@shared
def _purity(clustering: Clustering, count: int) -> Array:
    n, codes = clustering.n, clusters_of(clustering).codes
    xp = namespace(codes)
    if count >= n and clustering.kept is not None:
        zeros = full((clustering.batch,), 0, codes)
        return nan_where(zeros == 0, zeros, f"Too few objects are left for {count} neighbours")
    indices = _nearest(clustering, check_neighbor_count(count, n, leaves_self_out=True))

    def alike(part: slice) -> Array:
        theirs = lookup_rows(codes, xp.reshape(indices[:, part, :], (indices.shape[0], -1)))
        is_alike = xp.reshape(theirs, (theirs.shape[0], -1, count)) == codes[:, part, None]
        return total(cast(is_alike, xp.int8))

    return sum(map(alike, batches(n, clustering.batch * count, codes))) / (n * count)


def purity(clustering: Clustering, n_neighbors: NeighborCount = _USUAL) -> Array:
    return _purity(clustering, n_neighbors)


def modularity(clustering: Clustering, n_neighbors: NeighborCount = _USUAL) -> Array:
    shares = widen(clusters_of(clustering).sizes) / clustering.n
    return _purity(clustering, n_neighbors) - total(shares**2)


def neighbor_purity_score(
    X: ArrayLike,
    labels: ArrayLike,
    n_neighbors: int = _USUAL,
    *,
    metric: MetricLike = "euclidean",
    noise: Noise = "cluster",
    progress: bool = True,
) -> Array:
    """The share of each object's nearest neighbours that are in its cluster, averaged.

    From 0 to 1; higher is better, but a single cluster scores 1: to choose among partitions, use
    `neighbor_modularity_score`. Cost: O(n²d), once for a whole batch of labelings.

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
        The data, or with ``metric="precomputed"`` their distances, (n, n) or condensed.
    labels : array of shape (n,) or (B, n)
        The cluster of each object, or memberships, whose argmax counts.
    n_neighbors : int
        How many of its `neighbors` each object asks: fewer than n.
    metric : str or callable
        The distance between objects, as in `silhouette_score`.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means. Dropped objects are no one's neighbours, and if too few are left,
        the result is NaN with an `UndefinedIndexWarning`.
    progress : bool
        Whether long work may show a progress bar.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Van Gansbeke, Vandenhende, Georgoulis, Proesmans and Van Gool (2020), SCAN: learning to
    classify images without labels.

    Examples
    --------
    >>> float(neighbor_purity_score([1, 2, 4, 5], [0, 0, 1, 1], n_neighbors=1))
    1.0
    """
    formula = bound(purity, n_neighbors=n_neighbors)
    return score_clustering(formula, X, labels, noise, progress, metric=metric)


def neighbor_modularity_score(
    X: ArrayLike,
    labels: ArrayLike,
    n_neighbors: int = _USUAL,
    *,
    metric: MetricLike = "euclidean",
    noise: Noise = "cluster",
    progress: bool = True,
) -> Array:
    """`neighbor_purity_score`, less that of chance: the sum of the clusters' squared shares.

    From −1 to 1; higher is better. A single cluster scores 0, and k equal ones at most 1 − 1/k, so
    compare partitions with the same k. Cost: O(n²d), once for a whole batch of labelings.

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
        The data, or with ``metric="precomputed"`` their distances, (n, n) or condensed.
    labels : array of shape (n,) or (B, n)
        The cluster of each object, or memberships, whose argmax counts.
    n_neighbors : int
        How many of its `neighbors` each object asks: fewer than n.
    metric : str or callable
        The distance between objects, as in `silhouette_score`.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means. Dropped objects are no one's neighbours, and if too few are left,
        the result is NaN with an `UndefinedIndexWarning`.
    progress : bool
        Whether long work may show a progress bar.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Newman and Girvan (2004), Finding and evaluating community structure in networks.

    Examples
    --------
    >>> float(neighbor_modularity_score([1, 2, 4, 5], [0, 0, 1, 1], n_neighbors=1))
    0.5
    """
    formula = bound(modularity, n_neighbors=n_neighbors)
    return score_clustering(formula, X, labels, noise, progress, metric=metric)
