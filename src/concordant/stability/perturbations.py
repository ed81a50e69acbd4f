"""Perturbed copies of a data set."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._backend.ops import arange, as_int, cast, lookup
from .._backend.placement import Array, ArrayLike, Placement, namespace, to_device_of, to_host
from .._backend.random import Random
from .._core.features import Features
from .._core.options import check_choice, check_number
from .._inputs.arrays import as_array, as_numbers
from .._inputs.data import read_data, read_objects
from ..significance.axes import squares_about

Perturb: TypeAlias = Literal["subsample", "noise"] | Callable[[Any, np.random.Generator], Any]

_FRACTION = 0.5
# The default noise, as a share of each feature's standard deviation.
_RELATIVE_NOISE = 0.1


class Copies(NamedTuple):
    """A batch of copies. Object i, if `held` (C, n), is row `rows[c, i]` of copy c.

    Both are None if the copies hold every object, in order.
    """

    features: Features
    rows: Array = None
    held: Array = None


class Perturbation(NamedTuple):
    """`draw(count)` makes copies of up to `n` objects; only one at a time, unless `batched`."""

    draw: Callable[[int], Copies]
    n: int
    batched: bool = True


def read_perturbation(
    perturb: Perturb,
    fraction: float | None,
    noise_std: ArrayLike,
    data: Features,
    placement: Placement,
    random: Random,
) -> Perturbation:
    if not callable(perturb):
        check_choice("perturb", perturb, ("subsample", "noise"))
    for name, size, owner in ("fraction", fraction, "subsample"), ("noise_std", noise_std, "noise"):
        if size is not None and perturb != owner:
            raise ValueError(f'{name} applies to perturb="{owner}" only. Pass that, or omit it.')
    if callable(perturb):
        return Perturbation(lambda _: _own(perturb, data, placement, random), data.n, False)
    if perturb == "noise":
        if data.is_sparse:
            raise TypeError('X is sparse, and noise would make it dense. Pass perturb="subsample".')
        return _noise(_deviations(noise_std, data), data, random)
    return _subsample(_FRACTION if fraction is None else fraction, data, random)


def _subsample(fraction: float, data: Features, random: Random) -> Perturbation:
    if not 0 < check_number("fraction", fraction) <= 1:
        raise ValueError(f"fraction must be above 0 and at most 1, not {fraction}.")
    if (size := round(fraction * data.n)) < 2:
        raise ValueError(
            f"fraction={fraction} of {data.n} objects leaves fewer than two. Raise it, or pass "
            "more data."
        )

    def draw(count: int) -> Copies:
        xp, ranks = namespace(data.array), as_int(random.permutations(count, data.n))
        objects = as_int(xp.argsort(ranks, axis=1, stable=False))[:, :size]
        features, held = data.samples(objects), ranks < size
        return Copies(features, xp.where(held, ranks, 0), held)

    return Perturbation(draw, size)


def _deviations(noise_std: ArrayLike, data: Features) -> Array:
    """The standard deviation of the noise along each feature, in the data's working unit."""
    xp = namespace(data.array)
    if noise_std is None:
        return _RELATIVE_NOISE * xp.sqrt(squares_about(data.mean(), data) / data.n)
    given = to_host(as_numbers(as_array([noise_std], "noise_std"), "noise_std"))[0]
    if given.shape not in ((), (data.d,)) or not (np.isfinite(given) & (given >= 0)).all():
        raise ValueError(
            f"noise_std must be a number, or one for each of the {data.d} features, finite and "
            f"not negative, not {noise_std!r}."
        )
    return to_device_of(np.full(data.d, given, float) / data.unit, data.array)


def _noise(deviations: Array, data: Features, random: Random) -> Perturbation:
    def draw(count: int) -> Copies:
        values = random.normal((count, data.n, data.d), data.array.dtype)
        values *= cast(deviations, values.dtype)
        values += data.dense()
        return Copies(data.holding(values))

    return Perturbation(draw, data.n)


def _own(
    perturb: Callable[..., Any], data: Features, placement: Placement, random: Random
) -> Copies:
    answer = perturb(placement.give(data.as_given()[0, ...]), random.host)
    copy, objects = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)
    features = read_data(copy, "perturb's result")[0].moved(placement)
    if objects is not None:
        objects = read_objects(objects, "perturb's indices", data.n, placement)
    if features.n != (expected := data.n if objects is None else objects.shape[0]):
        raise ValueError(
            f"perturb returned {features.n} rows for {expected} objects. Return a row for every "
            "object of X, in order, or a tuple of the rows and their objects' indices in X."
        )
    if objects is None:
        return Copies(features)
    # Of the rows of an object that was drawn several times, the first speaks for it.
    xp, everyone = namespace(objects), arange(data.n, objects)
    order = as_int(xp.argsort(objects))
    places = as_int(xp.searchsorted(lookup(objects, order), everyone))
    rows = lookup(order, places % features.n)
    return Copies(features, rows[None, :], (lookup(objects, rows) == everyone)[None, :])
