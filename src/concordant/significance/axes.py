"""How a data set spreads along its features, and along its principal axes."""

from __future__ import annotations

from typing import NamedTuple

from .._backend.blocks import batches
from .._backend.ops import at_least, cast, join, matmul, ratio
from .._backend.placement import Array, has_float64, namespace, to_device_of, to_host, widen
from .._core.features import Features

# Along an axis with less than this share of the first one's variance, there is only rounding.
_LEAST_VARIANCE = 1e-12


class Axes(NamedTuple):
    """The `mean` (1, d), the `directions` (r, d) from the longest, and their `deviations` (r,)."""

    mean: Array
    directions: Array
    deviations: Array

    def spanned(self) -> Axes:
        """Without the axes along which the data are flat. The first always stays."""
        rank = _rank(self.deviations**2)
        return Axes(self.mean, self.directions[:rank, :], self.deviations[:rank])

    def dimension(self) -> float:
        """How many axes of equal length would share the variance as evenly as these do."""
        xp = namespace(self.deviations)
        shares = ratio(self.deviations**2, xp.sum(self.deviations**2, keepdims=True), 1.0)
        return 1 / float(xp.sum(shares**2))

    def root(self) -> Array:
        """The matrix (r, d) that gives white noise (n, r) the data's covariance."""
        return cast(self.deviations, self.directions.dtype)[:, None] * self.directions


def squares_about(centre: Array | float, data: Features) -> Array:
    """Each feature's sum of squares (B, 1, d)."""
    xp = namespace(data.array)
    return sum(xp.sum((x - centre) ** 2, axis=1, keepdims=True) for x in data.each_block())


def principal_axes(data: Features) -> Axes:
    """Of dense data, from the smaller of the two products of the data with themselves."""
    if not has_float64(data.array):  # float32 would lose the short axes.
        on_host = principal_axes(Features(to_host(data.dense())))
        return Axes(*(to_device_of(x, data.array) for x in on_host))
    xp, mean, degrees = namespace(data.array), data.mean()[0, ...], max(1, data.n - 1)
    if data.n >= data.d:
        rows = (data.block(part)[0, ...] - mean for part in batches(data.n, data.d, mean))
        squares, directions = eigenpairs(sum(matmul(x.mT, x) for x in rows))
        return Axes(mean, directions.mT, xp.sqrt(squares / degrees))

    def columns(part: slice) -> Array:
        return widen(data.dense()[0, :, part]) - mean[:, part]

    parts = batches(data.d, data.n, mean)
    squares, scores = eigenpairs(sum(matmul(x, x.mT) for x in map(columns, parts)))
    rank = _rank(squares)
    lengths = xp.sqrt(squares[:rank])
    weights = (scores[:, :rank] / xp.where(lengths > 0, lengths, 1.0)).mT
    directions = [cast(matmul(weights, columns(part)), data.array.dtype) for part in parts]
    return Axes(mean, join(directions, axis=1), lengths / degrees**0.5)


def eigenpairs(products: Array) -> tuple[Array, Array]:
    """Of matrices ZᵀZ (..., r, r): the eigenvalues from the largest, and the vectors as columns."""
    if not has_float64(products):  # MPS has no solver.
        values, vectors = eigenpairs(widen(to_host(products)))
        return to_device_of(values, products), to_device_of(vectors, products)
    xp = namespace(products)
    values, vectors = xp.linalg.eigh(-widen(products))
    return at_least(-values, 0.0), vectors


def _rank(variances: Array) -> int:
    is_spanned = variances > _LEAST_VARIANCE * variances[0]
    return max(1, int(namespace(variances).count_nonzero(is_spanned)))
