"""The public indices that give every class the same weight."""

from __future__ import annotations

from .._backend.placement import Array, ArrayLike
from .._core.options import Noise, bound
from . import overlap
from .arguments import score_table
from .overlap import Match


def mean_iou_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    match: Match = "counts",
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The mean over classes of the intersection over union with their matched cluster.

    From 0 to 1; higher is better. Only classes that occur count, and an unmatched one scores 0.
    Of equally good matchings it takes the highest. Cost and limit: see `clustering_accuracy`.

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    match : {"counts", "iou"}
        What the one-to-one matching maximises: the objects that are right, as in unsupervised
        semantic segmentation, or this score, as for object-centric models.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.

    Examples
    --------
    >>> print(f"{mean_iou_score([0, 0, 0, 1], [0, 0, 1, 1]):.4f}")
    0.5833
    """
    formula = bound(overlap.mean_iou, match=match)
    return score_table(formula, labels_true, labels_pred, noise, ignore_index, sample_weight)


def mean_best_overlap_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The mean over classes of their greatest intersection over union with any cluster.

    From 0 to 1; higher is better. Two classes may choose the same cluster. Cost: O(n).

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
    >>> print(f"{mean_best_overlap_score([0, 0, 0, 1], [0, 0, 1, 1]):.4f}")
    0.5833
    """
    return score_table(
        overlap.mean_best_overlap, labels_true, labels_pred, noise, ignore_index, sample_weight
    )


def balanced_clustering_accuracy(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The mean over classes of their recall, under the matching of `clustering_accuracy`.

    From 0 to 1; higher is better. Of equally good matchings it takes the highest.
    Cost and limit: see `clustering_accuracy`.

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
    >>> print(f"{balanced_clustering_accuracy([0, 0, 0, 1], [0, 0, 1, 1]):.4f}")
    0.8333
    """
    return score_table(
        overlap.balanced_accuracy, labels_true, labels_pred, noise, ignore_index, sample_weight
    )
