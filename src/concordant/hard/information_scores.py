"""The public indices of information theory. Logarithms are natural."""

from __future__ import annotations

from .._backend.placement import Array, ArrayLike, namespace
from .._core.options import Noise, bound, check_number
from . import information
from .arguments import score_table
from .contingency import Contingency
from .information import Average
from .table import Table


def mutual_info_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    contingency: ArrayLike = None,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The mutual information of two partitions, in nats.

    H(true) − H(true | pred) (Shannon 1948). From 0 to the lesser entropy; higher is better.
    Cost: O(n).

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    contingency : matrix or Contingency, optional
        Counts to use in place of the labels, as in scikit-learn.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.

    Examples
    --------
    >>> print(f"{mutual_info_score([0, 0, 1, 1], [1, 1, 0, 0]):.4f}")
    0.6931
    """
    if contingency is not None:
        ready = isinstance(contingency, Contingency)
        labels_true = contingency if ready else Contingency.from_counts(contingency)
        labels_pred = None
    return score_table(
        information.mutual_info, labels_true, labels_pred, noise, ignore_index, sample_weight
    )


def normalized_mutual_info_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    average_method: Average = "arithmetic",
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """NMI: the mutual information over an average of the two entropies.

    From 0 to 1; higher is better (Strehl and Ghosh 2002). It is not corrected for chance, so it
    rises with the number of clusters. One cluster scores 1 against one cluster, and 0 against
    anything else. Cost: O(n).

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    average_method : {"arithmetic", "geometric", "min", "max"}
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.

    Examples
    --------
    >>> print(f"{normalized_mutual_info_score([0, 0, 1, 2], [0, 0, 1, 1]):.4f}")
    0.8000
    """
    formula = bound(information.normalized_mutual_info, average_method=average_method)
    return score_table(formula, labels_true, labels_pred, noise, ignore_index, sample_weight)


def adjusted_mutual_info_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    average_method: Average = "arithmetic",
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """AMI: the mutual information, corrected for chance.

    (MI − EMI) / (average entropy − EMI), with the exact `expected_mutual_info` (Vinh, Epps and
    Bailey 2010). At most 1; higher is better, and 0 is chance. Identical partitions score 1;
    otherwise one cluster, or singletons, score 0. Cost: O(n), and a short sum for each distinct
    pair of cluster sizes.

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    average_method : {"arithmetic", "geometric", "min", "max"}
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        Whole numbers: how often each object counts.

    Examples
    --------
    >>> print(f"{adjusted_mutual_info_score([0, 0, 1, 2], [0, 0, 1, 1]):.4f}")
    0.5714
    """
    formula = bound(information.adjusted_mutual_info, average_method=average_method)
    return score_table(formula, labels_true, labels_pred, noise, ignore_index, sample_weight)


def expected_mutual_info(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """EMI: the mean mutual information over all permutations of the objects, in nats.

    Exact (Vinh, Epps and Bailey 2010). It depends on the cluster sizes alone: it is the part of
    the mutual information that is owed to chance, so lower is better. It refuses a soft table.
    Cost: that of `adjusted_mutual_info_score`.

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
    >>> print(f"{expected_mutual_info([0, 0, 1, 1], [0, 1, 0, 1]):.4f}")
    0.2310
    """
    return score_table(
        information.expected_mutual_info,
        labels_true,
        labels_pred,
        noise,
        ignore_index,
        sample_weight,
    )


def variation_of_information(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The variation of information, a metric on partitions, in nats.

    H(true | pred) + H(pred | true) (Meilă 2007). From 0, for identical partitions, to log n;
    lower is better. Cost: O(n).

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
    >>> print(f"{variation_of_information([0, 0, 1, 1], [0, 0, 0, 0]):.4f}")
    0.6931
    """
    return score_table(
        information.variation_of_information,
        labels_true,
        labels_pred,
        noise,
        ignore_index,
        sample_weight,
    )


def homogeneity_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """How far each cluster holds a single class.

    1 − H(true | pred) / H(true) (Rosenberg and Hirschberg 2007). From 0 to 1; higher is better.
    It is 1 if there is one class. Cost: O(n).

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
    >>> float(homogeneity_score([0, 0, 1, 1], [0, 0, 1, 2]))
    1.0
    """
    return score_table(
        information.homogeneity, labels_true, labels_pred, noise, ignore_index, sample_weight
    )


def completeness_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """How far each class lies in a single cluster.

    1 − H(pred | true) / H(pred) (Rosenberg and Hirschberg 2007). From 0 to 1; higher is better.
    It is 1 if there is one cluster. Cost: O(n).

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
    >>> print(f"{completeness_score([0, 0, 1, 1], [0, 0, 1, 2]):.4f}")
    0.6667
    """
    return score_table(
        information.completeness, labels_true, labels_pred, noise, ignore_index, sample_weight
    )


def v_measure_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    beta: float = 1.0,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The weighted harmonic mean of homogeneity h and completeness c.

    (1 + β)hc / (βh + c) (Rosenberg and Hirschberg 2007). From 0 to 1; higher is better. It is 0
    for independent partitions, and equals the arithmetic NMI at β = 1. Cost: O(n).

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    beta : float
        Above 1, completeness weighs more.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.

    Examples
    --------
    >>> print(f"{v_measure_score([0, 0, 1, 1], [0, 0, 1, 2]):.4f}")
    0.8000
    """
    formula = bound(information.v_measure, beta=beta)
    return score_table(formula, labels_true, labels_pred, noise, ignore_index, sample_weight)


def homogeneity_completeness_v_measure(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    beta: float = 1.0,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> tuple[Array, Array, Array]:
    """`homogeneity_score`, `completeness_score` and `v_measure_score`, from one table.

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    beta : float
        Above 1, completeness weighs more in the V-measure.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.

    Examples
    --------
    >>> [round(float(x), 4) for x in homogeneity_completeness_v_measure([0, 0, 1], [0, 1, 2])]
    [1.0, 0.5794, 0.7337]
    """
    beta = check_number("beta", beta)

    def all_three(table: Table) -> Array:
        scores = [information.homogeneity(table), information.completeness(table)]
        return namespace(scores[0]).stack([*scores, information.v_measure(table, beta)], axis=-1)

    scores = score_table(all_three, labels_true, labels_pred, noise, ignore_index, sample_weight)
    h, c, v = namespace(scores).unstack(scores, axis=-1)
    return h, c, v
