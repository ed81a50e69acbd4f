"""`permutation_test`: could two partitions agree this well by chance?"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import catalog
from .._backend.job import Job
from .._backend.ops import at_least, cast, epsilon, join, ratio
from .._backend.placement import (
    Array,
    ArrayLike,
    namespace,
    working,
)
from .._backend.random import Random, Seed
from .._index import Index
from .._inputs.memberships import Memberships
from .._inputs.options import Noise, check_count, check_number
from .._inputs.pair import Pair, read_pair
from .._results import Result
from .._subject import blank_empty
from .permutation_null import calling, scores_by_permuting, scores_by_record
from .pvalues import Alternative, choose_alternative, pvalue, rounding

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
            scores = scores_by_record(single, record.formula, n_resamples, random)
        else:
            formula = calling(index, vectorized, delivery.placement)
            scores = scores_by_permuting(single, formula, n_resamples, random, permute_a=False)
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
