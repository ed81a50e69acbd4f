"""Kernel for `Tiler`: a band of objects meets all others, and no distance is ever stored.

In float32 with many features, a tile is first a product on the tensor cores, with each factor
split in two so that it keeps all its digits. If any entry cancelled, the tile is taken afresh by
differences.
"""

from collections.abc import Collection

import triton
import triton.language as tl

from .. import tile_statistics
from ..distances import cancellation_limit
from ..ops import as_int, contiguous, empty, full, squared_norms
from ..placement import namespace
from ..space import Space
from ..threads import split
from ..tile_statistics import EXTREMES, GATHERED, MEANS, SPREAD, Block, Statistics
from ..tiles import Tiles
from .distances import differences, padded
from .launch import launch, tiles_in

_ROWS, _FEATURES, _STAGES = 128, 32, 3
# A tile's columns and warps, for a product and for differences: the most that do not spill.
_BY_PRODUCT, _BY_DIFFERENCES = (64, 8), (16, 4)
_FEW_FEATURES = 16
# A strip is a fraction of a second of work, unless it would then be too narrow to fill the card.
_STRIP_STEPS, _NARROWEST_STRIP = 2**41, 2**15
_NAMES = ("own", "nearest", "closest", "widest", "sum", "squares", "inside")


@triton.jit
def _products(centred, norms, rows, cols, depth, FEATURES: tl.constexpr):
    products = tl.zeros((rows.shape[0], cols.shape[0]), tl.float32)
    x = centred + rows[:, None].to(tl.int64) * depth + tl.arange(0, FEATURES)[None, :]
    y = centred + cols[None, :].to(tl.int64) * depth + tl.arange(0, FEATURES)[:, None]
    for start in range(0, depth, FEATURES):
        products += tl.dot(tl.load(x + start), tl.load(y + start), input_precision="tf32x3")
    return tl.load(norms + rows)[:, None] + tl.load(norms + cols)[None, :] - 2 * products


@triton.jit(do_not_specialize=["first", "stop", "n", "d"])
def _gather(
    columns, centred, norms, limits, codes, sizes, ends, typical, found,
    first, stop, n, d, width, depth,
    METRIC: tl.constexpr, BY_PRODUCT: tl.constexpr,
    MEANS: tl.constexpr, EXTREMES: tl.constexpr, SPREAD: tl.constexpr,
    ROWS: tl.constexpr, COLS: tl.constexpr, FEATURES: tl.constexpr,
):  # fmt: skip
    rows = (first // ROWS + tl.program_id(0)) * ROWS + tl.arange(0, ROWS)
    own_code = tl.load(codes + rows, mask=rows < n, other=-1)
    zeros = tl.zeros((ROWS,), tl.float64)
    own, running, nearest = zeros, zeros, zeros + float("inf")
    closest, widest, summed, squares, inside = zeros + float("inf"), zeros, zeros, zeros, zeros
    for left in range(0, n, COLS):
        cols = left + tl.arange(0, COLS)
        if BY_PRODUCT:
            tile = _products(centred, norms, rows, cols, depth, FEATURES)
            if tl.max(tl.load(limits + rows)[:, None] - tile) > 0:
                tile = differences(columns, cols, width, columns, rows, width, d, True).T
        else:
            tile = differences(
                columns, cols, width, columns, rows, width, d, METRIC != "manhattan"
            ).T
        if METRIC == "euclidean":
            tile = tl.sqrt(tile)
        code = tl.load(codes + cols, mask=cols < n, other=-2)[None, :]
        together = code == own_code[:, None]
        if MEANS:
            last = tl.load(codes + tl.minimum(left + COLS, n) - 1)
            for cluster in range(tl.load(codes + left), last + 1):
                running += tl.sum(tl.where(code == cluster, tile, 0.0), axis=1).to(tl.float64)
                if tl.load(ends + cluster) <= left + COLS:
                    is_own, mean = own_code == cluster, running / tl.load(sizes + cluster)
                    own = tl.where(is_own, running, own)
                    nearest = tl.where(is_own, nearest, tl.minimum(nearest, mean))
                    running = zeros
        if EXTREMES:
            apart = tl.min(tl.where(together | (code < 0), float("inf"), tile), axis=1)
            closest = tl.minimum(closest, apart.to(tl.float64))
            widest = tl.maximum(
                widest, tl.max(tl.where(together, tile, 0.0), axis=1).to(tl.float64)
            )
        if SPREAD:
            excess = (tile - tl.load(typical)) * (1 / tl.load(typical))
            excess = tl.where((code >= 0) & (rows[:, None] != cols[None, :]), excess, 0.0)
            summed += tl.sum(excess, axis=1).to(tl.float64)
            squares += tl.sum(excess * excess, axis=1).to(tl.float64)
            inside += tl.sum(tl.where(together, excess, 0.0), axis=1).to(tl.float64)
    length, wanted = stop - first, (rows >= first) & (rows < stop)
    found += rows - first
    tl.store(found, own, mask=wanted)
    tl.store(found + length, nearest, mask=wanted)
    tl.store(found + 2 * length, closest, mask=wanted)
    tl.store(found + 3 * length, widest, mask=wanted)
    # Over all the strips, each pair comes up twice.
    tl.store(found + 4 * length, summed / 2, mask=wanted)
    tl.store(found + 5 * length, squares / 2, mask=wanted)
    tl.store(found + 6 * length, inside / 2, mask=wanted)


class Tiler(tile_statistics.Tiler):
    """For one data set whose objects are sorted by cluster, with any unused codes first."""

    def __init__(self, space: Space, needs: Collection[str], tiles: Tiles) -> None:
        super().__init__(space, needs, tiles)
        xp, points, (n, d) = namespace(space.points), space.points[0, ...], space.points.shape[1:]
        self._columns = self._centred = self._norms = self._limits = padded(points.mT)
        self._by_product = (
            points.dtype == xp.float32 and space.metric != "manhattan" and d > _FEW_FEATURES
        )
        if self._by_product:
            shape = self._columns.shape[1], d + -d % _FEATURES
            self._centred = full(shape, 0, points, points.dtype)
            self._centred[:n, :d] = points
            self._centred[:n, :d] -= xp.mean(points, axis=0)
            self._norms = squared_norms(self._centred)
            self._limits = cancellation_limit(self._norms)

    def strips(self, side: int, workers: int) -> list[slice]:
        n, d = self.space.n, self.space.d
        parts = max(1, min(n * n * d // _STRIP_STEPS, n // _NARROWEST_STRIP))
        return split(n, workers * tiles_in(parts, workers))

    def within(self, block: Block, cols: slice) -> Statistics:
        xp, sizes = namespace(block.codes), contiguous(block.sizes)
        found = empty((len(_NAMES), cols.stop - cols.start), sizes)
        ends = as_int(xp.cumulative_sum(sizes, axis=1))
        width, warps = _BY_PRODUCT if self._by_product else _BY_DIFFERENCES
        launch(
            _gather, tiles_in(cols.stop, _ROWS) - cols.start // _ROWS,
            self._columns, self._centred, self._norms, self._limits,
            xp.astype(block.codes, xp.int32), sizes, ends,
            self._norms if self.typical is None else self.typical, found,
            cols.start, cols.stop, self.space.n, self.space.d,
            self._columns.shape[1], self._centred.shape[1], self.space.metric, self._by_product,
            *(need in self.needs for need in (MEANS, EXTREMES, SPREAD)),
            _ROWS, width, _FEATURES, num_warps=warps, num_stages=_STAGES, maxnreg=255,
        )  # fmt: skip
        by_object = {name: found[row : row + 1, :] for row, name in enumerate(_NAMES)}
        return {
            name: by_object[name]
            if name in GATHERED[MEANS]
            else getattr(xp, how)(by_object[name], axis=1)
            for name, how in self.merges.items()
        }
