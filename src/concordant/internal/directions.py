"""The cosine and correlation distances, as squared distances between points on a sphere."""

from __future__ import annotations

from functools import partial

import numpy as np

from .._backend.blocks import blocks, map_blocks
from .._backend.centers import origin_of
from .._backend.ops import cast, empty, put, squared_norms
from .._backend.placement import Array, Placement, has_float64, namespace, to_device_of
from .._backend.sparse import Sparse, lengths_of, per_entry, per_row, row_blocks, transformed
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.shared import shared
from .._core.sparse_features import SparseFeatures

ANGULAR = ("cosine", "correlation")
_ROWS_IN_REFERENCE = 5


@shared
def directions_of(clustering: Clustering) -> tuple[Features, Array]:
    """Points whose squared distances are twice the metric's, and their `Space.extra`.

    A row with no direction is at distance 1 from all others, as a row of zeros is under
    scikit-learn's cosine. Sparse rows keep their means, without which they would be dense.
    """
    data, centres = clustering.data, clustering.metric == "correlation"
    if isinstance(data, SparseFeatures):
        matrix = transformed(data.matrix, partial(_sparse_directions, centres=centres))
        sizes = [per_row(np.maximum, np.abs(x.data), x) for _, x in row_blocks(matrix)]
        return SparseFeatures(matrix), _extra(np.concat(sizes)[None, :] == 0, data.array)
    # In float32, nearly parallel rows would lose their differences.
    wide = data if has_float64(data.array) else data.moved(Placement())
    points, extra = _on_sphere(wide, centres)
    extra = None if extra is None else to_device_of(extra, data.array)
    return Features(to_device_of(points, data.array)), extra


def _extra(is_zero: Array, like: Array) -> Array:
    return cast(is_zero, like.dtype) if bool(namespace(like).any(is_zero)) else None


def _on_sphere(features: Features, centres: bool) -> tuple[Array, Array]:
    like, xp = features.array, namespace(features.array)

    def directions(objects: slice) -> tuple[Array, Array]:
        block = features.block(objects)
        block = block if features.origin is None else block + features.origin
        if centres:
            block = block - block[:, :, :1]  # A constant row becomes exactly 0.
            block -= xp.mean(block, axis=2, keepdims=True)
        # Dividing by the largest entry first makes proportional rows equal, and their squares safe.
        largest = xp.max(xp.abs(block), axis=2, keepdims=True)
        is_zero = largest == 0
        block = block / xp.where(is_zero, 1.0, largest)
        block /= xp.where(is_zero, 1.0, xp.sqrt(squared_norms(block))[..., None])
        return block, is_zero[..., 0]

    # Relative to a point among them, nearly parallel rows keep their digits in working precision.
    reference = origin_of(directions(slice(0, min(features.n, _ROWS_IN_REFERENCE)))[0])
    points = empty((features.batch, features.n, features.d), like)

    def fill(objects: slice) -> Array:
        nonlocal points
        block, is_zero = directions(objects)
        points = put(points, (slice(None), objects, ...), cast(block - reference, like.dtype))
        return is_zero

    parts = blocks(features.n, features.batch * features.d, like)
    is_zero = xp.concat(map_blocks(fill, parts, like), axis=1)
    return points, _extra(is_zero, like)


def _sparse_directions(rows: Sparse, centres: bool) -> np.ndarray:
    """The entries, scaled so that each row has a length of 1: about its mean, if it `centres`."""
    entries, d = rows.data, rows.shape[1]

    def divided(entries: np.ndarray, by_row: np.ndarray) -> np.ndarray:
        return entries / per_entry(np.where(by_row == 0, 1.0, by_row), rows)

    if centres:  # Only a row without zeros can be far from 0, and it loses none by moving there.
        least = per_row(np.minimum, entries, rows)
        entries = entries - per_entry(np.where(lengths_of(rows) == d, least, 0.0), rows)
    entries = divided(entries, per_row(np.maximum, np.abs(entries), rows))
    squares = per_row(np.add, entries**2, rows)
    if centres:
        squares -= per_row(np.add, entries, rows) ** 2 / d
    return divided(entries, np.sqrt(squares))
