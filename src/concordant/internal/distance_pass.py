"""One tiled pass over all distances, which gathers what the quadratic indices ask of them.

Small data sets are one tile each, and a batch of them is done at once. A large one is sorted by
cluster and cut into blocks, each either some whole clusters or a piece of one. Every tile of the
upper triangle then serves both its rows and its columns, and the mean distance to the nearest
cluster is a running minimum: there is never an array of n × k. Precomputed distances cost more to
reorder than to read twice, so they are read as they lie, in strips of whole columns; and a tiler
that never stores its tiles asks for such strips too.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from functools import partial

import numpy as np

from .._backend.blocks import batches, map_blocks, steps_of
from .._backend.counting import order_by
from .._backend.ops import batch_rows, full, join, lookup, put, wait
from .._backend.placement import Array, namespace, to_host, widen
from .._backend.space import Space
from .._backend.threads import split
from .._backend.tile_statistics import GATHERED, MEANS, Block, Statistics, Tiler, tiler_for
from .._backend.tiles import Tiles, tile_side
from .._core.clustering import Clustering
from .._core.job import Job
from .clusters import Clusters, clusters_of
from .space import space_of

_BLOCKS_PER_WORKER = 4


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
    batch, n = max(space.batch, clusters.codes.shape[0]), space.n
    tiles, side = space.tiles(batch), tile_side(space.array)
    if job.workers > 1:
        side = min(side, math.ceil(n / (_BLOCKS_PER_WORKER * job.workers)))

    def data_sets(rows: slice) -> tuple[Space, Block]:
        codes, sizes = (batch_rows(x, rows) for x in clusters)
        return space.rows(rows), Block(slice(0, n), codes, widen(sizes))

    def as_one_tile(rows: slice) -> Statistics:
        sets, whole = data_sets(rows)
        return Tiler(sets, needs, tiles).within(whole, whole.objects)

    if n <= side:
        parts = tiles.map(as_one_tile, batches(batch, n * n, space.array), space.array)
    else:
        singles = map(data_sets, job.track(split(batch, batch), "Data sets"))
        parts = [_in_tiles(*single, needs, tiles, side, job) for single in singles]
    return {name: join([part[name] for part in parts]) for name in parts[0]}


def _in_tiles(
    space: Space, whole: Block, needs: Collection[str], tiles: Tiles, side: int, job: Job
) -> Statistics:
    """The statistics of one large data set."""
    if space.metric == "precomputed":
        return _sweep(Tiler(space, needs, tiles), whole, side, job)
    order, whole = _sorted(whole)
    found = _sweep(tiler_for(space.subset(order), needs, tiles), whole, side, job)
    if MEANS in needs:
        places = namespace(order).argsort(order, stable=False)
        found |= {name: lookup(found[name], places, axis=1) for name in GATHERED[MEANS]}
    return found


def _sweep(tiler: Tiler, whole: Block, side: int, job: Job) -> Statistics:
    if strips := tiler.strips(side, job.workers):
        found = _sweep_columns(tiler, whole, job.share(strips), job)
    else:
        found = _sweep_triangle(tiler, _cut(whole, side), job)
    return {name: job.combine(found[name], how) for name, how in tiler.merges.items()}


def _sorted(whole: Block) -> tuple[Array, Block]:
    """An order (n,) of one labeling's objects by cluster, and the block of all in that order."""
    # Smaller clusters come first: that packs blocks well, and keeps each block's runs alike.
    xp = namespace(whole.codes)
    ranked = xp.argsort(whole.sizes[0, :], stable=True)
    codes = lookup(xp.argsort(ranked, stable=False), whole.codes)
    order = order_by(codes, ranked.shape[0])[0, :]
    sizes = lookup(whole.sizes, ranked, axis=1)
    return order, Block(whole.objects, lookup(codes, order, axis=1), sizes)


def _cut(whole: Block, side: int) -> list[Block]:
    """Blocks of at most `side` objects, from a block that is sorted by cluster."""
    codes, sizes = whole.codes, whole.sizes
    ends = np.cumsum(to_host(sizes[0, :]).astype(np.int64))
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
    return blocks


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


def _sweep_columns(tiler: Tiler, whole: Block, strips: Sequence[slice], job: Job) -> Statistics:
    """Visit this worker's strips of whole columns."""
    like, n = whole.codes, whole.objects.stop
    totals = _Totals(tiler, like)
    merges = GATHERED[MEANS] if MEANS in tiler.needs else {}
    means = {name: _neutral(how, (1, n), like) for name, how in merges.items()}
    for step in job.track(steps_of(strips, like), "Distances"):
        tiles = map_blocks(partial(tiler.within, whole), step, like)
        totals.add(tiles)
        for cols, found in zip(step, tiles):
            means = {name: put(x, (slice(None), cols), found[name]) for name, x in means.items()}
    return totals.values | means


def _sweep_triangle(tiler: Tiler, blocks: Sequence[Block], job: Job) -> Statistics:
    """Visit the upper triangle strip by strip. Each worker keeps to its own blocks of columns."""
    like = blocks[0].codes
    totals = _Totals(tiler, like)
    means = _MeanDistances(blocks, job) if MEANS in tiler.needs else None
    for rows in job.track(blocks, "Distances"):
        strip = [cols for cols in job.share(blocks) if cols.place >= rows.place]
        tiles = tiler.tiles.map(partial(tiler.across, rows), strip, like)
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
        if ahead := sorted({b.large for b in later if b.large is not None} - {rows.large}):
            nothing = _neutral("sum", rows.codes.shape, rows.codes)
            means = self._job.combine(join([to_large.get(large, nothing) for large in ahead]))
            self._offer(rows.place, namespace(means).min(means, axis=0, keepdims=True))

    def _offer(self, place: int, means: Array) -> None:
        self._nearest[place] = namespace(means).minimum(self._nearest[place], means)

    def joined(self) -> Statistics:
        return {"own": join(self._own, axis=1), "nearest": join(self._nearest, axis=1)}
