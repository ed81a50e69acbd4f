"""One pass over all pairs of objects, comparing their Manhattan distances in two spaces."""

from __future__ import annotations

import math
import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import pairwise

from array_api_compat import is_cupy_array, is_torch_array

from .bins import BINS, bin_of
from .blocks import block_size, map_blocks, wants_kernel
from .counting import count
from .distances import manhattan_columns
from .job import Job
from .ops import arange, as_int, full, join, total, wait
from .placement import Array, namespace, on_host

# A strip is a fraction of a second of work, and its pairs fit a 32-bit counter.
HOST_STRIP_STEPS = 2**33
DEVICE_STRIP_STEPS = 2**41
_MOST_STRIP_PAIRS = 3 * 2**29
_STEPS_PER_TALLY = 64
# What the portable path spends on one coordinate of one pair.
_PORTABLE_STEPS = 4

Strip = Callable[[slice, tuple[float, ...]], tuple[Array, Array]]


def pair_pass(
    p: Array, q: Array, job: Job, reaches: tuple[float, ...] = (), calls: int = 1
) -> tuple[Array, Array]:
    """Σ |d_p − d_q| over all pairs, for points `p` (k, n) and each of the batch `q` (B, l, n).

    Given the greatest distance possible on each side, it also counts both sides' distances into
    bins, as a (2, BINS) array. That needs a batch of one.
    `calls` is how often the caller expects to come here: more make a kernel worth loading.
    """
    xp, n = namespace(p), p.shape[1]
    pairs = n * (n - 1) // 2
    steps = pairs * (p.shape[0] + q.shape[0] * q.shape[1] + _STEPS_PER_TALLY * len(reaches))
    budget = HOST_STRIP_STEPS if on_host(p) else DEVICE_STRIP_STEPS
    parts = math.ceil(max(steps / budget, pairs / _MOST_STRIP_PAIRS, 1) / job.workers)
    strips = job.share(_equal_strips(n, parts * job.workers))
    run = _choose_strip(p, q, _PORTABLE_STEPS * steps * calls)
    sums, counts = full((q.shape[0],), 0, p), full((len(reaches), BINS), 0, p, xp.int64)
    for rows in job.track(strips, "Pairs"):
        strip_sums, strip_counts = run(rows, reaches)
        sums += strip_sums
        if reaches:
            counts += strip_counts
        if len(strips) > 1:
            wait(sums)
    return job.combine(sums), job.combine(counts) if reaches else counts


def _equal_strips(n: int, parts: int) -> list[slice]:
    """Runs of rows that each have as many pairs with later rows."""
    cuts = [round(n * (1 - math.sqrt(1 - part / parts))) for part in range(parts + 1)]
    return [slice(start, stop) for start, stop in pairwise(cuts) if start < stop]


def has_triton(x: Array) -> bool:
    """Whether Triton can run on the device that holds `x`."""
    if not (is_cupy_array(x) or (is_torch_array(x) and x.is_cuda)):
        return False
    if find_spec("torch") is None or find_spec("triton") is None:
        return False
    if not any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang"))):
        return False  # Triton builds its launcher with a C compiler, which slim images lack.
    import torch

    device = x.device.id if is_cupy_array(x) else x.device
    return torch.cuda.is_available() and torch.cuda.get_device_capability(device) >= (8, 0)


def _choose_strip(p: Array, q: Array, steps: int) -> Strip:
    if wants_kernel(p, steps):
        from .cpu import pair_pass as cpu

        return partial(cpu.strip, p, q)
    if not has_triton(p):
        return partial(_portable_strip, p, q)
    from .cuda import pair_pass as cuda

    run = partial(cuda.strip, cuda.padded(p), cuda.padded(q), p.shape[1])

    def run_for_cupy(rows: slice, reaches: tuple[float, ...]) -> tuple[Array, Array]:
        sums, counts = run(rows, reaches)
        return namespace(p).from_dlpack(sums), namespace(p).from_dlpack(counts)

    return run_for_cupy if is_cupy_array(p) else run


def _portable_strip(
    p: Array, q: Array, rows: slice, reaches: tuple[float, ...]
) -> tuple[Array, Array]:
    xp = namespace(p)
    sums, counts = full((q.shape[0],), 0, p), full((len(reaches), BINS), 0, p, xp.int64)
    for tile in upper_tiles(p.shape[1], q.shape[0], p, rows):
        dp, dq = _tile_distances(p[None, ...], *tile), _tile_distances(q, *tile)
        sums += total(xp.abs(dp - dq))
        if reaches:
            counts += count(join([bin_of(dp, reaches[0]), bin_of(dq, reaches[1])]), BINS)
    return sums, counts


def upper_tiles(
    n: int, per_pair: int, like: Array, rows: slice | None = None
) -> Iterator[tuple[slice, slice]]:
    """Tiles that pair `rows` with all later objects. A tile on the diagonal has equal slices."""
    start, stop = (0, n) if rows is None else (rows.start, rows.stop)
    side = max(2, math.isqrt(block_size(like) // per_pair))
    for top in range(start, stop, side):
        band = slice(top, min(top + side, stop))
        if band.stop - top > 1:
            yield band, band
        for left in range(band.stop, n, side):
            yield band, slice(left, min(left + side, n))


def above_diagonal(side: int, like: Array) -> Array:
    """The pairs i < j of a tile on the diagonal."""
    positions = arange(side, like)
    return positions[:, None] < positions


def distinct_pairs(tile: Array, rows: slice, cols: slice) -> Array:
    """Flatten a tile (B, r, c) to one value for each pair i < j that it holds."""
    xp = namespace(tile)
    flat = xp.reshape(tile, (tile.shape[0], -1))
    if rows != cols:
        return flat
    above = xp.nonzero(xp.reshape(above_diagonal(tile.shape[1], tile), (-1,)))[0]
    return xp.take(flat, as_int(above), axis=1)


def _tile_distances(x: Array, rows: slice, cols: slice, kernel: bool = False) -> Array:
    return distinct_pairs(manhattan_columns(x[..., rows], x[..., cols], kernel), rows, cols)


def all_distances(x: Array) -> Array:
    """The Manhattan distance of every pair of the points `x` (k, n), in a fixed order."""
    k, n = x.shape
    kernel = wants_kernel(x, _PORTABLE_STEPS * k * n * n // 2)
    tiles = list(upper_tiles(n, 1, x))
    parts = map_blocks(lambda tile: _tile_distances(x[None, ...], *tile, kernel), tiles, x)
    return join(parts, axis=1)[0, :]
