"""Error bars for the indices of two partitions, and for the difference between two models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from .._backend.ops import as_int
from .._backend.placement import Array, ArrayLike, Placement, namespace, place
from .._backend.random import Random, Seed
from .._core.calling import Caller
from .._core.index import Index
from .._core.job import Job
from .._core.labels import Labels
from .._core.memberships import Partition
from .._core.options import Noise
from .._core.pair import Pair
from .._core.resolve import Indices, reusable
from .._core.scoring import Delivery
from .._inputs.frames import check_alignment
from .._inputs.layout import check_lengths
from .._inputs.pair import read_pair, repeats
from .._inputs.partitions import extent_of
from .._reports.compare import are_hard, indices_for
from .._results import Report
from ..hard.arguments import read_table
from ..hard.contingency import Contingency
from ..hard.table import Table
from .groups import (
    Spread,
    cells_of_labels,
    cells_of_table,
    check_objects,
    spreads_of_cells,
    spreads_of_objects,
)
from .interval_results import ConfidenceInterval, PairedTestResult

# Scores that differ by less are equal but for rounding.
_TIE = 1e-12
_NEEDS_WHOLE = "Error bars split the objects into groups, so weights and counts must be whole."

Rows = list[dict[str, Spread]]


def confidence_interval(
    a: ArrayLike,
    b: ArrayLike = None,
    indices: Indices = None,
    *,
    level: float = 0.95,
    rng: Seed = None,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
    progress: bool = True,
) -> ConfidenceInterval:
    """How far the scores of `compare` would move on another test set of the same size.

    It assumes independent objects, and says nothing of the training seed. The variance comes from
    disjoint groups of the objects, since a bootstrap is biased for these indices. Cost: 80 tables
    for hard indices, whatever n, and a few times the index for soft ones.

    Parameters
    ----------
    a, b : array
        The true and the predicted partition of at least 10 objects, as for `compare`. For the
        catalog's indices, a `Contingency` alone will do.
    indices : an index, or a list or dict of them, optional
        As for `compare`. A function of your own gets the two partitions of each group.
    level : float
        The interval's coverage.
    rng : int or generator, optional
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        Whole numbers: how many independent objects each one stands for.
    progress : bool
        Whether long work shows a progress bar.

    Returns
    -------
    ConfidenceInterval

    Examples
    --------
    >>> true, pred = [0] * 100 + [1] * 100, [0] * 80 + [1] * 100 + [0] * 20
    >>> result = confidence_interval(true, pred, "acc", rng=0)
    >>> bool(0.7 < result.low["acc"] < result.estimate["acc"] < result.high["acc"] < 0.9)
    True
    """
    _check_level(level)
    if isinstance(a, Contingency) or b is None:
        table, delivery = read_table(a, b, noise, ignore_index, sample_weight)
        assert isinstance(table, Table)
        chosen, rows = _of_table(table, indices, rng, Job(progress))
    else:
        options = noise, ignore_index, sample_weight, rng, Job(progress)
        chosen, rows, delivery = _of_models({"a": a, "b": b}, indices, *options)
    ranges = {name: index.range for name, index in chosen.items()}
    estimate, stderr, low, high, _ = _reports(rows, ranges, level, delivery)
    return ConfidenceInterval(estimate, stderr, low, high, level)


def paired_test(
    true: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    indices: Indices = None,
    *,
    level: float = 0.95,
    rng: Seed = None,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
    progress: bool = True,
) -> PairedTestResult:
    """Test whether two models' scores on the same objects differ by more than chance.

    It is `confidence_interval` of the difference, with a two-sided p-value. An object that is left
    out for one model is left out for both.

    Parameters
    ----------
    true, a, b : array
        The true partition of at least 10 objects, and the two predictions, as for `compare`.
    indices : an index, or a list or dict of them, optional
        As for `compare`. A function of your own gets the two partitions of each group.
    level : float
        The interval's coverage.
    rng : int or generator, optional
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        Whole numbers: how many independent objects each one stands for.
    progress : bool
        Whether long work shows a progress bar.

    Returns
    -------
    PairedTestResult

    Examples
    --------
    >>> true = [0] * 100 + [1] * 100
    >>> good, poor = [0] * 95 + [1] * 105, [0] * 70 + [1] * 130
    >>> bool(paired_test(true, good, poor, "acc", rng=0).pvalue["acc"] < 0.001)
    True
    """
    _check_level(level)
    options = noise, ignore_index, sample_weight, rng, Job(progress)
    chosen, rows, delivery = _of_models({"true": true, "a": a, "b": b}, indices, *options)
    widths = {name: index.range[1] - index.range[0] for name, index in chosen.items()}
    ranges = {name: (-width, width) for name, width in widths.items()}
    difference, stderr, low, high, pvalue = _reports(rows, ranges, level, delivery)
    return PairedTestResult(difference, stderr, low, high, pvalue, level)


def _check_level(level: float) -> None:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")


def _of_table(table: Table, indices: Indices, rng: Seed, job: Job) -> tuple[dict[str, Index], Rows]:
    if table.is_soft:
        raise ValueError(_NEEDS_WHOLE)
    chosen, random = indices_for(indices, table), Random(rng, table.counts)
    if functions := [name for name, index in chosen.items() if index.formula is None]:
        raise ValueError(f"{functions[0]} takes objects, not a table. Pass the two partitions.")
    rows = (cells_of_table(table, row) for row in job.track(range(table.batch), "Tables"))
    return chosen, [spreads_of_cells(cells, chosen, random, job) for cells in rows]


def _of_models(
    given: Mapping[str, ArrayLike],
    indices: Indices,
    noise: str,
    ignore_index: ArrayLike,
    sample_weight: ArrayLike,
    rng: Seed,
    job: Job,
) -> tuple[dict[str, Index], Rows, Delivery]:
    check_alignment(given)
    indices, (truth, *models) = reusable(indices), given
    # Repeated noise objects are made singletons later, so that the models keep the same objects.
    early = "cluster" if noise == "singletons" else noise
    options = early, ignore_index, sample_weight
    read = [
        read_pair(given[truth], given[x], *options, names=(truth, x), hard=are_hard(indices))
        for x in models
    ]
    pairs, deliveries = zip(*read)
    check_lengths((models[0], models[-1]), extent_of(pairs[0].b), extent_of(pairs[-1].b))
    placement = place(*(x.placement.home for x in deliveries if x.placement.home is not None))
    sides = [x.moved(placement) for x in (pairs[0].a, *(pair.b for pair in pairs))]
    weights = None if sample_weight is None else placement.bring(pairs[0].sample_weight)
    if weights is not None and weights.dtype != namespace(weights).int64:
        raise ValueError(_NEEDS_WHOLE)
    softest = max(sides[1:], key=lambda side: side.from_memberships)
    chosen, random = indices_for(indices, Pair(sides[0], softest)), Random(rng, sides[0].array)
    rows = [
        _of_row(
            [x.rows(slice(row, row + 1)) for x in sides],
            weights,
            noise,
            chosen,
            placement,
            random,
            job,
        )
        for row in job.track(range(max(side.batch for side in sides)), "Partitions")
    ]
    return chosen, rows, Delivery(placement, any(x.batched for x in deliveries))


def _of_row(
    sides: Sequence[Partition],
    weights: Array,
    noise: str,
    indices: Mapping[str, Index],
    placement: Placement,
    random: Random,
    job: Job,
) -> dict[str, Spread]:
    xp = namespace(sides[0].array)
    for present in (side.present for side in sides if side.present is not None):
        weights = as_int(present) if weights is None else xp.where(present, weights, 0)
    are_labels = all(isinstance(side, Labels) for side in sides)
    by_cells = {
        name: index
        for name, index in indices.items()
        if index.formula and (are_labels or index.kind == "hard")
    }
    others = {name: index for name, index in indices.items() if name not in by_cells}
    if weights is not None and (others or noise == "singletons"):
        objects, weights = repeats(weights, "Name hard indices, without singletons.")[0, :], None
        check_objects(objects.shape[0])
        sides = [side.subset(objects) for side in sides]
    sides = [side.with_noise(noise) if noise == "singletons" else side for side in sides]
    found: dict[str, Spread] = {}
    if by_cells:
        cells = cells_of_labels([side.hardened() for side in sides], weights)
        found |= spreads_of_cells(cells, by_cells, random, job)
    if others:
        found |= spreads_of_objects(sides, others, Caller(placement, renumbers=False), random, job)
    return found


def _reports(
    rows: Rows, ranges: Mapping[str, tuple[float, float]], level: float, delivery: Delivery
) -> list[Report]:
    """The values, their standard errors, the intervals' ends, and the p-values against 0."""
    from scipy.special import stdtr, stdtrit

    reports = [Report() for _ in range(5)]
    for name, ends in ranges.items():
        value, stderr, freedom = np.array([row[name] for row in rows]).T
        margin = stdtrit(freedom, (1 + level) / 2) * stderr
        ratio = np.where(abs(value) <= _TIE, 0, abs(value)) / np.maximum(stderr, _TIE**2)
        low, high = (np.clip(x, *ends) for x in (value - margin, value + margin))
        for report, x in zip(reports, (value, stderr, low, high, 2 * stdtr(freedom, -ratio))):
            report[name] = delivery.give(x)
    return reports
