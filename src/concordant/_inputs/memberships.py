"""Soft partitions: checked once, and renormalised block by block as they are read."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from .._backend.ops import batch_rows, cast, lookup, numbers, row_sums, widen
from .._backend.placement import Array, Placement, namespace, to_host, working
from .._backend.shares import screened, shares_of
from .arrays import missing_error
from .labels import Labels, from_codes

ROW_SUM_TOLERANCE = 0.03
# 1 minus the other columns can come out just below 0.
_NEGATIVE_TOLERANCE = 1e-6


@dataclass(eq=False)
class Memberships:
    """A batch of soft partitions: the user's own `values` (B, n, k) and their row `totals` (B, n).

    With `orders` (B, n), it stands for the one partition `source` in each of those orders.
    """

    values: Array
    totals: Array
    has_negatives: bool = False
    source: Memberships | None = None
    orders: Array = None
    memo: dict[Any, Any] = field(default_factory=dict)

    present = None
    most_absent = 0
    from_memberships = True

    @property
    def array(self) -> Array:
        return self.values

    @property
    def batch(self) -> int:
        return int((self.values if self.orders is None else self.orders).shape[0])

    @property
    def n(self) -> int:
        return int(self.values.shape[1])

    @property
    def size(self) -> int:
        return int(self.values.shape[2])

    def block(self, objects: slice) -> Array:
        """Memberships (B, objects, k) in the widest float, each row summing to 1."""
        if self.orders is None:
            values, totals = self.values[:, objects, :], self.totals[:, objects]
        else:
            chosen = self.orders[:, objects]
            values, totals = lookup(self.values[0, ...], chosen), lookup(self.totals[0, :], chosen)
        return shares_of(values, totals, self.has_negatives)

    def _viewing(self, values: Array, totals: Array) -> Memberships:
        return Memberships(values, totals, self.has_negatives)

    def rows(self, rows: slice) -> Memberships:
        if self.batch == 1:
            return self
        return self._viewing(batch_rows(self.values, rows), batch_rows(self.totals, rows))

    def subset(self, objects: Array) -> Memberships:
        return self._viewing(*(lookup(x, objects, axis=1) for x in (self.values, self.totals)))

    def permuted(self, orders: Array) -> Memberships:
        return Memberships(self.values, self.totals, self.has_negatives, self, orders)

    def moved(self, placement: Placement) -> Memberships:
        return self._viewing(placement.bring(self.values), widen(placement.bring(self.totals)))

    def on_host(self) -> Memberships:
        """With totals taken afresh, in float64."""
        if self.source is not None:
            return self.source.on_host().permuted(to_host(self.orders))
        values = to_host(self.values)
        return self._viewing(values, row_sums(values))

    def hardened(self) -> Labels:
        return from_codes(namespace(self.values).argmax(self.values, axis=-1), self.size, True)

    def with_noise(self, noise: str) -> Memberships:
        return self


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
