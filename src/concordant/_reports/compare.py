"""`compare`: many indices of two partitions."""

from __future__ import annotations

from .. import catalog
from .._backend.job import Job
from .._backend.placement import ArrayLike
from .._index import Index
from .._inputs.options import Noise
from .._inputs.pair import Pair, read_pair
from .._results import Report
from .._subject import score_all
from ..hard.arguments import read_table
from ..hard.contingency import Contingency
from ..hard.table import Table


def compare(
    a: ArrayLike,
    b: ArrayLike = None,
    indices: catalog.Indices = None,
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
    indices : str or callable, or a list of them, optional
        Names from `concordant.catalog`, ``"all"``, or functions ``f(a, b)``, which get the
        arguments as given, and `noise=` if it is set. By default
        clustering_accuracy, rand, adjusted_rand,
        normalized_mutual_info and adjusted_mutual_info; and for memberships, ndc and aci.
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


def compare_with(
    job: Job, a: ArrayLike, b: ArrayLike, indices: catalog.Indices, noise: str
) -> Report:
    subject: Pair | Table
    if isinstance(a, Contingency) or b is None:
        subject, delivery = read_table(a, b, noise)
    else:
        subject, delivery = read_pair(a, b, noise, job=job)
    soft = isinstance(subject, Pair) and (subject.a.from_memberships or subject.b.from_memberships)
    records, own = catalog.select(indices, catalog.COMPARISONS, soft)
    if isinstance(subject, Pair):
        subject.needs = {need for record in records for need in record.needs}
    elif subject.is_soft:
        records = _for_soft_table(records, chosen=indices is not None and indices != "all")
    scores = score_all(subject, [record.formula for record in records])
    report = Report({record.name: delivery.give(x) for record, x in zip(records, scores)})
    given = [a] if b is None else [a, b]
    options = {} if noise == "cluster" else {"noise": noise}
    report.update({name: function(*given, **options) for name, function in own.items()})
    return report


def _for_soft_table(records: list[Index], chosen: bool) -> list[Index]:
    """A soft table has lost the memberships, and has no permutation model."""
    unfit = [r.name for r in records if r.kind == "soft" or r.name in _NEED_WHOLE_COUNTS]
    if unfit and chosen:
        raise ValueError(
            f"{unfit[0]} cannot be computed from a soft table. Pass the two partitions."
        )
    return [record for record in records if record.name not in unfit]


_NEED_WHOLE_COUNTS = ("adjusted_mutual_info", "expected_mutual_info")
