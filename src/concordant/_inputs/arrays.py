"""From whatever users hold to an array, in its own library."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from contextlib import suppress
from itertools import starmap
from numbers import Real
from typing import Any

import numpy as np
from array_api_compat import is_array_api_obj, is_torch_array

from .._backend.placement import Array, ArrayLike, for_work, namespace, on_host, place

EXACT_FLOATS = 2**53
_UNUSABLE = {
    "dask": "which is lazy. Pass {}.compute()",
    "cudf": "which is no array. Pass {0}.to_cupy(), or {0}.to_pandas() for text",
    "tracer": "which has no values. Call this outside jit, grad and vmap, on their results",
}


def missing_error(name: str, remedy: str = "Remove those objects") -> ValueError:
    return ValueError(
        f"{name} contains NaN, None, infinite or masked values. {remedy}, or give them a value."
    )


def as_array(x: ArrayLike, name: str) -> Array:
    """Arrays pass through. Lists, pandas and polars objects become NumPy, losing no distinction."""
    array = x if type(x) is np.ndarray else _convert(x, name)
    if on_host(array) and array.dtype == object and _is_column_of_vectors(array):
        array = _from_sequence(list(array.flat), name)
    if array.ndim == 0:
        raise TypeError(
            f"{name} must be an array or a list with one entry per object, "
            f"not a single {type(x).__name__}."
        )
    if 0 in array.shape:
        raise ValueError(f"{name} is empty: it has shape {tuple(array.shape)}.")
    if on_host(array) and not array.dtype.isnative:
        return array.astype(array.dtype.newbyteorder())
    return array


def _convert(x: ArrayLike, name: str) -> Array:
    if isinstance(x, np.ndarray):
        if np.ma.is_masked(x) and x.ndim > 1:
            raise missing_error(name)
        if np.ma.is_masked(x):
            return np.where(np.ma.getmaskarray(x), np.array(None), as_objects(np.asarray(x)))
        return np.asarray(x)
    _refuse_unusable(x, name)
    if is_array_api_obj(x):
        return x
    if _has_nulls(x):  # Exported, they would become labels, or round the integers beside them.
        items = x.to_pylist() if offers(x, "to_pylist") else x.to_list()
        return np.fromiter(items, dtype=object, count=len(items))
    if isinstance(x, list | tuple) and x:
        return _from_sequence(x, name)
    array = np.asarray(x)
    # A data frame of nullable or mixed number columns arrives as objects.
    if array.dtype == object and array.ndim == 2 and array.size and _are_numbers(array):
        return _from_sequence(array.tolist(), name)
    return array


def offers(x: ArrayLike, attribute: str) -> bool:
    """Like `hasattr`, but blind to the columns and keys that pandas passes off as attributes."""
    return hasattr(type(x), attribute)


def _refuse_unusable(x: ArrayLike, name: str) -> None:
    if offers(x, "nnz") or (is_torch_array(x) and "sparse" in str(x.layout)):
        raise TypeError(f"{name} is a sparse matrix. Pass it as a dense array.")
    for kind in type(x).__mro__:
        library = kind.__module__.partition(".")[0]
        if remedy := _UNUSABLE.get("tracer" if kind.__name__ == "Tracer" else library):
            raise TypeError(f"{name} is a {type(x).__name__} of {library}, {remedy.format(name)}.")


def _has_nulls(x: ArrayLike) -> bool:
    """Whether this is a column of Arrow or polars that has some."""
    if not offers(x, "null_count") or offers(x, "columns"):
        return False
    return bool(x.null_count() if callable(x.null_count) else x.null_count)


def is_vector(value: Any) -> bool:
    return isinstance(value, list) or (is_array_api_obj(value) and value.ndim > 0)


def _is_column_of_vectors(x: np.ndarray) -> bool:
    return x.ndim > 0 and len(x) == x.size > 0 and is_vector(x.flat[0])


def as_objects(x: np.ndarray) -> np.ndarray:
    """As Python values. Left to NumPy, dates in nanoseconds would become integers."""
    objects = x.astype(object)
    if x.dtype.kind not in "mM" or int not in map(type, objects.flat):
        return objects
    coarse = x.astype(f"{x.dtype.kind}8[us]")
    is_exact = np.array_equal(coarse, x, equal_nan=True)
    return coarse.astype(object) if is_exact else np.fromiter(x.flat, object).reshape(x.shape)


def _are_numbers(array: np.ndarray) -> bool:
    return all(issubclass(kind, Real | np.bool) for kind in set(map(type, array.flat)))


def _from_sequence(items: Sequence[Any], name: str) -> Array:
    first = items[0]
    if isinstance(first, str):
        return np.fromiter(items, dtype=object, count=len(items))
    # Packing is two to four times as fast as NumPy's conversion, and refuses anything odd.
    with suppress(struct.error, TypeError, OverflowError):
        if type(first) is int:
            return np.frombuffer(bytearray(struct.pack(f"{len(items)}q", *items)), np.int64)
        if type(first) is list and first and type(first[0]) is float:
            rows = starmap(struct.Struct(f"{len(first)}d").pack, items)
            return np.frombuffer(bytearray().join(rows)).reshape(len(items), -1)
    try:
        if is_array_api_obj(first) and not on_host(first) and all(x is not None for x in items):
            arrays = [item if is_array_api_obj(item) else np.asarray(item) for item in items]
            placement = place(*arrays)
            arrays = [placement.bring(array) for array in arrays]
            return placement.give(namespace(arrays[0]).stack(arrays))
        array = np.asarray(items)
    except (ValueError, RuntimeError) as error:
        raise ValueError(
            f"{name} has entries of unequal shape or place, so it is not one array. "
            "If they are mini-batches, concatenate them. If they are lists of each cluster's "
            "members, give one label per object instead."
        ) from error
    # NumPy would merge 1 with "1", and large integers with their neighbours.
    rounded = array.dtype.kind == "f" and array.ndim == 1 and np.abs(array).max() >= EXACT_FLOATS
    return np.array(items, dtype=object) if rounded or array.dtype.kind in "US" else array


def kind_of(x: Array) -> str:
    """ "float", "int" (booleans too), "complex", or "other" for strings, dates and objects."""
    if on_host(x):
        return _HOST_KINDS.get(x.dtype.kind, "other")
    xp = namespace(x)
    if xp.isdtype(x.dtype, "real floating"):
        return "float"
    return "complex" if xp.isdtype(x.dtype, "complex floating") else "int"


_HOST_KINDS = {"f": "float", "i": "int", "u": "int", "b": "int", "c": "complex"}


def as_numbers(x: Array, name: str) -> Array:
    """A real array, ready for work. Objects are accepted if they all are numbers."""
    x = for_work(x)
    if kind_of(x) in ("float", "int"):
        return x
    if on_host(x) and x.dtype == object:
        if _are_numbers(x):
            return x.astype(np.float64)
        if any(is_missing(value) for value in x.flat):
            raise missing_error(name)
    raise TypeError(f"{name} must hold real numbers, but its dtype is {x.dtype}.")


def is_missing(value: object) -> bool:
    # pandas.NA has no truth value; NaN and NaT differ from themselves.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)
