"""The public indices that count pairs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from array_api_compat import is_array_api_obj

from .._backend.ops import as_batch
from .._backend.placement import Array, ArrayLike, namespace, place, widen
from .._core.options import Noise
from .._core.scoring import Delivery
from .._inputs.arrays import as_numbers
from . import pairs
from .arguments import refuse_extras, score_table
from .pairs import ConcordanceCounts, PairCounts, pairs_of
from .table import Table


def score_pairs(formula: Callable[[PairCounts], Array], first: Any, *arguments: Any) -> Array:
    if not isinstance(first, PairCounts):
        return score_table(lambda table: formula(pairs_of(table)), first, *arguments)
    refuse_extras(first, *arguments)
    if isinstance(first, ConcordanceCounts) and formula is pairs.adjusted_rand:
        raise ValueError(
            "The adjusted Rand formula does not correct Hüllermeier's counts of memberships for "
            "chance: independent ones score far above 0. Use aci_score(a, b)."
        )
    counts = [x if is_array_api_obj(x) else np.asarray(x) for x in first]
    placement = place(*counts)
    counts = [widen(placement.bring(as_numbers(x, "PairCounts"))) for x in counts]
    scores = formula(PairCounts(*namespace(counts[0]).broadcast_arrays(*counts)))
    return Delivery(placement, any(x.ndim for x in counts)).give(scores)


def stacked(counts: PairCounts) -> Array:
    """The four counts as one (B, 4) array, which is scored and delivered like any index."""
    return namespace(counts.both).stack([as_batch(x) for x in counts], axis=-1)


def unstacked(counts: Array) -> PairCounts:
    return PairCounts(*namespace(counts).unstack(counts, axis=-1))


def pair_counts(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> PairCounts:
    """Count the unordered pairs of objects by which of two partitions put them together.

    The four counts sum to n(n − 1)/2. They are int64, or floats beyond 3e9 objects. Cost: O(n).

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        Whole numbers: how often each object counts.

    Examples
    --------
    >>> [int(count) for count in pair_counts([0, 0, 0, 1], [0, 0, 1, 1])]
    [1, 2, 1, 2]
    """
    return unstacked(
        score_table(
            lambda t: stacked(pairs_of(t)),
            labels_true,
            labels_pred,
            noise,
            ignore_index,
            sample_weight,
        )
    )


def pair_confusion_matrix(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """Count ordered pairs in scikit-learn's layout: 2 × [[neither, pred_only], [true_only, both]].

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        Whole numbers: how often each object counts.

    Examples
    --------
    >>> pair_confusion_matrix([0, 0, 0, 1], [0, 0, 1, 1])
    array([[4, 2],
           [4, 2]])
    """

    def matrix(table: Table) -> Array:
        xp = namespace(table.counts)
        return 2 * xp.reshape(xp.flip(stacked(pairs_of(table)), axis=-1), (-1, 2, 2))

    return score_table(matrix, labels_true, labels_pred, noise, ignore_index, sample_weight)


def rand_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The Rand index: the share of pairs of objects that two partitions treat alike.

    (both + neither) / all pairs (Rand 1971). From 0 to 1; higher is better. A single object
    scores 1. It nears 1 by chance alone as clusters multiply. Cost: O(n).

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
    >>> float(rand_score([0, 0, 0, 1], [0, 0, 1, 1]))
    0.5
    """
    return score_pairs(pairs.rand, labels_true, labels_pred, noise, ignore_index, sample_weight)


def adjusted_rand_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The Rand index, corrected for chance.

    With a, b, c, d the `PairCounts`: 2(ad − bc) / ((a + b)(b + d) + (a + c)(c + d)) (Hubert and
    Arabie 1985). From −0.5 to 1; higher is better, and 0 is chance. Identical partitions score 1,
    even of one cluster or of singletons. Cost: O(n).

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
    >>> print(f"{adjusted_rand_score([0, 0, 1, 2], ['x', 'x', 'y', 'y']):.4f}")
    0.5714
    """
    return score_pairs(
        pairs.adjusted_rand, labels_true, labels_pred, noise, ignore_index, sample_weight
    )


def pair_jaccard_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """Of the pairs that either partition puts together, the share that both do.

    both / (both + true_only + pred_only) (Jaccard 1901). From 0 to 1; higher is better. Two
    partitions into singletons score 1. Cost: O(n).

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
    >>> float(pair_jaccard_score([0, 0, 0, 1], [0, 0, 1, 1]))
    0.25
    """
    return score_pairs(
        pairs.pair_jaccard, labels_true, labels_pred, noise, ignore_index, sample_weight
    )


def fowlkes_mallows_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The geometric mean of precision and recall over pairs.

    both / √((both + true_only)(both + pred_only)) (Fowlkes and Mallows 1983). From 0 to 1;
    higher is better. Singletons score 1 against singletons and 0 against the rest. Cost: O(n).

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
    >>> print(f"{fowlkes_mallows_score([0, 0, 0, 1], [0, 0, 1, 1]):.4f}")
    0.4082
    """
    return score_pairs(
        pairs.fowlkes_mallows, labels_true, labels_pred, noise, ignore_index, sample_weight
    )


def morey_agresti_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The Rand index under Morey and Agresti's (1984) correction for chance.

    (Σn² − E) / ((Σr² + Σc²)/2 − E), over the table's cells n and totals r and c, with
    E = Σr² Σc² / n². At most 1; higher is better. It nears the adjusted Rand index from above as
    n grows. Identical partitions score 1. Cost: O(n).

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        Whole numbers: how often each object counts.

    Examples
    --------
    >>> float(morey_agresti_score([0, 0, 0, 1], [0, 0, 1, 1]))
    0.25
    """
    return score_table(
        pairs.morey_agresti, labels_true, labels_pred, noise, ignore_index, sample_weight
    )
