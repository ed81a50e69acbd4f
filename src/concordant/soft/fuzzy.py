"""Five ways to extend the four pair counts to memberships."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias

from .._backend.blocks import blocks, map_blocks
from .._backend.counting import from_ordered_pairs
from .._backend.ops import arange, cast, full, row_sums, total
from .._backend.pair_pass import bands_of, distinct_pairs, manhattan_tiles, upper_tiles
from .._backend.placement import Array, namespace, widen
from .._core.labels import Labels
from .._core.memberships import Partition
from .._core.pair import Pair
from .._core.shared import shared
from ..hard.pairs import PairCounts, pairs_of
from ..hard.table import Table, has_memberships
from .columns import columns_of, coordinates_of
from .products import Transform, object_blocks, product, product_strips, unchanged

Method: TypeAlias = Literal["hullermeier", "campello", "frigui", "brouwer", "anderson"]
TNorm: TypeAlias = Literal["min", "product"]

Tile = tuple[slice, slice]


@shared
def fuzzy_pairs(pair: Pair | Table, method: str, t_norm: str) -> PairCounts:
    if not has_memberships(pair) or pair.n == 1:  # One object has no pairs, whatever the rounding.
        return PairCounts(*map(widen, pairs_of(pair)))
    if method == "anderson":
        return pairs_of(soft_table(pair))
    if method in ("frigui", "brouwer"):
        return _inner_product_pairs(pair, _unit_length if method == "brouwer" else unchanged)
    if method == "campello":
        return _sum_over_tiles(pair, _campello(pair, t_norm))
    return _sum_over_tiles(pair, _hullermeier(pair))


@shared
def soft_table(pair: Pair) -> Table:
    return Table(product(pair.a, pair.b), (pair.a.size, pair.b.size))


def _unit_length(rows: Array) -> Array:
    return rows / namespace(rows).sqrt(row_sums(rows * rows))[..., None]


def _inner_product_pairs(pair: Pair, transform: Transform) -> PairCounts:
    """Pairs are together to the degree p_i · p_j. The sum over all i and j factorises."""
    xp = namespace(pair.a.array)
    strips = product_strips(*pair.soft_last(), transform, transform)
    (in_a, own_a), (in_b, own_b) = (_together(side, transform) for side in (pair.a, pair.b))
    both = sum(total(cross * cross) for _, cross in strips) - total(own_a * own_b)
    every = float(pair.n * (pair.n - 1))
    both, in_a, in_b = xp.broadcast_arrays(both, in_a, in_b)
    return PairCounts(*from_ordered_pairs(both, in_a, in_b, every))


def _together(side: Partition, transform: Transform) -> tuple[Array, Array]:
    """Σ p_i · p_j over i ≠ j, and each p_i · p_i."""
    xp = namespace(side.array)
    if isinstance(side, Labels):
        return total(widen(side.sizes()) ** 2) - side.n, full((1, 1), 1, side.array)
    sums, lengths = full((side.batch, side.size), 0, side.array), []
    for objects in object_blocks(side):
        rows = transform(side.block(objects))
        sums += row_sums(rows.mT)
        lengths.append(row_sums(rows * rows))
    own = xp.concat(lengths, axis=1)
    return total(sums * sums) - total(own), own


def _sum_over_tiles(pair: Pair, degrees: Callable[[slice, slice], list[Array]]) -> PairCounts:
    """Add up the four degrees (B, r, c) that `degrees` gives each tile of pairs."""
    like = pair.a.array
    xp = namespace(like)

    def tile_sums(tile: Tile) -> Array:
        is_diagonal = tile[0] == tile[1]
        terms = (
            distinct_pairs(x, *tile) if is_diagonal else xp.sum(x, axis=2) for x in degrees(*tile)
        )
        return xp.stack([*map(total, terms)])

    bands = bands_of(pair.n, 2 * pair.batch, like)
    sums = full((4, pair.batch), 0, like)
    for band in pair.job.track(pair.job.share(bands), "Pairs"):
        tiles = list(upper_tiles(pair.n, 2 * pair.batch, like, band))
        sums = sum(map_blocks(tile_sums, tiles, like), sums)
    return PairCounts(*xp.unstack(pair.job.combine(sums)))


def _same_label(labels: Labels, rows: slice, cols: slice) -> Array:
    same = labels.codes[:, rows, None] == labels.codes[:, None, cols]
    return cast(same, namespace(same).float32)


def _hullermeier(pair: Pair) -> Callable[[slice, slice], list[Array]]:
    xp = namespace(pair.a.array)

    def closeness(side: Partition) -> Callable[[slice, slice], Array]:
        if isinstance(side, Labels):
            return partial(_same_label, side)
        distances = manhattan_tiles(coordinates_of(side))
        return lambda rows, cols: 1 - distances(rows, cols)

    in_a, in_b = closeness(pair.a), closeness(pair.b)

    def degrees(rows: slice, cols: slice) -> list[Array]:
        u, v = in_a(rows, cols), in_b(rows, cols)
        excess = u - v
        gap = xp.abs(excess)
        agree, true_only = 1 - gap, (gap + excess) / 2
        both = agree * u * v
        return [both, true_only, gap - true_only, agree - both]

    return degrees


def _campello(pair: Pair, t_norm: str) -> Callable[[slice, slice], list[Array]]:
    xp = namespace(pair.a.array)
    t = xp.minimum if t_norm == "min" else xp.multiply
    in_a, in_b = _same_and_different(pair.a, t), _same_and_different(pair.b, t)

    def degrees(rows: slice, cols: slice) -> list[Array]:
        (same_a, other_a), (same_b, other_b) = in_a(rows, cols), in_b(rows, cols)
        return [t(same_a, same_b), t(same_a, other_b), t(other_a, same_b), t(other_a, other_b)]

    return degrees


def _same_and_different(
    side: Partition, t: Callable[[Array, Array], Array]
) -> Callable[[slice, slice], tuple[Array, Array]]:
    """The degrees to which two objects are in the same cluster, and in different ones."""
    if isinstance(side, Labels):
        return lambda rows, cols: ((same := _same_label(side, rows, cols)), 1 - same)
    xp, x = namespace(side.array), columns_of(side)
    best, first = xp.argmax(x, axis=1), xp.max(x, axis=1)
    is_best = arange(side.size, x)[:, None] == best[:, None, :]
    second = xp.max(xp.where(is_best, 0.0, x), axis=1)

    def degrees(rows: slice, cols: slice) -> tuple[Array, Array]:
        def outer(left: Array, right: Array) -> Array:
            return t(left[..., rows, None], right[..., None, cols])

        different = xp.where(
            best[:, rows, None] == best[:, None, cols],
            xp.maximum(outer(first, second), outer(second, first)),
            outer(first, first),
        )
        same = xp.zeros_like(different)
        for clusters in blocks(side.size, 4 * math.prod(same.shape), x):
            joint = outer(x[:, clusters, :], x[:, clusters, :])
            same = xp.maximum(
                same, joint[:, 0, ...] if joint.shape[1] == 1 else xp.max(joint, axis=1)
            )
        return same, different

    return degrees
