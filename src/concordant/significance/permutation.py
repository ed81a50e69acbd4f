"""`permutation_test`: could two partitions agree this well by chance?"""

from __future__ import annotations

import math
from dataclasses import dataclass

from .._backend.ops import at_least, cast, epsilon, join, ratio
from .._backend.placement import Array, ArrayLike, namespace, working
from .._backend.random import Random, Seed
from .._core.calling import Caller
from .._core.index import Index
from .._core.job import Job
from .._core.memberships import Memberships
from .._core.options import Noise, check_count, check_number
from .._core.pair import Pair
from .._core.resolve import COMPARISONS, IndexLike, resolve
from .._core.scoring import blank_empty
from .._inputs.pair import read_pair
from .._results import Plotted
from .permutation_null import scores_by_formula, scores_by_permuting
from .pvalues import Alternative, choose_alternative, pvalue, rounding


@dataclass(frozen=True, repr=False, eq=False)
class PermutationTestResult(Plotted):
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

    _drawn_by = "null_distribution"
    index: str
    statistic: Array
    pvalue: Array
    adjusted: Array
    null_distribution: Array


def permutation_test(
    a: ArrayLike,
    b: ArrayLike,
    index: IndexLike = "aci",
    n_resamples: int = 999,
    alternative: Alternative | None = None,
    rng: Seed = None,
    *,
    best: float | None = None,
    vectorized: bool = False,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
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
    index : str, callable or Index
        An index of `compare`, of which a hard one takes the argmax, or a function ``f(a, b)``.
    n_resamples : int
        At most 10,000,000. The least possible p-value is 1 / (1 + n_resamples).
    alternative : {"greater", "less", "two-sided"}, optional
        By default the direction in which the index is better. A function of your own needs
        this, or a direction from `concordant.index`.
    rng : int or generator, optional
    best : float, optional
        The index's best value, for `.adjusted`. By default that of the catalog.
    vectorized : bool
        Whether a callable `index` takes a batch for `b`, and returns a value for each row.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means. Objects are dropped before any are permuted.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    progress : bool
        Whether long work shows a progress bar.

    Examples
    --------
    >>> labels = [0] * 20 + [1] * 20
    >>> soft = [[0.9, 0.1]] * 20 + [[0.2, 0.8]] * 20
    >>> float(permutation_test(labels, soft, rng=0).pvalue)
    0.001
    """
    chosen = resolve(index, COMPARISONS)
    side = choose_alternative(alternative, chosen)
    n_resamples = check_count("n_resamples", n_resamples, most=10**7)
    best = chosen.best if best is None else check_number("best", best, -math.inf)
    hard = chosen.kind == "hard"
    pair, delivery = read_pair(a, b, noise, ignore_index, hard=hard, job=Job(progress))
    caller = Caller(delivery.placement, renumbers=False, vectorized=vectorized)
    xp, random = namespace(pair.a.array), Random(rng, pair.a.array)

    rows = []
    for row in pair.job.track(range(pair.batch), "Partitions"):
        single, empty = pair.rows(slice(row, row + 1)).without_absent()
        draw = scores_by_permuting if chosen.formula is None else scores_by_formula
        scores = draw(single, caller.formula(chosen), n_resamples, random)
        rows.append(scores[None, :] if empty is None else blank_empty(empty, scores[None, :]))
    scores = join(rows)
    statistic, null = scores[:, 0], scores[:, 1:]

    chance = xp.mean(null, axis=1)
    tie = _tie(pair, chosen, scores)
    adjusted = None
    if best is not None:
        room = xp.where(xp.abs(best - chance) <= tie, 0.0, best - chance)
        adjusted = delivery.give(ratio(statistic - chance, room, if_empty=1.0))
    return PermutationTestResult(
        chosen.name,
        delivery.give(statistic),
        delivery.give(pvalue(statistic, null, side, tie)),
        adjusted,
        delivery.give(null),
    )


def _tie(pair: Pair, index: Index, scores: Array) -> Array:
    """How far apart rounding alone can put two scores that are equal."""
    xp = namespace(scores)
    largest = xp.max(xp.abs(scores), axis=1)
    tie = rounding(scores) * (at_least(largest, 1.0) if index.kind else largest)
    soft = [side.array for side in (pair.a, pair.b) if isinstance(side, Memberships)]
    if len(soft) == 2 or (soft and (index.kind is None or index.narrow_terms)):
        # Each pair's terms are rounded in the input's precision; the errors average out.
        coarsest = max(epsilon(cast(x[:1, :1, :1], working(x))) for x in soft)
        size = xp.abs(1 - scores[:, 0]) if index.kind == "soft" else largest
        tie = tie + 8 * coarsest / math.sqrt(pair.n) * size
    return tie
