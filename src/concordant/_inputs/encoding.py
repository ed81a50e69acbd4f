"""From labels of any kind to small integer codes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from .._backend.counting import bounds, encode
from .._backend.ops import as_int, numbers, widen
from .._backend.placement import Array, namespace, on_host, to_host
from .arrays import is_missing, kind_of, missing_error
from .labels import Labels

_ALWAYS_NARROW_RANGE = 1024
_SAMPLE = 2048


def encode_labels(items: Sequence[Any], names: Sequence[str]) -> list[Any]:
    """Encode several (B, n) arrays, reading the ranges of all with one synchronisation.

    Items that are partitions already pass through.
    """
    encoded = list(map(_to_integers, items, names))
    pending = [place for place, x in enumerate(encoded) if hasattr(x, "dtype")]
    for place, (low, high) in zip(pending, bounds([encoded[place] for place in pending])):
        encoded[place] = from_integers(encoded[place], low, high)
    return encoded


def _to_integers(x: Any, name: str) -> Any:
    """The labels as int32 or int64 where that keeps their values, and otherwise fully encoded."""
    if not hasattr(x, "dtype"):
        return x
    xp = namespace(x)
    if x.dtype == xp.int64 or x.dtype == xp.int32:
        return _by_sorting(as_int(x)) if x.shape[1] >= 2**16 and _has_wide_gaps(x) else x
    if on_host(x) and x.dtype == np.bool:
        return Labels(as_int(x), 2, np.array([False, True]))
    if x.dtype == xp.uint64:
        x = to_host(x)  # torch can do next to nothing with uint64.
        return x.view(np.int64) if x.max() < 2**63 else _by_sorting(x)
    if (kind := kind_of(x)) == "int":
        return as_int(x)
    if kind == "float":
        x = widen(x) if xp.finfo(x.dtype).bits < 32 else x
        largest, fractional = numbers(xp.max(xp.abs(x)), xp.any(x != xp.round(x)))
        if not math.isfinite(largest):
            raise missing_error(name)
        if fractional:
            raise _fraction_error(name)
        return as_int(x) if largest < 2**63 else _by_sorting(x)
    if kind == "complex" or x.dtype.kind == "V":
        raise TypeError(f"{name} has dtype {x.dtype}, but labels are integers or strings.")
    if x.dtype.kind in "mM":
        if np.isnat(x).any():
            raise missing_error(name)
        return _by_sorting(x)
    return _by_hashing(x, name)


def _has_wide_gaps(x: Array) -> bool:
    """Whether a sample shows ids so far apart that hashing them beats a table of their range."""
    if not on_host(x):
        return False
    n = x.shape[1]
    glance = x[0, :: n // 16].tolist()
    if (span := max(glance) - min(glance)) ** 2 < n:
        return False
    sample = np.sort(x[0, :: n // _SAMPLE])
    distinct = int(np.count_nonzero(sample[1:] != sample[:-1])) + 1
    return _is_sparse(0, span, n) or (distinct < _SAMPLE / 2 and span > 4 * distinct)


def _is_sparse(low: int, high: int, n: int) -> bool:
    return high - low >= max(2 * n, _ALWAYS_NARROW_RANGE)


def _fraction_error(name: str) -> ValueError:
    return ValueError(
        f"{name} holds fractional numbers, which are not labels. Pass whole numbers, or "
        "memberships with one column per cluster (for one probability p, the columns 1 - p and p)."
    )


def from_integers(x: Array, low: int, high: int) -> Labels:
    """Encode int32 or int64 labels (B, n), given their least and greatest value."""
    # Leaving codes unused is cheaper than a pass over the labels to close the gaps.
    if 0 <= low <= min(high - low, _ALWAYS_NARROW_RANGE):
        low = 0
    if _is_sparse(low, high, x.shape[1]):
        return _by_sorting(as_int(x))
    return Labels(x, high - low + 1, range(low, high + 1), offset=low)


def _by_sorting(x: Array) -> Labels:
    values, codes = encode(x)
    return Labels(codes, values.shape[0], values)


def _by_hashing(x: np.ndarray, name: str) -> Labels:
    items = x.ravel().tolist()
    try:
        distinct = list(dict.fromkeys(items))
    except TypeError as error:
        raise TypeError(f"{name} holds values that cannot be labels: {error}.") from error
    if not all(type(value) is str for value in distinct):
        for value in distinct:
            if is_missing(value) or value in (math.inf, -math.inf):
                raise missing_error(name)
            if isinstance(value, Real) and value % 1:
                raise _fraction_error(name)
    values = _sorted_labels(distinct)
    code_of = dict(zip(values.tolist(), range(len(distinct))))
    codes = np.fromiter(map(code_of.__getitem__, items), np.int64, len(items))
    values = values if x.dtype == object else values.astype(x.dtype)
    return Labels(codes.reshape(x.shape), len(distinct), values)


def _sorted_labels(distinct: list[object]) -> np.ndarray:
    """Distinct Python values as a sorted object array; by type first, if their types differ."""
    try:
        ordered = sorted(distinct)  # type: ignore[type-var]
    except TypeError:
        ordered = sorted(distinct, key=lambda value: (type(value).__name__, repr(value)))
    return np.fromiter(ordered, dtype=object, count=len(ordered))
