"""Whether clusters are separated by valleys of density, or merely cut apart.

With enough points, k-means finds the same cut through a single blob in every copy, so stability
alone would count the pieces as clusters. Along the line between two centroids, real clusters show
two peaks with a valley between them, and the pieces of one blob do not. Other clusterers also draw
borders that bend or lie off that line's middle, which are judged by the density along them.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from .._backend.blocks import batches
from .._backend.counting import count
from .._backend.ops import arange, as_int, at_least, lookup, ratio
from .._backend.placement import Array, namespace, to_device_of, to_host
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.job import Job
from .._core.labels import NOISE_LABEL, Labels, from_codes
from ..internal.moments import moments_of
from .sketch import Sketch

MOST_CLUSTERS = 1000
# A valley is at most this high, relative to the lower peak. Equal blobs 3σ apart just pass.
_HIGHEST_VALLEY = 0.7
# Distances from the midpoint of two centroids are counted in eighths of the gap between them.
_BINS_PER_GAP, _BINS = 8, 10
_VALLEY_REACH = 2
# With more of their points across the midpoint, the line says nothing about two clusters.
_MOST_CROSSING = 0.05
# A valley this many standard errors below the peak is no chance dip. Less will do where
# k-means has found it again in every copy.
_SURE_ERRORS, _SURE_IF_FOUND = 3, 2.5
# With more of their neighbours in each other, two clusters are one cloud, whatever the line shows.
# In many dimensions, the line between the centroids of any two sets of points has a valley.
_MOST_MIXING = 1 / 3


class Valleys(IntEnum):
    """What lies between the two clusters that are parted worst. A faint valley may be chance."""

    NONE, FAINT, SURE = range(3)


def valleys_between(data: Features, labels: Labels, job: Job, sketch: Sketch | None) -> Valleys:
    """For numbered `labels` (1, n).

    The built-in k-means needs no `sketch`: it cuts straight and in the middle. Another clusterer
    may be stable by decree, so its faint valleys count as none.
    """
    clustering, _ = Clustering(data, labels.with_noise("drop"), job).chunk(slice(0, 1))
    if clustering.partition.size > MOST_CLUSTERS:
        return Valleys.SURE
    counts = _profiles(clustering)
    is_straight, valleys, peaks = _along_lines(counts)
    is_level = valleys > _HIGHEST_VALLEY * peaks
    errors = _SURE_IF_FOUND if sketch is None else _SURE_ERRORS
    is_faint = peaks - valleys < errors * np.sqrt(peaks + valleys)
    if sketch is None:
        if (is_straight & is_level).any():
            return Valleys.NONE
        return Valleys.FAINT if (is_straight & is_faint).any() else Valleys.SURE
    mixing, is_dense = _along_borders(sketch, sketch.labels(labels.stored)[0], len(counts))
    is_cut = (mixing > 0) & np.where(is_straight, is_level | is_faint, is_dense)
    return Valleys.NONE if (is_cut | (mixing > _MOST_MIXING)).any() else Valleys.SURE


def valley_credit(points: Array, labels: np.ndarray) -> float:
    """1 if all straight cuts among `points` (m, d) lie in valleys, and less if one does not."""
    if (k := int(labels.max()) + 1) > MOST_CLUSTERS:
        return 1.0
    partition = from_codes(to_device_of(labels[None, :], points), k)
    clustering = Clustering(Features(points[None, ...]), partition, Job(progress=False))
    is_straight, valleys, peaks = _along_lines(_profiles(clustering))
    heights = valleys / np.maximum(peaks, 1)
    return _HIGHEST_VALLEY / heights.max(where=is_straight, initial=_HIGHEST_VALLEY)


def _along_lines(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every two clusters: whether the midpoint parts them, their valley and the lower peak."""
    i, j = np.triu_indices(len(counts), 1)
    near, far = counts[i, j], counts[j, i]
    is_straight = near[:, 0] + far[:, 0] <= _MOST_CROSSING * (near + far).sum(axis=1)
    line = np.hstack([near[:, _BINS:0:-1], far[:, 1 : _BINS + 1]])
    density = line[:, :-1] + line[:, 1:]
    left, middle, right = np.split(density, [_BINS - 1 - _VALLEY_REACH, _BINS + _VALLEY_REACH], 1)
    lower_peak = np.minimum(left.max(axis=1), right.max(axis=1))
    return is_straight, middle.min(axis=1), lower_peak


def _along_borders(sketch: Sketch, labels: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For every two clusters: the share of neighbours that they swap, and if that is no valley."""
    squares, neighbors = sketch.nearest
    radii = np.log(np.maximum(squares.astype(float), np.finfo(float).tiny)) / 2
    # Density falls with the last radius to the power of the dimension (Levina and Bickel 2004).
    growth = np.mean(radii[:, -1:] - radii[:, :-1]) if radii.shape[1] > 1 else 0.0
    sparsity = radii[:, -1] / (growth or 1.0)
    is_edge = (labels[:, None] != NOISE_LABEL) & (labels[neighbors] != NOISE_LABEL)
    objects, others = np.nonzero(is_edge)[0], labels[neighbors][is_edge]
    cells = labels[objects] * k + others
    edges, sums = (np.bincount(cells, x, k * k).reshape(k, k) for x in (None, sparsity[objects]))
    totals = np.maximum(edges.sum(axis=1), 1)
    typical = sums.sum(axis=1) / totals
    i, j = np.triu_indices(k, 1)
    border = (sums[i, j] + sums[j, i]) / np.maximum(edges[i, j] + edges[j, i], 1)
    is_dense = np.maximum(typical[i], typical[j]) - border > np.log(_HIGHEST_VALLEY)
    # A small cluster has to find neighbours elsewhere, however far away they are.
    return 2 * np.minimum(edges[i, j], edges[j, i]) / (totals[i] + totals[j]), is_dense


def _profiles(clustering: Clustering) -> np.ndarray:
    """For each cluster and each other one, its points by their distance from the two's midpoint.

    The first bin holds those that are across the midpoint, and the last those beyond all bins.
    """
    moments = moments_of(clustering)
    data, codes = clustering.data, moments.clusters.codes
    xp, k, width = namespace(codes), moments.clusters.size, _BINS + 2
    gaps = moments.centroid_squares()[0, ...]
    counts = 0
    for part in batches(clustering.n, 4 * (k if data.is_sparse else max(k, data.d)), codes):
        own = codes[0, part]
        squares = moments.point_squares(part)
        excess = squares[0, ...] - moments.residuals[0, part][:, None]
        steps = ratio(excess * (_BINS_PER_GAP / 2), lookup(gaps, own), if_empty=-1.0)
        bins = as_int(at_least(xp.where(steps < _BINS, steps, _BINS) + 1, 0.0))
        keys = (own[:, None] * k + arange(k, own)) * width + bins
        counts += count(xp.reshape(keys, (1, -1)), k * k * width)
    return to_host(counts).reshape(k, k, width)
