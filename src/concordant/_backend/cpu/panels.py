"""The distance loop that the other kernels build on: six points against a panel of others.

A panel is as many points as there are lanes, stored feature by feature. Distances are taken by
differences, so they never cancel, and a pair's does not depend on where its points are stored.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..placement import Array
from ..threads import split, thread_count, thread_map
from .jit import inlined
from .lanes import BYTES, load, magnitude, plus_product, prefetch, spread

ROWS = 6
_CACHE_LINE = 64
# Steps worth waking the threads for, and the most between two chances for Ctrl-C.
_THREADED_WORK = 2**22
_LONGEST_WORK = 2**33


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start a cache line, so that no register's load spans two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    skip = -raw.__array_interface__["data"][0] % _CACHE_LINE
    return raw[skip : skip + size].view(dtype).reshape(shape)


def empty_panels(leading: tuple[int, ...], n: int, d: int, dtype: Any) -> Array:
    """Room (*leading, panels, d, lanes) for n points."""
    lanes = BYTES // np.dtype(dtype).itemsize
    return aligned((*leading, -(-n // lanes), d, lanes), dtype)


def run_spread(loop: Any, length: int, work: int, *arguments: Any) -> None:
    """Run `loop(start, stop, *arguments)` over a range, on threads if it is worth it."""
    if work < _THREADED_WORK:
        loop(0, length, *arguments)
        return
    parts = split(length, thread_count() * math.ceil(work / _LONGEST_WORK))
    thread_map(lambda part: loop(part.start, part.stop, *arguments), parts)


@inlined
def lanes_of(like: Array) -> int:
    return int(BYTES // like.itemsize)


@inlined
def aligned_like(size: int, like: Array) -> Array:
    """`aligned`, for a kernel's scratch space."""
    raw = np.zeros(size + _CACHE_LINE, like.dtype)
    skip = -np.intp(raw.ctypes.data) % _CACHE_LINE // like.itemsize
    return raw[skip : skip + size]


@inlined
def copy_columns(columns: Array, first: int, copy: Array) -> None:
    """Fill `copy` (k, m) with `columns` (k, n) from the `first` on, as far as they go."""
    start, count = np.uintp(first), np.uintp(min(copy.shape[1], columns.shape[1] - first))
    for c in range(len(columns)):
        for j in range(count):
            copy[c, j] = columns[c, start + j]


@inlined
def pack(points: Array, first: int, panel: Array) -> None:
    """Fill a `panel` (d, lanes) with `points` (n, d) from the `first` on, as far as they go."""
    d, count = len(panel), min(lanes_of(panel), len(points) - first)
    if points.strides[0] == points.itemsize:
        copy_columns(points.T, first, panel)
        return
    for left in range(0, d, 16):  # A cache line of each point at a time.
        for j in range(count):
            for c in range(left, min(left + 16, d)):
                panel[c, j] = points[first + j, c]


@inlined
def fetch_next(panels: Array, panel: int, first: int, rows: int) -> None:
    """While so many `rows` pass over a panel, each six from the `first` fetch part of the next."""
    size, line = panels.shape[-2] * lanes_of(panels), _CACHE_LINE // panels.itemsize
    part = size // line * ROWS // rows + 1
    start = first // ROWS * part * line
    for place in range(start, min(size, start + part * line), line):
        prefetch(panels, (panel + 1) * size + place)


@inlined
def _plus_gap(total: Any, coordinate: float, others: Any, squared: bool) -> Any:
    gaps = others - spread(coordinate, others)
    return plus_product(total, gaps, gaps) if squared else total + magnitude(gaps)


@inlined
def six_rows(points: Array, i: int, panels: Array, panel: int, squared: bool) -> Any:
    """Squared or Manhattan distances from `points` i … i + 5 to one of the `panels`.

    Past the end, the last point is repeated.
    """
    (n, d), lanes = points.shape, lanes_of(panels)
    last = np.uintp(n - 1)
    i0, i1, i2 = np.uintp(i), min(np.uintp(i + 1), last), min(np.uintp(i + 2), last)
    i3, i4, i5 = min(np.uintp(i + 3), last), min(np.uintp(i + 4), last), min(np.uintp(i + 5), last)
    t0 = t1 = t2 = t3 = t4 = t5 = spread(0, panels)
    for c in range(d):
        others = load(panels, (panel * d + c) * lanes)
        t0 = _plus_gap(t0, points[i0, c], others, squared)
        t1 = _plus_gap(t1, points[i1, c], others, squared)
        t2 = _plus_gap(t2, points[i2, c], others, squared)
        t3 = _plus_gap(t3, points[i3, c], others, squared)
        t4 = _plus_gap(t4, points[i4, c], others, squared)
        t5 = _plus_gap(t5, points[i5, c], others, squared)
    return t0, t1, t2, t3, t4, t5
