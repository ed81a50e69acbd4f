"""Which parameters to suggest: those whose clusters recur, and are neither merged nor cut."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from .._backend.placement import to_device_of, to_host
from .._backend.random import Random
from .._core.clustering import Clustering
from .._core.job import Job
from .._core.labels import NOISE_LABEL, from_codes
from .._core.scoring import score_all
from .._inputs.params import along_axis, are_numbers
from ..embeddings.agreement import modularity
from ..internal.silhouette import silhouette
from .sketch import Sketch
from .stadion import centroid_agreement, stadion
from .valleys import valley_credit

STADION, MODULARITY, OVERLAP = "stadion", "modularity", "worst_overlap"
MOST_CANDIDATES = 3
# A peak below this share of the top score is a ripple among poor choices.
_LEAST_PEAK = 0.25
# The adjusted Rand index with their nearest centroids from which clusters count as compact.
_LEAST_AGREEMENT = 0.5
# In few dimensions a cut parts hardly any neighbours, so modularity would cut without end. In
# many, finer clusters differ along shorter axes, which Stadion's noise drowns whether they are real
# or not. On labelled data, any bound from 2 to 5 effective dimensions does about as well.
_FEW_DIMENSIONS = 4


class Curves(NamedTuple):
    """What the copies say of each parameter."""

    params: list[Any]
    clusters: Sequence[int]
    instability: np.ndarray
    overlap: np.ndarray

    def finest(self, rows: Sequence[int]) -> int:
        return max(rows, key=lambda i: (self.clusters[i], self.overlap[i], -self.instability[i]))


def ranking_scores(
    curves: Curves, labels: np.ndarray, sketch: Sketch, random: Random
) -> tuple[str, np.ndarray]:
    """The criterion that suits these `labels` (K, m) of the sketch, and each parameter's score."""
    sampled = np.array([len(np.unique(x)) for x in labels])
    rows = np.flatnonzero(np.greater(curves.clusters, 1) & (sampled > 1) & (sampled < sketch.size))
    if not len(rows) or (labels[rows] == NOISE_LABEL).any():
        return OVERLAP, curves.overlap
    labelings = [np.unique_inverse(labels[row]).inverse_indices for row in rows]
    if np.median(centroid_agreement(sketch.points, labelings, random)) < _LEAST_AGREEMENT:
        return OVERLAP, curves.overlap
    quality = np.zeros(len(labels))
    if sketch.dimension <= _FEW_DIMENSIONS:
        # Stadion takes a cut through a long or flat cluster for a find, as it is stable.
        credits = [valley_credit(sketch.points, x) for x in labelings]
        quality[rows] = stadion(sketch.points, labelings, random) * credits
        return STADION, np.maximum(quality, 0) * curves.overlap
    # Where classes overlap, only the coarsest split is stable, so stability has no say here.
    quality[rows] = _modularity_by_silhouette(np.stack(labelings), sketch)
    return MODULARITY, quality


def _modularity_by_silhouette(labelings: np.ndarray, sketch: Sketch) -> np.ndarray:
    """Each index is fooled where the other is not.

    The modularity likes to split a class into its dense parts. The silhouette likes to set a few
    outliers, or one far class, against all the rest.
    """
    partition = from_codes(to_device_of(labelings, sketch.points), int(labelings.max()) + 1)
    clustering = Clustering(sketch.features, partition, Job(progress=False))
    formulas = partial(modularity, n_neighbors=sketch.n_neighbors), silhouette
    return np.maximum([to_host(x) for x in score_all(clustering, formulas)], 0).prod(axis=0)


def candidates(curves: Curves, scores: np.ndarray, separated: Sequence[int]) -> list[int]:
    """The rows to suggest: the top score and the finest `separated`, finer first; then peaks."""
    params, clusters = curves.params, np.array(curves.clusters)
    scores = np.where(clusters > 1, np.nan_to_num(scores), -np.inf)
    ranked = np.lexsort((-clusters, -np.nan_to_num(curves.overlap), -scores)).tolist()
    leaders = [curves.finest(separated), ranked[0]] if separated else ranked[:1]
    leaders.sort(key=lambda row: -clusters[row])
    peaks = set(dips(params, -scores) if are_numbers(params) else ranked)
    floor = _LEAST_PEAK * scores.max()
    others = [row for row in ranked if row in peaks and scores[row] > floor]
    return list(dict.fromkeys(leaders + others))[:MOST_CANDIDATES]


def dips(params: Sequence[Any], curve: np.ndarray) -> list[int]:
    """The rows of each point or level stretch that is lower than all its neighbours."""
    defined = [int(row) for row in along_axis(params) if not np.isnan(curve[row])]
    levels = [
        (level, list(rows)) for level, rows in groupby(defined, lambda r: round(curve[r], 12))
    ]
    heights = [np.inf, *(level for level, _ in levels), np.inf]
    return [
        row
        for (level, rows), before, after in zip(levels, heights, heights[2:])
        if len(levels) > 1 and level < min(before, after)
        for row in rows
    ]
