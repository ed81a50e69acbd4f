"""Answers Python's questions about where a tensor is, and moves tensors to and from the device."""

from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._pytree import tree_leaves

from .card import bytes_of, on_card

FROM_DATA = {"tensor", "as_tensor", "asarray", "new_tensor"}


class Move(torch.autograd.Function):
    """A copy between the host and the device, whose gradient takes the way back."""

    @staticmethod
    def forward(ctx, x, operations, blocking):
        ctx.operations, card, arriving = operations, operations.card, not on_card(x)
        with torch._C.DisableTorchFunction(), patch.object(operations, "target", arriving):
            card.refuse_float64([x])
            moved = x.to(copy=True)
            card.adopt(moved if arriving else x)
            card.log("upload" if arriving else "download", 1, int(blocking), bytes_of(x))
        return moved

    @staticmethod
    def backward(ctx, gradient):
        return Move.apply(gradient, ctx.operations, True), None, None


class Calls(TorchFunctionMode):
    def __init__(self, operations):
        super().__init__()
        self.card, self.operations = operations.card, operations

    def __torch_function__(self, func, types, args=(), kwargs=None):
        card, kwargs, name = self.card, dict(kwargs or {}), func.__name__
        here = bool(args) and on_card(args[0])
        if name == "__get__":
            facts = {"device": card.device, "is_cpu": False, f"is_{card.device.type}": True}
            field = getattr(func.__self__, "__name__", "")
            return facts[field] if here and field in facts else func(*args)
        if here and name == "get_device":
            return card.device.index
        if name in ("to", "cpu", "cuda"):
            return self._to(*args, **kwargs) if name == "to" else self._to(args[0], name)
        if here and name in ("numpy", "__array__", "tolist", "__repr__", "__dlpack__"):
            if name not in ("tolist", "__repr__") and not kwargs.get("force"):
                raise TypeError(f"can't convert {card.device} device type tensor to numpy.")
            return func(Move.apply(args[0].detach(), self.operations, True), *args[1:], **kwargs)
        if here and name == "__deepcopy__":
            return args[0].detach().clone().requires_grad_(args[0].requires_grad)
        if name in ("device", "_parse_to"):
            return func(*args, **kwargs)
        asked = kwargs.get("device")
        if asked is None and func in _device._device_constructors():
            asked = _device.CURRENT_DEVICE  # That of `torch.set_default_device`.
        target = None if asked is None else self._is_card(asked)
        kwargs |= {"device": "cpu"} if target else {}
        if name in FROM_DATA:
            with patch.object(self.operations, "near", False):
                made = func(*args, **kwargs)
            return self._to(made, card.device if (here if target is None else target) else "cpu")
        near = any(map(on_card, tree_leaves((args, kwargs))))
        if (generator := kwargs.get("generator")) is not None:
            kind = card.device.type if (near if target is None else target) else "cpu"
            if generator.device.type != kind:
                raise RuntimeError(f"Expected a '{kind}' device type for generator")
        if near and name in ("matmul", "bmm", "linear") and torch.is_autocast_enabled("cuda"):
            half = torch.get_autocast_dtype("cuda")
            args = [x.to(half) if x is not None and x.dtype == torch.float32 else x for x in args]
        state = self.operations
        before, state.near, state.target = (state.near, state.target), near, target
        try:
            return func(*args, **kwargs)
        finally:
            state.near, state.target = before

    def _is_card(self, device):
        return isinstance(device, int) or torch.device(device).type == self.card.device.type

    def _to(self, x, *args, copy=False, **kwargs):
        like = args[0] if args and isinstance(args[0], Tensor) else None
        args = (self.card.device, *args[1:]) if on_card(like) else args
        device, dtype, non_blocking, layout = torch._C._nn._parse_to(*args, **kwargs)
        options = {"dtype": dtype if like is None else like.dtype, "memory_format": layout}
        if device is None or self._is_card(device) == on_card(x):
            return x.to(device if str(device) == "meta" else None, copy=copy, **options)
        return Move.apply(x.to(**options), self.operations, not non_blocking)
