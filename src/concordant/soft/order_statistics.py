"""Sums over all pairs of values, in linear time once the values are sorted."""

from __future__ import annotations

from .._backend.blocks import blocks, map_blocks
from .._backend.ops import arange, at_least, full, row_sums
from .._backend.placement import Array, namespace, widen


def spread(ranked: Array, sizes: Array | int) -> Array:
    """Σ |x − y| over the pairs among the first `sizes` of each sorted row.

    The gap after the r-th value separates r(size − r) pairs. No term is negative, so none cancel.
    """

    def part(gaps: slice) -> Array:
        below = widen(arange(gaps.stop - gaps.start, ranked) + (gaps.start + 1))
        steps = ranked[..., gaps.start + 1 : gaps.stop + 1] - ranked[..., gaps]
        return row_sums(widen(steps) * (below * at_least(sizes - below, 0.0)))

    parts = blocks(ranked.shape[-1] - 1, 2, ranked)
    return sum(map_blocks(part, parts, ranked), full(ranked.shape[:-1], 0, ranked))


def overlap(ranked: Array, sizes: Array | int) -> Array:
    """Σ min(x, y) over the pairs among the first `sizes` of each sorted row."""

    def part(places: slice) -> Array:
        ranks = widen(arange(places.stop - places.start, ranked) + (places.start + 1))
        return row_sums(ranked[..., places] * at_least(sizes - ranks, 0.0))

    return sum(map_blocks(part, blocks(ranked.shape[-1], 2, ranked), ranked))


def mean_gap(x: Array, y: Array) -> Array:
    """The mean of |x[s] − y[t]| over all s and t."""
    xp = namespace(x)

    def sorted_spread(values: Array) -> Array:
        return spread(xp.sort(values, stable=False), values.shape[0])

    groups = [xp.concat([x, y]), x, y]
    large = x.shape[0] > 2**14  # Threads cost more than they save on less.
    pooled, *apart = map_blocks(sorted_spread, groups, x) if large else map(sorted_spread, groups)
    return (pooled - sum(apart)) / (x.shape[0] * y.shape[0])
