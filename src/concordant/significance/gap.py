"""The gap statistic."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from .._backend.ops import as_int, join, lookup_rows
from .._backend.placement import Array, ArrayLike, namespace, to_host
from .._backend.random import Random, Seed
from .._clustering.clusterer import Clusterer, ClusterLike
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.job import Job
from .._core.options import MOST_CLUSTERS, NOISE, Noise, check_choice, check_count
from .._core.scoring import nan_where, score_all
from .._inputs.data import read_data
from .._inputs.params import along_axis, read_params
from .._results import Plotted
from .._tables import Columns, Tabular
from ..internal.dispersion import within
from .nulls import MOST_NULL_SETS, Bounds, Null, Sampler, null_samplers
from .pooled_distances import pooled_distances


@dataclass(frozen=True, repr=False, eq=False)
class GapResult(Tabular, Plotted):
    """The result of `gap_statistic`.

    Attributes
    ----------
    ks : list of int
        The numbers of clusters, as given.
    values, stderr : array of shape (len(ks),)
        The gap, and the null's standard deviation times √(1 + 1/B).
    best : int or None
        The k that the rule chooses, where 1 says that there are no clusters. It is None if the
        gap is still rising at the largest k.
    """

    _drawn_by = "curve"
    ks: list[int]
    values: Array
    stderr: Array
    best: int | None

    def _columns(self) -> Columns:
        return {"k": self.ks, "gap": to_host(self.values), "stderr": to_host(self.stderr)}

    def _shown(self) -> tuple[Columns, list[str]]:
        return self._columns(), [f"Best: {self.best}", *self._caveats()]

    def _caveats(self) -> list[str]:
        return [f"The gap has no peak below k = {max(self.ks)}"] if self.best is None else []


def gap_statistic(
    X: ArrayLike,
    ks: Iterable[int],
    cluster: ClusterLike = None,
    rng: Seed = None,
    *,
    null: Null | None = None,
    bounds: Bounds = None,
    squared: bool = False,
    rule: Literal["first_peak", "first_plateau"] = "first_peak",
    n_resamples: int = 50,
    param_name: str | None = None,
    noise: Noise = "cluster",
    progress: bool = True,
) -> GapResult:
    """Choose the number of clusters by the gap statistic (Tibshirani, Walther and Hastie 2001).

    W sums the distances within each cluster, divided by the cluster's size. The gap is the mean
    of log W over the null sets, less the data's log W; higher is better. It is inf where the
    clusters fit the data exactly, and NaN with a warning where they fit the null sets exactly
    too, as at k = n. It costs ``n_resamples + 1`` clusterings for each k. The null, W and the
    rule default to those of R's ``cluster::clusGap``.

    Parameters
    ----------
    X : array of shape (n, d) or (n,), or sparse matrix
        Sparse data need a `cluster` that takes them, and a function as `null`.
    ks : iterable of int
        The numbers of clusters to try. Include 1, so that the answer can be "no clusters".
    cluster : None, callable or estimator
        `kmeans` by default; a function ``(X, k) -> labels or memberships``; or a scikit-learn
        style estimator, which is cloned.
    rng : None, int or generator
    null, bounds
        How the null sets are drawn, as in `monte_carlo_test`; by default ``"pca"``, or ``"box"``
        if there are `bounds`. With ``"unimodal"``, each k gets the lesser of its two gaps.
    squared : bool
        Whether W takes squared distances, and so is the within sum of squares. Plain distances
        cost O(n²d) up to 2,000 objects, and beyond that are estimated from 8n pairs.
    rule : {"first_peak", "first_plateau"}
        The smallest k whose gap is within one standard error of the first local maximum; or, as
        in the paper, of the next k's gap. The largest of `ks` meets neither, unless it fits
        the data exactly.
    n_resamples : int
        The number of null sets, up to 1,000,000. Every k is tried on the same ones.
    param_name : str, optional
        The estimator's parameter that k sets: by default ``n_clusters``, or ``n_components``.
    noise : {"cluster", "drop", "singletons"}
        How W treats the label −1.
    progress : bool
        Whether long work shows a bar.

    Returns
    -------
    GapResult

    Examples
    --------
    >>> import numpy as np
    >>> import concordant as cc
    >>> X = np.random.default_rng(0).normal(size=(3, 40, 2)) + [[[0, 0]], [[9, 0]], [[4, 9]]]
    >>> cc.gap_statistic(X.reshape(-1, 2), range(1, 7), rng=0).best
    3
    """
    ks = [check_count("Each of ks", k, most=MOST_CLUSTERS) for k in read_params(ks, "ks")]
    n_resamples = check_count("n_resamples", n_resamples, least=2, most=MOST_NULL_SETS)
    check_choice("rule", rule, _RULES)
    data, placement = read_data(X)
    xp, job, random = namespace(data.array), Job(progress), Random(rng, data.array)
    check_choice("noise", noise, NOISE)
    clusterer = Clusterer(cluster, param_name, placement, random, job, (), n_resamples)
    clusterer.check(ks, data)
    samplers = null_samplers(null, "pca", bounds, data, placement, random)
    formula = within if squared else partial(pooled_distances, random=random)

    def dispersion(features: Features, k: int, source: str) -> Array:
        partition = clusterer(features, k, source).with_noise(noise)
        # The data's unit cancels from the gap, and could overflow if it were put back.
        return score_all(Clustering(features.unitless(), partition, job), [formula])[0]

    def null_dispersions(draw: Sampler) -> Array:
        drawn: dict[int, list[Array]] = {k: [] for k in ks}
        batches = clusterer.batches(data)
        for step in job.track(range(len(batches) * len(ks)), "Null sets"):
            sets, k = batches[step // len(ks)], ks[step % len(ks)]
            if k == ks[0]:
                features = draw(sets)
            drawn[k].append(dispersion(features, k, f"null set {sets.start}"))
        return xp.stack([join(drawn[k]) for k in ks])

    observed = join([dispersion(data, k, "X") for k in job.track(ks, "Data")])
    values, stderr = _gap(observed, xp.stack([null_dispersions(draw) for draw in samplers], axis=1))
    order = along_axis(ks)
    chosen = _RULES[rule](to_host(values)[order], to_host(stderr)[order])
    best = None if chosen is None else ks[order[chosen]]
    return GapResult(ks, placement.give(values), placement.give(stderr), best)


def _gap(observed: Array, null: Array) -> tuple[Array, Array]:
    """The gap and its error from the data's W (K,) and the null sets' (K, kinds, B)."""
    xp = namespace(null)
    logs, own = (xp.log(xp.where(x == 0, 1.0, x)) for x in (null, observed))
    nearest = as_int(xp.argmin(xp.mean(logs, axis=2), axis=1, keepdims=True))
    logs = lookup_rows(logs, nearest)[:, 0, :]
    values = xp.where(observed == 0, xp.inf, xp.mean(logs, axis=1) - own)
    stderr = xp.std(logs, axis=1) * math.sqrt(1 + 1 / logs.shape[1])
    exact = xp.any(null == 0, axis=(1, 2))
    values = nan_where(exact, values, "The clusters fit the null sets exactly")
    return values, xp.where(exact, xp.nan, stderr)


def _first(is_met: np.ndarray) -> int | None:
    return int(is_met.argmax()) if is_met.any() else None


def _first_plateau(gaps: np.ndarray, errors: np.ndarray) -> int | None:
    """A perfect fit cannot be bettered, so it needs no next k."""
    return _first((gaps >= np.append((gaps - errors)[1:], np.nan)) | (gaps == np.inf))


def _first_peak(gaps: np.ndarray, errors: np.ndarray) -> int | None:
    peak = _first_plateau(gaps, np.zeros_like(errors))
    return None if peak is None else _first(gaps >= gaps[peak] - errors[peak])


_RULES = {"first_peak": _first_peak, "first_plateau": _first_plateau}
