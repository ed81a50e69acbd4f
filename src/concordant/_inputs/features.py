"""Checking that an array holds data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._backend.ops import cast, epsilon, join
from .._backend.placement import (
    Array,
    ArrayLike,
    Placement,
    has_float64,
    namespace,
    to_device_of,
    to_host,
    widen,
    working,
)
from .._core.features import Features, least_magnitude, magnitudes, row_magnitudes
from .arrays import as_array, as_numbers, kind_of, missing_error
from .layout import data_sets
from .ranges import check_range, is_ordinary
from .sparse import is_sparse, read_sparse

# With the largest value at 1, float32 holds the square of the last digit of one this small.
_FLOAT32_RANGE = 2.0**30


def as_data(X: ArrayLike, name: str = "X") -> tuple[Array, list[Array]]:
    """An array or a sparse matrix, and what of it has a say in the device of the call."""
    if is_sparse(X, name):
        return X, []
    x = as_array(X, name)
    return x, [x]


def read_features(x: Array, name: str = "X", kept: Array = None) -> Features:
    """Check data (n,), (n, d) or (B, n, d), of which only the rows `kept` (n,) will count."""
    if is_sparse(x, name):
        return read_sparse(x, name, kept)
    x = data_sets(as_numbers(x, name), name)
    return in_range(Features(x if x.ndim == 3 else x[None, ...], batched=x.ndim == 3), name, kept)


def read_with_gaps(x: Array, name: str = "X", kept: Array = None) -> Features:
    """Like `read_features`, for a metric of the host that takes NaN as a missing value."""
    if not is_sparse(x, name):
        values = data_sets(to_host(as_numbers(x, name)), name)
        if np.isnan(values).any() and not np.isinf(values).any():
            sets = values.reshape(-1, *values.shape[-2:])
            return Features(widen(sets), batched=values.ndim == 3, has_gaps=True)
    return read_features(x, name, kept)


def stacked(parts: Sequence[Features]) -> Features:
    """The objects of several data sets on one device, one after another, in one unit."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if first.is_sparse:
        from scipy.sparse import vstack

        return read_sparse(vstack([x.in_given_units() for x in parts]))
    if all(x.unit == first.unit and x.origin is first.origin for x in parts):
        dtype = namespace(first.array).result_type(*(x.array.dtype for x in parts))
        whole = first.holding(join([cast(x.dense(), dtype) for x in parts], axis=1))
        return replace(whole, has_gaps=any(x.has_gaps for x in parts))
    parts = [x if has_float64(x.array) else x.moved(Placement()) for x in parts]
    values = join([x.restored(x.block(slice(None))) for x in parts], axis=1)
    return read_with_gaps(values) if any(x.has_gaps for x in parts) else read_features(values)


def in_range(given: Features, name: str, kept: Array = None) -> Features:
    """The user's own numbers in a precision and a unit in which their distances are safe."""
    values = given.dense()
    features = given.holding(cast(values, working(values)))
    largest, usual = magnitudes(features.dense())
    if not math.isfinite(largest):
        raise missing_error(name)
    if kind_of(values) == "int":
        is_exact = largest * epsilon(features.array) < 1
        return features if is_exact else given.normalised(features.array.dtype)
    if is_ordinary(largest, usual, features.array):
        return features
    if kept is not None:
        return in_range(given.holding(_only(values, to_device_of(kept, values))), name)
    values = features.dense()
    is_narrow = values.dtype == namespace(values).float32
    if is_narrow and least_magnitude(values) * _FLOAT32_RANGE < largest:
        values = widen(values if has_float64(values) else to_host(values))
        return in_range(given.holding(values), name)
    if not is_narrow and features.are_points:
        check_range(row_magnitudes(values), name)
    return features.normalised(values.dtype)


def _only(values: Array, kept: Array) -> Array:
    """With a kept row in place of every other, so that those have no say in the unit."""
    xp = namespace(values)
    first = int(xp.argmax(cast(kept, xp.int8)))
    return xp.where(kept[None, :, None], values, values[:, first : first + 1, :])
