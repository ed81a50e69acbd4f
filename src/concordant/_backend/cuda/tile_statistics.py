"""Kernel for `Tiler`: a band of objects meets all others, and no distance is ever stored."""

from collections.abc import Collection

import triton
import triton.language as tl

from .. import tile_statistics
from ..ops import as_int, contiguous, empty
from ..placement import namespace
from ..space import Space
from ..threads import split
from ..tile_statistics import EXTREMES, GATHERED, MEANS, SPREAD, Block, Statistics
from ..tiles import Tiles
from .launch import launch, tiles_in
from .products import FEATURES, NARROWEST_STRIP, STAGES, STRIP_STEPS, distance_tile, operands_of

_ROWS = 128
# A tile's columns and warps, for a product and for differences: the most that do not spill.
_BY_PRODUCT, _BY_DIFFERENCES = (64, 8), (16, 4)
_NAMES = ("own", "nearest", "closest", "widest", "sum", "squares", "inside")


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
        tile = distance_tile(
            columns, centred, norms, limits, rows, cols, d, width, depth,
            METRIC, BY_PRODUCT, FEATURES,
        )  # fmt: skip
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
        self._operands = operands_of(space.points[0, ...], space.metric)

    def strips(self, side: int, workers: int) -> list[slice]:
        n, d = self.space.n, self.space.d
        parts = max(1, min(n * n * d // STRIP_STEPS, n // NARROWEST_STRIP))
        return split(n, workers * tiles_in(parts, workers))

    def within(self, block: Block, cols: slice) -> Statistics:
        xp, sizes, operands = namespace(block.codes), contiguous(block.sizes), self._operands
        found = empty((len(_NAMES), cols.stop - cols.start), sizes)
        ends = as_int(xp.cumulative_sum(sizes, axis=1))
        width, warps = _BY_PRODUCT if operands.by_product else _BY_DIFFERENCES
        launch(
            _gather, tiles_in(cols.stop, _ROWS) - cols.start // _ROWS,
            *operands,
            xp.astype(block.codes, xp.int32), sizes, ends,
            operands.norms if self.typical is None else self.typical, found,
            cols.start, cols.stop, self.space.n, self.space.d,
            operands.columns.shape[1], operands.centred.shape[1],
            self.space.metric, operands.by_product,
            *(need in self.needs for need in (MEANS, EXTREMES, SPREAD)),
            _ROWS, width, FEATURES, num_warps=warps, num_stages=STAGES, maxnreg=255,
        )  # fmt: skip
        by_object = {name: found[row : row + 1, :] for row, name in enumerate(_NAMES)}
        return {
            name: by_object[name]
            if name in GATHERED[MEANS]
            else getattr(xp, how)(by_object[name], axis=1)
            for name, how in self.merges.items()
        }
