"""How far points lie from a point of their cluster, in the widest float."""

from __future__ import annotations

from .blocks import batches, blocks
from .ops import join, lookup_rows, sum_of_squares, widen
from .placement import Array
from .routes import fastest
from .segments import add_rows


def deviation_sums(points: Array, codes: Array, anchors: Array) -> Array:
    """Σ(x − anchor) (B, k, d) by cluster, for `points` (B, n, d) with `codes` (B, n)."""
    add = fastest(sum_deviations, points, anchors.shape[0] * points.shape[1], points.shape[2])
    return add(points, codes, anchors)


def squared_residuals(points: Array, codes: Array, anchors: Array, offsets: Array) -> Array:
    """‖x − anchor − offset‖² (B, n), with the anchor and offset (B, k, d) of each point's code."""
    square = fastest(square_residuals, points, anchors.shape[0] * points.shape[1], points.shape[2])
    return square(points, codes, anchors, offsets)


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
        sum_of_squares(
            _deviations(points, codes, anchors, part) - lookup_rows(offsets, codes[:, part])
        )
        for part in blocks(n, batch * d, points)
    ]
    return join(parts, axis=1)
