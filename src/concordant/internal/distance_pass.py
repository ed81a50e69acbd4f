"""One tiled pass over all distances, which gathers what the quadratic indices ask of them.

Small data sets are one tile each, and a batch of them is done at once. A large one is sorted by
cluster and cut into blocks, each either some whole clusters or a piece of one. Every tile of the
upper triangle then serves both its rows and its columns, and the mean distance to the nearest
cluster is a running minimum: there is never an array of n × k. Precomputed distances cost more to
reorder than to read twice, so they are read as they lie.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from functools import partial

import numpy as np

from .._backend.blocks import batches, map_blocks, wants_kernel
from .._backend.counting import order_by
from .._backend.distances import map_tiles, tile_side
from .._backend.job import Job
from .._backend.ops import batch_rows, full, join, lookup, put, wait, widen
from .._backend.placement import Array, beside, namespace, to_host
from .._backend.threads import split
from .._inputs.clustering import Clustering
from .clusters import Clusters, clusters_of
from .space import Space, space_of
from .tile_statistics import GATHERED, MEANS, SPREAD, Block, Statistics, Tiler, typical_distance

_STEPS_PER_DISTANCE = 16
_BLOCKS_PER_WORKER = 4
_STRIPS_PER_STEP = 32


def distance_statistics(clustering: Clustering, need: str) -> Statistics:
    """The statistics of `need`, gathered along with all that the clustering's indices will want."""
    known = clustering.memo.setdefault(distance_statistics, {})
    if not GATHERED[need].keys() <= known.keys():
        space = space_of(clustering)
        needs = GATHERED.keys() & clustering.needs
        if space.metric == "sqeuclidean":  # These mean distances come from moments.
            needs.discard(MEANS)
        known |= _gather(space, clusters_of(clustering), needs | {need}, clustering.job)
    return known


def _gather(space: Space, clusters: Clusters, needs: Collection[str], job: Job) -> Statistics:
    batch, n = max(space.points.shape[0], clusters.codes.shape[0]), clusters.codes.shape[1]
    kernel = wants_kernel(space.points, batch * n * n * (_STEPS_PER_DISTANCE + space.d // 8))
    side = tile_side(space.points)
    if job.workers > 1:
        side = min(side, math.ceil(n / (_BLOCKS_PER_WORKER * job.workers)))
    is_small = n <= side

    def gather(rows: slice) -> Statistics:
        part, sets = Clusters(*(batch_rows(x, rows) for x in clusters)), space.rows(rows)
        typical = typical_distance(sets, kernel) if SPREAD in needs else None
        tiler = Tiler(sets, needs, kernel, typical)
        whole = Block(slice(0, n), part.codes, widen(part.sizes))
        if is_small:
            return tiler.within(whole, whole.objects)
        if space.metric == "precomputed":
            found = _sweep_columns(tiler, whole, side, job)
        else:
            order, blocks = _cut(part, side)
            found = _sweep_triangle(tiler._replace(space=sets.subset(order)), blocks, job)
            if MEANS in needs:
                places = namespace(order).argsort(order, stable=False)
                found |= {
                    name: lookup(found[name][0, :], places)[None, :] for name in GATHERED[MEANS]
                }
        return {name: job.combine(found[name], how) for name, how in tiler.merges.items()}

    runs = batches(batch, n * n, space.points) if is_small else split(batch, batch)
    if is_small:
        parts = map_tiles(gather, runs, space.points, space.metric, kernel)
    else:
        parts = [gather(rows) for rows in job.track(runs, "Data sets")]
    return {name: join([part[name] for part in parts]) for name in parts[0]}


def _cut(clusters: Clusters, side: int) -> tuple[Array, list[Block]]:
    """An order (n,) of one labeling's objects, and its blocks of at most `side` objects."""
    # Smaller clusters come first: that packs blocks well, and keeps each block's runs alike.
    sizes = to_host(clusters.sizes[0, :])
    ranked = np.argsort(sizes, kind="stable")
    codes = lookup(beside(np.argsort(ranked), clusters.codes), clusters.codes)
    order = order_by(codes, clusters.size)[0, :]
    codes, ends = lookup(codes[0, :], order)[None, :], np.cumsum(sizes[ranked])
    sizes = widen(beside(sizes[None, ranked], codes))
    blocks: list[Block] = []
    start = 0
    while start < ends[-1]:
        first, stop = (int(x) for x in np.searchsorted(ends, [start, start + side], side="right"))
        large, stop = (first, first + 1) if stop == first else (None, stop)
        length = int(ends[stop - 1]) - start
        for piece in split(length, math.ceil(length / side)):
            objects = slice(start + piece.start, start + piece.stop)
            local = codes[:, objects] - first
            blocks.append(Block(objects, local, sizes[:, first:stop], len(blocks), large))
        start += length
    return order, blocks


def _neutral(how: str, shape: tuple[int, ...], like: Array) -> Array:
    return full(shape, math.inf if how == "min" else 0, like)


class _Totals:
    """The running statistics that are one number for a whole data set."""

    def __init__(self, tiler: Tiler, like: Array) -> None:
        self._merges = {n: how for n, how in tiler.merges.items() if n not in GATHERED[MEANS]}
        self.values = {name: _neutral(how, (1,), like) for name, how in self._merges.items()}

    def add(self, tiles: Sequence[Statistics]) -> None:
        for name, how in self._merges.items():
            parts = join([self.values[name], *(tile[name] for tile in tiles if name in tile)])
            self.values[name] = getattr(namespace(parts), how)(parts, keepdims=True)
        if tiles:
            wait(next(iter(tiles[-1].values())))


def _sweep_columns(tiler: Tiler, whole: Block, side: int, job: Job) -> Statistics:
    """Visit this worker's strips of whole columns."""
    like, n = whole.codes, whole.objects.stop
    totals, strips = _Totals(tiler, like), job.share(split(n, math.ceil(n * n / side**2)))
    merges = GATHERED[MEANS] if MEANS in tiler.needs else {}
    means = {name: _neutral(how, (1, n), like) for name, how in merges.items()}
    steps = split(len(strips), math.ceil(len(strips) / _STRIPS_PER_STEP))
    for step in job.track(steps, "Distances"):
        tiles = map_blocks(partial(tiler.within, whole), strips[step], like)
        totals.add(tiles)
        for cols, found in zip(strips[step], tiles):
            means = {name: put(x, (slice(None), cols), found[name]) for name, x in means.items()}
    return totals.values | means


def _sweep_triangle(tiler: Tiler, blocks: Sequence[Block], job: Job) -> Statistics:
    """Visit the upper triangle strip by strip. Each worker keeps to its own blocks of columns."""
    like = blocks[0].codes
    totals = _Totals(tiler, like)
    means = _MeanDistances(blocks, job) if MEANS in tiler.needs else None
    for rows in job.track(blocks, "Distances"):
        strip = [cols for cols in job.share(blocks) if cols.place >= rows.place]
        visit = partial(tiler.across, rows)
        tiles = map_tiles(visit, strip, tiler.space.points, tiler.space.metric, tiler.kernel)
        totals.add(tiles)
        if means:
            means.add_strip(rows, zip(strip, tiles))
    return totals.values | (means.joined() if means else {})


class _MeanDistances:
    """The running `own` and `nearest` of every block."""

    def __init__(self, blocks: Sequence[Block], job: Job) -> None:
        self._blocks, self._job = blocks, job
        self._own = [_neutral("sum", block.codes.shape, block.codes) for block in blocks]
        self._nearest = [_neutral("min", block.codes.shape, block.codes) for block in blocks]
        # For blocks of columns, the means so far to the cluster that the strips are crossing.
        self._unfinished: dict[int, Array] = {}

    def add_strip(self, rows: Block, tiles: Iterable[tuple[Block, Statistics]]) -> None:
        to_large: dict[int, Array] = {}
        for cols, found in tiles:
            if cols is rows:
                self._own[rows.place] += found["own"]
                self._offer(rows.place, found["nearest"])
            elif rows.shares_cluster(cols):
                self._own[rows.place] += found["rows"] * rows.sizes
                self._own[cols.place] += found["cols"] * rows.sizes
            else:
                self._unfinished[cols.place] = self._unfinished.get(cols.place, 0) + found["cols"]
                if cols.large is None:
                    self._offer(rows.place, found["rows"])
                else:
                    to_large[cols.large] = to_large.get(cols.large, 0) + found["rows"]
        later = self._blocks[rows.place + 1 :]
        if later and not rows.shares_cluster(later[0]):
            while self._unfinished:
                self._offer(*self._unfinished.popitem())
        # A large cluster's columns are spread over the workers, whose parts have to be added.
        if ahead := sorted(
            {block.large for block in later if block.large is not None} - {rows.large}
        ):
            nothing = _neutral("sum", rows.codes.shape, rows.codes)
            means = self._job.combine(join([to_large.get(large, nothing) for large in ahead]))
            self._offer(rows.place, namespace(means).min(means, axis=0, keepdims=True))

    def _offer(self, place: int, means: Array) -> None:
        self._nearest[place] = namespace(means).minimum(self._nearest[place], means)

    def joined(self) -> Statistics:
        return {"own": join(self._own, axis=1), "nearest": join(self._nearest, axis=1)}
