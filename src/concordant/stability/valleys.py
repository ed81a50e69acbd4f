"""Whether clusters are separated by valleys of density, or merely cut apart.

With enough points, k-means finds the same cut through a single blob in every copy, so stability
alone would count the pieces as clusters. Along the line between two centroids, real clusters show
two peaks with a valley between them, and the pieces of one blob do not.
"""

from __future__ import annotations

import numpy as np

from .._backend.blocks import batches
from .._backend.counting import count
from .._backend.ops import arange, as_int, at_least, lookup, ratio
from .._backend.placement import namespace, to_host
from .._core.clustering import Clustering
from ..internal.moments import moments_of

MOST_CLUSTERS = 1000
# A valley is at most this high, relative to the lower peak. Equal blobs 3σ apart just pass.
_HIGHEST_VALLEY = 0.7
# Distances from the midpoint of two centroids are counted in eighths of the gap between them.
_BINS_PER_GAP, _BINS = 8, 10
_VALLEY_REACH = 2
# With more of their points across the midpoint, the line says nothing about two clusters.
_MOST_CROSSING = 0.05


def has_valleys(clustering: Clustering) -> bool:
    """False if some two clusters of a single clustering meet with no valley between them."""
    if clustering.partition.size > MOST_CLUSTERS:
        return True
    counts = _profiles(clustering)
    i, j = np.triu_indices(len(counts), 1)
    near, far = counts[i, j], counts[j, i]
    is_straight = near[:, 0] + far[:, 0] <= _MOST_CROSSING * (near + far).sum(axis=1)
    line = np.hstack([near[:, _BINS:0:-1], far[:, 1 : _BINS + 1]])
    density = line[:, :-1] + line[:, 1:]
    left, middle, right = np.split(density, [_BINS - 1 - _VALLEY_REACH, _BINS + _VALLEY_REACH], 1)
    lower_peak = np.minimum(left.max(axis=1), right.max(axis=1))
    return not np.any(is_straight & (middle.min(axis=1) > _HIGHEST_VALLEY * lower_peak))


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
