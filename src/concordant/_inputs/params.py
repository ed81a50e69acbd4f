"""The values of a clusterer's parameter that a procedure tries."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from array_api_compat import is_array_api_obj

from .._backend.placement import to_host


def plain(param: Any) -> Any:
    """A 0-d array or NumPy scalar as a Python value, which prints well and any estimator takes."""
    return to_host(param).item() if is_array_api_obj(param) and param.ndim == 0 else param


def read_params(params: Iterable[Any], name: str = "params") -> list[Any]:
    given: Any = to_host(params).tolist() if is_array_api_obj(params) else params
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(f"{name} must list the values to try, as range(2, 10) does, not {given!r}.")
    values = [plain(param) for param in given]
    if not values:
        raise ValueError(f"{name} is empty. List at least one value to try.")
    for position, param in enumerate(values):
        if not is_array_api_obj(param) and param in values[:position]:
            raise ValueError(f"{name} lists {param!r} twice. Give each value once.")
    return values


def are_numbers(params: Sequence[Any]) -> bool:
    return all(isinstance(param, Real) for param in params)


def along_axis(params: Sequence[Any]) -> np.ndarray:
    """The order of the parameters along a curve: ascending if they are numbers, else as given."""
    return np.argsort(params) if are_numbers(params) else np.arange(len(params))
