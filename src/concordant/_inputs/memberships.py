"""Checking that floats are memberships."""

from __future__ import annotations

import math

import numpy as np

from .._backend.blocks import blocks
from .._backend.ops import cast, numbers, row_sums
from .._backend.placement import Array, namespace, to_host, working
from .._backend.shares import greatest_columns, screened
from .._core.labels import Labels, from_codes
from .._core.memberships import Memberships
from .arrays import missing_error

ROW_SUM_TOLERANCE = 0.03
# 1 minus the other columns can come out just below 0.
_NEGATIVE_TOLERANCE = 1e-6


def read_memberships(x: Array, name: str, logits: bool = False) -> Memberships | Labels:
    """Check floats (n, k) or (B, n, k). One-hot rows become labels, as do `logits`, if allowed."""
    values = x if x.ndim == 3 else x[None, ...]
    totals, least, low, high, is_crisp = screened(values)
    is_finite = math.isfinite(low + high)
    if logits and least < -_NEGATIVE_TOLERANCE and not _are_whole(values):
        if not is_finite and bool(namespace(values).any(lost_heads(values))):  # −inf masks a class.
            raise _missing_in(x, name)
        return from_codes(greatest_columns(values), values.shape[2])
    if not is_finite:
        raise _missing_in(x, name)
    if least < -_NEGATIVE_TOLERANCE or not _near_one(low, high):
        raise _not_memberships(x, name, least, low, high)
    memberships = Memberships(values, totals, least < 0)
    return memberships.hardened() if is_crisp else memberships


def are_memberships(x: Array) -> Array:
    """Whether `read_memberships` would accept `x`, as a 0-d array: it does not synchronise."""
    xp = namespace(x)
    totals = row_sums(x)
    return (xp.min(x) >= -_NEGATIVE_TOLERANCE) & _near_one(xp.min(totals), xp.max(totals))


def _missing_in(x: Array, name: str) -> ValueError:
    heads = np.flatnonzero(to_host(lost_heads(x))).tolist() if x.ndim == 3 else []
    return missing_error(f"Head {', '.join(map(str, heads))} of {name}" if heads else name)


def lost_heads(scores: Array) -> Array:
    """Which (B,) of a batch (B, n, k) have a row whose greatest entry is NaN or infinite."""
    xp = namespace(scores)
    return ~xp.all(xp.isfinite(xp.max(scores, axis=-1)), axis=-1)


def _are_whole(values: Array) -> bool:
    xp, (batch, n, k) = namespace(values), values.shape
    parts = (values[:, objects, :] for objects in blocks(n, batch * k, values))
    return all(bool(xp.all(part == xp.round(part))) for part in parts)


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
    remedy = _remedy(name, least, high)
    if _are_whole(x if x.ndim == 3 else x[None, ...]):
        remedy += " If they are a batch of labelings, cast them to an integer type."
    return ValueError(
        f"{name} of shape {shape} is read as memberships, whose rows are non-negative and sum to "
        f"1, but it {cause}. {remedy}"
    )


def _remedy(name: str, least: float, high: float) -> str:
    if least < -_NEGATIVE_TOLERANCE:
        return (
            "If these are logits or log-probabilities, apply softmax over the last axis, or pass "
            f"{name}.argmax(-1) for labels. Only the prediction of a hard index may be logits."
        )
    labels = f"For labels, pass {name}.argmax(-1) of scores, or {name}.argmin(-1) of distances."
    if high <= 1 + ROW_SUM_TOLERANCE:
        return (
            "If the rest is the share of noise, as in HDBSCAN, add a column for noise: "
            f"1 - {name}.sum(-1). {labels}"
        )
    return f"Divide votes or weights by their row's sum, or apply softmax to logits. {labels}"
