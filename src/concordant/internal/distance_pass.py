"""One tiled pass over all distances, which gathers what the quadratic indices ask of them.

Small data sets are one tile each, and a batch of them is done at once. A large one is sorted by
cluster and cut into blocks, each either some whole clusters or a piece of one. Every tile of the
upper triangle then serves both its rows and its columns, and the mean distance to the nearest
cluster is a running minimum: there is never an array of n × k.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from .._backend.blocks import batches, map_blocks, wants_kernel
from .._backend.counting import order_by
from .._backend.distances import squared_norms, sum_columns_by_code, sum_rows_by_code, tile_side
from .._backend.job import Job
from .._backend.ops import (
    arange,
    as_int,
    at_least,
    batch_rows,
    cast,
    full,
    join,
    lookup,
    total,
    wait,
    widen,
)
from .._backend.placement import Array, namespace, to_host
from .._backend.threads import split
from .._inputs.clustering import Clustering
from .clusters import Clusters, clusters_of
from .space import Space, space_of

MEANS, EXTREMES, SPREAD = "mean distances", "extreme distances", "spread of distances"

# How the statistics of two tiles, or of two workers, merge. All are (B,), except those of MEANS.
#   own (B, n): the summed distance to the object's cluster; nearest (B, n): the least mean to another
#   closest: the least distance between clusters; widest: the greatest within one
#   sum, squares, inside: of distance/typical − 1 over all pairs, of its square, and within clusters
_MERGES = {
    "own": "sum",
    "nearest": "min",
    "closest": "min",
    "widest": "max",
    "sum": "sum",
    "squares": "sum",
    "inside": "sum",
}
_GATHERED = {
    MEANS: ("own", "nearest"),
    EXTREMES: ("closest", "widest"),
    SPREAD: ("sum", "squares", "inside"),
}
_STEPS_PER_DISTANCE = 16
_OBJECTS_SAMPLED = 32

Statistics = dict[str, Array]


def distance_statistics(clustering: Clustering, need: str) -> Statistics:
    """The statistics of `need`, gathered along with all that the clustering's indices will want."""
    known = clustering.memo.setdefault(distance_statistics, {})
    if _GATHERED[need][0] not in known:
        space = space_of(clustering)
        # Under this metric, mean distances come from moments.
        unasked = {MEANS} if space.metric == "sqeuclidean" else set()
        needs = {need} | (_GATHERED.keys() & clustering.needs) - unasked
        known |= _gather(space, clusters_of(clustering), needs, clustering.job)
    return known


def _gather(space: Space, clusters: Clusters, needs: Collection[str], job: Job) -> Statistics:
    batch, n = max(space.points.shape[0], clusters.codes.shape[0]), clusters.codes.shape[1]
    kernel = wants_kernel(space.points, batch * n * n * (_STEPS_PER_DISTANCE + space.d // 8))
    side = tile_side(space.points)
    if job.workers > 1:  # Enough blocks for each worker to get a fair share.
        side = min(side, math.ceil(n / (4 * job.workers)))
    is_small = n <= side

    def gather(rows: slice) -> Statistics:
        part, sets = Clusters(*(batch_rows(x, rows) for x in clusters)), space.rows(rows)
        typical = _typical_distance(sets, n, kernel) if SPREAD in needs else None
        if is_small:
            whole = _Block(0, slice(0, n), part.codes, widen(part.sizes))
            return _Tiler(sets, needs, kernel, typical).on_diagonal(whole)
        order = order_by(part.codes, part.size)[0, :]
        tiler = _Tiler(sets.subset(order), needs, kernel, typical)
        found = _sweep(tiler, _cut(part, order, side), job)
        if MEANS in needs:
            places = namespace(order).argsort(order, stable=False)
            found |= {name: lookup(found[name][0, :], places)[None, :] for name in _GATHERED[MEANS]}
        return found

    runs = batches(batch, n * n, space.points) if is_small else split(batch, batch)
    if is_small and not space.threads_itself(kernel):
        parts = map_blocks(gather, runs, space.points)
    else:
        parts = [gather(rows) for rows in job.track(runs, "Data sets")]
    return {name: join([part[name] for part in parts]) for name in parts[0]}


def _typical_distance(space: Space, n: int, kernel: bool) -> Array:
    """About the mean distance (B, 1, 1). Sums taken around it do not cancel in the variance."""
    xp, count = namespace(space.points), min(n, _OBJECTS_SAMPLED)
    sample = space.subset(arange(count, space.points) * (n // count))
    tile = sample.tile(slice(0, count), slice(0, count), kernel)
    mean = cast(total(tile) / max(1, count * (count - 1)), tile.dtype)
    return xp.where(mean > 0, mean, 1.0)[:, None, None]


class _Block(NamedTuple):
    """A run of objects, their `codes` (B, r) counted from 0, and their clusters' `sizes` (B, k).

    `large` numbers the cluster that it is a piece of, and is None for whole clusters.
    """

    place: int
    objects: slice
    codes: Array
    sizes: Array
    large: int | None = None

    def shares_cluster(self, other: _Block) -> bool:
        return self.large is not None and self.large == other.large


def _cut(clusters: Clusters, order: Array, side: int) -> list[_Block]:
    """Blocks of at most `side` objects, for one labeling whose objects are in `order`."""
    xp, used = namespace(order), clusters.sizes[0, :] > 0
    numbering, sizes = xp.cumulative_sum(as_int(used)) - 1, clusters.sizes[0, :][used]
    codes = lookup(numbering, lookup(clusters.codes[0, :], order))[None, :]
    ends, sizes = np.cumsum(to_host(sizes)), widen(sizes)[None, :]
    cut: list[_Block] = []
    start = large = 0
    while start < ends[-1]:
        first, stop = (int(x) for x in np.searchsorted(ends, [start, start + side], side="right"))
        is_large, stop = stop == first, max(stop, first + 1)
        length = int(ends[stop - 1]) - start
        for piece in split(length, math.ceil(length / side)):
            objects = slice(start + piece.start, start + piece.stop)
            block = _Block(len(cut), objects, codes[:, objects] - first, sizes[:, first:stop])
            cut.append(block._replace(large=large) if is_large else block)
        start, large = start + length, large + is_large
    return cut


@dataclass(frozen=True, eq=False)
class _Tiler:
    """Reduces one tile to its statistics. On the host, several threads do so at once."""

    space: Space
    needs: Collection[str]
    kernel: bool
    typical: Array

    def on_diagonal(self, block: _Block) -> Statistics:
        tile = self.space.tile(block.objects, block.objects, self.kernel)
        xp, codes, size = namespace(tile), block.codes, block.sizes.shape[1]
        found: Statistics = {}
        if MEANS in self.needs:
            sums = widen(sum_rows_by_code(tile, codes, size, self.kernel))
            is_own = arange(size, codes)[:, None] == codes[:, None, :]
            sizes = block.sizes[..., None]
            means = xp.where(is_own | (sizes == 0), xp.inf, sums / at_least(sizes, 1.0))
            found["own"] = xp.sum(xp.where(is_own, sums, 0.0), axis=1)
            found["nearest"] = xp.min(means, axis=1)
        if EXTREMES in self.needs or SPREAD in self.needs:
            together = codes[:, :, None] == codes[:, None, :]
        if EXTREMES in self.needs:
            found["closest"] = widen(xp.min(xp.where(together, xp.inf, tile), axis=(1, 2)))
            found["widest"] = widen(xp.max(xp.where(together, tile, 0.0), axis=(1, 2)))
        if SPREAD in self.needs:
            objects = arange(tile.shape[1], tile)
            excess = xp.where(objects[:, None] == objects, 0.0, self._excess(tile))
            # Each pair is here twice.
            found["sum"] = total(xp.sum(excess, axis=2)) / 2
            found["squares"] = total(squared_norms(excess)) / 2
            found["inside"] = total(xp.sum(xp.where(together, excess, 0.0), axis=2)) / 2
        # Labelings of one data set share some of these.
        batch = max(tile.shape[0], codes.shape[0])
        return {name: xp.broadcast_to(x, (batch, *x.shape[1:])) for name, x in found.items()}

    def off_diagonal(self, rows: _Block, cols: _Block) -> Statistics:
        """Beside the statistics (1,), what each side's objects learn of the other's clusters."""
        tile = self.space.tile(rows.objects, cols.objects, self.kernel)
        xp, together = namespace(tile), rows.shares_cluster(cols)
        found: Statistics = {}
        if MEANS in self.needs:
            for name, other, add in (
                ("rows", cols, sum_columns_by_code),
                ("cols", rows, sum_rows_by_code),
            ):
                sums = add(tile, other.codes, other.sizes.shape[1], self.kernel)
                if other.large is None:
                    sums /= cast(other.sizes, sums.dtype)[..., None]
                    found[name] = widen(xp.min(sums, axis=1))
                else:
                    found[name] = widen(sums[:, 0, :])
        if EXTREMES in self.needs:
            name, extreme = ("widest", xp.max) if together else ("closest", xp.min)
            found[name] = widen(extreme(tile, axis=(1, 2)))
        if SPREAD in self.needs:
            excess = self._excess(tile)
            found["sum"] = total(xp.sum(excess, axis=2))
            found["squares"] = total(squared_norms(excess))
            if together:
                found["inside"] = found["sum"]
        return found

    def visit(self, rows: _Block, cols: _Block) -> Statistics:
        return self.on_diagonal(rows) if rows is cols else self.off_diagonal(rows, cols)

    def _excess(self, tile: Array) -> Array:
        excess = tile - self.typical
        excess *= 1 / self.typical
        return excess


def _merge(how: str, a: Array, b: Array) -> Array:
    xp = namespace(a)
    return {"sum": xp.add, "min": xp.minimum, "max": xp.maximum}[how](a, b)


def _sweep(tiler: _Tiler, blocks: Sequence[_Block], job: Job) -> Statistics:
    """Visit the upper triangle strip by strip. Each worker keeps to its own blocks of columns."""
    like = blocks[0].codes
    names = [name for need in _GATHERED if need in tiler.needs for name in _GATHERED[need]]
    scalars = {
        name: full((1,), math.inf if _MERGES[name] == "min" else 0, like)
        for name in names
        if name not in _GATHERED[MEANS]
    }
    means = _MeanDistances(blocks, job) if MEANS in tiler.needs else None
    for rows in job.track(blocks, "Distances"):
        strip = [cols for cols in job.share(blocks) if cols.place >= rows.place]
        visit = partial(tiler.visit, rows)
        if tiler.space.threads_itself(tiler.kernel):
            tiles = [visit(cols) for cols in strip]
        else:
            tiles = map_blocks(visit, strip, like)
        for found in tiles:
            for name in scalars.keys() & found.keys():
                scalars[name] = _merge(_MERGES[name], scalars[name], found[name])
        if means:
            means.add_strip(rows, zip(strip, tiles))
        if tiles:
            wait(next(iter(tiles[-1].values())))
    found = scalars | (means.joined() if means else {})
    return {name: job.combine(found[name], _MERGES[name]) for name in names}


class _MeanDistances:
    """The running `own` and `nearest` of every block."""

    def __init__(self, blocks: Sequence[_Block], job: Job) -> None:
        self._blocks, self._job = blocks, job
        self._large_sizes = {b.large: b.sizes for b in blocks if b.large is not None}
        self._own = [full(block.codes.shape, 0, block.codes) for block in blocks]
        self._nearest = [full(block.codes.shape, math.inf, block.codes) for block in blocks]
        # For blocks of columns, the sums so far to the large cluster that the strips are crossing.
        self._unfinished: dict[int, Array] = {}

    def add_strip(self, rows: _Block, tiles: Iterable[tuple[_Block, Statistics]]) -> None:
        to_large: dict[int, Array] = {}
        for cols, found in tiles:
            if cols is rows:
                self._own[rows.place] += found["own"]
                self._offer(rows.place, found["nearest"])
            elif rows.shares_cluster(cols):
                self._own[rows.place] += found["rows"]
                self._own[cols.place] += found["cols"]
            else:
                if cols.large is None:
                    self._offer(rows.place, found["rows"])
                else:
                    to_large[cols.large] = to_large.get(cols.large, 0) + found["rows"]
                if rows.large is None:
                    self._offer(cols.place, found["cols"])
                else:
                    self._unfinished[cols.place] = (
                        self._unfinished.get(cols.place, 0) + found["cols"]
                    )
        self._finish_rows(rows, to_large)
        following = self._blocks[rows.place + 1 : rows.place + 2]
        if following and not rows.shares_cluster(following[0]):
            while self._unfinished:
                place, sums = self._unfinished.popitem()
                self._offer(place, sums / rows.sizes)

    def _finish_rows(self, rows: _Block, to_large: dict[int, Array]) -> None:
        """A large cluster's columns are spread over the workers, whose sums have to be merged."""
        later = {b.large for b in self._blocks[rows.place :]} - {None, rows.large}
        ahead = [large for large in self._large_sizes if large in later]
        if not ahead:
            return
        nothing = full(rows.codes.shape, 0, rows.codes)
        sums = self._job.combine(join([to_large.get(large, nothing) for large in ahead]))
        means = sums / join([self._large_sizes[large] for large in ahead])
        self._offer(rows.place, namespace(means).min(means, axis=0, keepdims=True))

    def _offer(self, place: int, means: Array) -> None:
        self._nearest[place] = _merge("min", self._nearest[place], means)

    def joined(self) -> Statistics:
        return {"own": join(self._own, axis=1), "nearest": join(self._nearest, axis=1)}
