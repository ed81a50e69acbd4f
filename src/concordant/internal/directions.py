"""The cosine and correlation distances, as squared distances between points on a sphere."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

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
from .._inputs.features import stacked

ANGULAR = ("cosine", "correlation")
_ROWS_IN_REFERENCE = 5


@shared
def directions_of(clustering: Clustering) -> tuple[Features, Array]:
    return directions([clustering.data], clustering.metric == "correlation")


def directions(parts: Sequence[Features], centres: bool) -> tuple[Features, Array]:
    """Points whose squared distances are twice the metric's, and their `Space.extra`.

    A row with no direction is at distance 1 from all others, as a row of zeros is under
    scikit-learn's cosine. Sparse rows keep their means, without which they would be dense.
    """
    like = parts[0].array
    if parts[0].is_sparse:
        data = stacked(parts)
        assert isinstance(data, SparseFeatures)
        matrix = transformed(data.matrix, partial(_sparse_directions, centres=centres))
        sizes = [per_row(np.maximum, np.abs(x.data), x) for _, x in row_blocks(matrix)]
        return SparseFeatures(matrix), _extra(np.concat(sizes)[None, :] == 0, like)
    # In float32, nearly parallel rows would lose their differences.
    wide = [x if has_float64(like) else x.moved(Placement()) for x in parts]
    points, extra = _on_sphere(wide, centres)
    return Features(to_device_of(points, like)), None if extra is None else to_device_of(
        extra, like
    )


def _extra(is_zero: Array, like: Array) -> Array:
    return cast(is_zero, like.dtype) if bool(namespace(like).any(is_zero)) else None


def _on_sphere(parts: Sequence[Features], centres: bool) -> tuple[Array, Array]:
    first = parts[0]
    like, xp = first.array, namespace(first.array)

    def unit_rows(features: Features, objects: slice) -> tuple[Array, Array]:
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
    reference = origin_of(unit_rows(first, slice(0, min(first.n, _ROWS_IN_REFERENCE)))[0])
    starts = list(accumulate((x.n for x in parts), initial=0))
    dtype = xp.result_type(*(x.array.dtype for x in parts))
    points = empty((first.batch, starts[-1], first.d), like, dtype)

    def fill(run: tuple[Features, int, slice]) -> Array:
        nonlocal points
        features, start, objects = run
        block, is_zero = unit_rows(features, objects)
        places = slice(start + objects.start, start + objects.stop)
        points = put(points, (slice(None), places, ...), cast(block - reference, dtype))
        return is_zero

    width = first.batch * first.d
    runs = [(x, start, run) for x, start in zip(parts, starts) for run in blocks(x.n, width, like)]
    is_zero = xp.concat(map_blocks(fill, runs, like), axis=1)
    return points, _extra(is_zero, points)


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
