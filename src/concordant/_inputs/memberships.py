"""Checking that floats are memberships."""

from __future__ import annotations

import math

from .._backend.ops import cast, numbers, row_sums
from .._backend.placement import Array, namespace, working
from .._backend.shares import screened
from .._core.labels import Labels
from .._core.memberships import Memberships
from .arrays import missing_error

ROW_SUM_TOLERANCE = 0.03
# 1 minus the other columns can come out just below 0.
_NEGATIVE_TOLERANCE = 1e-6


def read_memberships(x: Array, name: str) -> Memberships | Labels:
    """Check floats (n, k) or (B, n, k). One-hot rows become labels."""
    values = x if x.ndim == 3 else x[None, ...]
    totals, least, low, high, is_crisp = screened(values)
    if not math.isfinite(low + high):
        raise missing_error(name)
    if least < -_NEGATIVE_TOLERANCE or not _near_one(low, high):
        raise _not_memberships(x, name, least, low, high)
    memberships = Memberships(values, totals, least < 0)
    return memberships.hardened() if is_crisp else memberships


def are_memberships(x: Array) -> Array:
    """Whether `read_memberships` would accept `x`, as a 0-d array: it does not synchronise."""
    xp = namespace(x)
    totals = row_sums(x)
    return (xp.min(x) >= -_NEGATIVE_TOLERANCE) & _near_one(xp.min(totals), xp.max(totals))


def _near_one(low: Array, high: Array) -> Array:
    allowed = ROW_SUM_TOLERANCE + 1e-6  # The slack lets 0.97 pass however it was rounded.
    return (1 - low <= allowed) & (high - 1 <= allowed)


def _not_memberships(x: Array, name: str, least: float, low: float, high: float) -> ValueError:
    xp, shape = namespace(x), tuple(x.shape)
    x = cast(x, working(x))
    columns = xp.sum(x, axis=-2)
    if least >= 0 and _near_one(*numbers(xp.min(columns), xp.max(columns))):
        return ValueError(
            f"{name} has shape {shape} and its columns sum to 1, but memberships need one row per "
            f"object. Transpose it: pass {name}.{'T' if x.ndim == 2 else 'mT'}."
        )
    cause = "has negative entries" if least < 0 else f"has rows that sum to {low:.4g} … {high:.4g}"
    remedy = "If these are logits or log-probabilities, apply softmax over the last axis."
    if bool(xp.all(x == xp.round(x))):
        remedy += " If they are a batch of labelings, cast them to an integer type."
    return ValueError(
        f"{name} of shape {shape} is read as memberships, whose rows are non-negative and sum to "
        f"1, but it {cause}. {remedy}"
    )
