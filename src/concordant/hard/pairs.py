"""Pair counts, and the formulas over them. Hard and fuzzy partitions share these."""

from __future__ import annotations

from typing import NamedTuple

from .._backend.ops import ratio, sum_of_squares, widen
from .._backend.placement import Array, namespace
from .._subject import shared
from .table import Table


class PairCounts(NamedTuple):
    """The n(n − 1)/2 unordered pairs of objects, by which partitions put them together.

    Attributes
    ----------
    both : array
        Together in both partitions.
    true_only : array
        Together in the first partition and apart in the second.
    pred_only : array
        Apart in the first and together in the second.
    neither : array
        Apart in both.
    """

    both: Array
    true_only: Array
    pred_only: Array
    neither: Array


def from_ordered_pairs(both: Array, in_true: Array, in_pred: Array, every: Array) -> PairCounts:
    """From the ordered pairs together in both, in the first and in the second, and all of them."""
    twice = both, in_true - both, in_pred - both, every - in_true - in_pred + both
    whole = both.dtype == namespace(both).int64
    return PairCounts(*(x // 2 if whole else x / 2 for x in twice))


@shared
def pairs_of(table: Table) -> PairCounts:
    n = table.n
    groups = table.flat_counts(), table.row_totals, table.col_totals
    both, in_true, in_pred = (sum_of_squares(sizes) - n for sizes in groups)
    return from_ordered_pairs(both, in_true, in_pred, n * (n - 1))


def _as_floats(pairs: PairCounts) -> PairCounts:
    # Products of pair counts overflow int64 from about 70,000 objects.
    return PairCounts(*map(widen, pairs))


def rand(pairs: PairCounts) -> Array:
    a, b, c, d = _as_floats(pairs)
    return ratio(a + d, a + b + c + d, if_empty=1.0)


def adjusted_rand(pairs: PairCounts) -> Array:
    a, b, c, d = _as_floats(pairs)
    return ratio(2 * (a * d - b * c), (a + b) * (b + d) + (a + c) * (c + d), if_empty=1.0)


def pair_jaccard(pairs: PairCounts) -> Array:
    a, b, c, _ = _as_floats(pairs)
    return ratio(a, a + b + c, if_empty=1.0)


def fowlkes_mallows(pairs: PairCounts) -> Array:
    a, b, c, _ = _as_floats(pairs)
    identical = widen(b + c == 0)
    return ratio(a, namespace(a).sqrt((a + b) * (a + c)), if_empty=identical)


def morey_agresti(table: Table) -> Array:
    # Adjusting Σn² instead of Σn(n − 1) is the same as counting each object as its own partner.
    a, b, c, d = pairs_of(table)
    return adjusted_rand(PairCounts(2 * a + table.n, 2 * b, 2 * c, 2 * d))
