"""One pass over all pairs of objects, comparing their Manhattan distances in two spaces."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from .bins import Bins
from .blocks import block_size, map_blocks
from .distances import manhattan_columns
from .ops import as_int, full, join, lookup, total, upper_triangle, wait
from .placement import Array, namespace, on_host
from .routes import fastest

if TYPE_CHECKING:
    from .._core.job import Job

# A strip is a fraction of a second of work, and its pairs fit a 32-bit counter.
HOST_STRIP_STEPS = 2**34
DEVICE_STRIP_STEPS = 2**41
_MOST_STRIP_PAIRS = 3 * 2**29
_STEPS_PER_TALLY = 128


def pair_pass(
    p: Array, q: Array, job: Job, bins: Bins | None = None, calls: int = 1
) -> tuple[Array, Array]:
    """Σ |d_p − d_q| over all pairs, for points `p` (k, n) and each of the batch `q` (B, l, n).

    Given `bins`, it also returns their tally of both sides' distances. That needs a batch of one.
    `calls` is how often the caller expects to come here: more make a kernel worth loading.
    """
    n, is_binned = p.shape[1], bins is not None
    pairs = n * (n - 1) // 2
    per_pair = p.shape[0] + q.shape[0] * q.shape[1] + _STEPS_PER_TALLY * is_binned
    budget = HOST_STRIP_STEPS if on_host(p) else DEVICE_STRIP_STEPS
    parts = math.ceil(max(pairs * per_pair / budget, pairs / _MOST_STRIP_PAIRS, 1) / job.workers)
    strips = job.share(equal_strips(slice(0, n), n, parts * job.workers))
    run = fastest(Strips, p, pairs * calls, per_pair, (is_binned,))(p, q, bins)
    sums, counts = None, None
    for rows in job.track(strips, "Pairs"):
        strip_sums, strip_counts = run(rows)
        sums = strip_sums if sums is None else sums + strip_sums
        if is_binned:
            counts = as_int(strip_counts) if counts is None else counts + strip_counts
        if len(strips) > 1:
            wait(sums)
    if not strips:
        sums, counts = run.nothing()
    return job.combine(sums), job.combine(counts) if is_binned else counts


class Strips:
    """`pair_pass` for a run of objects at a time, each paired with all later ones."""

    def __init__(self, p: Array, q: Array, bins: Bins | None) -> None:
        self.p, self.q, self.bins = p, q, bins

    def nothing(self) -> tuple[Array, Array]:
        """The sums and counts of no pairs."""
        counts = full(self.bins.shape if self.bins else (0, 0), 0, self.p, namespace(self.p).int64)
        return full((self.q.shape[0],), 0, self.p), counts

    def __call__(self, rows: slice) -> tuple[Array, Array]:
        sides, (sums, counts) = (self.p[None, ...], self.q), self.nothing()
        for tile in upper_tiles(self.p.shape[1], self.q.shape[0], self.p, rows):
            dp, dq = (
                distinct_pairs(manhattan_columns(*(x[..., part] for part in tile)), *tile)
                for x in sides
            )
            sums += total(namespace(dp).abs(dp - dq))
            if self.bins:
                counts += self.bins.tally(join([dp, dq]))
        return sums, counts


def equal_strips(rows: slice, n: int, parts: int) -> list[slice]:
    """Runs of the `rows` that each have as many pairs with later ones among n."""
    most, least = (n - rows.start) ** 2, (n - rows.stop) ** 2
    cuts = [n - round(math.sqrt(most + (least - most) * i / parts)) for i in range(parts + 1)]
    return [slice(start, stop) for start, stop in pairwise(cuts) if start < stop]


def _side(per_pair: int, like: Array) -> int:
    side = max(2, math.isqrt(block_size(like) // per_pair))
    return side - side % 16 or side  # Kernels work on whole vectors.


def bands_of(n: int, per_pair: int, like: Array) -> list[slice]:
    """Runs of rows that are each one tile high."""
    side = _side(per_pair, like)
    return [slice(top, min(top + side, n)) for top in range(0, n, side)]


def upper_tiles(
    n: int, per_pair: int, like: Array, rows: slice | None = None
) -> Iterator[tuple[slice, slice]]:
    """Tiles that pair `rows` with all later objects. A tile on the diagonal has equal slices."""
    start, stop = (0, n) if rows is None else (rows.start, rows.stop)
    side = _side(per_pair, like)
    for top in range(start, stop, side):
        band = slice(top, min(top + side, stop))
        if band.stop - top > 1:
            yield band, band
        for left in range(band.stop, n, side):
            yield band, slice(left, min(left + side, n))


def distinct_pairs(tile: Array, rows: slice, cols: slice) -> Array:
    """Flatten a tile (B, r, c) to one value for each pair i < j that it holds."""
    flat = namespace(tile).reshape(tile, (tile.shape[0], -1))
    return lookup(flat, upper_triangle(tile.shape[1], tile), axis=1) if rows == cols else flat


def manhattan_tiles(x: Array, calls: int = 1) -> Callable[[slice, slice], Array]:
    """A function for any tile (B, r, c) of the distances among the points `x` (B, k, n)."""
    batch, k, n = x.shape
    distances = fastest(manhattan_columns, x, calls * batch * n * n / 2, k)
    return lambda rows, cols: distances(x[..., rows], x[..., cols])


def all_distances(x: Array, calls: int = 1) -> Array:
    """The Manhattan distance of every pair of the points `x` (k, n), in a fixed order."""
    distances, tiles = manhattan_tiles(x[None, ...], calls), list(upper_tiles(x.shape[1], 1, x))
    parts = map_blocks(lambda tile: distinct_pairs(distances(*tile), *tile), tiles, x)
    return join(parts, axis=1)[0, :]
