"""The one way in which Triton kernels are started."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from array_api_compat import is_cupy_array

from ..placement import cupy_as_tensor


def launch(kernel: Any, programs: int, *arguments: Any, **settings: Any) -> None:
    """Queue a kernel on the device and the stream of its first argument's library."""
    first = arguments[0]
    if isinstance(first, torch.Tensor):
        return start(kernel, programs, arguments, settings)
    import cupy

    stream = _as_torch_stream(cupy.cuda.get_current_stream().ptr, first.device.id)
    with torch.cuda.stream(stream):
        tensors = [cupy_as_tensor(x) if is_cupy_array(x) else x for x in arguments]
        return start(kernel, programs, tensors, settings)


def start(kernel: Any, programs: int, arguments: Sequence[Any], settings: dict[str, Any]) -> None:
    with torch.cuda.device(arguments[0].get_device()):
        kernel[(programs,)](*arguments, enable_fp_fusion=True, **settings)


def _as_torch_stream(pointer: int, device: int) -> Any:
    # Given the null stream, `ExternalStream` would make a new one.
    return (
        torch.cuda.ExternalStream(pointer, device) if pointer else torch.cuda.default_stream(device)
    )


def tiles_in(length: int, side: int) -> int:
    return -(-length // side)
