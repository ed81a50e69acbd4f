"""The public fuzzy Rand family."""

from __future__ import annotations

from .._backend.placement import Array, ArrayLike
from .._core.job import Job
from .._core.options import Noise, bound
from .._core.pair import Pair
from .._core.scoring import score_all
from .._inputs.pair import read_pair, score_pair
from ..hard.contingency import Contingency, labelled
from ..hard.pair_scores import stacked, unstacked
from ..hard.pairs import ConcordanceCounts, PairCounts, rand
from ..hard.table import Table, table_of
from .disagreement import ndc
from .frobenius import adjusted_frobenius_rand, frobenius_rand
from .fuzzy import Method, TNorm, fuzzy_pairs, soft_table


def fuzzy_rand(pair: Pair | Table, method: Method = "hullermeier", t_norm: TNorm = "min") -> Array:
    _check_t_norm(method, t_norm)
    return ndc(pair) if method == "hullermeier" else rand(fuzzy_pairs(pair, method, t_norm))


def _counts(pair: Pair, method: Method, t_norm: TNorm) -> Array:
    _check_t_norm(method, t_norm)
    return stacked(fuzzy_pairs(pair, method, t_norm))


def _check_t_norm(method: str, t_norm: str) -> None:
    if t_norm != "min" and method != "campello":
        raise ValueError(f"t_norm applies to method='campello' alone, not to {method!r}.")


def fuzzy_pair_counts(
    a: ArrayLike,
    b: ArrayLike,
    method: Method = "hullermeier",
    *,
    t_norm: TNorm = "min",
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    progress: bool = True,
) -> PairCounts:
    """The four pair counts of two partitions, hard or soft, as floats.

    `rand_score`, `adjusted_rand_score`, `pair_jaccard_score` and `fowlkes_mallows_score` accept
    the result. On labels, every method gives the hard counts. Hüllermeier's counts of
    memberships have no adjusted Rand index: theirs is `aci_score`.

    Parameters
    ----------
    a, b : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
    method : str
        To what degree two objects are together:

        - ``"hullermeier"`` (2012): 1 − half their Manhattan distance. O(n²(k + l)).
        - ``"campello"`` (2007): the greatest t-norm of their memberships of one cluster.
          O(n²(k + l)).
        - ``"frigui"`` (2007): the inner product of their memberships. O(nkl).
        - ``"brouwer"`` (2009): the cosine of their memberships. O(nkl).
        - ``"anderson"`` (2010): the hard formulas on `soft_contingency`, so that `both` can be
          negative. O(nkl).
    t_norm : {"min", "product"}
        For Campello's method.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    progress : bool
        Whether long work shows a progress bar.

    Examples
    --------
    >>> counts = fuzzy_pair_counts([0, 0, 1], [[1, 0.0], [0.5, 0.5], [0, 1]], method="frigui")
    >>> [float(count) for count in counts]
    [0.5, 0.5, 0.5, 1.5]
    """
    counts = bound(_counts, method=method, t_norm=t_norm)
    pair, delivery = read_pair(a, b, noise, ignore_index, job=Job(progress))
    found = unstacked(delivery.give(score_all(pair, [counts])[0]))
    return ConcordanceCounts(*found) if method == "hullermeier" and not pair.is_hard else found


def fuzzy_rand_score(
    a: ArrayLike,
    b: ArrayLike,
    method: Method = "hullermeier",
    *,
    t_norm: TNorm = "min",
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    progress: bool = True,
) -> Array:
    """The Rand index of `fuzzy_pair_counts`.

    From 0 to 1; higher is better. Hüllermeier's is the NDC, and takes its fast routes. It is the
    default because the other four are not reflexive: a soft partition scores below 1 against
    itself.

    Parameters
    ----------
    a, b : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
    method : {"hullermeier", "campello", "frigui", "brouwer", "anderson"}
        See `fuzzy_pair_counts` for their definitions, sources and costs.
    t_norm : {"min", "product"}
        For Campello's method.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    progress : bool
        Whether long work shows a progress bar.

    Examples
    --------
    >>> soft = [[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]]
    >>> print(f"{fuzzy_rand_score(soft, soft):.4f} {fuzzy_rand_score(soft, soft, 'frigui'):.4f}")
    1.0000 0.5651
    """
    return score_pair(
        bound(fuzzy_rand, method=method, t_norm=t_norm), a, b, noise, ignore_index, progress
    )


def frobenius_rand_score(
    a: ArrayLike, b: ArrayLike, *, noise: Noise = "cluster", ignore_index: ArrayLike = None
) -> Array:
    """The Frobenius Rand index: a reflexive fuzzy Rand index in linear time.

    1 − ‖αPPᵀ − βQQᵀ‖² / (n(n − 1)), with α = ‖Pᵀ1‖² / ‖PᵀP‖² and β likewise (Andrews, Browne
    and Hvingelby 2022). At most 1; higher is better. Identical partitions score 1, and on labels
    it is the Rand index. Cost: O(n(k + l)²).

    Parameters
    ----------
    a, b : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.

    Examples
    --------
    >>> print(f"{frobenius_rand_score([0, 0, 1], [[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]]):.4f}")
    0.7391
    """
    return score_pair(frobenius_rand, a, b, noise, ignore_index)


def adjusted_frobenius_rand_score(
    a: ArrayLike, b: ArrayLike, *, noise: Noise = "cluster", ignore_index: ArrayLike = None
) -> Array:
    """`frobenius_rand_score`, corrected by its exact mean over all permutations of the objects.

    At most 1; higher is better, and 0 is chance. Identical partitions score 1, and on labels it
    is the adjusted Rand index (Andrews, Browne and Hvingelby 2022). Cost: O(n(k + l)²).

    Parameters
    ----------
    a, b : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.

    Examples
    --------
    >>> soft = [[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]]
    >>> print(f"{adjusted_frobenius_rand_score([0, 0, 1], soft):.4f}")
    0.5119
    """
    return score_pair(adjusted_frobenius_rand, a, b, noise, ignore_index)


def soft_contingency(
    a: ArrayLike, b: ArrayLike, *, noise: Noise = "cluster", ignore_index: ArrayLike = None
) -> Contingency:
    """The table PᵀQ of expected counts (Anderson et al. 2010).

    Hard indices accept it: ``normalized_mutual_info_score(soft_contingency(a, b))`` is the soft
    NMI, which is not reflexive. The expected and adjusted mutual information refuse it. A soft
    side has a row or column for each of its clusters, numbered from 0. Cost: O(nkl).

    Parameters
    ----------
    a, b : array
        Labels (n,) or (B, n), or memberships (n, k) or (B, n, k).
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.

    Examples
    --------
    >>> soft_contingency(["x", "x", "y"], [[1, 0.0], [0.5, 0.5], [0, 1]]).to_dense()
    array([[1.5, 0.5],
           [0. , 1. ]])
    """
    pair, delivery = read_pair(a, b, noise, ignore_index)
    if pair.is_hard:
        return labelled(table_of(pair), (pair.a, pair.b), delivery)
    (counts,) = score_all(pair, [lambda chunk: soft_table(chunk).counts], if_empty=0.0)
    return labelled(Table(counts, (pair.a.size, pair.b.size)), (pair.a, pair.b), delivery)
