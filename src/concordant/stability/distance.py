"""The `distance=` between two partitions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._backend.ops import widen
from .._backend.placement import Array, Placement, beside
from .._backend.threads import split
from .._clustering.clusterer import shown
from .._inputs.pair import Pair
from ..catalog import COMPARISONS, IndexLike, find, name_of


class Distance(NamedTuple):
    """`soft` says that it makes use of memberships, and `is_own` that it is the caller's."""

    name: str
    formula: Callable[[Pair], Array]
    soft: bool
    needs: tuple[str, ...] = ()
    is_own: bool = False


def read_distance(distance: IndexLike, placement: Placement) -> Distance:
    record = find("hamming_distance" if distance == "hamming" else distance, COMPARISONS)
    if record is None:
        return Distance(name_of(distance), partial(_ask, distance, placement), True, is_own=True)

    def formula(pair: Pair) -> Array:
        values = widen(record.formula(pair))
        return values if record.direction == "lower" else 1 - values

    return Distance(record.name, formula, record.kind == "soft", record.needs)


def _ask(distance: Any, placement: Placement, pair: Pair) -> Array:
    singles = (pair.rows(row).without_absent()[0] for row in split(pair.batch, pair.batch))
    values = [float(distance(shown(one.a, placement), shown(one.b, placement))) for one in singles]
    return beside(np.array(values), pair.a.array)
