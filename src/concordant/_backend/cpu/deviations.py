"""Kernels for deviations from the points of clusters.

Deviations pass through a buffer: within one expression the compiler would be free to regroup the
terms, and a large anchor would swallow the digits that subtracting it first preserves.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..blocks import batches
from ..ops import contiguous, join
from ..placement import Array
from ..threads import split, thread_count, thread_map
from .jit import kernel


@kernel
def _add_deviations(points: Array, codes: Array, anchors: Array, sums: Array) -> None:
    d = points.shape[2]
    deviation = np.empty(d)
    for n in range(len(anchors)):
        p, q = min(n, len(points) - 1), min(n, len(codes) - 1)
        for i in range(points.shape[1]):
            code = np.uint64(codes[q, i])
            for c in range(d):
                deviation[c] = np.float64(points[p, i, c]) - anchors[n, code, c]
            for c in range(d):
                sums[n, code, c] += deviation[c]


@kernel
def _residuals(points: Array, codes: Array, anchors: Array, offsets: Array) -> Array:
    d = points.shape[2]
    deviation, squares = np.empty(d), np.empty((len(anchors), points.shape[1]))
    for n in range(len(anchors)):
        p, q = min(n, len(points) - 1), min(n, len(codes) - 1)
        for i in range(points.shape[1]):
            code = np.uint64(codes[q, i])
            for c in range(d):
                deviation[c] = np.float64(points[p, i, c]) - anchors[n, code, c]
            total = 0.0
            for c in range(d):
                total += (deviation[c] - offsets[n, code, c]) ** 2
            squares[n, i] = total
    return squares


def sum_deviations(points: Array, codes: Array, anchors: Array) -> Array:
    def add(objects: slice) -> Array:
        sums = np.zeros(anchors.shape)
        for block, block_codes in _contiguous_blocks(points, codes, objects):
            _add_deviations(block, block_codes, anchors, sums)
        return sums

    # Each thread has sums of its own, which only pays while they are small beside its points.
    n, size = points.shape[1], anchors.shape[1]
    first, *rest = thread_map(add, split(n, min(thread_count(), n // (8 * size))))
    for sums in rest:
        first += sums
    return first


def square_residuals(points: Array, codes: Array, anchors: Array, offsets: Array) -> Array:
    def measure(objects: slice) -> Array:
        pieces = _contiguous_blocks(points, codes, objects)
        return join([_residuals(*piece, anchors, offsets) for piece in pieces], axis=1)

    return join(thread_map(measure, split(points.shape[1], thread_count())), axis=1)


def _contiguous_blocks(
    points: Array, codes: Array, objects: slice
) -> Iterator[tuple[Array, Array]]:
    points, codes = points[:, objects], codes[:, objects]
    for part in batches(points.shape[1], len(points) * points.shape[2], points):
        yield contiguous(points[:, part]), contiguous(codes[:, part])
