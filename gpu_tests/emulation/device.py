"""A pretend device for a CPU build of torch. It refuses what the real one does, and counts costs.

with emulate() as card:
    loss(torch.ones(3, device="cuda")).backward()
    print(card.launches.total(), card.syncs.total(), card.bytes.total(), card.peak)
"""

import copyreg
from contextlib import ExitStack, contextmanager, nullcontext
from threading import local
from types import SimpleNamespace
from unittest.mock import patch

import torch

from . import kernels
from .calls import Calls
from .card import Card, on_card
from .operations import Operations

_this_thread = local()


class Generator(torch.Generator):
    __module__ = "torch"
    device = torch.device("cpu")

    def __new__(cls, device="cpu"):
        (generator := super().__new__(cls)).device = torch.device(device)
        return generator


def _pickled(x):
    """The mark on a storage would not survive."""
    if not on_card(x):
        return x.__reduce_ex__(2)
    return _unpickled, (x.detach().cpu(), x.device)


def _unpickled(x, device):
    return x.to(device)


@contextmanager
def attached(card):
    """Let the calling thread see the device: torch's modes hold for one thread only."""
    _this_thread.operations = operations = Operations(card)
    with Calls(operations), operations:
        yield


@contextmanager
def emulate(kind="cuda", sketches=None):
    """One device of this `kind`: "mps" has no float64. For `sketches`, see `kernels.running`."""
    card, run_backward, from_dlpack = (
        Card(kind),
        torch.autograd._engine_run_backward,
        torch.from_dlpack,
    )

    def backward(*args, **kwargs):
        with Calls(_this_thread.operations):  # Torch leaves the mode before it starts the engine.
            return run_backward(*args, **kwargs)

    def from_cupy(x):
        if min(x.strides, default=0) < 0:
            raise SystemError("At negative strides, torch would abort the process.")
        return card.adopt(from_dlpack(x))

    cuda = {
        "is_available": lambda: kind == "cuda",
        "is_bf16_supported": lambda *_: True,
        "is_current_stream_capturing": lambda: False,
        "get_device_capability": lambda *_: (9, 0),
        "get_device_properties": lambda *_: SimpleNamespace(total_memory=80 * 2**30),
        "device": lambda _: nullcontext(),
        "stream": lambda _: nullcontext(),
        "default_stream": lambda _: None,
        "synchronize": lambda *_: None,
        "set_sync_debug_mode": lambda mode: setattr(card, "sync_mode", mode),
        "memory_allocated": lambda: card.held,
        "max_memory_allocated": lambda: card.peak,
        "reset_peak_memory_stats": card.reset,
    }
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(torch.cuda, **cuda))
        stack.enter_context(patch.multiple(torch, Generator=Generator, from_dlpack=from_cupy))
        stack.enter_context(patch.object(torch.autograd, "_engine_run_backward", backward))
        stack.enter_context(patch.dict(copyreg.dispatch_table, {torch.Tensor: _pickled}))
        stack.enter_context(kernels.running(card, sketches))
        stack.enter_context(attached(card))
        yield card
