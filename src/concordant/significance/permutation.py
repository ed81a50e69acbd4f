"""`permutation_test`: could two partitions agree this well by chance?"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from array_api_compat import is_array_api_obj

from .. import catalog
from .._backend.blocks import batches
from .._backend.job import Job
from .._backend.ops import at_least, cast, epsilon, join, lookup, ratio, wait, widen
from .._backend.placement import (
    Array,
    ArrayLike,
    Placement,
    beside,
    namespace,
    on_host,
    to_host,
    working,
)
from .._backend.random import Random, Seed
from .._index import Index
from .._inputs.labels import Labels
from .._inputs.memberships import Memberships
from .._inputs.options import Noise, check_count, check_number
from .._inputs.pair import Pair, read_pair
from .._inputs.partitions import Partition
from .._results import Result
from .._subject import blank_empty
from ..hard.table import Table, table_of
from .pvalues import Alternative, choose_alternative, pvalue, rounding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Drawing one cell of a table on the host takes as long as permuting this many objects.
_OBJECTS_PER_CELL_ON_HOST = 6
_OBJECTS_PER_CELL_ON_DEVICE = 400

Formula = Callable[[Any], Array]


@dataclass(frozen=True, repr=False, eq=False)
class PermutationTestResult(Result):
    """The result of `permutation_test`.

    Attributes
    ----------
    index : str
    statistic : array
        The index of the partitions as given.
    pvalue : array
        (1 + permutations at least as extreme) / (1 + n_resamples).
    adjusted : array or None
        (statistic − null mean) / (best − null mean), or None if no best value is known.
    null_distribution : array of shape (n_resamples,) or (B, n_resamples)
    """

    index: str
    statistic: Array
    pvalue: Array
    adjusted: Array
    null_distribution: Array

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the null distribution and the statistic."""
        from ..plot import null_distribution

        return null_distribution(self, ax=ax)


def permutation_test(
    a: ArrayLike,
    b: ArrayLike,
    index: catalog.IndexLike = "aci",
    n_resamples: int = 999,
    alternative: Alternative | None = None,
    rng: Seed = None,
    *,
    best: float | None = None,
    vectorized: bool = False,
    noise: Noise = "cluster",
    progress: bool = True,
) -> PermutationTestResult:
    """Test whether two partitions agree more than they do once the objects of one are shuffled.

    Permutations are drawn and scored in batches on the device. For two labelings with few
    clusters, contingency tables are drawn instead (Patefield 1981), from the same distribution.
    Cost: `n_resamples` times that of the index.

    Parameters
    ----------
    a, b : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
    index : str or callable
        A comparison index from `concordant.catalog`, or a function ``f(a, b)``.
    n_resamples : int
        The least possible p-value is 1 / (1 + n_resamples).
    alternative : {"greater", "less", "two-sided"}, optional
        By default the direction in which the index is better. A callable must state it.
    rng : int or generator, optional
    best : float, optional
        The index's best value, for `.adjusted`. By default that of the catalog.
    vectorized : bool
        Whether a callable `index` takes a batch for `b`, and returns a value for each row.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means. Objects are dropped before any are permuted.
    progress : bool
        Whether long work shows a progress bar.

    Examples
    --------
    >>> labels = [0] * 20 + [1] * 20
    >>> soft = [[0.9, 0.1]] * 20 + [[0.2, 0.8]] * 20
    >>> float(permutation_test(labels, soft, rng=0).pvalue)
    0.001
    """
    record = catalog.find(index, catalog.COMPARISONS)
    side = choose_alternative(alternative, record)
    n_resamples = check_count("n_resamples", n_resamples)
    best = (record and record.best) if best is None else check_number("best", best, -math.inf)
    hard, needs = (record.kind == "hard", record.needs) if record else (False, ())
    pair, delivery = read_pair(a, b, noise, hard=hard, needs=needs, job=Job(progress))
    xp, random = namespace(pair.a.array), Random(rng, pair.a.array)

    rows = []
    for row in pair.job.track(range(pair.batch), "Partitions"):
        single, empty = pair.rows(slice(row, row + 1)).without_absent()
        if record:
            scores = _scores_by_record(single, record.formula, n_resamples, random)
        else:
            formula = _calling(index, vectorized, delivery.placement)
            scores = _scores_by_permuting(single, formula, n_resamples, random, permute_a=False)
        rows.append(scores[None, :] if empty is None else blank_empty(empty, scores[None, :]))
    scores = join(rows)
    statistic, null = scores[:, 0], scores[:, 1:]

    chance = xp.mean(null, axis=1)
    tie = _tie(pair, record, scores)
    adjusted = None
    if best is not None:
        room = xp.where(xp.abs(best - chance) <= tie, 0.0, best - chance)
        adjusted = delivery.give(ratio(statistic - chance, room, if_empty=1.0))
    return PermutationTestResult(
        record.name if record else catalog.name_of(index),
        delivery.give(statistic),
        delivery.give(pvalue(statistic, null, side, tie)),
        adjusted,
        delivery.give(null),
    )


def _tie(pair: Pair, record: Index | None, scores: Array) -> Array:
    """How far apart rounding alone can put two scores that are equal."""
    xp = namespace(scores)
    largest = xp.max(xp.abs(scores), axis=1)
    tie = rounding(scores) * (at_least(largest, 1.0) if record else largest)
    soft = [side.array for side in (pair.a, pair.b) if isinstance(side, Memberships)]
    if len(soft) == 2 or (soft and (record is None or record.name == "campello_rand")):
        # Each pair's terms are rounded in the input's precision; the errors average out.
        coarsest = max(epsilon(cast(x[:1, :1, :1], working(x))) for x in soft)
        size = xp.abs(1 - scores[:, 0]) if record and record.kind == "soft" else largest
        tie = tie + 8 * coarsest / math.sqrt(pair.n) * size
    return tie


def _scores_by_record(pair: Pair, formula: Formula, draws: int, random: Random) -> Array:
    """The statistic, and then its null distribution."""
    if not (isinstance(pair.a, Labels) and isinstance(pair.b, Labels)):
        # Either side gives the same distribution, and labels are the cheaper to move.
        return _scores_by_permuting(pair, formula, draws, random, isinstance(pair.a, Labels))
    pair = Pair(pair.a.compacted(), pair.b.compacted(), pair.job)
    like, shape = pair.a.array, (pair.a.size, pair.b.size)
    cell_cost = _OBJECTS_PER_CELL_ON_HOST if on_host(like) else _OBJECTS_PER_CELL_ON_DEVICE
    if min(shape) == 1 or math.prod(shape) * cell_cost > pair.n:
        return _scores_by_permuting(pair, formula, draws, random, permute_a=False)
    table = table_of(pair)

    def drawn(count: int) -> Table:
        totals = table.row_totals[0, :], table.col_totals[0, :]
        return Table(random.tables(count, *totals), shape, origin=table)

    return _scores(pair, formula, drawn, batches(draws, math.prod(shape), like))


def _scores_by_permuting(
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


def _calling(function: Any, vectorized: bool, placement: Placement) -> Formula:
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
