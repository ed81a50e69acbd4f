"""Data sets without clusters, shaped like the user's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from .._backend.ops import cast, matmul, ratio
from .._backend.placement import Array, ArrayLike, Placement, namespace, to_device_of, to_host
from .._backend.random import Random
from .._core.features import Features
from .._core.options import check_choice
from .._inputs.arrays import as_array, as_numbers
from .._inputs.data import read_data
from .axes import principal_axes
from .unimodal import UNIMODAL, Draw

Null: TypeAlias = (
    Literal["unimodal", "box", "pca", "gaussian"] | Callable[[Any, np.random.Generator], Any]
)
Bounds: TypeAlias = tuple[ArrayLike, ArrayLike] | None
Sampler: TypeAlias = Callable[[slice], Features]
"""Draws a data set for each number in a slice."""

MOST_NULL_SETS = 1_000_000


def null_samplers(
    null: Null | None,
    default: Null,
    bounds: Bounds,
    data: Features,
    placement: Placement,
    random: Random,
) -> list[Sampler]:
    """One for each kind of set that the null allows. The data have to stand out from all kinds."""
    if null is None:
        null = default if bounds is None else "box"
    if not callable(null):
        check_choice("null", null, _KINDS)
    if bounds is not None and null != "box":
        raise ValueError('bounds apply to null="box" only. Leave out one of the two.')
    if callable(null):
        return [_own(null, data, placement, random)]
    if data.is_sparse:
        raise TypeError(
            f"X is sparse, but null={null!r} draws dense data. Reduce X first, as "
            "sklearn.decomposition.TruncatedSVD does, or pass null=, a function (X, rng) that "
            "draws a sparse matrix."
        )

    def sampler(draw: Draw) -> Sampler:
        return lambda sets: data.holding(draw(sets.stop - sets.start))

    if bounds is not None:
        return [sampler(_given_box(bounds, data, random))]
    return [sampler(kind(data, random)) for kind in _KINDS[null]]


def _stretched(low: Array, high: Array, count: int, data: Features, random: Random) -> Array:
    """Uniform sets that touch every side of a box, as the data that gave the box do."""
    xp, dtype = namespace(low), data.array.dtype
    points = random.uniform((count, data.n, low.shape[0]), dtype)
    points -= xp.min(points, axis=1, keepdims=True)
    points *= ratio(cast(high - low, dtype), xp.max(points, axis=1, keepdims=True), 0.0)
    points += cast(low, dtype)
    return points


def _box(data: Features, random: Random) -> Draw:
    low, high = (end[0, 0, :] for end in data.extremes())
    return lambda count: _stretched(low, high, count, data, random)


def _given_box(bounds: Any, data: Features, random: Random) -> Draw:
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


def _principal_box(data: Features, random: Random) -> Draw:
    xp, dtype = namespace(data.array), data.array.dtype
    mean, axes, _ = principal_axes(data)
    centred = (cast(block[0, ...] - mean, axes.dtype) for block in data.each_block())
    projections = (matmul(block, axes.mT) for block in centred)
    ends = xp.stack([end(x, axis=0) for x in projections for end in (xp.min, xp.max)])
    low, high = xp.min(ends, axis=0), xp.max(ends, axis=0)
    mean, axes = cast(mean, dtype), cast(axes, dtype)
    return lambda count: matmul(_stretched(low, high, count, data, random), axes) + mean


def _gaussian(data: Features, random: Random) -> Draw:
    dtype, axes = data.array.dtype, principal_axes(data)
    mean, root = cast(axes.mean, dtype), cast(axes.root(), dtype)
    return lambda count: matmul(random.normal((count, data.n, root.shape[0]), dtype), root) + mean


_KINDS: dict[str, Sequence[Callable[[Features, Random], Draw]]] = {
    "unimodal": UNIMODAL,
    "box": [_box],
    "pca": [_principal_box],
    "gaussian": [_gaussian],
}


def _own(null: Callable[..., Any], data: Features, placement: Placement, random: Random) -> Sampler:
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
