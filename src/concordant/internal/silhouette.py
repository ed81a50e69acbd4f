"""The silhouette: how much nearer an object is to its own cluster than to the next."""

from __future__ import annotations

from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from .._backend.blocks import blocks, map_blocks
from .._backend.ops import arange, at_least, join, lookup, lookup_rows, number_marked, ratio, total
from .._backend.placement import Array, ArrayLike, namespace, to_device_of, widen
from .._backend.random import Seed, host_generator
from .._backend.tile_statistics import MEANS
from .._core.clustering import Clustering
from .._core.labels import Labels
from .._core.metrics import MetricLike, read_metric
from .._core.options import Noise, NonNegative, bound, check_count
from .._core.scoring import nan_where
from .._core.shared import in_float64, shared
from .._inputs.clustering import score_clustering
from .clusters import clusters_of, has_trivial_count, where_defined
from .directions import ANGULAR, directions_of
from .distance_pass import distance_statistics
from .moments import moments_for, moments_of
from .space import space_of


@in_float64
def _distances_from_moments(clustering: Clustering) -> Array:
    """The mean squared distance to a cluster is that to its centroid, plus its variance."""
    clusters = clusters_of(clustering)
    if clustering.metric in ANGULAR:
        directions, extra = directions_of(clustering)
        moments = moments_for(directions, clusters)
    else:
        moments, extra = moments_of(clustering), None
    sizes, extra = clusters.own_sizes, 0.0 if extra is None else widen(extra)
    variances = moments.cluster_means(moments.residuals + extra)
    own = sizes * (moments.residuals + lookup_rows(variances, clusters.codes)) + (sizes - 2) * extra
    nearest = moments.nearest_other(variances, clustering.job) + extra
    return namespace(own).stack([own, nearest])


@shared
def silhouettes(clustering: Clustering) -> Array:
    """(B, n)."""
    xp, sizes = namespace(clustering.array), clusters_of(clustering).own_sizes
    angular = ("cosine",) if clustering.data.is_sparse else ANGULAR
    if clustering.metric in ("sqeuclidean", *angular):
        own, b = xp.unstack(_distances_from_moments(clustering))
    else:
        found = distance_statistics(clustering, MEANS)
        own, b = found["own"], found["nearest"]
    a = own / at_least(sizes - 1, 1.0)
    b = xp.where(xp.isinf(b), a, b)  # There is no other cluster.
    larger = xp.maximum(a, b)
    values = xp.where(sizes > 1, ratio(b - a, larger, if_empty=0.0), 0.0)
    is_flat = xp.all(larger == 0, axis=1)
    if not bool(xp.any(is_flat | has_trivial_count(clustering))):
        return values
    # Each object may have a twin in another cluster, and yet not all be equal.
    if bool(xp.any(is_flat)):
        is_flat = is_flat & (space_of(clustering).radius() == 0)
    return where_defined(clustering, values, is_flat, "The silhouette")


def silhouette(clustering: Clustering) -> Array:
    return total(silhouettes(clustering)) / clustering.n


def fuzzy_silhouette(clustering: Clustering, alpha: NonNegative = 1.0) -> Array:
    u = clustering.partition
    if isinstance(u, Labels):
        return silhouette(clustering)
    xp = namespace(u.array)

    def margins(objects: slice) -> Array:
        block = u.block(objects)
        is_first = xp.argmax(block, axis=2)[..., None] == arange(u.size, block)
        return xp.max(block, axis=2) - xp.max(xp.where(is_first, 0.0, block), axis=2)

    lead = join(map_blocks(margins, blocks(u.n, u.batch * u.size, u.array), u.array), axis=1)
    # Relative to the largest, a high power leaves something to weigh by.
    weights = ratio(lead, xp.max(lead, axis=1, keepdims=True), if_empty=0.0) ** alpha
    score = ratio(total(weights * silhouettes(clustering)), total(weights), if_empty=0.0)
    reason = "The fuzzy silhouette needs an object whose two largest memberships differ"
    return nan_where(total(weights) == 0, score, reason)


def _silhouettes_in_place(clustering: Clustering) -> Array:
    """The silhouettes of all objects that the caller gave, with NaN for those dropped."""
    values, kept = silhouettes(clustering), clustering.kept
    if kept is None:
        return values
    xp = namespace(values)
    places = number_marked(kept[0, :])
    return xp.where(kept, lookup(values, places, axis=1), xp.nan)


def _sampler(random_state: Seed) -> np.random.RandomState | np.random.Generator:
    """Integers seed NumPy's legacy generator, so that the sample is the one scikit-learn takes."""
    if isinstance(random_state, np.random.RandomState):
        return random_state
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return np.random.RandomState(int(random_state))
    return host_generator(random_state, "random_state")


def silhouette_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: MetricLike = "euclidean",
    sample_size: int | None = None,
    random_state: Seed = None,
    noise: Noise = "cluster",
    progress: bool = True,
    **kwds: Any,
) -> Array:
    """The mean of `silhouette_samples`.

    From −1 to 1; higher is better. It is NaN with an `UndefinedIndexWarning` for one cluster,
    n clusters or equal points. Cost: O(n²d), or O(nkd) for ``"cosine"``, ``"sqeuclidean"`` and,
    of dense data, ``"correlation"``. For sparse data, d is the number of entries in a row.

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
        The data, or with ``metric="precomputed"`` their distances, (n, n) or condensed.
    labels : array of shape (n,) or (B, n)
        The cluster of each object.
    metric : str or callable
        The distance between objects. On every backend: ``"euclidean"``, ``"sqeuclidean"``,
        ``"cosine"``, ``"manhattan"``, ``"correlation"``, ``"chebyshev"``, ``"hamming"``,
        ``"jaccard"`` and ``"precomputed"``. For data on the host, also any other name of SciPy's
        or scikit-learn's, or a symmetric function of two dense vectors. A row of zeros under
        ``"cosine"``, and a constant one under ``"correlation"``, is at distance 1 from all others.
    sample_size : int, optional
        Score a random sample of this many objects, taken after any noise is dropped.
    random_state : int or generator, optional
        Chooses the sample. An integer chooses the same one as in scikit-learn.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    progress : bool
        Whether long work may show a progress bar.
    **kwds
        Options of the metric, such as Minkowski's `p`, or the weights `w`. By default the `V` of
        ``"seuclidean"`` and the `VI` of ``"mahalanobis"`` are those of all objects scored.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Rousseeuw (1987), Silhouettes: a graphical aid to the interpretation and validation of
    cluster analysis.

    Examples
    --------
    >>> round(float(silhouette_score([1, 2, 4, 5], [0, 0, 1, 1])), 4)
    0.6571
    """
    formula = silhouette
    if sample_size is not None:
        size, sampler = check_count("sample_size", sample_size), _sampler(random_state)
        sample = cache(lambda n: sampler.permutation(n)[:size])  # One for the whole batch.

        def formula(clustering: Clustering) -> Array:
            objects = to_device_of(sample(clustering.n), clustering.partition.array)
            return silhouette(clustering.subset(objects))

    return score_clustering(formula, X, labels, noise, progress, metric=read_metric(metric, **kwds))


def silhouette_samples(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: MetricLike = "euclidean",
    noise: Noise = "cluster",
    progress: bool = True,
    **kwds: Any,
) -> Array:
    """Each object's silhouette, (b − a) / max(a, b).

    Here a is its mean distance to the rest of its cluster, and b the least mean distance to
    another cluster. From −1 to 1; higher is better. A singleton scores 0, and an object that
    ``noise="drop"`` removes NaN. Cost and undefined cases are those of `silhouette_score`.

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
    **kwds
        Options of the metric, such as Minkowski's `p`, or the weights `w`. By default the `V` of
        ``"seuclidean"`` and the `VI` of ``"mahalanobis"`` are those of all objects scored.

    Returns
    -------
    array of shape (n,) or (B, n)

    Examples
    --------
    >>> silhouette_samples([0, 1, 5], [0, 0, 1]).tolist()
    [0.8, 0.75, 0.0]
    """
    distance = read_metric(metric, **kwds)
    return score_clustering(_silhouettes_in_place, X, labels, noise, progress, metric=distance)


def fuzzy_silhouette_score(
    X: ArrayLike,
    U: ArrayLike,
    alpha: float = 1.0,
    metric: MetricLike = "euclidean",
    *,
    noise: Noise = "cluster",
    progress: bool = True,
) -> Array:
    """The silhouettes of the argmax labels, weighted by (largest − second membership)^alpha.

    From −1 to 1; higher is better. On labels, or with ``alpha=0``, it is `silhouette_score`, whose
    cost and undefined cases it shares. It is also NaN if every object has a tie for first place.

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix
        The data, or with ``metric="precomputed"`` their distances, (n, n) or condensed.
    U : array of shape (n, k) or (B, n, k)
        Memberships, or labels.
    alpha : float
        The higher, the less that objects between clusters count.
    metric : str or callable
        The distance between objects, as in `silhouette_score`. R's fclust uses ``"sqeuclidean"``.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means, if `U` holds labels.
    progress : bool
        Whether long work may show a progress bar.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Campello and Hruschka (2006), A fuzzy extension of the silhouette width criterion for cluster
    analysis.

    Examples
    --------
    >>> U = [[0.9, 0.1], [0.6, 0.4], [0.4, 0.6], [0.1, 0.9]]
    >>> round(float(fuzzy_silhouette_score([1, 2, 4, 5], U)), 4)
    0.6914
    """
    formula = bound(fuzzy_silhouette, alpha=alpha)
    return score_clustering(formula, X, U, noise, progress, name="U", hard=False, metric=metric)
