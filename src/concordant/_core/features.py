"""Data sets, in a range where their distances are safe to take."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from .._backend.blocks import blocks, map_blocks
from .._backend.deviations import square_residuals, sum_deviations
from .._backend.ops import at_least, batch_rows, cast, epsilon, join, lookup_rows, numbers
from .._backend.placement import Array, Placement, namespace, on_host, to_device_of, to_host, widen
from .._backend.routes import fastest
from .._backend.space import Space, of_objects

_ROWS_IN_REFERENCE = 64
_ROWS_PROBED = 8
# In float32, rows this much smaller than the largest would lose their squared distances.
_FLOAT32_RANGE = 2.0**40


@dataclass(eq=False)
class Features:
    """A batch of data sets (B, n, d) in working precision, which answers questions about them.

    The user's data are `(points + origin) * unit`. Ordinary data have no `origin` (B, 1, d) and a
    `unit` of 1; they are for data that would otherwise overflow, underflow or be rounded away.
    With `has_gaps`, NaN marks missing values.
    """

    _values: Array
    unit: float = 1.0
    batched: bool = False
    origin: Array = None
    has_gaps: bool = False
    # Statistics of the data alone, which outlast the partitions that they are scored with.
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    is_sparse: ClassVar[bool] = False
    are_points: ClassVar[bool] = True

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

    def samples(self, objects: Array) -> Features:
        """A data set of the points with each row of numbers (B, m)."""
        return self.holding(self.points_at(objects))

    def reference(self) -> Array:
        """A point (B, 1, d) to take the others relative to."""
        return nearest_to_zero(self._values[:, :: max(1, self.n // _ROWS_IN_REFERENCE), :])

    def nonzero(self) -> Features:
        """1 where the user's value is not 0, and 0 where it is."""
        values = self._values if self.origin is None else self._values + self.origin
        return Features(cast(values != 0, self.array.dtype))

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

    def adopted(self, others: Iterable[Features]) -> Features:
        """Single data sets of the same shape, as a batch in the same coordinates."""
        sets = (to_device_of(x.restored(x.block(slice(None))), self.array) for x in others)
        return self.holding(join([self.coordinates_of(points) for points in sets]))

    def rows(self, rows: slice) -> Features:
        if self.batch == 1:
            return self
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

    def in_given_units(self) -> Array:
        """The points (n, d) of a single data set, which must not be written to."""
        return self.restored(self._values)[0, ...]

    def _is_rounded_by(self, placement: Placement) -> bool:
        if placement.home is None:
            return False
        return epsilon(placement.bring(self._values[:1, :1, :1])) > epsilon(self.array)

    def fits(self, placement: Placement) -> bool:
        """Whether the floats of a device span these data."""
        return not self._is_rounded_by(placement) or not has_dwarfed_rows(
            row_magnitudes(self._values), _FLOAT32_RANGE
        )

    def moved(self, placement: Placement) -> Features:
        """The same data where the work runs."""
        if placement.home is None and on_host(self.array):
            return self
        is_rounded = self._is_rounded_by(placement)
        if is_rounded and not self.fits(placement):
            raise ValueError(
                "The values of X span more than float32 can square, and this device has no "
                "float64. Remove the rows with fill values, or move X to the CPU."
            )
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
        if self.are_points and bool(xp.any(is_far)):
            shift = xp.where(is_far, low, xp.zeros_like(low))
            values = values - shift
            origin = widen(shift) if origin is None else origin + widen(shift)
        values = cast(values, dtype)
        # The origin has to stay an ordinary number.
        reach = 0.0 if origin is None else largest_magnitude(origin) * 2.0**-100
        unit = unit_for(max(largest_magnitude(values), reach), values)
        origin = None if origin is None else origin / unit
        return replace(self, _values=values / unit, unit=self.unit * unit, origin=origin)


def unit_for(largest: float, like: Array) -> float:
    """The power of two next to `largest`. It and its inverse are ordinary floats such as `like`."""
    limit = 120 if like.dtype == namespace(like).float32 else 1000
    return 2.0 ** max(-limit, min(math.frexp(largest)[1], limit))


def nearest_to_zero(points: Array) -> Array:
    """The point (B, 1, d) of their bounding box that is nearest to 0, in the widest float.

    Relative to it, points far from 0 keep their digits, and no outlier rounds the others away.
    """
    xp = namespace(points)
    low, high = xp.min(points, axis=1, keepdims=True), xp.max(points, axis=1, keepdims=True)
    return widen(xp.minimum(at_least(low, 0.0), high))


def _by_block(reduce: Callable[[Array], Array], values: Array) -> list[Array]:
    batch, n, d = values.shape
    return map_blocks(lambda part: reduce(values[:, part, :]), blocks(n, batch * d, values), values)


def magnitudes(values: Array) -> tuple[float, float]:
    """The largest absolute value in floats (B, n, d), or NaN if there is one; and a small one.

    That is the least size but 0 among a few rows, and shows if the largest is far from usual.
    """
    xp = namespace(values)
    ends = list(chain(*_by_block(lambda block: (xp.max(block), xp.min(block)), values)))
    rows = xp.max(xp.abs(values[:, :: max(1, values.shape[1] // _ROWS_PROBED), :]), axis=2)
    found = np.abs(to_host(xp.concat([xp.stack(ends), xp.reshape(rows, (-1,))])))
    probed = found[len(ends) :]
    return float(found.max()), float(probed.min(where=probed > 0, initial=np.inf))


def largest_magnitude(values: Array) -> float:
    return magnitudes(values)[0]


def least_magnitude(values: Array) -> float:
    """The least absolute value in floats (B, n, d) that is not 0."""
    xp = namespace(values)
    ends = _by_block(lambda block: xp.min(xp.where(block == 0, xp.inf, xp.abs(block))), values)
    return numbers(xp.min(xp.stack(ends)))[0]


def row_magnitudes(values: Array) -> Array:
    """The largest absolute value (B, n) of each row."""
    xp = namespace(values)
    return join(_by_block(lambda block: xp.max(xp.abs(block), axis=2), values), axis=1)


def has_dwarfed_rows(sizes: Array, factor: float) -> bool:
    """Whether the largest is `factor` times two others, whose distance would be lost beside it."""
    xp = namespace(sizes)
    is_dwarfed = (sizes > 0) & (sizes < xp.max(sizes) / factor)
    return int(xp.count_nonzero(is_dwarfed)) > 1
