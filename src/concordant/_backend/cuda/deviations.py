"""Kernels for deviations from the points of clusters. They widen each value as they read it."""

import triton
import triton.language as tl

from ..ops import contiguous, empty, full
from ..placement import Array, namespace
from .launch import launch, tiles_in

_ROWS, _COLS = 16, 64
# Atomic additions to one address take turns, so sums fewer than this are kept in several copies.
_FEWEST_SUMS = 2**16
_SIZES = ["point_sets", "code_sets", "n", "k"]


@triton.jit
def _objects(codes, point_sets, code_sets, n, k, ROWS: tl.constexpr):
    """This program's objects, as rows of the result, of the points and of the clusters."""
    down, place = tl.cdiv(n, ROWS), tl.program_id(0)
    b, i = (place // down).to(tl.int64), place % down * ROWS + tl.arange(0, ROWS)
    cluster = b * k + tl.load(codes + b % code_sets * n + i, mask=i < n, other=0)
    return b * n + i, b % point_sets * n + i, cluster, i < n


@triton.jit
def _deviations(points, anchors, point, cell, j, d, inside):
    x = tl.load(points + point[:, None] * d + j, mask=inside, other=0.0).to(tl.float64)
    return x - tl.load(anchors + cell, mask=inside, other=0.0).to(tl.float64)


@triton.jit(do_not_specialize=[*_SIZES, "copies", "clusters"])
def _add(
    points, codes, anchors, sums, point_sets, code_sets, n, k, d, copies, clusters,
    ROWS: tl.constexpr, COLS: tl.constexpr,
):  # fmt: skip
    row, point, cluster, exists = _objects(codes, point_sets, code_sets, n, k, ROWS)
    copy = (row % copies * clusters * d)[:, None]
    for start in range(0, d, COLS):
        j = (start + tl.arange(0, COLS))[None, :]
        cell, inside = cluster[:, None] * d + j, exists[:, None] & (j < d)
        deviation = _deviations(points, anchors, point, cell, j, d, inside)
        tl.atomic_add(sums + copy + cell, deviation, mask=inside, sem="relaxed")


@triton.jit(do_not_specialize=_SIZES)
def _square(
    points, codes, anchors, offsets, squares, point_sets, code_sets, n, k, d,
    ROWS: tl.constexpr, COLS: tl.constexpr,
):  # fmt: skip
    row, point, cluster, exists = _objects(codes, point_sets, code_sets, n, k, ROWS)
    total = tl.zeros((ROWS, COLS), tl.float64)
    for start in range(0, d, COLS):
        j = (start + tl.arange(0, COLS))[None, :]
        cell, inside = cluster[:, None] * d + j, exists[:, None] & (j < d)
        residual = _deviations(points, anchors, point, cell, j, d, inside)
        residual -= tl.load(offsets + cell, mask=inside, other=0.0)
        total += residual * residual
    tl.store(squares + row, tl.sum(total, axis=1), mask=exists)


def sum_deviations(points: Array, codes: Array, anchors: Array) -> Array:
    xp, (batch, k, d), n = namespace(points), anchors.shape, points.shape[1]
    copies = max(1, _FEWEST_SUMS // (batch * k * d))
    sums = full((copies, batch, k, d), 0, points)
    arrays = *map(contiguous, (points, codes, anchors)), sums
    sizes = points.shape[0], codes.shape[0], n, k, d, copies, batch * k
    launch(_add, batch * tiles_in(n, _ROWS), *arrays, *sizes, _ROWS, _COLS)
    return sums[0, ...] if copies == 1 else xp.sum(sums, axis=0)


def square_residuals(points: Array, codes: Array, anchors: Array, offsets: Array) -> Array:
    (batch, k, d), n = anchors.shape, points.shape[1]
    squares = empty((batch, n), offsets)
    arrays = *map(contiguous, (points, codes, anchors, offsets)), squares
    sizes = points.shape[0], codes.shape[0], n, k, d
    launch(_square, batch * tiles_in(n, _ROWS), *arrays, *sizes, _ROWS, _COLS)
    return squares
