"""Entropies of a table, and the formulas over them.

Everything is written in conditional entropies. Those are sums of non-negative terms, so they are
exactly 0 for identical partitions and keep their precision for nearly identical ones, where
H(true) + H(pred) − H(joint) is mostly rounding.
"""

from __future__ import annotations

from typing import Literal, TypeAlias

from .._backend.ops import at_least, ratio, total
from .._backend.placement import Array, namespace, widen
from .._core.options import NonNegative
from .._core.shared import shared
from .expected_entropy import expected_entropies
from .table import Table

Average: TypeAlias = Literal["min", "geometric", "arithmetic", "max"]


def _entropy(parts: Array, wholes: Array, table: Table) -> Array:
    """Σ part · log(whole / part) / n."""
    rest, parts = widen(wholes - parts), widen(parts)
    return total(parts * namespace(parts).log1p(rest / at_least(parts, 1e-25))) / _objects(table)


@shared
def _objects(table: Table) -> Array:
    """n, to divide by. The sums of an empty table are 0."""
    return at_least(widen(table.weight), 1e-25)


@shared
def entropies(table: Table) -> tuple[Array, Array]:
    """H(true) and H(pred)."""
    if table.unpermuted is not None:
        return entropies(table.unpermuted)
    xp, sides = namespace(table.counts), (table.row_totals, table.col_totals)
    true, pred = (_entropy(x, xp.sum(x, axis=1, keepdims=True), table) for x in sides)
    return true, pred


@shared
def conditional_entropies(table: Table) -> tuple[Array, Array]:
    """H(true | pred) and H(pred | true)."""
    in_row, in_col = table.totals_by_cell()
    return _entropy(table.counts, in_col, table), _entropy(table.counts, in_row, table)


def _lesser(sides: tuple[Array, Array]) -> Array:
    return namespace(sides[0]).minimum(*sides)


def mutual_info(table: Table) -> Array:
    return at_least(_lesser(entropies(table)) - _lesser(conditional_entropies(table)), 0.0)


def expected_mutual_info(table: Table) -> Array:
    return at_least(_lesser(entropies(table)) - _lesser(expected_entropies(table)), 0.0)


def variation_of_information(table: Table) -> Array:
    true_given_pred, pred_given_true = conditional_entropies(table)
    return true_given_pred + pred_given_true


def _average_excess(table: Table, average: str) -> Array:
    """How far the average of the two entropies lies above the lesser."""
    xp = namespace(table.counts)
    true_given_pred, pred_given_true = conditional_entropies(table)
    gap = xp.abs(true_given_pred - pred_given_true)
    if average != "geometric":
        return gap * {"min": 0.0, "arithmetic": 0.5, "max": 1.0}[average]
    true, pred = map(xp.sqrt, entropies(table))
    return gap * ratio(xp.minimum(true, pred), true + pred, if_empty=0.0)


def _identical(table: Table) -> Array:
    return widen(variation_of_information(table) == 0)


def normalized_mutual_info(table: Table, average_method: Average = "arithmetic") -> Array:
    mean_entropy = _lesser(entropies(table)) + _average_excess(table, average_method)
    return ratio(mutual_info(table), mean_entropy, if_empty=_identical(table))


def adjusted_mutual_info(table: Table, average_method: Average = "arithmetic") -> Array:
    by_chance = _lesser(expected_entropies(table))
    above_chance = by_chance - _lesser(conditional_entropies(table))
    room = by_chance + _average_excess(table, average_method)
    return ratio(above_chance, room, if_empty=_identical(table))


def homogeneity(table: Table) -> Array:
    return _explained(conditional_entropies(table)[0], entropies(table)[0])


def completeness(table: Table) -> Array:
    return _explained(conditional_entropies(table)[1], entropies(table)[1])


def _explained(left: Array, entropy: Array) -> Array:
    return at_least(1 - ratio(left, entropy, if_empty=0.0), 0.0)


def v_measure(table: Table, beta: NonNegative = 1.0) -> Array:
    h, c = homogeneity(table), completeness(table)
    return ratio((1 + beta) * h * c, beta * h + c, if_empty=0.0)
