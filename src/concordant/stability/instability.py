"""Choosing a clusterer's parameter by how well its clusters survive perturbation."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .._backend.counting import narrowed
from .._backend.ops import full, join, lookup_rows
from .._backend.placement import Array, ArrayLike, namespace, to_device_of, to_host
from .._backend.random import Random, Seed
from .._backend.threads import split
from .._clustering.clusterer import Clusterer, ClusterLike
from .._core.job import Job
from .._core.labels import Labels, from_numbers
from .._core.memberships import Memberships, Partition
from .._core.options import NOISE, Noise, check_choice, check_count, check_number
from .._core.pair import Pair
from .._core.resolve import COMPARISONS, IndexLike, resolve
from .._inputs.data import read_data
from .._inputs.params import read_params
from .ensemble import Ensemble, as_distance
from .overlap import cluster_overlaps, worst_overlap
from .perturbations import Copies, Perturb, read_perturbation
from .ranking import Curves, candidates, dips, ranking_scores
from .result import ABSENT, InstabilityResult
from .sketch import Sketch
from .valleys import Valleys, valleys_between
from .verdict import by_stability, by_test

# Every two copies are compared, and the list of those pairs has to fit the memory budget.
_MOST_COPIES = 3_000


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
    """Choose a clusterer's parameter by how its clusters recur in perturbed copies of the data.

    For each parameter, the instability is the mean distance over all pairs of copies, on the
    objects that both hold (von Luxburg 2010); lower is more stable. In each pair, every cluster
    also gets its best Jaccard overlap with a cluster of the other copy, and the worst is kept. A
    parameter is *stable* if that averages above `threshold`. The label −1 is no cluster, and a
    single cluster is never stable.

    Too few clusters are stable too, so `candidates` ranks the parameters by a score that also
    asks whether clusters were merged or cut: Stadion (Mourer et al. 2023) in few dimensions, and
    the neighbour modularity times the silhouette in many. `best` is the first candidate, if some
    parameter is stable with sure valleys of density between its clusters, or else if the data pass
    the unimodal `monte_carlo_test`. It costs ``n_copies + 1`` calls of the clusterer for each
    parameter; the ranking and the test run on a sample.

    Parameters
    ----------
    X : array of shape (n, d) or (n,), or sparse matrix
        Sparse data need a `cluster` that takes them, and cannot have ``perturb="noise"``.
    params : iterable
        Numbers of clusters, or the values of whichever parameter `cluster` takes; at most 10,000.
    cluster : None, callable or estimator
        `kmeans` by default; a function ``(X, param) -> labels or memberships``; or a
        scikit-learn style estimator, which is cloned.
    perturb : {"subsample", "noise"} or callable
        A function ``(X, rng)`` of the data and a NumPy generator returns a row for every object,
        or a tuple of some rows and their indices in `X`. Every parameter meets the same copies.
    distance : str, callable or Index
        An index of `compare` that has a best value, such as ``"hamming"`` (after matching), or a
        function ``(a, b) -> distance``. A similarity s, where higher is better, counts as 1 − s.
    n_copies : int
        From 2 to 3,000. Every two of them are compared.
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
        Whether a stable parameter shows that there are clusters only if there is a valley of
        density between every two of them.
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
    >>> result = cc.instability(X.reshape(-1, 2), range(2, 7), rng=0)
    >>> result.best, result.reason
    (3, 'k = 3 is stable, with valleys between its clusters')
    """
    params = read_params(params)
    n_copies = check_count("n_copies", n_copies, least=2, most=_MOST_COPIES)
    check_choice("noise", noise, NOISE)
    if check_number("threshold", threshold) >= 1:
        raise ValueError(f"threshold must be below 1, as no overlap exceeds it, not {threshold}.")
    data, placement = read_data(X)
    job, random = Job(progress), Random(rng, data.array)
    measure = resolve(distance, COMPARISONS)
    perturbation = read_perturbation(perturb, fraction, noise_std, data, placement, random)
    clusterer = Clusterer(cluster, param_name, placement, random, job, [measure], n_copies)
    formula = as_distance(measure, clusterer.caller)
    clusterer.check(params, data, perturbation.n, "a copy of X")

    batches = clusterer.batches(data) if perturbation.batched else split(n_copies, n_copies)
    clusterings = [_Clusterings(measure.kind != "hard") for _ in params]
    for step in job.track(range(len(batches) * len(params)), "Copies"):
        batch, row = batches[step // len(params)], step % len(params)
        if row == 0:
            copies = perturbation.draw(batch.stop - batch.start)
            clusterer.check(params, copies.features, source="a copy of X")
        partition = clusterer(copies.features, params[row], f"copy {batch.start}")
        clusterings[row].add(partition, copies, batch.start)

    points = []
    for param, found in job.track(list(zip(params, clusterings)), "Parameters"):
        whole = clusterer(data, param).hardened().numbered()
        points.append(_measure(found, whole, formula, measure.needs, noise, job))

    values, overlaps = join([p.value for p in points]), join([p.overlap for p in points])
    labels = join([point.labels.stored for point in points])
    n_clusters = [sorted(found.counts)[(n_copies - 1) // 2] for found in clusterings]
    # A parameter has to yield clusters both in the copies and in the data.
    counts = [n if point.jaccard.shape[0] > 1 else 0 for n, point in zip(n_clusters, points)]
    curves = Curves(params, counts, to_host(values), to_host(overlaps))
    sketch = Sketch(data, max(counts), random)

    stable = [row for row, n in enumerate(counts) if n > 1 and curves.overlap[row] > threshold]
    borders = None if clusterer.is_built_in else sketch
    valleys = dict.fromkeys(stable, Valleys.SURE)
    if require_valleys:
        valleys = {row: valleys_between(data, points[row].labels, job, borders) for row in stable}
    separated = [row for row in stable if valleys[row]]
    ranked_by, scores = ranking_scores(curves, sketch.labels(labels), sketch, random)
    suggested = candidates(curves, scores, separated)
    if Valleys.SURE in valleys.values():
        finest, first = params[curves.finest(separated)], params[suggested[0]]
        verdict = by_stability(clusterer.param_name, finest, first, require_valleys)
    else:
        verdict = by_test(sketch, counts[suggested[0]], valleys.values(), random)
        separated = separated if verdict.has_clusters else []
    return InstabilityResult(
        param_name=clusterer.param_name,
        distance=measure.name,
        params=params,
        values=placement.give(values),
        stderr=placement.give(join([point.stderr for point in points])),
        worst_overlap=placement.give(overlaps),
        n_clusters=n_clusters,
        local_minima=local_minima(params, curves.instability),
        stable=[params[row] for row in stable],
        separated=[params[row] for row in separated],
        ranked_by=ranked_by,
        scores=placement.give(to_device_of(scores, values)),
        candidates=[params[row] for row in suggested],
        best=params[suggested[0]] if verdict.has_clusters else None,
        reason=verdict.reason,
        pvalue=verdict.pvalue,
        labels=placement.give(labels),
        _jaccard=[placement.give(point.jaccard) for point in points],
        _copies=[placement.give(point.copies) for point in points],
    )


@dataclass
class _Clusterings:
    """The copies' clusterings at one parameter, spread back over all the objects."""

    keeps_memberships: bool
    labels: list[Labels] = field(default_factory=list)
    memberships: dict[int, Memberships] = field(default_factory=dict)
    counts: list[int] = field(default_factory=list)

    def add(self, partition: Partition, copies: Copies, first: int) -> None:
        labels = partition.hardened().numbered()
        self.counts += (to_host(namespace(labels.stored).max(labels.stored, axis=1)) + 1).tolist()
        numbers = labels.stored if copies.rows is None else lookup_rows(labels.stored, copies.rows)
        # As narrow as can be, for there are many.
        self.labels.append(
            replace(labels, stored=narrowed(numbers, labels.size), present=copies.held)
        )
        if self.keeps_memberships and isinstance(partition, Memberships):
            is_whole = copies.rows is None
            self.memberships[first] = partition if is_whole else partition.subset(copies.rows[0, :])

    def joined(self) -> Labels:
        """All the copies' labels as one batch, which takes their place in memory."""
        parts, self.labels = self.labels, []
        held = [
            full(x.stored.shape, True, x.stored, namespace(x.stored).bool)
            if x.present is None
            else x.present
            for x in parts
        ]
        return from_numbers(join([x.stored for x in parts]), max(self.counts), join(held))


class _Point(NamedTuple):
    """All that is known about one parameter."""

    value: Array
    stderr: Array
    overlap: Array
    jaccard: Array
    labels: Labels
    copies: Array


def _measure(
    found: _Clusterings,
    whole: Labels,
    formula: Callable[[Pair], Array],
    needs: Collection[str],
    noise: str,
    job: Job,
) -> _Point:
    copies = found.joined()
    hard = Ensemble(copies, job)
    ensemble = Ensemble(copies, job, found.memberships) if found.memberships else hard
    ensemble = ensemble.with_noise(noise)
    if ensemble is hard:  # Then they share their tables.
        distances, overlaps = hard.score([formula, worst_overlap], needs)
    else:
        (distances,) = ensemble.score([formula], needs)
        (overlaps,) = hard.score([worst_overlap])
    xp = namespace(whole.stored)
    jaccard = cluster_overlaps(whole, copies, job)[: int(xp.max(whole.stored)) + 1]
    value, stderr = ensemble.mean(distances), ensemble.stderr(distances)
    stored = xp.where(copies.present, copies.stored, ABSENT)
    return _Point(value, stderr, hard.mean(overlaps), jaccard, whole, stored)


def local_minima(params: Sequence[Any], curve: np.ndarray) -> list[Any]:
    return [params[row] for row in dips(params, curve)]
