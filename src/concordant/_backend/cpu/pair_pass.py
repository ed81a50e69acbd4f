"""Kernel for `pair_pass`: a band of objects meets each later panel, first in p and then in q."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import pair_pass
from ..bins import HALF, Bins, gain
from ..ops import contiguous
from ..placement import Array
from ..threads import thread_count, thread_map
from .jit import inlined, kernel
from .lanes import (
    folded_wide,
    if_less,
    lane_sum,
    lesser,
    load,
    magnitude,
    plus_product,
    root_of,
    spread,
    store,
    store_counted,
)
from .panels import ROWS, aligned_like, copy_columns, lanes_of, six_rows

_STEPS_FOR_THREADS = 2**23
# A short band's tiles stay in the first cache; a tall one repays copying panels of many features.
_SHORT_BAND, _TALL_BAND, _MANY_FEATURES = 16 * ROWS, 48 * ROWS, 64
# A bin's count and its sum of steps are the halves of one word, so that one addition serves both.
_HALF_WORD = 32
# Additions to one word wait for each other, so tables that are not huge have copies, used by turns.
_COPIES, _LEAST_SHIFT_COPIED = 4, 4
_LOWER_HALF = 2**_HALF_WORD - 1


@inlined
def _steps_to(distances: Any, scale: Array) -> Any:
    """As in `bins`, before rounding down."""
    reach = spread(scale[0], scale)
    rest = reach - lesser(distances, reach)  # Rounding may have taken a distance past it.
    root = root_of(lesser(distances, rest))
    rising = plus_product(spread(0.5, scale), root, spread(scale[1], scale))
    return if_less(rest, distances, spread(2 * HALF + 1, scale) - rising, rising)


@inlined
def _count(
    distances: Array, rows: int, scale: Array, shift: int, steps: Array, words: Array
) -> None:
    """A row's roots are taken while an earlier row is counted, on other units of the core."""
    places, lanes, copies = np.uint64(_HALF_WORD + shift), lanes_of(distances), len(words)
    w0, w1, w2, w3 = words[0], words[1 % copies], words[2 % copies], words[3 % copies]
    for row in range(rows + 2):
        if row < rows:
            store_counted(steps, (row & 3) * lanes, _steps_to(load(distances, row * lanes), scale))
        ready = (row - 2) & 3
        for j in range(lanes // _COPIES if row >= 2 else 0):
            for copy, table in enumerate((w0, w1, w2, w3)):
                word = steps[ready, j, copy]
                table[word >> places] += word


@inlined
def _tile(band: Array, rows: int, panel: Array, later: Any, is_whole: bool, tile: Array) -> None:
    """What is not a pair of one of the `rows` and a `later` object has the distance 0."""
    lanes = lanes_of(tile)
    for i in range(0, rows, ROWS):
        for r, found in enumerate(six_rows(band, i, panel, 0, False)):
            if not is_whole:
                found = if_less(spread(i + r, tile), later, found, spread(0, tile))
            store(tile, (i + r) * lanes, found)


@inlined
def _gaps(in_p: Array, in_q: Array, rows: int) -> float:
    """In float32, sums of equal distances would all round one way, and ties would break."""
    lanes = lanes_of(in_p)
    gaps = folded_wide(spread(0, in_p))
    for i in range(rows):
        gaps = gaps + folded_wide(magnitude(load(in_p, i * lanes) - load(in_q, i * lanes)))
    return lane_sum(gaps)


@kernel
def _unpack(words: Array, shift: int, tally: Array) -> None:
    """The sums have wrapped around, but what is left of them beyond the bin's start has not."""
    for side in range(2):
        for copy in words[side]:
            for j in range(len(copy)):
                if copy[j]:
                    word = np.int64(copy[j])
                    count, copy[j] = word & _LOWER_HALF, 0
                    tally[side, j] += count
                    if shift:
                        tally[side + 2, j] += (word >> _HALF_WORD) - count * (
                            j << shift
                        ) & _LOWER_HALF


@kernel
def _strip(
    p: Array, q: Array, first: int, stop: int, scale: Array, shift: int, words: Array, tally: Array
) -> Array:
    """Pair the rows from `first` to `stop` with all later objects."""
    (k, n), lanes, sums, is_binned = p.shape, lanes_of(p), np.zeros(len(q)), tally.size > 0
    width, height = q.shape[1], _SHORT_BAND if k < _MANY_FEATURES else _TALL_BAND
    band_p, band_q = np.zeros((height, k), p.dtype), np.zeros((len(q), height, width), p.dtype)
    panel_p = aligned_like(k * lanes, p).reshape(1, k, lanes)
    panel_q = aligned_like(width * lanes, p).reshape(1, width, lanes)
    in_p, in_q = aligned_like(height * lanes, p), aligned_like(height * lanes, p)
    numbers, steps = (
        np.empty(lanes, p.dtype),
        aligned_like(4 * lanes, words).reshape(4, -1, _COPIES),
    )
    counted = unpacked = 0
    for top in range(first, stop, height):
        copy_columns(p, top, band_p.T)
        for b in range(len(q)):
            copy_columns(q[b], top, band_q[b].T)
        for left in range(top, n, lanes):
            rows = min(height, stop - top, left + lanes - top)
            is_whole = top + rows <= left <= n - lanes
            for j in range(lanes):
                numbers[j] = min(left + j - top, height) if left + j < n else 0
            copy_columns(p, left, panel_p[0])
            _tile(band_p, rows, panel_p, load(numbers, 0), is_whole, in_p)
            for b in range(len(q)):
                copy_columns(q[b], left, panel_q[0])
                _tile(band_q[b], rows, panel_q, load(numbers, 0), is_whole, in_q)
                sums[b] += _gaps(in_p, in_q, rows)
            if is_binned:
                _count(in_p, rows, scale, shift, steps, words[0])
                _count(in_q, rows, scale, shift, steps, words[1])
                counted += rows * lanes
            if (counted - unpacked + height * lanes) << shift > _LOWER_HALF:
                _unpack(words, shift, tally)
                unpacked = counted
    if is_binned:
        _unpack(words, shift, tally)
        tally[:2, 0] -= counted - (stop - first) * (2 * n - first - stop - 1) // 2
    return sums


class Strips(pair_pass.Strips):
    def __call__(self, rows: slice) -> tuple[Array, Array]:
        p, q, (reach, shift) = contiguous(self.p), contiguous(self.q), self.bins or Bins(1.0)
        scale, n = np.array([reach, gain(reach)], p.dtype), p.shape[1]
        work = (q.size + p.size + 64 * n * bool(self.bins)) * (rows.stop - rows.start)

        def run(own: slice) -> tuple[Array, Array]:
            tally = np.zeros(self.bins.shape if self.bins else (0, 0), np.int64)
            words = np.zeros(
                (2, _COPIES if shift >= _LEAST_SHIFT_COPIED else 1, tally.shape[1]), np.uint64
            )
            return _strip(p, q, own.start, own.stop, scale, shift, words, tally), tally

        threads = thread_count() if work > _STEPS_FOR_THREADS else 1
        sums, tallies = zip(*thread_map(run, pair_pass.equal_strips(rows, n, threads)))
        return sum(sums), sum(tallies[1:], tallies[0])
