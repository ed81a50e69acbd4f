"""The one way in which CPU kernels are compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba

_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        # Numba refuses to cache when both the install and the home directory are read-only.
        return numba.njit(**_OPTIONS)(function)
