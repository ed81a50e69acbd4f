"""Checking that an array holds counts or weights."""

from __future__ import annotations

import math

from .._backend.ops import numbers
from .._backend.placement import Array, namespace, widen
from .arrays import EXACT_FLOATS, as_numbers, missing_error

# Entropies treat counts far below this as rounding.
_LEAST_TOTAL = 1e-6


def read_counts(x: Array, name: str) -> Array:
    """A copy, in int64 if all are whole and otherwise in the widest float."""
    counts = as_numbers(x, name)
    xp, real = namespace(counts), widen(counts)
    least, total, fractional = numbers(xp.min(real), xp.sum(real), xp.any(real != xp.round(real)))
    if not math.isfinite(total):
        raise missing_error(name)
    if least < 0:
        raise ValueError(f"{name} must hold counts, but it has the negative entry {least:g}.")
    check_total(total, name)
    return xp.astype(counts, real.dtype if fractional else xp.int64, copy=True)


def check_total(total: float, name: str) -> None:
    if total > EXACT_FLOATS or 0 < total < _LEAST_TOTAL:
        raise ValueError(
            f"{name} adds up to {total:g}, but must add up to between {_LEAST_TOTAL:g} and "
            f"{EXACT_FLOATS:.1g}. Scale it."
        )


def weights_vector(x: Array, n: int) -> Array:
    if x.shape not in ((n,), (n, 1)):
        raise ValueError(
            f"sample_weight must have one number for each of the {n} objects, but it has shape "
            f"{tuple(x.shape)}."
        )
    return x if x.ndim == 1 else x[:, 0]
