"""`evaluate`: many indices of one partition and its data."""

from __future__ import annotations

from typing import Any

from .._backend.placement import ArrayLike
from .._core.calling import report
from .._core.clustering import Clustering
from .._core.index import Index
from .._core.job import Job
from .._core.metrics import Distance, MetricLike
from .._core.options import Noise
from .._core.resolve import EVALUATIONS, Indices, are_unnamed, select
from .._inputs.clustering import read_clustering
from .._results import Report


def evaluate(
    X: ArrayLike,
    a: ArrayLike,
    indices: Indices = None,
    *,
    metric: MetricLike = "euclidean",
    noise: Noise = "cluster",
    progress: bool = True,
) -> Report:
    """Score a partition of some data by several indices, computing each statistic once.

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or sparse matrix, or None
        The data, or with ``metric="precomputed"`` their distances, (n, n) or condensed. With
        None, only the indices of memberships apply.
    a : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k), of which hard indices take the
        argmax.
    indices : an index, or a list or dict of them, optional
        ``"all"``, or whatever `concordant.index` takes. A function ``f(X, a)`` of your own gets
        the arguments as given, and `metric=` and `noise=` if they are set. By default within_ss,
        between_ss, calinski_harabasz and davies_bouldin; with a `metric`, silhouette too; and for
        memberships, partition_coefficient, partition_entropy and xie_beni. Precomputed distances
        have no centroids, so there the default is silhouette, dunn and incidence_correlation.
    metric : str or callable
        The distance for the silhouettes, the indices of neighbours, dunn and
        incidence_correlation. Indices of centroids are Euclidean by definition.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    progress : bool
        Whether long work shows a progress bar.

    Returns
    -------
    Report
        A dict from index name to value, which prints as a table.

    Examples
    --------
    >>> evaluate([1, 2, 4, 5], [0, 0, 1, 1])
    within_ss          1
    between_ss         9
    calinski_harabasz  18
    davies_bouldin     0.333333
    """
    return evaluate_with(Job(progress), X, a, indices, metric=metric, noise=noise)


def evaluate_with(
    job: Job,
    X: ArrayLike,
    a: ArrayLike,
    indices: Indices = None,
    metric: MetricLike | Distance = "euclidean",
    noise: str = "cluster",
) -> Report:
    """`evaluate`, with its pass over distances shared among the workers of `job`."""
    clustering, delivery = read_clustering(
        X, a, noise, name="a", hard=False, metric=metric, job=job
    )
    defaults = defaults_for(clustering.metric, clustering.partition.from_memberships)
    chosen = select(indices, EVALUATIONS, defaults)
    if are_unnamed(indices):
        chosen = applicable(chosen, clustering)
    settings: dict[str, Any] = {} if noise == "cluster" else {"noise": noise}
    settings |= {} if metric == "euclidean" else {"metric": metric}
    return report(clustering, delivery, chosen, (X, a), **settings)


def defaults_for(metric: Distance, memberships: bool) -> list[str]:
    """The values of `Index.default` that a report of such input includes."""
    holds = {
        "memberships": memberships,
        "metric": metric != "euclidean",
        "distances": metric == "precomputed",
    }
    return ["always", *(default for default in holds if holds[default])]


def applicable(indices: dict[str, Index], clustering: Clustering) -> dict[str, Index]:
    """Those that the input allows. With nothing left, the first is to say what is missing."""
    return {key: x for key, x in indices.items() if _applies(x, clustering)} or indices


def _applies(index: Index, clustering: Clustering) -> bool:
    has_data = clustering.features is not None
    fits = index.uses_metric or clustering.has_coordinates
    if not (has_data and fits):
        return index.kind == "membership"
    return index.fits is None or index.fits(clustering)
