"""`compare`: many indices of two partitions."""

from __future__ import annotations

from .._backend.placement import ArrayLike
from .._core.calling import report
from .._core.job import Job
from .._core.options import Noise
from .._core.pair import Pair
from .._core.resolve import COMPARISONS, Indices, are_unnamed, select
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
    progress: bool = True,
) -> Report:
    """Score two partitions by several indices, computing each statistic once.

    Parameters
    ----------
    a, b : array
        The true and the predicted partition: labels (n,) or (B, n), or memberships (n, k) or
        (B, n, k), of which hard indices take the argmax. Or a `Contingency` alone.
    indices : an index, or a list or dict of them, optional
        ``"all"``, or whatever `concordant.index` takes. A function ``f(a, b)`` of your own gets
        the arguments as given, and `noise=` if it is set. By default clustering_accuracy, rand,
        adjusted_rand, normalized_mutual_info and adjusted_mutual_info; and for memberships, ndc
        and aci.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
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
    return compare_with(Job(progress), a, b, indices, noise)


def compare_with(job: Job, a: ArrayLike, b: ArrayLike, indices: Indices, noise: str) -> Report:
    subject: Pair | Table
    if isinstance(a, Contingency) or b is None:
        subject, delivery = read_table(a, b, noise)
    else:
        subject, delivery = read_pair(a, b, noise, job=job)
    soft = isinstance(subject, Pair) and (subject.a.from_memberships or subject.b.from_memberships)
    chosen = select(indices, COMPARISONS, ("always", "memberships") if soft else ("always",))
    if isinstance(subject, Table) and subject.is_soft:
        # A soft table has lost the memberships, and has no permutation model.
        unfit = [key for key, index in chosen.items() if index.kind == "soft" or index.whole_counts]
        if unfit and not are_unnamed(indices):
            raise ValueError(
                f"{unfit[0]} cannot be computed from a soft table. Pass the two partitions."
            )
        chosen = {key: index for key, index in chosen.items() if key not in unfit}
    settings = {} if noise == "cluster" else {"noise": noise}
    return report(subject, delivery, chosen, (a, b), **settings)
