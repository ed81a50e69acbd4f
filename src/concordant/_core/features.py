"""Data sets, in a range where their distances are safe to take."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._backend.blocks import blocks, map_blocks
from .._backend.deviations import square_residuals, sum_deviations
from .._backend.ops import batch_rows, cast, epsilon, lookup_rows, numbers
from .._backend.placement import Array, Placement, namespace, widen
from .._backend.routes import fastest
from .._backend.space import Space, of_objects


@dataclass(eq=False)
class Features:
    """A batch of data sets (B, n, d) in working precision, which answers questions about them.

    The user's data are `(points + origin) * unit`. Ordinary data have no `origin` (B, 1, d) and a
    `unit` of 1; they are for data that would otherwise overflow, underflow or be rounded away.
    """

    _values: Array
    unit: float = 1.0
    batched: bool = False
    origin: Array = None

    @property
    def array(self) -> Array:
        """An array with the data's device and dtype. Its shape means nothing."""
        return self._values

    @property
    def batch(self) -> int:
        return int(self._values.shape[0])

    @property
    def n(self) -> int:
        return int(self._values.shape[1])

    @property
    def d(self) -> int:
        return int(self._values.shape[2])

    def dense(self) -> Array:
        """All the points (B, n, d), for work that cannot take them a block at a time."""
        return self._values

    def block(self, objects: slice) -> Array:
        """A run of points (B, m, d), in the widest float."""
        return widen(self._values[:, objects, :])

    def each_block(self) -> Iterator[Array]:
        return map(self.block, blocks(self.n, self.batch * self.d, self.array))

    def points_at(self, objects: Array) -> Array:
        """The points (B, m, d) with the numbers (B, m)."""
        return lookup_rows(self._values, objects)

    def mean(self) -> Array:
        """(B, 1, d)."""
        xp = namespace(self.array)
        return sum(xp.sum(block, axis=1, keepdims=True) for block in self.each_block()) / self.n

    def extremes(self) -> tuple[Array, Array]:
        """Each feature's least and greatest value (B, 1, d)."""
        xp, values = namespace(self.array), self._values
        return xp.min(values, axis=1, keepdims=True), xp.max(values, axis=1, keepdims=True)

    def deviation_sums(self, codes: Array, anchors: Array) -> Array:
        """Σ(x − anchor) (B, k, d) for each of the `codes` (B, n), in the widest float."""
        add = fastest(sum_deviations, self.array, anchors.shape[0] * self.n, self.d)
        return add(self._values, codes, anchors)

    def squared_residuals(self, codes: Array, anchors: Array, offsets: Array) -> Array:
        """‖x − anchor − offset‖² (B, n), with the anchor and offset (B, k, d) of each code."""
        square = fastest(square_residuals, self.array, anchors.shape[0] * self.n, self.d)
        return square(self._values, codes, anchors, offsets)

    def space(self, metric: str, extra: Array = None) -> Space:
        """What gives tiles of their distances."""
        return Space(self._values, metric, extra)

    def holding(self, points: Array) -> Features:
        """Other data sets (B, m, d) in the same coordinates."""
        return replace(self, _values=points)

    def rows(self, rows: slice) -> Features:
        origin = None if self.origin is None else batch_rows(self.origin, rows)
        return replace(self, _values=batch_rows(self._values, rows), origin=origin)

    def subset(self, objects: Array, square: bool = False) -> Features:
        """Some of the objects; of a `square` matrix, their columns too."""
        return self.holding(of_objects(self._values, objects, square))

    def unitless(self) -> Features:
        """In their working unit, in which sums of squares neither overflow nor underflow."""
        return replace(self, unit=1.0)

    def restored(self, points: Array) -> Array:
        """Points (B, m, d) in the user's coordinates, from ours."""
        if self.origin is not None:
            points = widen(points) + self.origin
        return points if self.unit == 1 else points * self.unit

    def coordinates_of(self, points: Array) -> Array:
        """The inverse of `restored`, in working precision."""
        points = widen(points) / self.unit
        return cast(points if self.origin is None else points - self.origin, self.array.dtype)

    def restored_squares(self, squares: Array) -> Array:
        """Sums of squares in the user's units. Beyond the largest float they are inf."""
        if self.unit == 1:
            return squares
        with np.errstate(over="ignore"):
            return squares * self.unit * self.unit

    def as_given(self) -> Array:
        """A new array (B, n, d) for the caller's code, in their units."""
        return namespace(self.array).asarray(self.restored(self._values), copy=True)

    def moved(self, placement: Placement) -> Features:
        """The same data where the work runs."""
        is_rounded = epsilon(placement.bring(self._values[:1, :1, :1])) > epsilon(self.array)
        features = self.normalised(self.array.dtype) if is_rounded else self
        origin = None if features.origin is None else placement.bring(features.origin)
        return replace(features, _values=placement.bring(features._values), origin=origin)

    def normalised(self, dtype: Any) -> Features:
        """Move the columns that are far from 0 to it, and scale to about 1. Both are exact."""
        values = self._values
        xp = namespace(values)
        low, high = self.extremes()
        least, most = widen(low), widen(high)
        is_far = ((least > 0) & (most / 2 < least)) | ((most < 0) & (least / 2 > most))
        origin = self.origin
        if bool(xp.any(is_far)):
            shift = xp.where(is_far, low, xp.zeros_like(low))
            values = values - shift
            origin = widen(shift) if origin is None else origin + widen(shift)
        values = cast(values, dtype)
        # The unit and its inverse both have to be ordinary numbers, and the origin has to stay one.
        limit = 120 if dtype == xp.float32 else 1000
        reach = 0.0 if origin is None else largest_magnitude(origin) * 2.0**-100
        exponent = math.frexp(max(largest_magnitude(values), reach))[1]
        unit = 2.0 ** max(-limit, min(exponent, limit))
        origin = None if origin is None else origin / unit
        return Features(values / unit, self.unit * unit, self.batched, origin)


def largest_magnitude(values: Array) -> float:
    """The largest absolute value in floats (B, n, d), or NaN if there is one."""
    xp = namespace(values)
    batch, n, d = values.shape

    def ends(objects: slice) -> Array:
        block = values[:, objects, :]
        return xp.maximum(xp.max(block), -xp.min(block))

    return numbers(xp.max(xp.stack(map_blocks(ends, blocks(n, batch * d, values), values))))[0]
