"""Whether an internal index could have come from data without clusters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._backend.ops import as_int, join, lookup
from .._backend.placement import Array, ArrayLike, namespace
from .._backend.random import Random, Seed
from .._clustering.clusterer import Clusterer, ClusterLike
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.job import Job
from .._core.metrics import MetricLike, read_feature_metric
from .._core.options import NOISE, Noise, check_choice, check_count
from .._core.resolve import EVALUATIONS, IndexLike, resolve
from .._inputs.data import read_data
from .._inputs.params import plain
from .._results import Plotted
from .nulls import MOST_NULL_SETS, Bounds, Null, Sampler, null_samplers
from .pvalues import Alternative, choose_alternative, pvalue, rounding


@dataclass(frozen=True, repr=False, eq=False)
class MonteCarloResult(Plotted):
    """The result of `monte_carlo_test`.

    Attributes
    ----------
    index, alternative : str
        What was scored, and which tail counts as extreme.
    statistic : 0-d array
        The index of the data's clustering.
    pvalue : 0-d array
    null_distribution : array of shape (n_resamples,)
        The index of each null set's clustering. Of the unimodal null's two kinds of set, it is
        the kind that gave the p-value.
    """

    _drawn_by = "null_distribution"
    index: str
    alternative: str
    statistic: Array
    pvalue: Array
    null_distribution: Array


def monte_carlo_test(
    X: ArrayLike,
    k: Any,
    index: IndexLike = "within_ss",
    cluster: ClusterLike = None,
    null: Null | None = None,
    bounds: Bounds = None,
    n_resamples: int = 500,
    alternative: Alternative | None = None,
    rng: Seed = None,
    *,
    param_name: str | None = None,
    metric: MetricLike = "euclidean",
    noise: Noise = "cluster",
    progress: bool = True,
) -> MonteCarloResult:
    """Test whether the data cluster better than data without structure do.

    The data and `n_resamples` null sets of the same shape are clustered by the same algorithm
    and scored. The p-value is (1 + null sets at least as extreme) / (1 + `n_resamples`). A null
    set on which the index is undefined counts as extreme.

    Parameters
    ----------
    X : array of shape (n, d) or (n,), or sparse matrix
        Sparse data need a `cluster` that takes them, and a function as `null`.
    k : int or object
        The number of clusters, or whichever parameter `cluster` takes.
    index : str, callable or Index
        An index of `evaluate`, or a function ``(X, partition) -> number``.
    cluster : None, callable or estimator
        `kmeans` by default; a function ``(X, k) -> labels or memberships``; or a scikit-learn
        style estimator, which is cloned.
    null : {"unimodal", "box", "pca", "gaussian"} or callable, optional
        By default ``"unimodal"``, or ``"box"`` if there are `bounds`. The unimodal null is a
        single cloud with the data's spread, peaked or flat: the data are tested against a
        Gaussian copula of their features made unimodal, and against a uniform box with their
        covariance, and the larger p-value counts. The others are uniform over the data's bounds;
        uniform over their bounds along the principal axes; normal with their mean and covariance;
        or a function ``(X, rng) -> data`` of the data and a NumPy generator. ``"box"`` and
        ``"pca"`` reject anything that is not uniform, a single blob too.
    bounds : (low, high), optional
        The box, if it is known: numbers, or one for each feature. Without them, ``"box"``
        stretches each null set to the data's exact minimum and maximum.
    n_resamples : int
        The number of null sets, up to 1,000,000. The unimodal null draws so many of each kind.
    alternative : {"greater", "less", "two-sided"}, optional
        By default the direction in which the index is better. A function of your own needs
        this, or a direction from `concordant.index`.
    rng : None, int or generator
    param_name : str, optional
        The estimator's parameter that `k` sets: by default ``n_clusters``, or ``n_components``.
    metric : str or callable
        The distance of the indices that take one. It does not reach the clusterer.
    noise : {"cluster", "drop", "singletons"}
        How the index treats the label −1.
    progress : bool
        Whether long work shows a bar.

    Returns
    -------
    MonteCarloResult

    Examples
    --------
    >>> import concordant as cc
    >>> X = [0.0, 0.1, 0.2, 0.3, 5.0, 5.1, 5.2, 5.3, 9.0, 9.1, 9.2, 9.3]
    >>> float(cc.monte_carlo_test(X, 3, n_resamples=99, rng=0).pvalue)
    0.01
    >>> bool(cc.monte_carlo_test(range(12), 3, n_resamples=99, rng=0).pvalue > 0.05)
    True
    """
    n_resamples, k = check_count("n_resamples", n_resamples, most=MOST_NULL_SETS), plain(k)
    chosen, distance = resolve(index, EVALUATIONS), read_feature_metric(metric)
    tail = choose_alternative(alternative, chosen)
    check_choice("noise", noise, NOISE)
    data, placement = read_data(X)
    job, random = Job(progress), Random(rng, data.array)
    clusterer = Clusterer(cluster, param_name, placement, random, job, [chosen], n_resamples)
    clusterer.check([k], data)
    samplers = null_samplers(null, "unimodal", bounds, data, placement, random)

    # In the user's units, all the sums of squares could overflow or underflow into a tie.
    is_squares = chosen.units == "squared"

    def score(features: Features, source: str) -> Array:
        partition = clusterer(features, k, source).with_noise(noise)
        scored = features.unitless() if is_squares else features
        return clusterer.caller.score(
            Clustering(scored, partition, job, metric=distance), {"": chosen}
        )[""]

    def null_scores(draw: Sampler) -> Array:
        batches = job.track(clusterer.batches(data), "Null sets")
        return join([score(draw(sets), f"null set {sets.start}") for sets in batches])

    xp, statistic = namespace(data.array), score(data, "X")
    by_kind = xp.stack([null_scores(draw) for draw in samplers])
    pvalues = pvalue(statistic, by_kind, tail, rounding(data.array) * xp.abs(statistic))
    nearest = as_int(xp.argmax(pvalues, keepdims=True))
    probability, scores = lookup(pvalues, nearest), lookup(by_kind, nearest)[0, :]
    if is_squares:
        statistic, scores = data.restored_squares(statistic), data.restored_squares(scores)
    return MonteCarloResult(
        index=chosen.name,
        alternative=tail,
        statistic=placement.give(statistic[0]),
        pvalue=placement.give(probability[0]),
        null_distribution=placement.give(scores),
    )
