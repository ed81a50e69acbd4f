"""Soft partitions, renormalised block by block as they are read."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from .._backend.ops import batch_rows, cast, lookup, row_sums
from .._backend.placement import Array, Placement, to_host, widen, working
from .._backend.shares import greatest_columns, shares_of
from .labels import Labels, from_codes


@dataclass(eq=False)
class Memberships:
    """A batch of soft partitions: the user's own `values` (B, n, k) and their row `totals` (B, n).

    With `orders` (B, n), it stands for the one partition `unpermuted` in each of those orders.
    """

    values: Array
    totals: Array
    has_negatives: bool = False
    unpermuted: Memberships | None = None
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
        if self.unpermuted is not None:
            return self.unpermuted.permuted(self.orders[rows, :])
        return self._viewing(batch_rows(self.values, rows), batch_rows(self.totals, rows))

    def subset(self, objects: Array) -> Memberships:
        return self._viewing(*(lookup(x, objects, axis=1) for x in (self.values, self.totals)))

    def permuted(self, orders: Array) -> Memberships:
        return Memberships(self.values, self.totals, self.has_negatives, self, orders)

    def moved(self, placement: Placement) -> Memberships:
        return self._viewing(placement.bring(self.values), widen(placement.bring(self.totals)))

    def on_host(self) -> Memberships:
        """With totals taken afresh, in float64."""
        if self.unpermuted is not None:
            return self.unpermuted.on_host().permuted(to_host(self.orders))
        values = to_host(self.values)
        return self._viewing(values, row_sums(values))

    def hardened(self) -> Labels:
        return from_codes(greatest_columns(self.values), self.size, True)

    def as_given(self) -> Array:
        """A new array (B, n, k) for the caller's code."""
        return cast(self.block(slice(None)), working(self.values))

    def numbered(self) -> Memberships:
        return self

    def with_noise(self, noise: str) -> Memberships:
        return self


Partition: TypeAlias = Labels | Memberships
