"""The one choice among a primitive's portable twin, its Numba kernel and its Triton kernel.

The twin `name` of `module.py` has its kernels, under that name and with that signature, in
`cpu/module.py` and `cuda/module.py`.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeVar

from array_api_compat import is_cupy_array, is_torch_array

from .placement import Array, on_host

Twin = TypeVar("Twin", bound=Callable[..., Any])

# Elementary steps below which a compiled kernel is not worth loading.
KERNEL_WORK = 2**24
# What loading a kernel takes: the first, which loads Numba too, and any other.
FIRST_LOAD_SECONDS, LOAD_SECONDS = 0.5, 0.01


class Cost(NamedTuple):
    """The steps that a twin spends on an item and on each of its features, and its kernels.

    `triton` names the dtypes that the kernel takes. One that `reorders` adds floats in no fixed
    order, which torch's deterministic mode forbids.

    Where both give the very same result, the route may depend on the past. The twin then runs until
    the `seconds` that it loses on each item would have paid for loading Numba's kernel.
    """

    per_item: float
    per_feature: float
    numba: bool = True
    triton: tuple[str, ...] = ()
    reorders: bool = False
    seconds: float = 0.0


_WORKING = ("float32", "float64")
_FLOATS = ("float16", "bfloat16", *_WORKING)

COSTS = {
    # An item is a label.
    "least_and_greatest": Cost(512, 0, seconds=0.2e-9),
    "encode_integers": Cost(512, 0, seconds=30e-9),
    "tally_pairs": Cost(512, 0, triton=("int16", "int32", "int64"), seconds=1.5e-9),
    # An item is a cell.
    "pairs_of_cells": Cost(512, 0, triton=("int64",), seconds=0.3e-9),
    "add_margins": Cost(512, 0, seconds=0.3e-9),
    # An item is an object.
    "add_rows": Cost(0, 32),
    "sum_deviations": Cost(0, 64, triton=_WORKING, reorders=True),
    "square_residuals": Cost(0, 64, triton=_WORKING),
    "screen_rows": Cost(4096, 128, numba=False, triton=_FLOATS),
    "share_columns": Cost(4096, 128, numba=False, triton=_FLOATS),
    "sum_rows_widely": Cost(0, 8, numba=False, triton=("float32",)),
    # An item is a point and a centre, over a whole run. Sums of float64 in any order would
    # break ties between restarts differently each time, but those of float32 round alike.
    "Runs": Cost(256, 4, triton=("float32",), reorders=True),
    # An item is a pair of objects.
    "Strips": Cost(0, 4, triton=_WORKING),
    "manhattan_columns": Cost(0, 4, triton=_WORKING),
    "rank_balances": Cost(16, 0),
    "merged_gaps": Cost(64, 64),
    "tile_gradients": Cost(0, 2, triton=_WORKING),
    "Tiles": Cost(16, 1 / 8, triton=_WORKING),
    "find_nearest": Cost(32, 1 / 8, triton=("float32",)),
    "Tiler": Cost(16, 1 / 8, numba=False, triton=_WORKING),
}

_seconds_lost = 0.0


def fastest(
    twin: Twin, like: Array, items: float, features: int = 0, variant: tuple[Hashable, ...] = ()
) -> Twin:
    """`twin` or one of its kernels, for a whole pass over so many items held as `like` is.

    `variant` has the settings for which a Triton kernel is compiled, and so proved, anew.
    With no items, it is always the twin.
    """
    cost = COSTS[twin.__name__]
    if items * (cost.per_item + features * cost.per_feature) <= KERNEL_WORK:
        return twin
    if on_host(like):
        return _kernel_of(twin, "cpu") if cost.numba and _has_paid(cost, items) else twin
    if not _suits_triton(cost, like):
        return twin
    from .cuda.proof import proven

    return proven(twin, lambda: _kernel_of(twin, "cuda"), like, variant)


def _has_paid(cost: Cost, items: float) -> bool:
    global _seconds_lost
    _seconds_lost += items * cost.seconds
    price = LOAD_SECONDS if f"{__package__}.cpu.jit" in sys.modules else FIRST_LOAD_SECONDS
    return not (cost.seconds and KERNEL_WORK) or _seconds_lost >= price


@cache
def _kernel_of(twin: Any, package: str) -> Any:
    module = twin.__module__.rpartition(".")[2]
    return getattr(import_module(f"{__package__}.{package}.{module}"), twin.__name__)


def _suits_triton(cost: Cost, like: Array) -> bool:
    if str(like.dtype).removeprefix("torch.") not in cost.triton:
        return False
    if is_cupy_array(like):
        return _has_triton(like.device.id)
    if not (is_torch_array(like) and like.is_cuda) or like.requires_grad:  # None has a gradient.
        return False
    import torch

    is_forbidden = cost.reorders and torch.are_deterministic_algorithms_enabled()
    return not is_forbidden and _has_triton(like.device.index)


@cache
def _has_triton(device: int) -> bool:
    """Whether Triton is installed and supports this card. Whether it works is proved on use."""
    if find_spec("torch") is None or find_spec("triton") is None:
        return False
    import torch

    return torch.cuda.is_available() and torch.cuda.get_device_capability(device) >= (8, 0)
