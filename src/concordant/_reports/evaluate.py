"""`evaluate`: many indices of one partition and its data."""

from __future__ import annotations

from .. import catalog
from .._backend.job import Job
from .._backend.placement import ArrayLike
from .._index import Index
from .._inputs.clustering import Clustering, Metric, read_clustering
from .._inputs.options import Noise
from .._results import Report
from .._subject import score_all


def evaluate(
    X: ArrayLike,
    a: ArrayLike,
    indices: catalog.Indices = None,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    progress: bool = True,
) -> Report:
    """Score a partition of some data by several indices, computing each statistic once.

    Parameters
    ----------
    X : array of shape (n, d), (n,) or (B, n, d), or None
        The data, or with ``metric="precomputed"`` their distances (n, n). With None, only the
        indices of memberships apply.
    a : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k), of which hard indices take the
        argmax.
    indices : str or callable, or a list of them, optional
        Names from `concordant.catalog`, ``"all"``, or functions ``f(X, a)``, which get the
        arguments as given, and `metric=` and `noise=` if they are set. By default within_ss,
        between_ss, calinski_harabasz and davies_bouldin; and for memberships,
        partition_coefficient, partition_entropy and xie_beni. Precomputed distances have no
        centroids, so there the default is silhouette, dunn and incidence_correlation.
    metric : {"euclidean", "sqeuclidean", "cosine", "manhattan", "precomputed"}
        The distance for silhouette, fuzzy_silhouette, dunn and incidence_correlation. Indices of
        centroids are Euclidean by definition.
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
    indices: catalog.Indices = None,
    metric: str = "euclidean",
    noise: str = "cluster",
) -> Report:
    """`evaluate`, with its pass over distances shared among the workers of `job`."""
    clustering, delivery = read_clustering(X, a, noise, metric=metric, job=job)
    soft = clustering.partition.from_memberships
    records, own = catalog.select(indices, catalog.EVALUATIONS, soft)
    if indices is None or (isinstance(indices, str) and indices == "all"):
        if indices is None and clustering.metric == "precomputed":
            records[:0] = [catalog.INDICES[name] for name in _DEFAULTS_FOR_DISTANCES]
        # With nothing left, the first index is the one to say what is missing.
        records = [record for record in records if _applies(record, clustering)] or records
    clustering.needs = {need for record in records for need in record.needs}
    scores = score_all(clustering, [record.formula for record in records])
    report = Report({record.name: delivery.give(x) for record, x in zip(records, scores)})
    options = {} if noise == "cluster" else {"noise": noise}
    options |= {} if metric == "euclidean" else {"metric": metric}
    report.update({name: function(X, a, **options) for name, function in own.items()})
    return report


_DEFAULTS_FOR_DISTANCES = ("silhouette", "dunn", "incidence_correlation")


def _applies(record: Index, clustering: Clustering) -> bool:
    if record.kind == "membership":
        return True
    has_centroids = clustering.metric != "precomputed"
    return clustering.features is not None and (has_centroids or bool(record.needs))
