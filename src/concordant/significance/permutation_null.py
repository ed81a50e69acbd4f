"""An index of two partitions as given, and then of permutations of their objects."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .._backend.blocks import batches
from .._backend.ops import join, wait
from .._backend.placement import Array, namespace, on_host
from .._backend.random import Random
from .._core.labels import Labels
from .._core.pair import Pair
from ..hard.table import Table, table_of

# Drawing one cell of a table on the host takes as long as permuting this many objects.
_OBJECTS_PER_CELL_ON_HOST = 6
_OBJECTS_PER_CELL_ON_DEVICE = 400

Formula = Callable[[Any], Array]


def scores_by_formula(pair: Pair, formula: Formula, draws: int, random: Random) -> Array:
    """The statistic, and then its null distribution, drawn in whichever way is cheapest."""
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
        return scores_by_permuting(pair, formula, draws, random)
    table = table_of(pair)

    def drawn(count: int) -> Table:
        totals = table.row_totals[0, :], table.col_totals[0, :]
        return Table(random.tables(count, *totals), shape, most=pair.n, unpermuted=table)

    return _scores(pair, formula, drawn, batches(draws, math.prod(shape), like))


def scores_by_permuting(
    pair: Pair, formula: Formula, draws: int, random: Random, permute_a: bool = False
) -> Array:
    def drawn(count: int) -> Pair:
        orders = random.permutations(count, pair.n)
        a, b = (pair.a.permuted(orders), pair.b) if permute_a else (pair.a, pair.b.permuted(orders))
        return Pair(a, b, pair.job, pair.needs, unpermuted=pair)

    return _scores(pair, formula, drawn, batches(draws, pair.row_size, pair.a.array))


def _scores(pair: Pair, formula: Formula, drawn: Callable[[int], Any], parts: list[slice]) -> Array:
    scores = [formula(pair)]
    for part in pair.job.track(parts, "Permutations"):
        count = part.stop - part.start
        wait(scores[-1])
        scores.append(namespace(scores[0]).broadcast_to(formula(drawn(count)), (count,)))
    return join(scores)
