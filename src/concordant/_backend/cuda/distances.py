"""Kernel for distances by differences, and the loop that the other kernels build on."""

import triton
import triton.language as tl

from ..ops import contiguous, empty, full
from ..placement import Array
from .launch import launch, tiles_in

# One warp takes a tile this wide. With more warps to a tile, the loop is up to 1.7 times slower.
COLS = 128
# The bytes of one column of a tile: the most that stay in a warp's registers without spilling.
COLUMN_BYTES = 64


@triton.jit
def differences(a, rows, a_step, b, cols, b_step, d, SQUARED: tl.constexpr):
    """Distances between the points at `a + rows` and `b + cols`. Steps are between features."""
    tile = tl.zeros((rows.shape[0], cols.shape[0]), dtype=a.dtype.element_ty)
    for _ in tl.range(0, d, loop_unroll_factor=4):
        gap = tl.load(a + rows[:, None]) - tl.load(b + cols[None, :])
        tile += gap * gap if SQUARED else tl.abs(gap)
        a += a_step
        b += b_step
    return tile


def padded(x: Array, copy: bool = False) -> Array:
    """Points as columns (..., d, n), with zeros up to whole tiles, so that no load needs a mask."""
    n = x.shape[-1]
    if n % COLS == 0 and not copy:
        return contiguous(x)
    whole = full((*x.shape[:-1], n + -n % COLS), 0, x, x.dtype)
    whole[..., :n] = x
    return whole


@triton.jit(do_not_specialize=["a_sets", "b_sets", "rows", "cols", "d", "root"])
def _fill(
    a, b, tiles, a_sets, b_sets, rows, cols, d, width, root,
    ROWS: tl.constexpr, COLS: tl.constexpr, SQUARED: tl.constexpr,
):  # fmt: skip
    down, across, place = tl.cdiv(rows, ROWS), width // COLS, tl.program_id(0)
    top, left = place % down * ROWS, place // down % across * COLS
    row_set = (place // down // across).to(tl.int64)
    i, j = top + tl.arange(0, ROWS), left + tl.arange(0, COLS)
    a += row_set % a_sets * d * rows
    b += row_set % b_sets * d * width
    tile = differences(a, tl.minimum(i, rows - 1), rows, b, j, width, d, SQUARED)
    if root:
        tile = tl.sqrt(tile)
    cells = (row_set * rows + i[:, None]) * cols + j[None, :]
    tl.store(tiles + cells, tile, mask=(i[:, None] < rows) & (j[None, :] < cols))


def to_padded(a: Array, b: Array, cols: int, metric: str) -> Array:
    """Distances (B, r, cols) from columns `a` (B, d, r) to the first `padded` columns of `b`."""
    (a_sets, d, rows), (b_sets, _, width) = a.shape, b.shape
    tiles, height = empty((max(a_sets, b_sets), rows, cols), a), COLUMN_BYTES // 2 // a.itemsize
    programs = tiles.shape[0] * tiles_in(rows, height) * width // COLS
    sizes = a_sets, b_sets, rows, cols, d, width, int(metric == "euclidean")
    settings = {"ROWS": height, "COLS": COLS, "SQUARED": metric != "manhattan"}
    launch(_fill, programs, contiguous(a), b, tiles, *sizes, **settings, num_warps=1)
    return tiles


def manhattan_columns(a: Array, b: Array) -> Array:
    return to_padded(a, padded(b), b.shape[2], "manhattan")
