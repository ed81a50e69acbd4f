"""The public k-means."""

from __future__ import annotations

from dataclasses import dataclass

from .._backend.ops import cast
from .._backend.placement import Array, ArrayLike, place
from .._backend.random import Random, Seed
from .._core.job import Job
from .._core.options import check_count
from .._core.scoring import Delivery
from .._inputs.features import as_data, read_features
from .._inputs.params import plain
from .._results import Result
from .clusterer import check_k
from .lloyd import MOST_ITERATIONS, RESTARTS, fit_kmeans

_MOST_RESTARTS = 10_000


@dataclass(frozen=True, repr=False, eq=False)
class KMeansResult(Result):
    """The result of `kmeans`. A batch of data sets adds a leading axis to each field.

    Attributes
    ----------
    labels : array of shape (n,)
        The number of each object's nearest centre.
    centers : array of shape (k, d)
    inertia : 0-d array
        The sum of the squared distances to the nearest centres.
    """

    labels: Array
    centers: Array
    inertia: Array


def kmeans(
    X: ArrayLike,
    k: int,
    n_init: int = RESTARTS,
    rng: Seed = None,
    *,
    max_iter: int = MOST_ITERATIONS,
    progress: bool = True,
) -> KMeansResult:
    """Cluster by k-means on the device of `X`, all restarts and data sets together.

    Each restart is seeded by greedy k-means++ (Arthur and Vassilvitskii 2007) and takes Lloyd's
    steps, at O(nkd) each, until its centres' squared shifts sum to 1e-4 of the average feature's
    variance. A cluster that empties moves to the point farthest from its centre. With fewer than
    `k` distinct points, some labels stay unused.

    Parameters
    ----------
    X : array of shape (n,), (n, d) or (B, n, d)
        The data, or a batch of data sets. Reduce sparse data first, as a truncated SVD does.
    k : int
        The number of clusters, from 1 to n.
    n_init : int
        The number of restarts, up to 10,000. The one with the least inertia is kept.
    rng : None, int or generator
    max_iter : int
        The most steps that a restart may take.
    progress : bool
        Whether long work shows a bar.

    Returns
    -------
    KMeansResult

    Examples
    --------
    >>> import concordant as cc
    >>> result = cc.kmeans([1, 2, 4, 5], 2, rng=0)
    >>> sorted(result.centers[:, 0].tolist()), float(result.inertia)
    ([1.5, 4.5], 1.0)
    """
    n_init = check_count("n_init", n_init, most=_MOST_RESTARTS)
    x, arrays = as_data(X)
    placement = place(*arrays)
    features = read_features(x).moved(placement)
    values = features.dense()
    fit = fit_kmeans(
        values,
        check_k(plain(k), features.n),
        Random(rng, values),
        Job(progress),
        n_init,
        check_count("max_iter", max_iter),
    )
    give = Delivery(placement, features.batched).give
    return KMeansResult(
        labels=give(fit.labels),
        centers=give(features.restored(cast(fit.centers, values.dtype))),
        inertia=give(features.restored_squares(fit.inertia)),
    )
