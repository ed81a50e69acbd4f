"""Sums and maxima of the values that share a code."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from array_api_compat import is_cupy_array, is_torch_array

from .counting import flat_codes, order_by
from .ops import arange, as_int, at_least, cast, full, lookup, matmul
from .placement import Array, namespace, on_host, widen
from .routes import fastest

# Atomic additions to this few rows collide; a product with a one-hot matrix does not.
_FEW_SEGMENTS = 32
# The longest float32 sum that may be taken one term at a time.
LONGEST_NARROW_SUM = 2**13


def segment_sum(values: Array, codes: Array, size: int) -> Array:
    """Add up `values` (B, n) or (B, n, c) by `codes` (B, n). float32 sums may come back wider."""
    if values.ndim == 2:
        return _scattered_sum(values, codes, size)
    rows = max(values.shape[0], codes.shape[0]) * values.shape[1]
    return fastest(add_rows, values, rows, values.shape[2])(values, codes, size)


def add_rows(values: Array, codes: Array, size: int) -> Array:
    xp = namespace(values)
    if size == 1 and not on_host(values) and codes.shape[0] <= values.shape[0]:
        return xp.sum(values, axis=1, keepdims=True)
    if _is_too_long(values):
        values = widen(values)
    # NumPy's scattered additions are so slow that any one-hot matrix pays.
    most = _FEW_SEGMENTS if on_host(values) else min(_FEW_SEGMENTS, values.shape[2])
    if size <= most and xp.isdtype(values.dtype, "real floating") and not _is_too_long(values):
        return matmul(cast(arange(size, codes)[:, None] == codes[:, None, :], values.dtype), values)
    return _scattered_sum(values, codes, size)


def _scattered_sum(values: Array, codes: Array, size: int) -> Array:
    in_pairs = partial(_reduce_sorted, namespace(values).add)
    is_inexact = _is_too_long(values) and not on_host(values)
    return _by_batch_row(in_pairs if is_inexact else _flat_sum, values, codes, size)


def _is_too_long(values: Array) -> bool:
    return bool(values.dtype == namespace(values).float32) and values.shape[1] > LONGEST_NARROW_SUM


def segment_max(values: Array, codes: Array, size: int) -> Array:
    """The largest of the non-negative `values` (B, n) for each code, or 0 where there is none."""
    return _by_batch_row(_flat_max, values, codes, size)


def _by_batch_row(
    reduce: Callable[[Array, Array, int], Array], values: Array, codes: Array, size: int
) -> Array:
    xp = namespace(values)
    batch, n, rest = max(values.shape[0], codes.shape[0]), codes.shape[1], values.shape[2:]
    values = xp.reshape(xp.broadcast_to(values, (batch, n, *rest)), (batch * n, *rest))
    flat = flat_codes(xp.broadcast_to(codes, (batch, n)), size)
    return xp.reshape(reduce(values, flat, batch * size), (batch, size, *rest))


def _flat_sum(values: Array, codes: Array, size: int) -> Array:
    xp = namespace(values)
    sums = full((size, *values.shape[1:]), 0, values, values.dtype)
    if on_host(values):
        np.add.at(sums, codes, values)
    elif is_torch_array(values):
        sums.index_add_(0, codes, values)
    elif is_cupy_array(values):
        # CUDA adds 64-bit integers atomically only as unsigned ones, which is the same sum.
        atomic = xp.uint64 if values.dtype == xp.int64 else values.dtype
        xp.add.at(sums.view(atomic), codes, cast(values, atomic))
    else:
        return _reduce_sorted(xp.add, values, codes, size)
    return sums


def _flat_max(values: Array, codes: Array, size: int) -> Array:
    xp = namespace(values)
    largest = full((size,), 0, values, values.dtype)
    if on_host(values) or is_cupy_array(values):
        xp.maximum.at(largest, codes, values)
        return largest
    # MPS cannot reduce int64 in a scatter.
    if is_torch_array(values) and not (values.is_mps and values.dtype == xp.int64):
        return largest.scatter_reduce_(0, codes, values, "amax")
    return _reduce_sorted(xp.maximum, values, codes, size)


def _reduce_sorted(
    op: Callable[[Array, Array], Array], values: Array, codes: Array, size: int
) -> Array:
    """The portable twin. It adds in pairs, which also keeps long float32 sums accurate."""
    xp = namespace(values)
    order = order_by(codes, size)
    codes, trailing = lookup(codes, order), (1,) * (values.ndim - 1)
    running = scan(op, lookup(values, order), xp.reshape(codes, (-1, *trailing)))
    last = at_least(as_int(xp.searchsorted(codes, arange(size, codes), side="right")) - 1, 0)
    occurs = xp.reshape(lookup(codes, last) == arange(size, codes), (-1, *trailing))
    return xp.where(occurs, lookup(running, last), 0)


def scan(op: Callable[[Array, Array], Array], values: Array, runs: Array = None) -> Array:
    """The running `op` along the first axis, starting afresh wherever `runs` changes."""
    xp = namespace(values)
    step = 1
    while step < values.shape[0]:
        merged = op(values[step:, ...], values[:-step, ...])
        if runs is not None:
            merged = xp.where(runs[step:, ...] == runs[:-step, ...], merged, values[step:, ...])
        values = xp.concat([values[:step, ...], merged])
        step *= 2
    return values
