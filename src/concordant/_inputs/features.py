"""Checking that an array holds data."""

from __future__ import annotations

import math

from .._backend.ops import cast, epsilon
from .._backend.placement import Array, namespace, working
from .._core.features import Features, largest_magnitude
from .arrays import as_numbers, kind_of, missing_error
from .layout import data_sets


def read_features(x: Array, name: str = "X") -> Features:
    """Check an array (n,), (n, d) or (B, n, d) of real numbers."""
    x = data_sets(as_numbers(x, name), name)
    xp, dtype, values = namespace(x), working(x), x if x.ndim == 3 else x[None, ...]
    features = Features(cast(values, dtype), batched=x.ndim == 3)
    largest = largest_magnitude(features.dense())
    if not math.isfinite(largest):
        raise missing_error(name)
    if kind_of(x) == "int":
        is_safe = largest * epsilon(features.array) < 1
    else:
        # Within these bounds, squares of the data and of their last digits are ordinary numbers.
        bound = 2.0**24 if dtype == xp.float32 else 2.0**100
        is_safe = largest == 0 or 1 / bound <= largest <= bound
    return features if is_safe else Features(values, batched=features.batched).normalised(dtype)
