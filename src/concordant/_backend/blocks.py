"""Cutting work into blocks that fit the memory budget."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence

from array_api_compat import is_cupy_array, is_torch_array

from .ops import full
from .placement import Array, on_host
from .threads import Item, Outcome, split, thread_count, thread_map

# Elements in one temporary. The host wants them in cache; a device wants few launches.
HOST_BLOCK = 2**17
DEVICE_BLOCK = 2**25
# Elements in one batch of labelings, permutations or data sets on the host.
HOST_BATCH = 2**21
# On the host, this many strips keep the threads busy between two looks at the progress bar.
_STRIPS_PER_STEP = 32


def block_size(like: Array) -> int:
    return HOST_BLOCK if on_host(like) else DEVICE_BLOCK


def _slices(length: int, per_item: int, budget: int) -> list[slice]:
    items = max(1, budget // max(1, per_item))
    return [slice(0, length)] if items >= length else split(length, math.ceil(length / items))


def blocks(length: int, per_item: int, like: Array) -> list[slice]:
    """Slices of an axis whose items each need `per_item` elements of a temporary."""
    return _slices(length, per_item, block_size(like))


def batches(length: int, per_item: int, like: Array) -> list[slice]:
    """Like `blocks`, for an outer loop whose body sizes its own blocks."""
    return _slices(length, per_item, HOST_BATCH if on_host(like) else DEVICE_BLOCK)


def set_batches(length: int, per_item: int, like: Array) -> list[slice]:
    """Like `batches`, for data sets of which no temporary but one working copy is as large."""
    return _slices(length, per_item, HOST_BATCH if on_host(like) else 4 * DEVICE_BLOCK)


def map_blocks(
    work: Callable[[Item], Outcome], items: Sequence[Item], like: Array
) -> list[Outcome]:
    """Run independent blocks: on threads for NumPy, and in turn on a device."""
    return thread_map(work, items) if on_host(like) else [work(item) for item in items]


def steps_of(strips: Sequence[Item], like: Array) -> list[Sequence[Item]]:
    """Runs of strips, after each of which progress is shown."""
    size = _STRIPS_PER_STEP if on_host(like) else 1
    return [strips[part] for part in _slices(len(strips), 1, size)]


def _capacity(like: Array) -> float:
    if is_torch_array(like) and like.is_cuda:
        import torch

        return float(torch.cuda.get_device_properties(like.device).total_memory)
    if is_cupy_array(like):
        return float(like.device.mem_info[1])
    if hasattr(os, "sysconf"):
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return math.inf  # Windows does not overcommit, so the allocation itself fails at once.


def require_room(shape: Sequence[int], item_bytes: int, like: Array, remedy: str) -> None:
    """Refuse a dense result that the device could never hold."""
    needed = math.prod(shape) * item_bytes
    if needed > 2**26 and needed > (capacity := _capacity(like)):
        raise ValueError(
            f"A dense array of shape {tuple(shape)} needs {needed / 2**30:,.1f} GiB, but the "
            f"device has {capacity / 2**30:,.1f} GiB of memory. {remedy}"
        )


def sum_blocks(
    work: Callable[[slice], Array], parts: Sequence[slice], shape: tuple[int, ...], like: Array
) -> Array:
    """Add up `work(part)` in the widest float, holding few of the results at a time."""

    def run(share: slice) -> Array:
        running = full(shape, 0, like)
        for part in parts[share]:
            running += work(part)
        return running

    room = 4 * HOST_BATCH // max(1, math.prod(shape))
    shares = split(len(parts), min(room, thread_count()) if on_host(like) and len(parts) > 1 else 1)
    first, *others = map_blocks(run, shares, like)
    return sum(others, first)
