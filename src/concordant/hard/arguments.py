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


def read_table(first: Any, second: ArrayLike, noise: str) -> tuple[Pair | Table, Delivery]:
    """The arguments of a hard index: two labelings, or a table alone."""
    if not isinstance(first, Contingency):
        if second is None:
            raise TypeError(
                "labels_pred is missing. Pass two labelings, or a Contingency alone: "
                "Contingency.from_counts(matrix) makes one from a matrix of counts."
            )
        return read_pair(first, second, noise, names=("labels_true", "labels_pred"), hard=True)
    refuse_extras(first, second, noise)
    return first._table, first._delivery


def refuse_extras(statistic: object, second: ArrayLike, noise: str) -> None:
    check_choice("noise", noise, NOISE)
    if second is not None or noise != "cluster":
        raise ValueError(
            f"A {type(statistic).__name__} is passed alone, with no second partition and no "
            "noise=. Apply noise= in the call that makes it."
        )


def score_table(
    formula: Callable[[Table], Array], first: Any, second: ArrayLike, noise: str
) -> Array:
    """Read the arguments of a hard index, and return its value to the caller."""
    subject, delivery = read_table(first, second, noise)
    return delivery.give(score_all(subject, [lambda chunk: formula(table_of(chunk))])[0])
