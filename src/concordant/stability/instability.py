"""Choosing a clusterer's parameter by how well its clusters survive perturbation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np

from .._backend.counting import narrowed
from .._backend.job import Job
from .._backend.ops import join, lookup_rows
from .._backend.placement import Array, ArrayLike, namespace, to_host
from .._backend.random import Random, Seed
from .._backend.threads import split
from .._clustering.clusterer import Clusterer, ClusterLike, numbered
from .._clustering.data import read_data
from .._clustering.params import along_axis, read_params
from .._inputs.clustering import Clustering
from .._inputs.features import Features
from .._inputs.labels import NOISE_LABEL
from .._inputs.memberships import Memberships
from .._inputs.options import NOISE, Noise, check_choice, check_count, check_number
from .._inputs.partitions import Partition
from ..catalog import IndexLike
from .distance import Distance, read_distance
from .ensemble import ABSENT, Ensemble, encoded
from .overlap import cluster_overlaps, worst_overlap
from .perturbations import Copies, Perturb, read_perturbation
from .result import InstabilityResult
from .valleys import has_valleys


def instability(
    X: ArrayLike,
    params: Iterable[Any],
    cluster: ClusterLike = None,
    perturb: Perturb = "subsample",
    distance: IndexLike = "adjusted_rand",
    n_copies: int = 20,
    rng: Seed = None,
    *,
    fraction: float | None = None,
    noise_std: ArrayLike = None,
    threshold: float = 0.9,
    require_valleys: bool = True,
    param_name: str | None = None,
    noise: Noise = "cluster",
    progress: bool = True,
) -> InstabilityResult:
    """Cluster perturbed copies of the data, and measure how much the clusterings disagree.

    For each parameter, the instability is the mean distance over all pairs of copies, on the
    objects that both hold (von Luxburg 2010); lower is more stable. The choice rests on a
    stricter measure. In each pair, every cluster gets its best Jaccard overlap with a cluster of
    the other copy, and the worst is kept. A parameter is *stable* if that averages above
    `threshold`. The label −1 is no cluster, and a single cluster is never stable. `best` is the
    stable parameter that yields the most clusters, passing over a number of clusters that is
    reached by cutting through a dense region. It costs ``n_copies + 1`` clusterings for each
    parameter.

    Parameters
    ----------
    X : array of shape (n, d) or (n,)
    params : iterable
        Numbers of clusters, or the values of whichever parameter `cluster` takes.
    cluster : None, callable or estimator
        `kmeans` by default; a function ``(X, param) -> labels or memberships``; or a
        scikit-learn style estimator, which is cloned.
    perturb : {"subsample", "noise"} or callable
        A function ``(X, rng)`` of the data and a NumPy generator returns a row for every object,
        or a tuple of some rows and their indices in `X`. Every parameter meets the same copies.
    distance : str or callable
        ``"hamming"`` (after matching), an index of `compare`, or a function ``(a, b) -> distance``.
        A similarity s from the catalog is used as 1 − s; a function's value is used as it is.
    n_copies : int
    rng : None, int or generator
    fraction : float, optional
        The share of the objects in a subsample; by default 0.5.
    noise_std : float or array of shape (d,), optional
        The standard deviation of the Gaussian noise, in the units of `X`; by default a tenth of
        each feature's own.
    threshold : float
        The worst overlap above which a parameter is stable. The default is meant for subsamples
        of half the objects.
    require_valleys : bool
        Whether `best` needs a valley of density between every two clusters. It applies when the
        parameter is the number of clusters of `kmeans` or of an estimator.
    param_name : str, optional
        The estimator's parameter to vary: by default ``n_clusters``, or ``n_components``.
    noise : {"cluster", "drop", "singletons"}
        How the distance treats the label −1.
    progress : bool
        Whether long work shows a bar.

    Returns
    -------
    InstabilityResult

    Examples
    --------
    >>> import numpy as np
    >>> import concordant as cc
    >>> X = np.random.default_rng(0).normal(size=(3, 40, 2)) + [[[0, 0]], [[9, 0]], [[4, 9]]]
    >>> cc.instability(X.reshape(-1, 2), range(2, 7), rng=0).best
    3
    """
    params, n_copies = read_params(params), check_count("n_copies", n_copies, least=2)
    check_choice("noise", noise, NOISE)
    if check_number("threshold", threshold) >= 1:
        raise ValueError(f"threshold must be below 1, as no overlap exceeds it, not {threshold}.")
    data, placement = read_data(X)
    job, random = Job(progress), Random(rng, data.values)
    measure = read_distance(distance, placement)
    perturbation = read_perturbation(perturb, fraction, noise_std, data, placement, random)
    # The caller's own distance gets an estimator's labels, which is what most of them take.
    soft = measure.soft and not measure.is_own
    clusterer = Clusterer(cluster, param_name, placement, random, job, soft, n_copies)
    clusterer.check(params, perturbation.n, "a copy of X")

    batches = clusterer.batches(data) if perturbation.batched else split(n_copies, n_copies)
    clusterings = [_Clusterings(measure.soft) for _ in params]
    for batch, row in job.track(list(product(batches, range(len(params)))), "Copies"):
        if row == 0:
            copies = perturbation.draw(batch.stop - batch.start)
            clusterer.check(params, copies.features.n, "a copy of X")
        partition = clusterer(copies.features, params[row], f"copy {batch.start}")
        clusterings[row].add(partition, copies, batch.start)

    points = []
    for param, found in job.track(list(zip(params, clusterings)), "Parameters"):
        whole = numbered(clusterer(data, param).hardened())
        points.append(_measure(found, whole, measure, noise, job))

    values, overlaps = join([p.value for p in points]), join([p.overlap for p in points])
    curve, worst = to_host(values), to_host(overlaps)
    n_clusters = [sorted(found.counts)[(n_copies - 1) // 2] for found in clusterings]
    stable = [
        row
        for row, point in enumerate(points)
        if worst[row] > threshold and min(n_clusters[row], point.jaccard.shape[0]) > 1
    ]
    checks_valleys = require_valleys and clusterer.counts_clusters
    separated = [
        row for row in stable if not checks_valleys or _is_separated(data, points[row].labels, job)
    ]
    best = max(separated, key=lambda row: (n_clusters[row], worst[row], -curve[row]), default=None)
    return InstabilityResult(
        param_name=clusterer.param_name,
        distance=measure.name,
        params=params,
        values=placement.give(values),
        stderr=placement.give(join([point.stderr for point in points])),
        worst_overlap=placement.give(overlaps),
        n_clusters=n_clusters,
        local_minima=local_minima(params, curve),
        stable=[params[row] for row in stable],
        separated=[params[row] for row in separated],
        best=None if best is None else params[best],
        labels=placement.give(join([point.labels for point in points])),
        _jaccard=[placement.give(point.jaccard) for point in points],
        _copies=[placement.give(point.copies) for point in points],
    )


@dataclass
class _Clusterings:
    """The copies' clusterings at one parameter, spread back over all the objects."""

    keeps_memberships: bool
    labels: list[Array] = field(default_factory=list)
    memberships: dict[int, Memberships] = field(default_factory=dict)
    counts: list[int] = field(default_factory=list)

    def add(self, partition: Partition, copies: Copies, first: int) -> None:
        labels = numbered(partition.hardened())
        xp = namespace(labels)
        self.counts += (to_host(xp.max(labels, axis=1)) + 1).tolist()
        if copies.rows is not None:
            labels = xp.where(copies.held, lookup_rows(labels, copies.rows), ABSENT)
        self.labels.append(narrowed(labels, partition.size + 1))
        if self.keeps_memberships and isinstance(partition, Memberships):
            is_whole = copies.rows is None
            self.memberships[first] = partition if is_whole else partition.subset(copies.rows[0, :])


class _Point(NamedTuple):
    """All that is known about one parameter."""

    value: Array
    stderr: Array
    overlap: Array
    jaccard: Array
    labels: Array
    copies: Array


def _measure(found: _Clusterings, whole: Array, measure: Distance, noise: str, job: Job) -> _Point:
    copies = join(found.labels)
    found.labels.clear()
    hard = Ensemble(encoded(copies), job)
    ensemble = Ensemble(hard.labels, job, found.memberships) if found.memberships else hard
    ensemble = ensemble.with_noise(noise)
    if ensemble is hard:  # Then the two share their tables.
        distances, overlaps = hard.score([measure.formula, worst_overlap], measure.needs)
    else:
        (distances,) = ensemble.score([measure.formula], measure.needs)
        (overlaps,) = hard.score([worst_overlap])
    clusters = int(namespace(whole).max(whole)) + 1
    jaccard = cluster_overlaps(encoded(whole), hard.labels, job)[:clusters]
    value, stderr = ensemble.mean(distances), ensemble.stderr(distances)
    return _Point(value, stderr, hard.mean(overlaps), jaccard, whole, copies)


def _is_separated(data: Features, labels: Array, job: Job) -> bool:
    clusters = replace(encoded(labels), present=None)
    if bool(namespace(labels).any(labels == NOISE_LABEL)):
        clusters = clusters.with_noise("drop")
    return has_valleys(Clustering(data, clusters, job).chunk(slice(0, 1))[0])


def local_minima(params: Sequence[Any], curve: np.ndarray) -> list[Any]:
    """The parameters of each point or level stretch that is lower than all its neighbours."""
    defined = [row for row in along_axis(params) if not np.isnan(curve[row])]
    levels = [
        (level, list(rows)) for level, rows in groupby(defined, lambda r: round(curve[r], 12))
    ]
    heights = [np.inf, *(level for level, _ in levels), np.inf]
    return [
        params[row]
        for (level, rows), before, after in zip(levels, heights, heights[2:])
        if len(levels) > 1 and level < min(before, after)
        for row in rows
    ]
