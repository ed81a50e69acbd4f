"""How far points lie from a point of their cluster, in the widest float."""

from __future__ import annotations

from .blocks import batches, blocks
from .ops import join, lookup_rows, squared_norms
from .placement import Array, widen
from .segments import add_rows


def _deviations(points: Array, codes: Array, anchors: Array, objects: slice) -> Array:
    return widen(points[:, objects, :]) - lookup_rows(anchors, codes[:, objects])


def sum_deviations(points: Array, codes: Array, anchors: Array) -> Array:
    (batch, size, d), n = anchors.shape, points.shape[1]
    return sum(
        add_rows(_deviations(points, codes, anchors, part), codes[:, part], size)
        for part in batches(n, batch * d, points)
    )


def square_residuals(points: Array, codes: Array, anchors: Array, offsets: Array) -> Array:
    (batch, _, d), n = anchors.shape, points.shape[1]
    parts = [
        squared_norms(
            _deviations(points, codes, anchors, part) - lookup_rows(offsets, codes[:, part])
        )
        for part in blocks(n, batch * d, points)
    ]
    return join(parts, axis=1)
