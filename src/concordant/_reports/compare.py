"""`compare`: many indices of two partitions."""

from __future__ import annotations

from .._backend.placement import ArrayLike
from .._core.calling import report
from .._core.index import Index
from .._core.job import Job
from .._core.options import Noise
from .._core.pair import Pair
from .._core.resolve import COMPARISONS, Indices, are_unnamed, reusable, select
from .._inputs.arrays import kind_of
from .._inputs.pair import read_pair
from .._results import Report
from ..hard.arguments import read_table
from ..hard.contingency import Contingency
from ..hard.table import Table


def compare(
    a: ArrayLike,
    b: ArrayLike = None,
    indices: Indices = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
    progress: bool = True,
) -> Report:
    """Score two partitions by several indices, computing each statistic once.

    Parameters
    ----------
    a, b : array
        The true and the predicted partition: labels (n,) or (B, n), or memberships (n, k) or
        (B, n, k), of which hard indices take the argmax. Or a `Contingency` alone. If `indices`
        names only hard ones, `b` may be logits.
    indices : an index, or a list or dict of them, optional
        ``"all"``, or whatever `concordant.index` takes. A function ``f(a, b)`` of your own gets
        the arguments as given, and the options below if set. By default clustering_accuracy, rand,
        adjusted_rand, normalized_mutual_info and adjusted_mutual_info; and for memberships, ndc
        and aci.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it. A default report leaves out
        the indices of pairs and permutations if any is fractional, and those of memberships.
    progress : bool
        Whether long work shows a progress bar.

    Returns
    -------
    Report
        A dict from index name to value, which prints as a table.

    Examples
    --------
    >>> compare([0, 0, 1, 2], ["x", "x", "y", "y"])
    clustering_accuracy     0.75
    rand                    0.833333
    adjusted_rand           0.571429
    normalized_mutual_info  0.8
    adjusted_mutual_info    0.571429
    """
    return compare_with(Job(progress), a, b, indices, noise, ignore_index, sample_weight)


def compare_with(
    job: Job,
    a: ArrayLike,
    b: ArrayLike,
    indices: Indices,
    noise: str = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Report:
    subject: Pair | Table
    if isinstance(a, Contingency) or b is None:
        subject, delivery = read_table(a, b, noise, ignore_index, sample_weight)
    else:
        hard = are_hard(indices := reusable(indices))
        subject, delivery = read_pair(a, b, noise, ignore_index, sample_weight, hard=hard, job=job)
    chosen = indices_for(indices, subject)
    options = {"ignore_index": ignore_index, "sample_weight": sample_weight}
    settings = {name: value for name, value in options.items() if value is not None}
    settings |= {} if noise == "cluster" else {"noise": noise}
    return report(subject, delivery, chosen, (a, b), **settings)


def are_hard(indices: Indices) -> bool:
    """Whether all of them are named and see only labels, so that a prediction may be logits."""
    named = {} if are_unnamed(indices) else select(indices, COMPARISONS, ())
    return {index.kind for index in named.values()} == {"hard"}


def indices_for(indices: Indices, subject: Pair | Table) -> dict[str, Index]:
    """Those that are named; or the defaults, or all, less those that the subject rules out."""
    soft = isinstance(subject, Pair) and (subject.a.from_memberships or subject.b.from_memberships)
    chosen = select(indices, COMPARISONS, ("always", "memberships") if soft else ("always",))
    unfit = {key: why for key, index in chosen.items() if (why := _obstacle(index, subject))}
    if unfit and not are_unnamed(indices):
        raise ValueError("{} cannot be computed {}.".format(*next(iter(unfit.items()))))
    return {key: index for key, index in chosen.items() if key not in unfit}


def _obstacle(index: Index, subject: Pair | Table) -> str | None:
    """Why an index has no value on weights or fractional counts, if it has none."""
    if isinstance(subject, Pair):
        if (weights := subject.sample_weight) is None:
            return None
        if index.kind == "soft" and not subject.is_hard:
            return "from memberships with a sample_weight. Repeat their rows instead"
        is_soft = is_weighted = kind_of(weights) == "float"
    else:
        is_soft, is_weighted = subject.is_soft, subject.is_weighted
    if is_weighted and (index.kind == "soft" or index.whole_counts or index.counts_pairs):
        return "from fractional weights or counts. Pass whole ones"
    # A soft table has lost the memberships, and has no permutation model.
    if is_soft and (index.kind == "soft" or index.whole_counts):
        return "from a soft table. Pass the two partitions"
    return None
