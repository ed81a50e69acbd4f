"""The public precisions and recalls, of pairs and of objects."""

from __future__ import annotations

from .._backend.placement import Array, ArrayLike
from .._core.options import Noise
from . import overlap, pairs
from .arguments import score_table
from .pair_scores import score_pairs


def pair_precision_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """Of the pairs that share a cluster, the share that are in one class.

    From 0 to 1; higher is better. It is 1 if no two objects share a cluster. Cost: O(n).

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` or `PairCounts` alone.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        Whole numbers: how often each object counts.

    Examples
    --------
    >>> print(f"{pair_precision_score([0, 0, 0, 1], [0, 0, 1, 1]):.4f}")
    0.5000
    """
    return score_pairs(
        pairs.pair_precision, labels_true, labels_pred, noise, ignore_index, sample_weight
    )


def pair_recall_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """Of the pairs that share a class, the share that are in one cluster.

    From 0 to 1; higher is better. It is 1 if no two objects share a class. Cost: O(n).

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` or `PairCounts` alone.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        Whole numbers: how often each object counts.

    Examples
    --------
    >>> print(f"{pair_recall_score([0, 0, 0, 1], [0, 0, 1, 1]):.4f}")
    0.3333
    """
    return score_pairs(
        pairs.pair_recall, labels_true, labels_pred, noise, ignore_index, sample_weight
    )


def pair_f_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The harmonic mean of `pair_precision_score` and `pair_recall_score`.

    From 0 to 1; higher is better. Large classes dominate it. Cost: O(n).

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` or `PairCounts` alone.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        Whole numbers: how often each object counts.

    Examples
    --------
    >>> print(f"{pair_f_score([0, 0, 0, 1], [0, 0, 1, 1]):.4f}")
    0.4000
    """
    return score_pairs(pairs.pair_f, labels_true, labels_pred, noise, ignore_index, sample_weight)


def bcubed_precision_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The mean over objects of the share of their cluster that is in their class.

    From 0 to 1; higher is better. Singletons score 1 (Bagga and Baldwin 1998). Cost: O(n).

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
    >>> print(f"{bcubed_precision_score([0, 0, 0, 1], [0, 0, 1, 1]):.4f}")
    0.7500
    """
    return score_table(
        overlap.bcubed_precision, labels_true, labels_pred, noise, ignore_index, sample_weight
    )


def bcubed_recall_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The mean over objects of the share of their class that is in their cluster.

    From 0 to 1; higher is better. One cluster scores 1 (Bagga and Baldwin 1998). Cost: O(n).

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
    >>> print(f"{bcubed_recall_score([0, 0, 0, 1], [0, 0, 1, 1]):.4f}")
    0.6667
    """
    return score_table(
        overlap.bcubed_recall, labels_true, labels_pred, noise, ignore_index, sample_weight
    )


def bcubed_f_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The harmonic mean of `bcubed_precision_score` and `bcubed_recall_score`.

    From 0 to 1; higher is better. Cost: O(n).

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
    >>> print(f"{bcubed_f_score([0, 0, 0, 1], [0, 0, 1, 1]):.4f}")
    0.7059
    """
    return score_table(
        overlap.bcubed_f, labels_true, labels_pred, noise, ignore_index, sample_weight
    )
