"""The gap statistic's W: the distances within each cluster, summed and divided by its size."""

from __future__ import annotations

from .._backend.blocks import blocks
from .._backend.counting import order_by
from .._backend.ops import arange, as_int, at_least, join, lookup, lookup_rows, squared_norms, total
from .._backend.placement import Array, namespace, widen
from .._backend.random import Random
from .._backend.sparse import paired_gaps
from .._backend.tile_statistics import MEANS
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.sparse_features import SparseFeatures
from ..internal.clusters import clusters_of
from ..internal.distance_pass import distance_statistics

_MOST_EXACT = 2000
# With so many partners for each object, the estimate's error is small beside the null's spread.
_PARTNERS = 8


def pooled_distances(clustering: Clustering, random: Random) -> Array:
    """W (B,), over unordered pairs. For many objects it is an estimate without bias."""
    if clustering.n > _MOST_EXACT:
        return _estimate(clustering, random)
    summed = distance_statistics(clustering, MEANS)["own"]
    return total(summed / clusters_of(clustering).own_sizes) / 2


def _estimate(clustering: Clustering, random: Random) -> Array:
    """Seat each cluster at a round table at random, and measure from each object to the next few.

    Every object then counts equally often, so that no outlier is missed or taken twice.
    """
    data, n, (codes, sizes) = clustering.data, clustering.n, clusters_of(clustering)
    xp, shuffle = namespace(codes), as_int(random.permutations(1, n))[0, :]
    codes = lookup(codes, shuffle, axis=1)
    order = order_by(codes, sizes.shape[1])
    objects, codes = lookup(shuffle, order), lookup_rows(codes, order)
    starts, sizes = (
        lookup_rows(x, codes) for x in (xp.cumulative_sum(sizes, axis=1) - sizes, sizes)
    )
    seats, others = arange(n, codes) - starts, at_least(sizes - 1, 1)
    summed = 0.0
    for step in range(_PARTNERS):
        partners = lookup_rows(objects, starts + (seats + 1 + step % others) % sizes)
        summed += total(_distances(data, objects, partners) * (1 - 1 / widen(sizes)))
    return summed / (2 * _PARTNERS)


def _distances(data: Features, first: Array, second: Array) -> Array:
    """Between the objects `first` and `second` (B, n)."""
    xp, (batch, n) = namespace(first), first.shape
    if isinstance(data, SparseFeatures):
        matrix = data.matrix
        return xp.sqrt(paired_gaps(matrix, first[0], matrix, second[0], "sqeuclidean"))[None, :]
    parts = blocks(n, batch * data.d, first)
    gaps = (data.points_at(first[:, part]) - data.points_at(second[:, part]) for part in parts)
    return xp.sqrt(join([squared_norms(gap) for gap in gaps], axis=1))
