"""Kernel for `pair_pass`."""

from __future__ import annotations

import numpy as np

from .. import pair_pass
from ..bins import BINS, HALF, gain
from ..ops import contiguous
from ..placement import Array
from ..threads import thread_count, thread_map
from .jit import kernel
from .rows import ROWS, WIDTH, manhattan_rows

_STEPS_FOR_THREADS = 2**20


@kernel
def _gap(first: Array, second: Array) -> float:
    gap = first.dtype.type(0)
    for j in range(len(first)):
        gap += abs(first[j] - second[j])
    return gap


@kernel
def _tally(distances: Array, scale: Array, bins: Array, low: Array, counts: Array) -> None:
    reach, steps_per_root = scale[0], scale[1]
    zero, half = distances.dtype.type(0), distances.dtype.type(0.5)
    # Two loops, because the first vectorises and the second cannot.
    for j in range(len(distances)):
        rest = max(reach - distances[j], zero)
        steps = np.int32(np.sqrt(min(distances[j], rest)) * steps_per_root + half)
        bins[j] = steps if distances[j] <= rest else np.int32(2 * HALF) - steps
    for j in range(len(distances)):
        count = np.uint8(low[bins[j]] + 1)
        low[bins[j]] = count
        if count == 0:
            counts[bins[j]] += np.uint32(256)


@kernel
def _strip(
    p: Array, q: Array, first: int, stop: int, step: int, scales: Array, counts: Array
) -> Array:
    """Pair rows first … first + 3, first + step …, below `stop`, with all later objects."""
    n = p.shape[1]
    sums = np.zeros(len(q))
    dp, dq = np.empty(ROWS * WIDTH, p.dtype), np.empty(ROWS * WIDTH, p.dtype)
    bins = np.empty(ROWS * WIDTH, np.uint32)
    # Each count's low byte is kept apart, in a table small enough to stay in cache.
    low_bytes = np.zeros(counts.shape, np.uint8)
    for start in range(first, n, WIDTH):
        width = min(WIDTH, n - start)
        for i in range(first, min(stop, start + width), step):
            rows = min(ROWS, stop - i)
            whole = rows == ROWS and width == WIDTH and i + ROWS <= start
            manhattan_rows(p, i, p, start, width, dp)
            for b in range(len(q)):
                manhattan_rows(q[b], i, q[b], start, width, dq)
                for r in range(1 if whole else rows):
                    low = r * WIDTH + max(0, i + r + 1 - start)
                    high = ROWS * WIDTH if whole else r * WIDTH + width
                    sums[b] += _gap(dp[low:high], dq[low:high])
                    if counts.size:
                        _tally(dp[low:high], scales[0], bins, low_bytes[0], counts[0])
                        _tally(dq[low:high], scales[1], bins, low_bytes[1], counts[1])
    for side in range(len(counts)):
        for j in range(counts.shape[1]):
            counts[side, j] += low_bytes[side, j]
    return sums


class Strips(pair_pass.Strips):
    def __call__(self, rows: slice) -> tuple[Array, Array]:
        p, q, reaches = contiguous(self.p), contiguous(self.q), self.reaches
        scales = np.array([(reach, gain(reach)) for reach in reaches], p.dtype).reshape(-1, 2)
        threads = thread_count() if q.size * (rows.stop - rows.start) > _STEPS_FOR_THREADS else 1

        def run(thread: int) -> tuple[Array, Array]:
            counts = np.zeros((len(reaches), BINS), np.uint32)
            first = rows.start + thread * ROWS
            return _strip(p, q, first, rows.stop, threads * ROWS, scales, counts), counts

        sums, counts = zip(*thread_map(run, range(threads)))
        return sum(sums), sum(counts[1:], counts[0])
