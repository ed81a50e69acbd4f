"""Distances that only the host takes: SciPy's, scikit-learn's other two, and the caller's own."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .blocks import batches

_BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")


def host_distances(
    a: Any, b: Any, metric: str | Callable[..., float], options: Mapping[str, Any]
) -> np.ndarray:
    """Distances (r, c) between rows. Sparse ones are made dense, a few at a time."""
    tile = np.empty((a.shape[0], b.shape[0]))
    for rows in batches(a.shape[0], a.shape[1], tile):
        left = _dense(a[rows])
        for cols in batches(b.shape[0], b.shape[1], tile):
            tile[rows, cols] = _between(left, _dense(b[cols]), metric, options)
    return tile


def _dense(rows: Any) -> np.ndarray:
    return rows.astype(np.float64) if isinstance(rows, np.ndarray) else rows.toarray()


def _between(
    a: np.ndarray, b: np.ndarray, metric: str | Callable[..., float], options: Mapping[str, Any]
) -> np.ndarray:
    from scipy.spatial.distance import cdist

    if metric == "haversine":
        return _haversine(a, b)
    if metric == "nan_euclidean":
        return _nan_euclidean(a, b)
    if metric in _BOOLEAN:
        a, b = a != 0, b != 0
    return cdist(a, b, "cityblock" if metric == "manhattan" else metric, **options)


def _haversine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The angle between points on a sphere, from their latitudes and longitudes in radians."""
    north, east = (np.sin((a[:, None, axis] - b[:, axis]) / 2) ** 2 for axis in (0, 1))
    chords = north + np.cos(a[:, None, 0]) * np.cos(b[:, 0]) * east
    return 2 * np.arcsin(np.sqrt(np.clip(chords, 0, 1)))


def _nan_euclidean(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Over the features that both have, scaled up to all of them."""
    squares, shared = np.zeros((2, len(a), len(b)))
    for x, y in zip(a.T, b.T):
        gaps = (x[:, None] - y) ** 2
        is_known = ~np.isnan(gaps)
        np.add(squares, gaps, out=squares, where=is_known)
        shared += is_known
    with np.errstate(invalid="ignore"):
        return np.sqrt(squares / shared * a.shape[1])
