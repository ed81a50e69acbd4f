"""Kernels for passes over memberships. They widen each entry as they read it, and copy nothing."""

import triton
import triton.language as tl

from ..ops import contiguous, empty
from ..placement import Array, namespace, to_host, working
from ..shares import Screening
from .launch import launch, tiles_in

_ROWS, _COLS = 32, 32


@triton.jit(do_not_specialize=["rows"])
def _screen(values, totals, extremes, rows, k, ROWS: tl.constexpr, COLS: tl.constexpr):
    place = tl.program_id(0).to(tl.int64)
    i = tl.minimum(place * ROWS + tl.arange(0, ROWS), rows - 1)
    sums, used = tl.zeros((ROWS, COLS), tl.float64), tl.zeros((ROWS, COLS), tl.int32)
    least = tl.full((ROWS, COLS), float("inf"), tl.float64)
    for start in range(0, k, COLS):
        j = (start + tl.arange(0, COLS))[None, :]
        x = tl.load(values + i[:, None] * k + j, mask=j < k, other=0.0).to(tl.float64)
        sums += x
        used += (x != 0).to(tl.int32)
        least = tl.where((j < k) & (x < least), x, least)
    total = tl.sum(sums, axis=1)
    tl.store(totals + i, total)
    # Each is stored so that the worst is the greatest. A maximum would pass over a NaN.
    total = tl.where(total == total, total, float("inf"))
    tl.store(extremes + 4 * place, -tl.min(least))
    tl.store(extremes + 4 * place + 1, -tl.min(total))
    tl.store(extremes + 4 * place + 2, tl.max(total))
    tl.store(extremes + 4 * place + 3, tl.max(tl.sum(used, axis=1)).to(tl.float64))


def screen_rows(values: Array) -> Screening:
    xp, (batch, n, k) = namespace(values), values.shape
    programs = tiles_in(batch * n, _ROWS)
    totals, extremes = (empty(shape, values, xp.float64) for shape in ((batch, n), (programs, 4)))
    arrays = contiguous(values), totals, extremes
    launch(_screen, programs, *arrays, batch * n, k, _ROWS, _COLS, num_warps=8)
    least, low, high, used = to_host(xp.max(extremes, axis=0)).tolist()
    return Screening(totals, -least, -low, high, used <= 1)


@triton.jit(do_not_specialize=["n", "k", "clip", "is_centred"])
def _transpose(
    values, totals, centre, columns, n, k, clip, is_centred, ROWS: tl.constexpr, COLS: tl.constexpr
):
    across, down, place = tl.cdiv(k, COLS), tl.cdiv(n, ROWS), tl.program_id(0)
    j = (place % across * COLS + tl.arange(0, COLS))[None, :]
    i = (place // across % down * ROWS + tl.arange(0, ROWS))[:, None]
    b, inside = (place // across // down).to(tl.int64), (i < n) & (j < k)
    shares = tl.load(values + (b * n + i) * k + j, mask=inside).to(tl.float64)
    shares /= tl.load(totals + b * n + i, mask=i < n, other=1.0)
    if clip:
        shares = tl.maximum(shares, 0.0)
    if is_centred:
        shares = (shares - tl.load(centre + b * k + j, mask=j < k)) * 0.5
    tl.store(columns + (b * k + j) * n + i, shares.to(columns.dtype.element_ty), mask=inside)


def share_columns(values: Array, totals: Array, clip: bool, centre: Array) -> Array:
    batch, n, k = values.shape
    columns = empty((batch, k, n), values, working(values))
    arrays = map(contiguous, (values, totals, totals if centre is None else centre))
    programs = batch * tiles_in(n, _ROWS) * tiles_in(k, _COLS)
    flags = int(clip), int(centre is not None)
    launch(_transpose, programs, *arrays, columns, n, k, *flags, _ROWS, _COLS)
    return columns


@triton.jit(do_not_specialize=["height"])
def _sum_down(values, sums, height, width, BLOCK: tl.constexpr):
    j = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float64)
    for _ in tl.range(0, height, loop_unroll_factor=4):
        total += tl.load(values + j, mask=j < width).to(tl.float64)
        values += width
    tl.store(sums + j, total, mask=j < width)


def sum_rows_widely(values: Array) -> Array:
    (height, width), block = values.shape, _ROWS * _COLS
    sums = empty((width,), values, namespace(values).float64)
    launch(_sum_down, tiles_in(width, block), contiguous(values), sums, height, width, block)
    return sums
