"""Two kinds of single cloud with the data's spread, one of which resembles any unimodal data.

The copula follows skew and heavy tails, but has a peak, so flat data would seem clustered beside
it. The other kind can be flat, but is symmetric.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from .._backend.blocks import batches
from .._backend.ops import cast, empty, epsilon, join, lookup, matmul, put, ratio, squared_norms
from .._backend.placement import Array, namespace, widen
from .._backend.random import Random
from .._core.features import Features
from .axes import eigenpairs, principal_axes, squares_about
from .marginals import UnimodalQuantiles, normal_scores, ranks

Draw: TypeAlias = Callable[[int], Array]
"""Draws so many data sets (count, n, d)."""

# A set's covariance is made exact along this many axes, at a cost that is cubic in their number.
# Along shorter ones it varies as a sample's does, which makes the sets slightly easier to cluster.
_EXACT_AXES = 256


def copula(data: Features, random: Random) -> Draw:
    """Each feature keeps its distribution, made unimodal, and all keep their rank correlations."""
    xp, points, spread = namespace(data.array), data.dense()[0, ...], _Spread(data)
    root = principal_axes(Features(normal_scores(points)[None, ...])).spanned().root()
    root = cast(ratio(root, xp.sqrt(squared_norms(root.mT)), 0.0), points.dtype)
    quantiles = UnimodalQuantiles(points)

    def draw(count: int) -> Array:
        noise = random.normal((count, data.n, root.shape[0]), points.dtype)
        return spread.imposed(_whitened(noise, lambda x: quantiles.at(matmul(x, root)), data.d))

    return draw


def symmetric(data: Features, random: Random) -> Draw:
    """A uniform box along the principal axes, with the data's covariance.

    Beyond a plane, the distances from the mean say little about clusters, but much about scores.
    Data of unit length lack the points near the mean that suit no cluster, and beat any solid
    cloud, so the box's points move to the data's radii. Where those spread more than a Gaussian's
    do, the data are nothing like a box, which would only hide their clusters, and it is a Gaussian.
    """
    xp, dtype, spread = namespace(data.array), data.array.dtype, _Spread(data)
    axes = principal_axes(data).spanned()
    root, deviations = cast(axes.root(), dtype), cast(axes.deviations, dtype)
    squares = join([squared_norms(block[0, ...] - axes.mean) for block in data.each_block()])
    has_tails = bool(xp.std(squares) > xp.sqrt(2 * xp.sum(axes.deviations**4)))
    beyond_plane = min(max(axes.dimension() - 2, 0.0), 1.0)
    squares = cast(xp.sort(squares, stable=False), dtype)

    def noise_of(shape: tuple[int, int, int]) -> Array:
        if has_tails and beyond_plane == 1:
            return random.normal(shape, dtype)
        box = random.uniform(shape, dtype)
        box -= 0.5
        box *= 12**0.5
        if beyond_plane and not has_tails:
            own = join([squared_norms(box[:, part, :] * deviations) for part in _runs(box)], axis=1)
            box *= ratio(lookup(squares, ranks(own)), own, 0.0)[..., None] ** (beyond_plane / 2)
        return box

    def draw(count: int) -> Array:
        noise = noise_of((count, data.n, root.shape[0]))
        return spread.imposed(_whitened(noise, lambda x: matmul(x, root), data.d))

    return draw


UNIMODAL = copula, symmetric


def _runs(sets: Array) -> list[slice]:
    count, n, d = sets.shape
    return batches(n, count * d, sets)


def _centred(sets: Array) -> Array:
    """Our own `sets` (B, n, d), moved to a mean of 0."""
    sets -= cast(Features(sets).mean(), sets.dtype)
    return sets


def _whitened(noise: Array, shape: Callable[[Array], Array], d: int) -> Array:
    """`shape` (B, n, d) of our own `noise` (B, n, r), once that has no mean and unit covariance.

    The data's covariance has a sample's chance axes already. Noise as drawn would add its own.
    """
    xp, (count, n, r), noise = namespace(noise), noise.shape, _centred(noise)
    exact = min(r, _EXACT_AXES)
    leading = (widen(noise[:, part, :exact]) for part in _runs(noise))
    variances, axes = eigenpairs(sum(matmul(x.mT, x) for x in leading) / n)
    variances = xp.maximum(variances, epsilon(variances) * variances[:, :1])
    whiten = cast(matmul(ratio(axes, xp.sqrt(variances)[:, None, :], 0.0), axes.mT), noise.dtype)
    sets = noise if r == d else empty((count, n, d), noise)
    for part in _runs(sets):
        white = [matmul(noise[:, part, :exact], whiten)]
        white += [noise[:, part, exact:]] if r > exact else []
        sets = put(sets, (slice(None), part, ...), shape(join(white, axis=2)))
    return sets


class _Spread:
    """The data's mean and each feature's sum of squares, which every null set is given."""

    def __init__(self, data: Features) -> None:
        xp, (low, high) = namespace(data.array), data.extremes()
        self._mean = xp.where(low == high, widen(low), data.mean())
        self._squares = squares_about(self._mean, data)

    def imposed(self, sets: Array) -> Array:
        xp, sets = namespace(sets), _centred(sets)
        squares = squares_about(0.0, Features(sets))
        # Where a rare value was never drawn, the other features make up for its share.
        shares = xp.where(squares > 0, self._squares, 0.0)
        shares *= ratio(xp.sum(self._squares), xp.sum(shares, axis=2, keepdims=True), 0.0)
        sets *= cast(xp.sqrt(ratio(shares, squares, 0.0)), sets.dtype)
        sets += cast(self._mean, sets.dtype)
        return sets
