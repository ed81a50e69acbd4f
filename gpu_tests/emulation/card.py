"""The pretend device's memory and log.

A tensor on it is a plain CPU tensor whose storage carries a mark, so views, autograd and
`type(x) is Tensor` need no help.
"""

import warnings
import weakref
from collections import Counter

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves


def on_card(x):
    with torch._C.DisableTorchFunction():
        return isinstance(x, Tensor) and not x.is_sparse and hasattr(x.untyped_storage(), "card")


def tensors_in(tree):
    return [x for x in tree_leaves(tree) if isinstance(x, Tensor)]


def bytes_of(x):
    """Broadcast axes are read once."""
    return torch.Size(n for n, step in zip(x.shape, x.stride()) if step).numel() * x.element_size()


class Card:
    """One device. `launches`, `syncs` and `bytes` count its costs by the name of the operation."""

    def __init__(self, kind):
        self.device, self.held = torch.device(kind, 0), 0
        self.sync_mode = "default"
        self.reset()

    def reset(self):
        self.launches, self.syncs, self.bytes = Counter(), Counter(), Counter()
        self.peak = self.held

    def adopt(self, x):
        if not hasattr(storage := x.untyped_storage(), "card"):
            storage.card, size = True, storage.nbytes()
            self.held += size
            self.peak = max(self.peak, self.held)
            weakref.finalize(storage, lambda: setattr(self, "held", self.held - size))
        return x

    def log(self, op, launches, syncs, moved):
        self.launches[op] += launches
        self.syncs[op] += syncs
        self.bytes[op] += moved
        for _ in range(syncs if self.sync_mode != "default" else 0):
            if self.sync_mode == "error":
                raise RuntimeError("called a synchronizing CUDA operation")
            warnings.warn("called a synchronizing CUDA operation", stacklevel=2)

    def refuse_float64(self, tensors):
        if self.device.type == "mps" and any(x.dtype == torch.float64 for x in tensors):
            raise TypeError("The MPS framework doesn't support float64.")
