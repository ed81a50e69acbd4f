"""Gradients of sums over pairs, tile by tile. At a tie, the slope of |x| counts as 0."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from .blocks import blocks, map_blocks
from .ops import cast, full, join, lookup, put, total, upper_triangle
from .pair_pass import manhattan_tiles, upper_tiles
from .placement import Array, namespace
from .routes import fastest
from .threads import split

Tile = tuple[slice, slice]

# A training loop comes here at every step, so even a small batch repays loading a kernel.
TRAINING_STEPS = 32
# Their gradients are held until all are done.
_TILES_AT_ONCE = 16


def distance_gradient(x: Array, weights: Array) -> Array:
    """The gradient of Σ weights · `all_distances(x)`, for points `x` (k, n)."""
    xp, starts, start = namespace(x), {}, 0
    for rows, cols in upper_tiles(x.shape[1], 1, x):
        height, width = rows.stop - rows.start, cols.stop - cols.start
        size = height * (height - 1) // 2 if rows == cols else height * width
        starts[rows.start, cols.start], start = slice(start, start + size), start + size

    def weigh(rows: slice, cols: slice) -> list[Array]:
        own, height = weights[starts[rows.start, cols.start]], rows.stop - rows.start
        if rows != cols:
            return [xp.reshape(own, (height, -1))]
        flat = put(full((height * height,), 0, x, x.dtype), upper_triangle(height, x), own)
        return [xp.reshape(flat, (height, height))]

    return _gradients([x], weigh)[0]


def gaps_with_gradients(p: Array, q: Array, wanted: Sequence[bool]) -> list[Array]:
    """Σ |d_p − d_q| over all pairs as (1,), and its gradient in (k, n) and (l, n) if `wanted`."""
    xp, (in_p, in_q) = namespace(p), (manhattan_tiles(x[None], TRAINING_STEPS) for x in (p, q))
    sums = {}

    def weigh(rows: slice, cols: slice) -> list[Array]:
        gaps = (in_p(rows, cols) - in_q(rows, cols))[0, ...]
        gaps = xp.triu(gaps, k=1) if rows == cols else gaps
        sums[rows.start, cols.start] = total(xp.sum(xp.abs(gaps), axis=1)[None, :])
        signs = xp.sign(gaps)
        return [side for side, asked in zip((signs, -signs), wanted) if asked]

    found = _gradients([x for x, asked in zip((p, q), wanted) if asked], weigh)
    # In the tiles' order, whichever thread came first.
    value = sum((sums[tile] for tile in sorted(sums)), full((1,), 0, p))
    return [value, *(found.pop(0) if asked else None for asked in wanted)]


def mean_gap_gradient(x: Array, y: Array) -> Array:
    """The gradient in `x` of the mean of |x[s] − y[t]| over all s and t."""
    xp = namespace(x)
    ranked = xp.sort(y, stable=False)
    balances_of = fastest(rank_balances, x, TRAINING_STEPS * x.shape[0])

    def part(run: slice) -> Array:
        order = xp.argsort(x[run], stable=False)
        balances = cast(balances_of(lookup(x[run], order), ranked), x.dtype)
        return put(xp.empty_like(balances), order, balances / float(x.shape[0] * y.shape[0]))

    return join(map_blocks(part, blocks(x.shape[0], 1, x), x))


def rank_balances(values: Array, ranked: Array) -> Array:
    """For each of the sorted `values`, how many more of the `ranked` lie below it than above."""
    xp = namespace(values)
    below, not_above = (xp.searchsorted(ranked, values, side=s) for s in ("left", "right"))
    return below + not_above - ranked.shape[0]


def _gradients(sides: Sequence[Array], weigh: Callable[[slice, slice], list[Array]]) -> list[Array]:
    """For each side, the gradient of its distances under the weights that `weigh` gives a tile."""
    like, n = sides[0], sides[0].shape[1]
    pairs, features = TRAINING_STEPS * n * n / 2, sum(x.shape[0] for x in sides)
    pull = fastest(tile_gradients, like, pairs, features)
    sums = [full(x.shape, 0, x, x.dtype) for x in sides]

    def visit(tile: Tile) -> list[tuple[Array, Array]]:
        rows, cols = tile
        return [
            pull(x[:, rows], x[:, cols], weights) for x, weights in zip(sides, weigh(rows, cols))
        ]

    tiles = list(upper_tiles(n, 1, like))
    for step in split(len(tiles), math.ceil(len(tiles) / _TILES_AT_ONCE)):
        for (rows, cols), found in zip(tiles[step], map_blocks(visit, tiles[step], like)):
            for running, (on_rows, on_cols) in zip(sums, found):
                running[:, rows] += on_rows
                running[:, cols] += on_cols
    return sums


def tile_gradients(a: Array, b: Array, weights: Array) -> tuple[Array, Array]:
    """The gradients of Σ weights[i, j] ‖a[:, i] − b[:, j]‖₁ in `a` (k, r) and in `b` (k, c)."""
    xp, on_a, on_b = namespace(a), [], []
    for features in blocks(a.shape[0], a.shape[1] * b.shape[1], a):
        terms = xp.sign(a[features, :, None] - b[features, None, :])
        terms *= weights
        on_a.append(xp.sum(terms, axis=2))
        on_b.append(-xp.sum(terms, axis=1))
    return join(on_a), join(on_b)
