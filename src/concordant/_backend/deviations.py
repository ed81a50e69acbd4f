"""How far points lie from a point of their cluster, in the widest float."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .blocks import batches, blocks, wants_kernel
from .ops import join, lookup_rows, sum_of_squares, widen
from .placement import Array, on_host
from .segments import segment_sum
from .threads import split, thread_count, thread_map
from .tile_reductions import sum_rows_by_code

# What the portable path spends on one coordinate, in the steps that `wants_kernel` counts.
_STEPS_PER_VALUE = 64


def _wants_kernel(points: Array, anchors: Array) -> bool:
    values = anchors.shape[0] * points.shape[1] * points.shape[2]
    return wants_kernel(points, values * _STEPS_PER_VALUE)


def _deviations(points: Array, codes: Array, anchors: Array, objects: slice) -> Array:
    return widen(points[:, objects, :]) - lookup_rows(anchors, codes[:, objects])


def deviation_sums(points: Array, codes: Array, anchors: Array) -> Array:
    """Σ(x − anchor) (B, k, d) by cluster, for `points` (B, n, d) with `codes` (B, n)."""
    (batch, size, d), n = anchors.shape, points.shape[1]
    if not _wants_kernel(points, anchors):
        # NumPy's scattered additions are slow, and its float64 sums accurate in any order.
        add_rows = sum_rows_by_code if on_host(points) else segment_sum
        return sum(
            add_rows(_deviations(points, codes, anchors, part), codes[:, part], size)
            for part in batches(n, batch * d, points)
        )
    from .cpu.deviations import add_deviations

    def add(objects: slice) -> Array:
        sums = np.zeros(anchors.shape)
        for block, block_codes in _contiguous_blocks(points, codes, objects):
            add_deviations(block, block_codes, anchors, sums)
        return sums

    # Each thread has sums of its own, which only pays while they are small beside its points.
    first, *rest = thread_map(add, split(n, min(thread_count(), n // (8 * size))))
    for sums in rest:
        first += sums
    return first


def squared_residuals(points: Array, codes: Array, anchors: Array, offsets: Array) -> Array:
    """‖x − anchor − offset‖² (B, n), with the anchor and offset (B, k, d) of each point's code."""
    (batch, _, d), n = anchors.shape, points.shape[1]
    if not _wants_kernel(points, anchors):
        parts = [
            sum_of_squares(
                _deviations(points, codes, anchors, part) - lookup_rows(offsets, codes[:, part])
            )
            for part in blocks(n, batch * d, points)
        ]
        return join(parts, axis=1)
    from .cpu.deviations import residuals

    def measure(objects: slice) -> Array:
        pieces = _contiguous_blocks(points, codes, objects)
        return join([residuals(*piece, anchors, offsets) for piece in pieces], axis=1)

    return join(thread_map(measure, split(n, thread_count())), axis=1)


def _contiguous_blocks(
    points: Array, codes: Array, objects: slice
) -> Iterator[tuple[Array, Array]]:
    points, codes = points[:, objects], codes[:, objects]
    for part in batches(points.shape[1], len(points) * points.shape[2], points):
        yield np.ascontiguousarray(points[:, part]), np.ascontiguousarray(codes[:, part])
