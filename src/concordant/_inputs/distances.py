"""Checking that an array holds distances: a square matrix, or SciPy's condensed form."""

from __future__ import annotations

import math

from .._backend.blocks import block_size, map_blocks
from .._backend.ops import arange, epsilon, numbers
from .._backend.placement import Array, namespace
from .._backend.threads import split
from .._core.condensed import CondensedDistances
from .._core.features import Features
from .arrays import as_numbers
from .features import in_range, read_features
from .sparse import is_sparse

_SIMILARITIES = "If it holds similarities, convert them to distances"


def read_distances(x: Array, n: int) -> Features:
    """The distances among the n objects of a partition."""
    if is_sparse(x):
        raise TypeError(
            'With metric="precomputed", X must hold every distance, but it is sparse: a graph of '
            "neighbours leaves most of them out. Pass the features as X, with their metric."
        )
    if x.ndim == 1:
        return _read_condensed(as_numbers(x, "X"), n)
    features = read_features(x)
    if features.d != features.n:
        raise ValueError(
            'With metric="precomputed", X must be a square matrix of distances or its condensed '
            f"form, a vector, but it is {features.n} by {features.d}. If these are features, "
            "leave metric out."
        )
    _check_square(features)
    return features


def _read_condensed(x: Array, n: int) -> Features:
    if x.shape[0] != (pairs := n * (n - 1) // 2):
        raise ValueError(
            f'With metric="precomputed", X must be a square matrix, or the {pairs} condensed '
            f"distances of {n} objects as scipy.spatial.distance.pdist gives them, but it has "
            f"{x.shape[0]} entries."
        )
    distances = in_range(CondensedDistances(x[None, :, None], total=n), "X")
    xp, values = namespace(distances.array), distances.dense()
    least, largest = numbers(xp.min(values), xp.max(values))
    if -least > _slack(values, largest):
        raise _error(f"it has negative entries. {_SIMILARITIES}")
    return distances


def _slack(distances: Array, largest: float) -> float:
    """Distances from a matrix product are only good to the root of the precision."""
    return 4 * math.sqrt(epsilon(distances)) * largest


def _error(fault: str) -> ValueError:
    return ValueError(f'With metric="precomputed", X must hold distances, but {fault}.')


def _check_square(features: Features) -> None:
    matrix, n = features.dense(), features.n
    xp = namespace(matrix)
    side = max(1, math.isqrt(block_size(matrix) // features.batch))
    parts = split(n, math.ceil(n / side))

    def screen(pair: tuple[slice, slice]) -> Array:
        rows, cols = pair
        tile = matrix[:, rows, cols]
        gaps = tile - matrix[:, cols, rows].mT
        return xp.stack([xp.max(tile), -xp.min(tile), xp.max(xp.abs(gaps))])

    pairs = [(rows, cols) for i, rows in enumerate(parts) for cols in parts[i:]]
    found = xp.max(xp.stack(map_blocks(screen, pairs, matrix)), axis=0)
    objects = arange(n, matrix)
    diagonal = matrix[arange(features.batch, matrix)[:, None], objects, objects]
    largest, negative, skew, to_self = numbers(*xp.unstack(found), xp.max(xp.abs(diagonal)))
    slack = _slack(matrix, largest)
    if to_self > slack or features.origin is not None:
        raise _error(f"its diagonal is not zero. {_SIMILARITIES}")
    if negative > slack:
        raise _error(f"it has negative entries. {_SIMILARITIES}")
    if skew > slack:
        raise _error("it is not symmetric. Pass (X + X.T) / 2")
