"""Kernels for counting labels into tables, and pairs from tables."""

import triton
import triton.language as tl

from ..ops import contiguous, full
from ..placement import Array, namespace
from .launch import launch, tiles_in

_BLOCK = 1024
# Atomic additions to one address take turns, so cells fewer than this are kept in several copies.
_FEWEST_CELLS = 2**18


@triton.jit(
    do_not_specialize=["row_sets", "col_sets", "batch", "copies", "width", "cells", "first"]
)
def _tally(
    rows, cols, tables, row_sets, col_sets, batch, copies, n, width, cells, first: tl.int64,
    BLOCK: tl.constexpr,
):  # fmt: skip
    # Programs that run together count into different tables, or into different copies.
    place = tl.program_id(0).to(tl.int64)
    b, i = place % batch, place // batch * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(rows + b % row_sets * n + i, mask=i < n).to(tl.int64)
    col = tl.load(cols + b % col_sets * n + i, mask=i < n).to(tl.int64)
    tables += place % (copies * batch) * cells
    tl.atomic_add(tables + (row * width + col - first), 1, mask=i < n, sem="relaxed")


def tally_pairs(
    rows: Array, cols: Array, shape: tuple[int, int], offsets: tuple[int, int]
) -> Array:
    xp, batch, n = namespace(rows), max(rows.shape[0], cols.shape[0]), rows.shape[1]
    cells = shape[0] * shape[1]
    copies = max(1, min(_FEWEST_CELLS // (batch * cells), tiles_in(n, _BLOCK)))
    tables = full((copies, batch, *shape), 0, rows, xp.int64)
    # The kernel's arithmetic wraps around in the same way.
    first = (offsets[0] * shape[1] + offsets[1] + 2**63) % 2**64 - 2**63
    sizes = rows.shape[0], cols.shape[0], batch, copies, n, shape[1], cells, first
    programs = batch * tiles_in(n, _BLOCK)
    launch(
        _tally, programs, contiguous(rows), contiguous(cols), tables, *sizes, _BLOCK, num_warps=8
    )
    return tables[0, ...] if copies == 1 else xp.sum(tables, axis=0)


@triton.jit
def _pairs_within(sizes, start, stop, step, BLOCK: tl.constexpr):
    """The pairs within groups of these sizes, and the objects in them."""
    pairs, objects = tl.zeros((BLOCK,), tl.int64), tl.zeros((BLOCK,), tl.int64)
    for first in range(start, stop, step):
        i = first + tl.arange(0, BLOCK)
        size = tl.load(sizes + i, mask=i < stop, other=0)
        pairs += size * (size - 1) // 2
        objects += size
    return tl.sum(pairs), tl.sum(objects)


@triton.jit(do_not_specialize=["batch", "parts", "cells", "height", "width"])
def _count_pairs(
    counts, row_totals, col_totals, pairs, batch, parts, cells, height, width, BLOCK: tl.constexpr
):
    b, part = (tl.program_id(0) // parts).to(tl.int64), tl.program_id(0) % parts
    both, _ = _pairs_within(counts + b * cells, part * BLOCK, cells, parts * BLOCK, BLOCK)
    in_true, in_pred, every = both * 0, both * 0, both * 0
    if part == 0:
        in_true, n = _pairs_within(row_totals + b * height, 0, height, BLOCK, BLOCK)
        in_pred, n = _pairs_within(col_totals + b * width, 0, width, BLOCK, BLOCK)
        every = n * (n - 1) // 2
    tl.atomic_add(pairs + b, both, sem="relaxed")
    tl.atomic_add(pairs + batch + b, in_true - both, sem="relaxed")
    tl.atomic_add(pairs + 2 * batch + b, in_pred - both, sem="relaxed")
    tl.atomic_add(pairs + 3 * batch + b, every - in_true - in_pred + both, sem="relaxed")


def pairs_of_cells(counts: Array, row_totals: Array, col_totals: Array) -> tuple[Array, ...]:
    xp, (batch, cells) = namespace(counts), counts.shape
    pairs, parts = full((4, batch), 0, counts, xp.int64), tiles_in(cells, 4 * _BLOCK)
    arrays = *map(contiguous, (counts, row_totals, col_totals)), pairs
    sizes = batch, parts, cells, row_totals.shape[1], col_totals.shape[1]
    launch(_count_pairs, batch * parts, *arrays, *sizes, _BLOCK)
    return xp.unstack(pairs)
