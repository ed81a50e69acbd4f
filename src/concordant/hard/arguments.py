"""Reading the arguments of a hard index: two labelings, or a ready table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._backend.placement import Array, ArrayLike
from .._core.options import NOISE, check_choice
from .._core.pair import Pair
from .._core.scoring import Delivery, score_all
from .._inputs.pair import read_pair
from .contingency import Contingency
from .table import Table, table_of

_NAMES = ("labels_true", "labels_pred")


def read_table(
    first: Any,
    second: ArrayLike,
    noise: str,
    ignore_index: Any = None,
    sample_weight: ArrayLike = None,
) -> tuple[Pair | Table, Delivery]:
    """The arguments of a hard index: two labelings, or a table alone."""
    if not isinstance(first, Contingency):
        if second is None:
            raise TypeError(
                "labels_pred is missing. Pass two labelings, or a Contingency alone: "
                "Contingency.from_counts(matrix) makes one from a matrix of counts."
            )
        return read_pair(first, second, noise, ignore_index, sample_weight, names=_NAMES, hard=True)
    refuse_extras(first, second, noise, ignore_index, sample_weight)
    return first._table, first._delivery


def refuse_extras(statistic: object, second: ArrayLike, noise: str, *options: Any) -> None:
    check_choice("noise", noise, NOISE)
    if noise != "cluster" or any(x is not None for x in (second, *options)):
        raise ValueError(
            f"A {type(statistic).__name__} is passed alone, with no second partition and no "
            "noise=, ignore_index= or sample_weight=. Apply them in the call that makes it."
        )


def score_table(formula: Callable[[Table], Array], *arguments: Any) -> Array:
    """Read the `arguments` of `read_table`, and return an index of them to the caller."""
    subject, delivery = read_table(*arguments)
    return delivery.give(score_all(subject, [lambda chunk: formula(table_of(chunk))])[0])
