"""Internal indices over a range of a clusterer's parameter."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._backend.ops import join
from .._backend.placement import Array, ArrayLike, to_host
from .._backend.random import Random, Seed
from .._clustering.clusterer import Clusterer, ClusterLike
from .._core.clustering import Clustering
from .._core.job import Job
from .._core.metrics import MetricLike, read_feature_metric
from .._core.options import NOISE, Noise, check_choice
from .._core.resolve import EVALUATIONS, Indices, are_unnamed, resolve, select
from .._core.scoring import UndefinedIndexWarning
from .._inputs.data import read_data
from .._inputs.params import along_axis, are_numbers, read_params
from .._reports.evaluate import applicable, defaults_for
from .._results import Plotted, Report
from .._tables import Columns, Tabular


@dataclass(frozen=True, repr=False, eq=False)
class SweepResult(Tabular, Plotted):
    """The result of `sweep`.

    Attributes
    ----------
    param_name : str
        What was varied.
    params : list
        The parameters, as given.
    scores : mapping from str to array of shape (len(params),)
        Each index's curve. ``"within_ss"`` is always among them.
    elbow : object or None
        The parameter at which the within sum of squares bends most.
    labels : array of shape (len(params), n)
        Each clustering, numbered from 0, with −1 for noise.
    """

    _drawn_by = "curve"
    param_name: str
    params: list[Any]
    scores: Report
    elbow: Any
    labels: Array

    def _columns(self) -> Columns:
        return {self.param_name: self.params} | {
            name: to_host(x) for name, x in self.scores.items()
        }

    def _shown(self) -> tuple[Columns, list[str]]:
        return self._columns(), [f"Elbow: {self.elbow}"]


def sweep(
    X: ArrayLike,
    params: Iterable[Any],
    cluster: ClusterLike = None,
    indices: Indices = None,
    rng: Seed = None,
    *,
    param_name: str | None = None,
    metric: MetricLike = "euclidean",
    noise: Noise = "cluster",
    progress: bool = True,
) -> SweepResult:
    """Cluster the data once for each parameter, and score every clustering.

    The elbow is where the within sum of squares, on log axes, lies farthest below the chord
    between the curve's ends. It is None with fewer than three parameters, if they are not
    numbers, or if no point lies below. Data without clusters have an elbow too: `gap_statistic`
    and `instability` can say that there are none.

    Parameters
    ----------
    X : array of shape (n, d) or (n,), or sparse matrix
        Sparse data need a `cluster` that takes them.
    params : iterable
        Numbers of clusters, or the values of whichever parameter `cluster` takes; at most 10,000.
    cluster : None, callable or estimator
        `kmeans` by default; a function ``(X, param) -> labels or memberships``; or a
        scikit-learn style estimator, which is cloned.
    indices : an index, or a list or dict of them, optional
        Indices of `evaluate`, ``"all"``, or functions ``(X, partition) -> number``. By default
        those that `evaluate` gives labels, which are NaN without a warning where undefined.
    rng : None, int or generator
    param_name : str, optional
        The estimator's parameter to vary: by default ``n_clusters``, or ``n_components``.
    metric : str or callable
        The distance of the indices that take one. It does not reach the clusterer.
    noise : {"cluster", "drop", "singletons"}
        How the indices treat the label −1.
    progress : bool
        Whether long work shows a bar.

    Returns
    -------
    SweepResult

    Examples
    --------
    >>> import concordant as cc
    >>> result = cc.sweep([1, 2, 4, 5], [1, 2, 4], rng=0)
    >>> result.scores["within_ss"].tolist(), result.elbow
    ([10.0, 1.0, 0.0], 2)
    """
    params = read_params(params)
    distance = read_feature_metric(metric)
    chosen, elbow = (
        select(indices, EVALUATIONS, defaults_for(distance, False)),
        resolve("within_ss"),
    )
    if chosen.setdefault(elbow.name, elbow) != elbow:
        raise ValueError("An index in indices is named 'within_ss', as the elbow's index is.")
    check_choice("noise", noise, NOISE)
    data, placement = read_data(X)
    job, random = Job(progress), Random(rng, data.array)
    clusterer = Clusterer(cluster, param_name, placement, random, job, chosen.values())
    clusterer.check(params, data)
    labels: list[Array] = []
    rows: list[dict[str, Array]] = []
    for param in job.track(params, "Parameters"):
        partition = clusterer(data, param)
        labels.append(partition.hardened().numbered().stored)
        with warnings.catch_warnings():
            if indices is None:  # A curve from k=1 is the usual request, and no mistake.
                warnings.simplefilter("ignore", UndefinedIndexWarning)
            clustering = Clustering(data, partition.with_noise(noise), job, metric=distance)
            if are_unnamed(indices) and not rows:
                chosen = applicable(chosen, clustering)
            rows.append(clusterer.caller.score(clustering, chosen))
    scores = {name: join([row[name] for row in rows]) for name in rows[0]}
    return SweepResult(
        param_name=clusterer.param_name,
        params=params,
        scores=Report({name: placement.give(curve) for name, curve in scores.items()}),
        elbow=_elbow(params, to_host(scores["within_ss"])),
        labels=placement.give(join(labels)),
    )


def _elbow(params: Sequence[Any], within: np.ndarray) -> Any:
    if not are_numbers(params):
        return None
    order = [i for i in along_axis(params) if np.isfinite([params[i], within[i]]).all()]
    if len(order) < 3:
        return None
    x, y = np.array(params, float)[order], within[order]
    # On the plain curve the first split dwarfs the rest, and the elbow comes too early. On log
    # axes, splitting what has no structure is a straight line, however far the range goes.
    if y.min() > 0:
        x, y = np.log(x) if x.min() > 0 else x, np.log(y)
    depth = np.interp(x, x[[0, -1]], y[[0, -1]]) - y
    return params[order[depth.argmax()]] if depth.max() > 1e-9 * np.ptp(y) else None
