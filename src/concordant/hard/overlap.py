"""Formulas over how much of each class and cluster a cell holds."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from .._backend.ops import all_to_host, ratio, total
from .._backend.placement import Array, namespace, to_device_of, widen
from .._backend.segments import segment_max
from .assignment import Cells, match_cells, match_dense
from .table import Table

Match: TypeAlias = Literal["counts", "iou"]


def _purity_within(table: Table, totals: Array) -> Array:
    """The mean over objects of the share of their class, or cluster, that is in their cell."""
    counts = widen(table.counts)
    return ratio(total(counts * ratio(counts, widen(totals), 0.0)), widen(table.weight), 1.0)


def bcubed_precision(table: Table) -> Array:
    return _purity_within(table, table.totals_by_cell()[1])


def bcubed_recall(table: Table) -> Array:
    return _purity_within(table, table.totals_by_cell()[0])


def bcubed_f(table: Table) -> Array:
    precision, recall = bcubed_precision(table), bcubed_recall(table)
    return 2 * precision * recall / (precision + recall)


def _ious(table: Table) -> Array:
    in_row, in_col = table.totals_by_cell()
    return ratio(widen(table.counts), widen(in_row - table.counts + in_col), if_empty=0.0)


def _per_class(sums: Array, table: Table) -> Array:
    classes = namespace(sums).count_nonzero(table.row_totals, axis=1)
    return ratio(sums, widen(classes), if_empty=1.0)


def mean_best_overlap(table: Table) -> Array:
    if table.is_sparse:
        return _per_class(total(segment_max(_ious(table), table.rows, table.shape[0])), table)
    return _per_class(total(namespace(table.counts).max(_ious(table), axis=2)), table)


def mean_iou(table: Table, match: Match = "counts") -> Array:
    return _matched_mean(table, _ious(table), by_counts=match == "counts")


def balanced_accuracy(table: Table) -> Array:
    recalls = ratio(widen(table.counts), widen(table.totals_by_cell()[0]), if_empty=0.0)
    return _matched_mean(table, recalls, by_counts=True)


def _matched_mean(table: Table, gains: Array, by_counts: bool) -> Array:
    """The mean over classes of their matched cells' `gains`, which lie in 0 … 1."""
    stored = table.cells()[:2] if table.is_sparse else ()
    counts, gains, *places = all_to_host([table.counts, gains, *stored])
    priorities = gains = gains.astype(np.float64)
    if by_counts:
        # Gains break ties between matchings, or the score would depend on the labels' order.
        unit = 1e-10 * counts.max() if table.is_soft else 1.0
        priorities = counts + gains * (unit / (min(table.shape) + 1))
    sums = [_matched_sum(table.shape[0], *row) for row in zip(priorities, gains, *places)]
    return _per_class(to_device_of(np.array(sums), table.counts), table)


def _matched_sum(classes: int, priorities: np.ndarray, gains: np.ndarray, *places: Array) -> float:
    if not places:
        return gains[match_dense(priorities)[:2]].sum()
    (rows, cols), partners = places, np.full(classes, -1)
    matched = match_cells(Cells(rows, cols, priorities))
    partners[matched.rows] = matched.cols
    return gains[partners[rows] == cols].sum()
