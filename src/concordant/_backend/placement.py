"""Where arrays live, where the work runs, and the way back to the caller's library."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from array_api_compat import array_namespace, is_cupy_array, is_jax_array, is_torch_array

Array: TypeAlias = Any
"""An array of any library that follows the Array API standard."""

ArrayLike: TypeAlias = Any
"""An array, a list, or a pandas or polars object."""

_NUMPY = (np.ndarray, np.generic)
# NumPy 2 is standard enough as it is, and its wrapper costs as much to import as it does.
_NAMESPACES: dict[type, Any] = {np.ndarray: np}
_DTYPES: dict[tuple[str, str], dict[str, Any]] = {}


def namespace(x: Array) -> Any:
    # Remembered by type, because the lookup takes as long as launching a kernel.
    if (xp := _NAMESPACES.get(type(x))) is None:
        xp = _NAMESPACES[type(x)] = np if on_host(x) else array_namespace(x)
    return xp


def on_host(x: Array) -> bool:
    return isinstance(x, _NUMPY)


def _dtypes(xp: Any, device: Any) -> dict[str, Any]:
    key = xp.__name__, str(device)
    if "jax" in xp.__name__ or key not in _DTYPES:  # JAX's depend on a switch.
        _DTYPES[key] = xp.__array_namespace_info__().dtypes(device=device)
    return _DTYPES[key]


def wide(like: Array) -> Any:
    """The widest float of the device that holds `like`."""
    xp = namespace(like)
    if xp is np or like.dtype == xp.float64:
        return xp.float64
    return _dtypes(xp, like.device).get("float64", xp.float32)


def has_float64(like: Array) -> bool:
    return bool(wide(like) != namespace(like).float32)


def working(like: Array) -> Any:
    """The float that distances are taken in: the input's own, and at least float32."""
    xp = namespace(like)
    narrow = xp.isdtype(like.dtype, "real floating") and xp.finfo(like.dtype).bits <= 32
    return xp.float32 if narrow else wide(like)


def widen(x: Array) -> Array:
    if isinstance(x, _NUMPY):
        return x.astype(np.float64, copy=False) if x.ndim else np.float64(x)
    return x if x.dtype == (dtype := wide(x)) else namespace(x).astype(x, dtype)


def to_host(x: Array) -> np.ndarray:
    if on_host(x):
        return np.asarray(x)
    if is_torch_array(x):
        # NumPy has neither bfloat16 nor the 8-bit floats.
        narrow = x.is_floating_point() and x.element_size() < 4
        return (x.float() if narrow else x).numpy(force=True)
    if is_cupy_array(x):
        return x.get()
    if is_jax_array(x):
        return np.asarray(x.astype("float32") if x.dtype.name == "bfloat16" else x)
    return np.from_dlpack(x, device="cpu")


def cupy_as_tensor(x: Array) -> Array:
    """A torch tensor over a CuPy array's memory."""
    import torch

    # DLPack would hand over negative strides, at which torch aborts the process.
    return torch.from_dlpack(x.copy() if min(x.strides, default=0) < 0 else x)


def _to_device(x: np.ndarray, xp: Any, device: Any) -> Array:
    # torch warns about read-only memory and refuses negative strides.
    if not (x.flags.c_contiguous and x.flags.writeable and min(x.strides, default=0) >= 0):
        x = x.copy()
    dtypes = _dtypes(xp, device)
    if x.dtype == np.float16 or (x.dtype == np.float64 and "float64" not in dtypes):
        x = x.astype(np.float32)
    if x.dtype == np.int64 and "int64" not in dtypes:
        narrow = x.astype(np.int32)
        return xp.asarray(narrow, device=device) if np.array_equal(narrow, x) else x
    if getattr(device, "type", None) == "cuda":
        return moved_tensor(xp.asarray(x, device="cpu"), device)
    return xp.asarray(x, device=device)


def moved_tensor(x: Array, device: Any) -> Array:
    """A torch tensor on `device`. The way from the host to a CUDA device does not wait for it."""
    if not (x.is_cpu and device.type == "cuda"):
        return x.to(device)
    # CUDA stages pageable memory before this returns. Pinned memory it would read later, when the
    # caller may have written to it again.
    return (x.clone() if x.is_pinned() else x).to(device, non_blocking=True)


def to_device_of(x: Array, like: Array) -> Array:
    """Move host data to the device that holds `like`."""
    if on_host(like):
        return to_host(x)
    return _to_device(np.asarray(x), namespace(like), like.device) if on_host(x) else x


def runs_through_numpy(x: Array) -> bool:
    """Whether NumPy can view `x` for free, or its device lacks the integers that counting needs."""
    if is_torch_array(x):
        return bool(x.is_cpu)
    if is_jax_array(x) and all(device.platform == "cpu" for device in x.devices()):
        return True
    return "int64" not in _dtypes(namespace(x), x.device)


def for_work(x: Array) -> Array:
    """`x` as the computation sees it: without a gradient graph, and in NumPy where that is free."""
    if on_host(x):
        return x
    if runs_through_numpy(x):
        return to_host(x)
    if is_cupy_array(x) and x.device.id != namespace(x).cuda.runtime.getDevice():
        raise ValueError(
            f"The CuPy array is on GPU {x.device.id}, which is not CuPy's current device. "
            "Make the call inside `with array.device:`."
        )
    return detached(x)


def detached(x: Array) -> Array:
    return x.detach() if is_torch_array(x) else x


class Placement(NamedTuple):
    """The caller's library and device, as an empty array of theirs; None for NumPy."""

    home: Array = None

    def bring(self, x: Array) -> Array:
        """Move an array to where the work runs."""
        if self.home is None or runs_through_numpy(self.home):
            return to_host(x)
        return to_device_of(for_work(x), self.home)

    def give(self, x: Array) -> Array:
        """Hand a result back in the caller's library. Labels that are not numbers stay NumPy."""
        if self.home is None:
            x = x if on_host(x) else to_host(x)
            return x[()] if x.ndim == 0 else x
        if on_host(x) and x.dtype.kind not in "biuf":
            return x
        return to_device_of(x, self.home)


def place(*arrays: Array) -> Placement:
    """Choose the device for a call: the one accelerator among its arrays, or else the host."""
    foreign = [x for x in arrays if not on_host(x)]
    if not foreign:
        return Placement()
    resident = [x for x in foreign if not runs_through_numpy(x)]
    first = (resident or foreign)[0]
    xp = namespace(first)
    for x in resident[1:]:
        if namespace(x) is not xp or x.device != first.device:
            raise ValueError(
                f"The arrays are on different devices: a {type(first).__name__} on {first.device} "
                f"and a {type(x).__name__} on {x.device}. Move one of them to the other's device."
            )
    device = min(first.devices(), key=str) if is_jax_array(first) else first.device
    return Placement(xp.empty(0, dtype=xp.int32, device=device))
