"""Kernel for `find_nearest`: a band of queries keeps its lists in registers while all pass by."""

from __future__ import annotations

import math
from itertools import product
from typing import TYPE_CHECKING

import triton
import triton.language as tl

from ..blocks import set_batches
from ..nearest import SHORT_LISTS, Lists, joined
from ..ops import arange, as_int, contiguous, full, wait
from ..placement import namespace
from ..space import Space
from ..threads import split
from .launch import launch, tiles_in
from .products import FEATURES, NARROWEST_STRIP, STAGES, STRIP_STEPS, distance_tile, operands_of

if TYPE_CHECKING:
    from ..._core.job import Job

# A tile's columns, and the slots of all its rows: the most that do not spill.
_COLS, _CELLS, _WARPS = 32, 2048, 8


@triton.jit(do_not_specialize=["queries", "n", "offset", "count", "d"])
def _keep_nearest(
    columns, centred, norms, limits, distances, indices,
    queries, n, offset, count, d, width, depth,
    METRIC: tl.constexpr, BY_PRODUCT: tl.constexpr, SLOTS: tl.constexpr,
    ROWS: tl.constexpr, COLS: tl.constexpr, FEATURES: tl.constexpr,
):  # fmt: skip
    """The n objects come first among the points, and have the indices from `offset` on."""
    own, slots = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, SLOTS)[None, :]
    rows = n + tl.minimum(own, queries - 1)
    places, exist = (
        own[:, None].to(tl.int64) * count + slots,
        (own[:, None] < queries) & (slots < count),
    )
    kept = tl.load(distances + places, mask=exist, other=-1.0)
    named = tl.load(indices + places, mask=exist, other=-1)
    worst = tl.max(kept, axis=1)
    for left in range(0, n, COLS):
        cols = left + tl.arange(0, COLS)
        tile = distance_tile(
            columns, centred, norms, limits, rows, cols, d, width, depth,
            METRIC, BY_PRODUCT, FEATURES,
        )  # fmt: skip
        tile = tl.where(cols[None, :] < n, tile, float("inf"))
        least = tl.min(tile, axis=1)
        # Indices only rise, so a tie with the worst stays out.
        while tl.max((least < worst).to(tl.int32)) > 0:
            col = tl.min(tl.where(tile == least[:, None], cols[None, :], n), axis=1)
            evicted = tl.max(tl.where(kept == worst[:, None], named, -1), axis=1)
            is_replaced = (named == evicted[:, None]) & (least < worst)[:, None]
            kept = tl.where(is_replaced, least[:, None], kept)
            named = tl.where(is_replaced, offset + col[:, None], named)
            tile = tl.where(cols[None, :] == col[:, None], float("inf"), tile)
            least, worst = tl.min(tile, axis=1), tl.max(kept, axis=1)
    tl.store(distances + places, kept, mask=exist)
    tl.store(indices + places, named, mask=exist)


def find_nearest(space: Space, queries: slice, n: int, count: int, job: Job) -> Lists:
    points, d, length = space.points[0, ...], space.d, queries.stop - queries.start
    xp, slots = namespace(points), next(size for size in SHORT_LISTS if count <= size)
    distances = full((length, count), math.inf, points, points.dtype)
    # Until they are filled, the slots have numbers that no object has.
    indices = contiguous(xp.broadcast_to(n + arange(count, points, xp.int32), (length, count)))
    # The kernel works on copies, which have to fit the budget.
    runs = set_batches(n, 2 * d, points)
    for_time = min(length * runs[0].stop * d // STRIP_STEPS, length // NARROWEST_STRIP)
    strips = split(length, max(for_time, len(set_batches(length, 2 * d, points))))
    steps = list(product(strips, runs))
    for rows, cols in job.track(steps, "Neighbours"):
        operands = operands_of(xp.concat([points[cols], points[queries][rows]]), space.metric)
        launch(
            _keep_nearest, tiles_in(rows.stop - rows.start, _CELLS // slots),
            *operands, distances[rows], indices[rows],
            rows.stop - rows.start, cols.stop - cols.start, cols.start, count, d,
            operands.columns.shape[1], operands.centred.shape[1],
            space.metric, operands.by_product, slots,
            _CELLS // slots, _COLS, FEATURES,
            num_warps=_WARPS, num_stages=STAGES, maxnreg=255,
        )  # fmt: skip
        if len(steps) > 1:
            wait(distances)
    return joined([Lists(distances[rows], as_int(indices[rows])).in_order() for rows in strips])
