"""Labels that are Python objects: which are equal, which are missing, and which are no labels."""

from __future__ import annotations

import math
from collections.abc import Iterable
from datetime import date, timedelta
from numbers import Real
from typing import Any

import numpy as np
from array_api_compat import is_array_api_obj

from .._backend.placement import to_host
from .arrays import as_objects, is_missing, is_vector, missing_error

MISSING = -1


def fraction_error(name: str) -> ValueError:
    return ValueError(
        f"{name} holds fractional numbers, which are not labels. Pass whole numbers, or "
        "memberships with one column per cluster (for one probability p, the columns 1 - p and p)."
    )


def plain_label(value: Any) -> Any:
    """A 0-d array by its value, and a date or duration of any library as NumPy's."""
    if is_array_api_obj(value) and value.ndim == 0 and not isinstance(value, np.generic):
        return to_host(value)[()]
    if isinstance(value, date | timedelta) and getattr(value, "tzinfo", None) is None:
        if hasattr(value, "to_numpy"):  # pandas keeps nanoseconds.
            return value.to_numpy()
        return np.datetime64(value) if isinstance(value, date) else np.timedelta64(value)
    return value


def encode_objects(x: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct labels, and each entry's place among them, or `MISSING`."""
    items = x.ravel().tolist()
    try:
        distinct = list(dict.fromkeys(items))
    except TypeError:
        items = [_checked(item, name) for item in items]
        distinct = list(dict.fromkeys(items))
    is_text = all(type(value) is str for value in distinct)
    labels = distinct if is_text else [_checked(value, name) for value in distinct]
    known = labels if is_text else [x for x in dict.fromkeys(labels) if x is not None]
    if {type(label) for label in known} in ({np.datetime64}, {np.timedelta64}):
        values = np.unique(np.array(known))
        place_of = dict(zip(known, np.searchsorted(values, np.array(known)).tolist()))
    else:
        values = _sorted_labels(known)
        place_of = dict(zip(values.tolist(), range(len(known))))
    if not is_text:
        place_of = {value: place_of.get(label, MISSING) for value, label in zip(distinct, labels)}
    codes = np.fromiter(map(place_of.__getitem__, items), np.int64, len(items))
    return values if x.dtype == object else values.astype(x.dtype), codes.reshape(x.shape)


def _checked(value: Any, name: str) -> Any:
    """A label in its plain form, or None if it is missing."""
    if isinstance(value, set | frozenset):
        raise TypeError(
            f"{name} holds sets, which are probably each cluster's members. Give one label per "
            f"object: labels = {{x: c for c, members in enumerate({name}) for x in members}}, and "
            "then [labels[x] for x in objects], with the objects in one order for both sides."
        )
    value = plain_label(value)
    if type(value).__hash__ is None or is_vector(value):
        raise TypeError(f"{name} holds values that cannot be labels: a {type(value).__name__}.")
    if is_missing(value):
        return None
    if isinstance(value, Real) and not isinstance(value, np.timedelta64):
        if value in (math.inf, -math.inf):
            raise missing_error(name)
        if value % 1:
            raise fraction_error(name)
    return value


def _sorted_labels(distinct: list[object]) -> np.ndarray:
    """Distinct Python values as a sorted object array; by type first, if their types differ."""
    try:
        ordered = sorted(distinct)  # type: ignore[type-var]
    except TypeError:
        ordered = sorted(distinct, key=lambda value: (type(value).__name__, repr(value)))
    return np.fromiter(ordered, dtype=object, count=len(ordered))


def read_labels(given: Any, name: str) -> list[Any]:
    """The labels that an option names: none, one or several."""
    if given is None:
        return []
    if is_array_api_obj(given):
        given = as_objects(np.asarray(to_host(given))).ravel()
    is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    labels = [_checked(label, name) for label in (given if is_several else [given])]
    if any(label is None for label in labels):
        raise ValueError(f'{name} takes labels. To leave out missing ones, set noise="drop".')
    return labels
