"""Data sets without clusters, shaped like the user's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from .._backend.ops import at_least, cast, matmul, ratio
from .._backend.placement import (
    Array,
    ArrayLike,
    Placement,
    has_float64,
    namespace,
    to_device_of,
    to_host,
)
from .._backend.random import Random
from .._core.features import Features
from .._core.options import check_choice
from .._inputs.arrays import as_array, as_numbers
from .._inputs.data import read_data

Null: TypeAlias = Literal["box", "pca", "gaussian"] | Callable[[Any, np.random.Generator], Any]
Bounds: TypeAlias = tuple[ArrayLike, ArrayLike] | None
_Draw: TypeAlias = Callable[[int], Array]

MOST_NULL_SETS = 1_000_000


def null_sampler(
    null: Null, bounds: Bounds, data: Features, placement: Placement, random: Random
) -> Callable[[slice], Features]:
    """A function that draws a data set for each number in a slice."""
    if not callable(null):
        check_choice("null", null, ("box", "pca", "gaussian"))
    if bounds is not None and null != "box":
        raise ValueError('bounds apply to null="box" only. Leave out one of the two.')
    if callable(null):
        return _own(null, data, placement, random)
    if data.is_sparse:
        raise TypeError(
            f"X is sparse, but null={null!r} draws dense data. Reduce X first, as "
            "sklearn.decomposition.TruncatedSVD does, or pass null=, a function (X, rng) that "
            "draws a sparse matrix."
        )
    if bounds is not None:
        draw = _given_box(bounds, data, random)
    else:
        draw = {"box": _box, "pca": _principal_box, "gaussian": _gaussian}[null](data, random)
    return lambda sets: data.holding(draw(sets.stop - sets.start))


def _stretched(low: Array, high: Array, count: int, data: Features, random: Random) -> Array:
    """Uniform sets that touch every side of a box, as the data that gave the box do."""
    xp, dtype = namespace(low), data.array.dtype
    points = random.uniform((count, data.n, low.shape[0]), dtype)
    points -= xp.min(points, axis=1, keepdims=True)
    points *= ratio(cast(high - low, dtype), xp.max(points, axis=1, keepdims=True), 0.0)
    points += cast(low, dtype)
    return points


def _box(data: Features, random: Random) -> _Draw:
    low, high = (end[0, 0, :] for end in data.extremes())
    return lambda count: _stretched(low, high, count, data, random)


def _given_box(bounds: Any, data: Features, random: Random) -> _Draw:
    low, high = _read_bounds(bounds, data)
    return lambda count: low + (high - low) * random.uniform((count, data.n, data.d), low.dtype)


def _read_bounds(bounds: Any, data: Features) -> tuple[Array, Array]:
    form = f"bounds must be (low, high), each a number or one for each of the {data.d} features"
    try:
        low, high = (
            np.broadcast_to(to_host(as_numbers(as_array([end], "bounds"), "bounds"))[0], data.d)
            for end in (bounds if isinstance(bounds, tuple | list) else to_host(bounds))
        )
    except (TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{form}, not {bounds!r}.") from error
    ends = np.array([low, high], float)
    if not np.isfinite(ends).all() or (low > high).any():
        raise ValueError(f"{form}, finite and with low ≤ high, not {bounds!r}.")
    ends = data.coordinates_of(to_device_of(ends[None, ...], data.array))[0, ...]
    xp, (least, most) = namespace(ends), data.extremes()
    low, high = ends[0, :], ends[1, :]
    if bool(xp.any((least > high) | (most < low) | ((low == high) & (least < most)))):
        raise ValueError(f"{form}, but along some feature all of X lies outside {bounds!r}.")
    return low, high


def _principal_axes(data: Features) -> tuple[Array, Array, Array]:
    """The mean (1, d), the axes as rows (r, d), and the standard deviation along each (r,)."""
    if not has_float64(data.array):  # float32 would lose the short axes, and MPS has no solver.
        mean, axes, deviations = _principal_axes(data.moved(Placement()))
        return (
            to_device_of(mean, data.array),
            to_device_of(axes, data.array),
            to_device_of(deviations, data.array),
        )
    xp, mean, degrees = namespace(data.array), data.mean()[0, ...], max(1, data.n - 1)
    if data.n < data.d:
        _, lengths, axes = xp.linalg.svd(
            data.block(slice(None))[0, ...] - mean, full_matrices=False
        )
        return mean, axes, lengths / degrees**0.5
    scatter = sum(matmul(x.mT, x) for x in (block[0, ...] - mean for block in data.each_block()))
    squares, axes = xp.linalg.eigh(scatter)
    return mean, axes.mT, xp.sqrt(at_least(squares, 0.0) / degrees)


def _principal_box(data: Features, random: Random) -> _Draw:
    xp, dtype = namespace(data.array), data.array.dtype
    mean, axes, _ = _principal_axes(data)
    projections = (matmul(block[0, ...] - mean, axes.mT) for block in data.each_block())
    ends = xp.stack([end(x, axis=0) for x in projections for end in (xp.min, xp.max)])
    low, high = xp.min(ends, axis=0), xp.max(ends, axis=0)
    mean, axes = cast(mean, dtype), cast(axes, dtype)
    return lambda count: matmul(_stretched(low, high, count, data, random), axes) + mean


def _gaussian(data: Features, random: Random) -> _Draw:
    dtype = data.array.dtype
    mean, axes, deviations = _principal_axes(data)
    mean, root = cast(mean, dtype), cast(deviations[:, None] * axes, dtype)
    return lambda count: matmul(random.normal((count, data.n, root.shape[0]), dtype), root) + mean


def _own(
    null: Callable[..., Any], data: Features, placement: Placement, random: Random
) -> Callable[[slice], Features]:
    def one() -> Features:
        drawn, _ = read_data(
            null(placement.give(data.as_given()[0, ...]), random.host), "null's result"
        )
        if (drawn.n, drawn.d) != (data.n, data.d):
            raise ValueError(
                f"null returned {drawn.n} objects with {drawn.d} features, but X has {data.n} "
                f"with {data.d}. Return an array of the shape of X."
            )
        return drawn

    # One at a time, since the caller may write the next set into the same array.
    return lambda sets: data.adopted(one() for _ in range(sets.stop - sets.start))
