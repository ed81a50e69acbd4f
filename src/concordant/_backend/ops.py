"""Small array operations, on any backend."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from array_api_compat import is_jax_array, is_torch_array

from .placement import Array, namespace, on_host, to_host, wide, widen


def ratio(numerator: Array, denominator: Array, if_empty: Array | float) -> Array:
    """Divide, giving `if_empty` where the denominator is 0."""
    xp = namespace(denominator)
    if xp is np and denominator.size == 1 and denominator:
        return numerator / denominator
    empty = denominator == 0
    return xp.where(empty, if_empty, numerator / xp.where(empty, 1.0, denominator))


def as_scalars(arrays: Sequence[Array]) -> Sequence[Array]:
    """NumPy's scalars in place of batches of one: arithmetic on them is ten times as fast."""
    return [x[0] for x in arrays] if on_host(arrays[0]) and arrays[0].shape == (1,) else arrays


def as_batch(x: Array) -> Array:
    return x if x.ndim else x[None]


def at_least(x: Array, floor: float) -> Array:
    # The wrapper of CuPy's `clip` synchronises, and torch's `maximum` takes no scalar.
    return x.clamp(min=floor) if is_torch_array(x) else namespace(x).maximum(x, floor)


def arange(stop: int, like: Array, dtype: Any = None) -> Array:
    xp = namespace(like)
    return xp.arange(stop, dtype=xp.int64 if dtype is None else dtype, device=like.device)


def full(shape: tuple[int, ...], value: float, like: Array, dtype: Any = None) -> Array:
    """A constant array on the device of `like`, by default of its widest float."""
    dtype = wide(like) if dtype is None else dtype
    return namespace(like).full(shape, value, dtype=dtype, device=like.device)


def cast(x: Array, dtype: Any) -> Array:
    return x if x.dtype == dtype else namespace(x).astype(x, dtype)


def reshape(x: Array, shape: tuple[int, ...]) -> Array:
    # On small inputs, NumPy's functions cost several times what its methods do.
    return x.reshape(shape) if on_host(x) else namespace(x).reshape(x, shape)


def sum_along(x: Array, axis: int) -> Array:
    return np.add.reduce(x, axis) if on_host(x) else namespace(x).sum(x, axis=axis)


def as_int(x: Array) -> Array:
    return cast(x, namespace(x).int64)


def epsilon(x: Array) -> float:
    return float(namespace(x).finfo(x.dtype).eps)


def total(x: Array) -> Array:
    """Sum all but the batch axis, in the widest float."""
    xp = namespace(x)
    return xp.sum(xp.reshape(x, (x.shape[0], -1)), axis=-1, dtype=wide(x))


def row_sums(x: Array) -> Array:
    """Sum the last axis, in the widest float."""
    if on_host(x):  # Several times faster than `sum` on short rows, and silent about inf − inf.
        return np.einsum("...i->...", widen(x))
    return namespace(x).sum(x, axis=-1, dtype=wide(x))


def join(parts: Sequence[Array], axis: int = 0) -> Array:
    return parts[0] if len(parts) == 1 else namespace(parts[0]).concat(list(parts), axis=axis)


def put(x: Array, index: Any, values: Array | float) -> Array:
    """`x[index] = values` for an array of our own. Use the result: JAX's is a new array."""
    if is_jax_array(x):
        return x.at[index].set(values)
    x[index] = values
    return x


def lookup(table: Array, indices: Array) -> Array:
    """`table[indices]` along the first axis, for indices of any shape."""
    if on_host(table):
        return table.take(indices, axis=0)
    xp = namespace(table)
    found = xp.take(table, xp.reshape(indices, (-1,)), axis=0)
    return xp.reshape(found, (*indices.shape, *table.shape[1:]))


def lookup_rows(tables: Array, indices: Array) -> Array:
    """`tables[b, indices[b]]` for each batch row. Either side may have a single row."""
    if tables.shape[0] == 1:
        return lookup(tables[0, ...], indices)
    batch, size, *rest = tables.shape
    flat = namespace(tables).reshape(tables, (batch * size, *rest))
    return lookup(flat, indices + arange(batch, indices)[:, None] * size)


def number_marked(mask: Array, elsewhere: int = 0) -> Array:
    """0, 1, 2, … at the true places along the last axis of `mask`, and `elsewhere` at the rest."""
    xp = namespace(mask)
    return xp.where(mask, xp.cumulative_sum(as_int(mask), axis=-1) - 1, elsewhere)


def batch_rows(x: Array, rows: slice) -> Array:
    """Some rows of a batch. A single row stands for all of them."""
    return x if x.shape[0] == 1 else x[rows, ...]


def numbers(*values: Array) -> list[float]:
    """Read several 0-d arrays with one synchronisation."""
    if on_host(values[0]):
        return [float(value) for value in values]
    return list(to_host(namespace(values[0]).stack([widen(value) for value in values])).tolist())


def all_to_host(arrays: Sequence[Array]) -> list[np.ndarray]:
    """Copy several (B, m) arrays, with one synchronisation if they share a dtype."""
    if on_host(arrays[0]) or any(x.dtype != arrays[0].dtype for x in arrays):
        return [to_host(x) for x in arrays]
    ends = np.cumsum([x.shape[1] for x in arrays[:-1]])
    return np.split(to_host(join(arrays, axis=1)), ends, axis=1)


def wait(x: Array) -> None:
    """Let the device catch up, so that progress is real and Ctrl-C finds a short queue."""
    if not on_host(x):
        float(namespace(x).reshape(x, (-1,))[0])


def matmul(a: Array, b: Array) -> Array:
    """A matrix product in the precision of its operands, whatever a training script has set."""
    if not is_torch_array(a):
        return a @ b
    import torch

    settings = torch.backends.cuda if a.is_cuda else torch.backends.mkldnn
    if a.dtype == torch.float32 and settings.matmul.fp32_precision not in ("none", "ieee"):
        # The TF32 switch is global: flipping it would reach into the caller's other threads.
        return (widen(a) @ widen(b)).float()
    with torch.autocast(a.device.type, enabled=False):
        return a @ b


def sum_of_squares(x: Array) -> Array:
    """Along the last axis, in the dtype of `x`."""
    # CUDA has no integer dot product.
    return np.vecdot(x, x) if on_host(x) else namespace(x).sum(x * x, axis=-1)
