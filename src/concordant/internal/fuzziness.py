"""How crisp a partition is, from its memberships alone."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from .._backend.blocks import blocks, map_blocks
from .._backend.ops import at_least, cast, full, row_sums, squared_norms, total
from .._backend.placement import Array, ArrayLike, namespace, working
from .._core.clustering import Clustering
from .._core.labels import Labels
from .._core.options import Noise
from .._core.scoring import nan_where
from .._inputs.clustering import score_clustering
from .clusters import clusters_of


def _mean_over_objects(
    clustering: Clustering, term: Callable[[Array, Array], Array], crisp: float
) -> Array:
    """The mean (B,) of a `term` of rows (B, m, k) and their totals, which is `crisp` for labels."""
    u = clustering.partition
    if isinstance(u, Labels):
        return full((clustering.batch,), crisp, u.array)

    def add(objects: slice) -> Array:
        return total(term(cast(u.values[:, objects, :], working(u.values)), u.totals[:, objects]))

    xp, sums = namespace(u.array), map_blocks(add, blocks(u.n, u.batch * u.size, u.array), u.array)
    return xp.broadcast_to(xp.sum(xp.stack(sums), axis=0), (clustering.batch,)) / u.n


def entropies(weights: Array, totals: Array) -> Array:
    """−Σ p log p along the last axis, for p = `weights` / `totals`."""
    xp = namespace(weights)
    weights = at_least(weights, float(xp.finfo(weights.dtype).smallest_normal))
    return at_least(xp.log(totals) - row_sums(weights * xp.log(weights)) / totals, 0.0)


def _squared_shares(weights: Array, totals: Array) -> Array:
    return squared_norms(weights) / totals**2


def coefficient(clustering: Clustering, normalize: bool = False) -> Array:
    score, k = _mean_over_objects(clustering, _squared_shares, 1.0), clustering.partition.size
    if not normalize:
        return score
    if clustering.partition.from_memberships:
        return at_least(1 - k * (1 - score) / (k - 1), 0.0)
    reason = "The normalised partition coefficient needs at least 2 clusters"
    return nan_where(clusters_of(clustering).count < 2, score, reason)


def entropy(clustering: Clustering) -> Array:
    return _mean_over_objects(clustering, entropies, 0.0)


def partition_coefficient(
    U: ArrayLike, normalize: bool = False, *, noise: Noise = "cluster"
) -> Array:
    """The mean over objects of Σu².

    From 1/k for uniform memberships to 1 for hard ones; higher is crisper. Cost: O(nk).

    Parameters
    ----------
    U : array of shape (n, k) or (B, n, k)
        Memberships, or labels.
    normalize : bool
        Return 1 − k(1 − PC)/(k − 1), which runs from 0 to 1 whatever k is. For one cluster that
        is NaN, with an `UndefinedIndexWarning`.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means, if `U` holds labels.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Bezdek (1974), Numerical taxonomy with fuzzy sets.

    Examples
    --------
    >>> float(partition_coefficient([[1.0, 0.0], [0.5, 0.5]]))
    0.75
    """
    return score_clustering(
        partial(coefficient, normalize=normalize), None, U, noise, name="U", hard=False
    )


def partition_entropy(U: ArrayLike, *, noise: Noise = "cluster") -> Array:
    """The mean over objects of −Σ u log u, in nats.

    From 0 for hard memberships to log k for uniform ones; lower is crisper. Cost: O(nk).

    Parameters
    ----------
    U : array of shape (n, k) or (B, n, k)
        Memberships, or labels.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means, if `U` holds labels.

    Returns
    -------
    array of shape () or (B,)

    References
    ----------
    Bezdek (1981), Pattern Recognition with Fuzzy Objective Function Algorithms.

    Examples
    --------
    >>> round(float(partition_entropy([[1.0, 0.0], [0.5, 0.5]])), 4)
    0.3466
    """
    return score_clustering(entropy, None, U, noise, name="U", hard=False)
