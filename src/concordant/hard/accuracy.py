"""The indices that assign clusters to classes."""

from __future__ import annotations

import numpy as np

from .._backend.ops import all_to_host, ratio, total
from .._backend.placement import Array, ArrayLike, to_device_of, to_host, widen
from .._core.options import Noise
from .._core.shared import shared
from .arguments import score_table
from .assignment import Cells, match_cells, match_dense
from .table import Table


@shared
def _matched_objects(table: Table) -> Array:
    if table.is_sparse:
        matchings = map(match_cells, map(Cells, *all_to_host(table.cells())))
    else:
        matchings = map(match_dense, to_host(table.counts))
    return to_device_of(np.array([matched.counts.sum() for matched in matchings]), table.counts)


def accuracy(table: Table) -> Array:
    return ratio(widen(_matched_objects(table)), widen(table.weight), if_empty=1.0)


def hamming(table: Table) -> Array:
    return ratio(widen(table.weight - _matched_objects(table)), widen(table.weight), if_empty=0.0)


def purity(table: Table) -> Array:
    return ratio(total(table.col_maxima()), widen(table.weight), if_empty=1.0)


def clustering_accuracy(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The share of objects that are right under the best one-to-one matching of labels.

    The matching solves the assignment problem (Kuhn 1955) on the host; objects in unmatched
    clusters count as wrong. From 0 to 1; higher is better. Cost: O(n), and at worst cubic in
    the number of clusters. A chain of over 100,000 overlapping classes and clusters is refused.

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.

    Examples
    --------
    >>> float(clustering_accuracy(["a", "a", "b", "b"], [1, 1, 0, 2]))
    0.75
    """
    return score_table(accuracy, labels_true, labels_pred, noise, ignore_index, sample_weight)


def hamming_distance(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The share of objects that are wrong under the best one-to-one matching of labels.

    1 − `clustering_accuracy`, at the same cost (von Luxburg 2010). From 0 to 1; lower is better.

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.

    Examples
    --------
    >>> float(hamming_distance([0, 0, 1, 1], [1, 1, 0, 2]))
    0.25
    """
    return score_table(hamming, labels_true, labels_pred, noise, ignore_index, sample_weight)


def purity_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The share of objects that belong to the largest class of their cluster.

    This is accuracy under the best many-to-one matching (Zhao and Karypis 2001). From 0 to 1;
    higher is better, but singletons score 1 too. Cost: O(n).

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.

    Examples
    --------
    >>> float(purity_score([0, 0, 1, 1], [1, 1, 0, 2]))
    1.0
    """
    return score_table(purity, labels_true, labels_pred, noise, ignore_index, sample_weight)
