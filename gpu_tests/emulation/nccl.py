"""A process group of threads, which takes only what NCCL takes."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Barrier, local
from unittest.mock import patch

import torch
import torch.distributed as dist

# The keys of `ncclDataType` in torch's NCCL backend, without the 8-bit floats.
DTYPES = {torch.bool, torch.int8, torch.uint8, torch.int32, torch.int64}
DTYPES |= {torch.float16, torch.bfloat16, torch.float32, torch.float64}
_REDUCTIONS = {dist.ReduceOp.SUM: "sum", dist.ReduceOp.MIN: "amin", dist.ReduceOp.MAX: "amax"}


def check(tensor):
    if not tensor.is_cuda:
        raise RuntimeError("No backend type associated with device type cpu")
    if tensor.dtype not in DTYPES:
        raise TypeError(f"Input tensor data type is not supported for NCCL: {tensor.dtype}")
    if not tensor.is_contiguous():
        raise ValueError("Tensors must be contiguous")


def on_ranks(work, count, in_thread=nullcontext, accept=check):
    """`work(rank)` on each of `count` ranks. `accept` sees every tensor that is sent."""
    this, slots, barrier = local(), [None] * count, Barrier(count, timeout=120)

    def exchanged(value):
        slots[this.rank] = value
        barrier.wait()
        values = list(slots)
        barrier.wait()
        return values

    def of_all(tensor):
        accept(tensor)
        tensors = exchanged(tensor.clone())
        if len({(x.shape, x.dtype) for x in tensors}) > 1:
            raise RuntimeError("NCCL would hang or mix up bytes: the ranks' tensors differ.")
        return tensors

    def all_reduce(tensor, op, group):
        tensor.copy_(getattr(torch, _REDUCTIONS[op])(torch.stack(of_all(tensor)), 0))

    def all_gather_object(values, value, group):
        values[:] = exchanged(value)

    def run(rank):
        this.rank = rank
        try:
            with in_thread():
                return work(rank)
        except BaseException:
            barrier.abort()
            raise

    group = {
        "is_initialized": lambda: True,
        "get_rank": lambda group=None: this.rank,
        "get_world_size": lambda group=None: count,
        "get_backend_config": lambda group=None: "cuda:nccl",
        "all_reduce": all_reduce,
        "all_gather_object": all_gather_object,
        "broadcast": lambda tensor, group, group_src: tensor.copy_(of_all(tensor)[group_src]),
    }
    with patch.multiple(dist, **group), ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))
