"""The values of a clusterer's parameter that a procedure tries."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import filterfalse, islice
from numbers import Real
from typing import Any

import numpy as np
from array_api_compat import is_array_api_obj

from .._backend.placement import to_host

_MOST_PARAMS = 10_000


def plain(param: Any) -> Any:
    """A 0-d array or NumPy scalar as a Python value, which prints well and any estimator takes."""
    return to_host(param).item() if is_array_api_obj(param) and param.ndim == 0 else param


def read_params(params: Iterable[Any], name: str = "params") -> list[Any]:
    given: Any = params
    if is_array_api_obj(params):
        is_long = given.ndim and given.shape[0] > _MOST_PARAMS
        given = to_host(given[: _MOST_PARAMS + 1, ...] if is_long else given).tolist()
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(f"{name} must list the values to try, as range(2, 10) does, not {given!r}.")
    values = [plain(param) for param in islice(given, _MOST_PARAMS + 1)]
    if not values:
        raise ValueError(f"{name} is empty. List at least one value to try.")
    if len(values) > _MOST_PARAMS:
        raise ValueError(f"{name} can list at most {_MOST_PARAMS:,} values. Take a coarser grid.")
    alike: dict[Any, list[Any]] = defaultdict(list)
    for param in filterfalse(is_array_api_obj, values):
        if param in (earlier := alike[_fingerprint(param)]):
            raise ValueError(f"{name} lists {param!r} twice. Give each value once.")
        earlier.append(param)
    return values


def _fingerprint(param: Any) -> Hashable:
    """What equal values share, so that few of them need comparing."""
    if isinstance(param, Mapping):
        return frozenset((key, _fingerprint(value)) for key, value in param.items())
    if isinstance(param, list | tuple):
        return tuple(map(_fingerprint, param))
    return param if isinstance(param, Hashable) else repr(param)


def are_numbers(params: Sequence[Any]) -> bool:
    return all(isinstance(param, Real) for param in params)


def along_axis(params: Sequence[Any]) -> np.ndarray:
    """The order of the parameters along a curve: ascending if they are numbers, else as given."""
    return np.argsort(params) if are_numbers(params) else np.arange(len(params))
