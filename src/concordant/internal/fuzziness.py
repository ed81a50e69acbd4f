"""How crisp a partition is, from its memberships alone."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from .._backend.blocks import blocks, map_blocks
from .._backend.distances import squared_norms
from .._backend.ops import at_least, full, total
from .._backend.placement import Array, ArrayLike, namespace
from .._inputs.clustering import Clustering, score_clustering
from .._inputs.labels import Labels
from .._inputs.options import Noise
from .._subject import nan_where
from .clusters import clusters_of


def mean_over_objects(
    clustering: Clustering, term: Callable[[Array], Array], crisp: float
) -> Array:
    """The mean (B,) of `term`, which maps memberships (B, m, k) to (B, m), and one-hot to `crisp`."""
    u = clustering.partition
    if isinstance(u, Labels):
        return full((clustering.batch,), crisp, u.array)
    parts = blocks(u.n, u.batch * u.size, u.array)
    sums = map_blocks(lambda objects: total(term(u.block(objects))), parts, u.array)
    xp = namespace(u.array)
    return xp.broadcast_to(xp.sum(xp.stack(sums), axis=0), (clustering.batch,)) / u.n


def entropies(shares: Array) -> Array:
    """−Σ p log p along the last axis."""
    xp = namespace(shares)
    terms = xp.log(at_least(shares, float(xp.finfo(shares.dtype).smallest_normal)))
    terms *= shares
    return 0.0 - xp.sum(terms, axis=-1)


def coefficient(clustering: Clustering, normalize: bool = False) -> Array:
    score, k = mean_over_objects(clustering, squared_norms, 1.0), clustering.partition.size
    if not normalize:
        return score
    if clustering.partition.from_memberships:
        return at_least(1 - k * (1 - score) / (k - 1), 0.0)
    reason = "The normalised partition coefficient needs at least 2 clusters"
    return nan_where(clusters_of(clustering).count < 2, score, reason)


def entropy(clustering: Clustering) -> Array:
    return mean_over_objects(clustering, entropies, 0.0)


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
    return score_clustering(partial(coefficient, normalize=normalize), None, U, noise, name="U")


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
    return score_clustering(entropy, None, U, noise, name="U")
