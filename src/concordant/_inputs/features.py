"""Data sets: checked once, and brought into a range where their distances are safe to take."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._backend.blocks import blocks, map_blocks
from .._backend.ops import batch_rows, cast, epsilon, numbers, widen
from .._backend.placement import Array, Placement, namespace, working
from .._backend.space import of_objects
from .arrays import as_numbers, kind_of, missing_error


@dataclass(eq=False)
class Features:
    """A batch of data sets: `values` (B, n, d), in working precision.

    The user's data are `(values + origin) * unit`. Ordinary data have no `origin` (B, 1, d) and a
    `unit` of 1; they are for data that would otherwise overflow, underflow or be rounded away.
    """

    values: Array
    unit: float = 1.0
    batched: bool = False
    origin: Array = None

    @property
    def batch(self) -> int:
        return int(self.values.shape[0])

    @property
    def n(self) -> int:
        return int(self.values.shape[1])

    @property
    def d(self) -> int:
        return int(self.values.shape[2])

    def rows(self, rows: slice) -> Features:
        origin = None if self.origin is None else batch_rows(self.origin, rows)
        return replace(self, values=batch_rows(self.values, rows), origin=origin)

    def subset(self, objects: Array, square: bool = False) -> Features:
        """Some of the objects; of a `square` matrix, their columns too."""
        return replace(self, values=of_objects(self.values, objects, square))

    def restored(self, points: Array) -> Array:
        """Points (B, m, d) in the user's coordinates, from those of `values`."""
        if self.origin is not None:
            points = widen(points) + self.origin
        return points if self.unit == 1 else points * self.unit

    def restored_squares(self, squares: Array) -> Array:
        """Sums of squares in the user's units. Beyond the largest float they are inf."""
        if self.unit == 1:
            return squares
        with np.errstate(over="ignore"):
            return squares * self.unit * self.unit

    def moved(self, placement: Placement) -> Features:
        """The same data where the work runs."""
        is_rounded = epsilon(placement.bring(self.values[:1, :1, :1])) > epsilon(self.values)
        features = _normalised(self, self.values.dtype) if is_rounded else self
        origin = None if features.origin is None else placement.bring(features.origin)
        return replace(features, values=placement.bring(features.values), origin=origin)


def read_features(x: Array, name: str = "X") -> Features:
    """Check an array (n,), (n, d) or (B, n, d) of real numbers."""
    x = as_numbers(x, name)
    if x.ndim > 3:
        raise ValueError(
            f"{name} has shape {tuple(x.shape)}, but data are (n,), (n, d) or a batch (B, n, d). "
            f"Flatten each object's features: {name}.reshape(len({name}), -1)."
        )
    xp, dtype = namespace(x), working(x)
    values = x if x.ndim == 3 else x[None, ...] if x.ndim == 2 else x[None, :, None]
    features = Features(cast(values, dtype), batched=x.ndim == 3)
    largest = largest_magnitude(features.values)
    if not math.isfinite(largest):
        raise missing_error(name)
    if kind_of(x) == "int":
        is_safe = largest * epsilon(features.values) < 1
    else:
        # Within these bounds, squares of the data and of their last digits are ordinary numbers.
        bound = 2.0**24 if dtype == xp.float32 else 2.0**100
        is_safe = largest == 0 or 1 / bound <= largest <= bound
    return features if is_safe else _normalised(replace(features, values=values), dtype)


def largest_magnitude(values: Array) -> float:
    """The largest absolute value in floats (B, n, d), or NaN if there is one."""
    xp = namespace(values)
    batch, n, d = values.shape

    def ends(objects: slice) -> Array:
        block = values[:, objects, :]
        return xp.maximum(xp.max(block), -xp.min(block))

    return numbers(xp.max(xp.stack(map_blocks(ends, blocks(n, batch * d, values), values))))[0]


def _normalised(features: Features, dtype: Any) -> Features:
    """Move the columns that are far from 0 to it, and scale to about 1. Both steps are exact."""
    values = features.values
    xp = namespace(values)
    low, high = xp.min(values, axis=1, keepdims=True), xp.max(values, axis=1, keepdims=True)
    least, most = widen(low), widen(high)
    is_far = ((least > 0) & (most / 2 < least)) | ((most < 0) & (least / 2 > most))
    origin = features.origin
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
    return Features(values / unit, features.unit * unit, features.batched, origin)
