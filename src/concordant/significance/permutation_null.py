"""An index of two partitions as given, and then of permutations of their objects."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from array_api_compat import is_array_api_obj

from .._backend.blocks import batches
from .._backend.ops import cast, join, lookup, wait, widen
from .._backend.placement import (
    Array,
    Placement,
    beside,
    namespace,
    on_host,
    to_host,
    working,
)
from .._backend.random import Random
from .._inputs.labels import Labels
from .._inputs.pair import Pair
from .._inputs.partitions import Partition
from ..hard.table import Table, table_of

# Drawing one cell of a table on the host takes as long as permuting this many objects.
_OBJECTS_PER_CELL_ON_HOST = 6
_OBJECTS_PER_CELL_ON_DEVICE = 400

Formula = Callable[[Any], Array]


def scores_by_record(pair: Pair, formula: Formula, draws: int, random: Random) -> Array:
    """The statistic, and then its null distribution."""
    if not (isinstance(pair.a, Labels) and isinstance(pair.b, Labels)):
        # Either side gives the same distribution, and labels are the cheaper to move.
        return scores_by_permuting(pair, formula, draws, random, isinstance(pair.a, Labels))
    like, cells = pair.a.array, pair.a.size * pair.b.size
    cell_cost = _OBJECTS_PER_CELL_ON_HOST if on_host(like) else _OBJECTS_PER_CELL_ON_DEVICE
    # On a device, unused codes cost nothing in a small table that is counted rather than drawn.
    if on_host(like) or not cells <= pair.n < cells * cell_cost:
        pair = Pair(pair.a.compacted(), pair.b.compacted(), pair.job)
    shape = pair.a.size, pair.b.size
    if min(shape) == 1 or math.prod(shape) * cell_cost > pair.n:
        return scores_by_permuting(pair, formula, draws, random, permute_a=False)
    table = table_of(pair)

    def drawn(count: int) -> Table:
        totals = table.row_totals[0, :], table.col_totals[0, :]
        return Table(random.tables(count, *totals), shape, origin=table)

    return _scores(pair, formula, drawn, batches(draws, math.prod(shape), like))


def scores_by_permuting(
    pair: Pair, formula: Formula, draws: int, random: Random, permute_a: bool
) -> Array:
    def drawn(count: int) -> Pair:
        orders = random.permutations(count, pair.n)
        a, b = (pair.a.permuted(orders), pair.b) if permute_a else (pair.a, pair.b.permuted(orders))
        return Pair(a, b, pair.job, pair.needs, origin=pair)

    return _scores(pair, formula, drawn, batches(draws, pair.row_size, pair.a.array))


def _scores(pair: Pair, formula: Formula, drawn: Callable[[int], Any], parts: list[slice]) -> Array:
    scores = [formula(pair)]
    for part in pair.job.track(parts, "Permutations"):
        count = part.stop - part.start
        wait(scores[-1])
        scores.append(namespace(scores[0]).broadcast_to(formula(drawn(count)), (count,)))
    return join(scores)


def calling(function: Any, vectorized: bool, placement: Placement) -> Formula:
    """A formula that hands the caller's function arrays in the caller's library."""

    def formula(pair: Pair) -> Array:
        a, b, like = _as_given(pair.a), _as_given(pair.b), pair.a.array
        first = placement.give(a[0, ...])
        if vectorized:
            values = [function(first, placement.give(b))]
        else:
            values = [function(first, placement.give(b[row, ...])) for row in range(b.shape[0])]
        values = [placement.bring(x if is_array_api_obj(x) else np.asarray(x)) for x in values]
        scores = join([widen(namespace(like).reshape(x, (-1,))) for x in values])
        if scores.shape[0] != b.shape[0]:
            raise ValueError(
                f"index returned {scores.shape[0]} values for {b.shape[0]} partitions. It must "
                "return one number for each."
            )
        return scores

    return formula


def _as_given(side: Partition) -> Array:
    """A new array, with a batch axis, of the user's own labels or memberships."""
    if side.from_memberships:
        dtype = working(side.array)
        return cast(side.block(slice(None)), dtype)
    assert isinstance(side, Labels)
    if side.size > side.named:  # Noise singletons all have the label −1, but are distinct.
        return side.codes + 0
    values = side.label_values()
    if values.dtype.kind in "bif":
        return lookup(beside(values, side.codes), side.codes)
    return values[to_host(side.codes)]
