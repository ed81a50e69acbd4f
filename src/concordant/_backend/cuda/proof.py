"""A Triton kernel is trusted once it has matched its twin on a tiny input, in this process.

Whether Triton works depends on a C compiler, Python's headers, the driver and the card. Trying it
is the only test that covers them all.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ..placement import Array, namespace, to_host, working
from .trials import TRIALS, Inputs

_VERDICTS: dict[Any, Any] = {}
_ROUNDINGS = 100
_has_warned = False


def proven(twin: Any, load: Callable[[], Any], like: Array, variant: tuple[Hashable, ...]) -> Any:
    """The kernel that `load` gives, if it works on arrays such as `like`, and otherwise `twin`."""
    key = twin, type(like), str(like.device), like.dtype, variant
    if key not in _VERDICTS:
        try:
            check(twin, kernel := load(), like, variant)
        except Exception as error:  # Compilers and drivers raise whatever they like.
            _warn_once(twin.__name__, error)
            kernel = twin
        _VERDICTS[key] = kernel
    return _VERDICTS[key]


def check(twin: Any, kernel: Any, like: Array, variant: tuple[Hashable, ...]) -> None:
    """Raise unless `kernel` builds, launches and agrees with `twin`."""
    trial = TRIALS[twin.__name__]
    tolerance = _ROUNDINGS * float(namespace(like).finfo(working(like)).eps)
    found, expected = (trial(run, Inputs(like), *variant) for run in (kernel, twin))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(to_host(ours), to_host(theirs), tolerance, tolerance)


def _warn_once(name: str, error: Exception) -> None:
    global _has_warned
    if not _has_warned:
        cause = " ".join(str(error).split())[:300]
        warnings.warn(
            f"concordant's Triton kernel for {name} failed its trial, so slower code with the same "
            "results runs in place of any kernel that does. Triton needs a C compiler, Python.h "
            f"and libcuda. The cause: {type(error).__name__}: {cause}",
            RuntimeWarning,
            stacklevel=2,
        )
        _has_warned = True
