"""Pair counts, and the formulas over them. Hard and fuzzy partitions share these."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .._backend.counting import table_pairs
from .._backend.ops import as_batch, at_least, ratio, reshape, total
from .._backend.placement import Array, namespace, widen
from .._core.pair import Pair
from .._core.shared import shared
from .table import Table, table_of

# The most objects whose ordered pairs fit in int64.
_MOST_EXACT = 3_000_000_000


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


class ConcordanceCounts(PairCounts):
    """Hüllermeier's counts of memberships, whose adjusted Rand index is not 0 by chance."""

    __slots__ = ()


def pairs_of(subject: Pair | Table) -> PairCounts:
    """Each count is (B,), or a scalar for a single table on the host."""
    return _pairs_in(table_of(subject))


@shared
def _pairs_in(table: Table) -> PairCounts:
    if table.is_weighted:
        raise ValueError(
            "Counting pairs needs whole counts, but these are fractional. Pass whole weights, or "
            "the table before it was normalised; or use an index such as clustering_accuracy or "
            "normalized_mutual_info_score."
        )
    may_overflow = table.most > _MOST_EXACT and not table.is_soft
    if may_overflow and int(namespace(table.counts).max(table.weight)) > _MOST_EXACT:
        return _pairs_in_floats(table)
    return PairCounts(*table_pairs(table.flat_counts(), table.row_totals, table.col_totals))


def _pairs_in_floats(table: Table) -> PairCounts:
    """Each object's partners of the four kinds are counted exactly, so that nothing cancels."""
    counts, (in_row, in_col) = table.counts, table.totals_by_cell()
    n = reshape(table.weight, (-1,) + (1,) * (counts.ndim - 1))
    partners = counts - 1, in_row - counts, in_col - counts, n - in_row - in_col + counts
    return PairCounts(*(total(widen(counts) * widen(x)) / 2 for x in partners))


def _over_floats(formula: Callable[..., Array]) -> Callable[[PairCounts], Array]:
    """Give a formula the four counts as floats: their products overflow int64 at n = 70,000."""

    def over_counts(pairs: PairCounts) -> Array:
        counts = [widen(count) for count in pairs]
        if counts[0].dtype == namespace(counts[0]).float32:
            counts = [count * 2.0**-40 for count in counts]  # Or products overflow here too.
        return as_batch(formula(*counts))

    over_counts.__name__ = over_counts.__qualname__ = formula.__name__  # So that it pickles.
    return over_counts


@_over_floats
def rand(a: Array, b: Array, c: Array, d: Array) -> Array:
    return ratio(a + d, a + b + c + d, if_empty=1.0)


@_over_floats
def adjusted_rand(a: Array, b: Array, c: Array, d: Array) -> Array:
    return ratio(2 * (a * d - b * c), (a + b) * (b + d) + (a + c) * (c + d), if_empty=1.0)


@_over_floats
def pair_jaccard(a: Array, b: Array, c: Array, d: Array) -> Array:
    return ratio(a, a + b + c, if_empty=1.0)


@_over_floats
def fowlkes_mallows(a: Array, b: Array, c: Array, d: Array) -> Array:
    identical = widen(b + c == 0)
    return ratio(a, namespace(a).sqrt(at_least((a + b) * (a + c), 0.0)), if_empty=identical)


@_over_floats
def pair_precision(a: Array, b: Array, c: Array, d: Array) -> Array:
    return ratio(a, a + c, if_empty=1.0)


@_over_floats
def pair_recall(a: Array, b: Array, c: Array, d: Array) -> Array:
    return ratio(a, a + b, if_empty=1.0)


@_over_floats
def pair_f(a: Array, b: Array, c: Array, d: Array) -> Array:
    return ratio(2 * a, 2 * a + b + c, if_empty=1.0)


def morey_agresti(table: Table) -> Array:
    # Adjusting Σn² instead of Σn(n − 1) is the same as counting each object as its own partner.
    a, b, c, d = map(widen, pairs_of(table))
    return adjusted_rand(PairCounts(2 * a + widen(table.weight), 2 * b, 2 * c, 2 * d))
