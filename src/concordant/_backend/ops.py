"""Small array operations, on any backend."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from array_api_compat import is_cupy_array, is_jax_array, is_torch_array

from .placement import Array, namespace, on_host, to_host, wide, widen

# Comparing this many with every entry is cheaper than a search of each row in turn.
_FEW_MARKS = 32


def ratio(numerator: Array, denominator: Array, if_empty: Array | float) -> Array:
    """Divide, giving `if_empty` where the denominator is 0."""
    xp = namespace(denominator)
    if xp is np and denominator.size == 1 and denominator:
        return numerator / denominator
    is_empty = denominator == 0
    if is_torch_array(denominator) and not (
        denominator.requires_grad or getattr(numerator, "requires_grad", False)
    ):
        quotient = numerator / denominator  # Half the launches, but a gradient would be NaN.
        if isinstance(if_empty, float):
            return quotient.masked_fill_(is_empty, if_empty)
        return xp.where(is_empty, if_empty, quotient)
    return xp.where(is_empty, if_empty, numerator / xp.where(is_empty, 1.0, denominator))


def as_scalars(arrays: Sequence[Array]) -> Sequence[Array]:
    """NumPy's scalars in place of batches of one: arithmetic on them is ten times as fast."""
    return [x[0] for x in arrays] if on_host(arrays[0]) and arrays[0].shape == (1,) else arrays


def as_batch(x: Array) -> Array:
    return x if x.ndim else x[None]


def at_least(x: Array, floor: float) -> Array:
    # The wrapper of CuPy's `clip` synchronises, and torch's `maximum` takes no scalar.
    return x.clamp(min=floor) if is_torch_array(x) else namespace(x).maximum(x, floor)


def at_most(x: Array, ceiling: float) -> Array:
    return x.clamp(max=ceiling) if is_torch_array(x) else namespace(x).minimum(x, ceiling)


def arange(stop: int, like: Array, dtype: Any = None) -> Array:
    xp = namespace(like)
    return xp.arange(stop, dtype=xp.int64 if dtype is None else dtype, device=like.device)


def full(shape: tuple[int, ...], value: float, like: Array, dtype: Any = None) -> Array:
    """A constant array on the device of `like`, by default of its widest float."""
    dtype = wide(like) if dtype is None else dtype
    return namespace(like).full(shape, value, dtype=dtype, device=like.device)


def cast(x: Array, dtype: Any) -> Array:
    return x if x.dtype == dtype else namespace(x).astype(x, dtype)


def contiguous(x: Array) -> Array:
    """For kernels, which take NumPy, torch or CuPy arrays."""
    return x.contiguous() if is_torch_array(x) else namespace(x).ascontiguousarray(x)


def empty(shape: tuple[int, ...], like: Array, dtype: Any = None) -> Array:
    """An array to be filled, on the device of `like` and by default of its dtype."""
    dtype = like.dtype if dtype is None else dtype
    return namespace(like).empty(shape, dtype=dtype, device=like.device)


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


def lookup(table: Array, indices: Array, axis: int = 0) -> Array:
    """`table[indices]` along an axis, for non-negative indices of any shape."""
    if on_host(table):
        # `take` would first copy the whole of a column-major table, even for a few rows.
        if not table.flags.c_contiguous and 8 * np.size(indices) < table.shape[axis]:
            return table[(slice(None),) * (axis % table.ndim) + (indices,)].copy()
        return table.take(indices, axis=axis)
    xp, shape = namespace(table), table.shape
    flat = xp.reshape(indices, (-1,))
    # The wrapper of torch's `take` spends three more launches on negative indices.
    found = (
        table.index_select(axis, flat) if is_torch_array(table) else xp.take(table, flat, axis=axis)
    )
    return xp.reshape(found, (*shape[:axis], *indices.shape, *shape[axis + 1 :]))


def lookup_rows(tables: Array, indices: Array) -> Array:
    """`tables[b, indices[b]]` for each batch row. Either side may have a single row."""
    if tables.shape[0] == 1:
        return lookup(tables[0, ...], indices)
    batch, size, *rest = tables.shape
    if is_torch_array(tables) and not rest:
        return tables.gather(1, as_int(indices).expand(batch, -1))
    flat = namespace(tables).reshape(tables, (batch * size, *rest))
    return lookup(flat, indices + arange(batch, indices)[:, None] * size)


def search_rows(ranked: Array, marks: Array) -> Array:
    """How many entries of each sorted row (..., n) are at most each of its `marks` (..., m)."""
    xp = namespace(ranked)
    if is_torch_array(ranked):
        return xp.searchsorted(ranked, marks.contiguous(), side="right")
    if (count := math.prod(marks.shape[:-1])) > 1 and marks.shape[-1] <= _FEW_MARKS:
        return as_int(xp.count_nonzero(ranked[..., None, :] <= marks[..., None], axis=-1))
    rows = zip(*(xp.unstack(xp.reshape(x, (count, x.shape[-1]))) for x in (ranked, marks)))
    found = [xp.searchsorted(row, own, side="right") for row, own in rows]
    return as_int(xp.reshape(xp.stack(found), marks.shape))


def number_marked(mask: Array, elsewhere: int = 0) -> Array:
    """0, 1, 2, … at the true places along the last axis of `mask`, and `elsewhere` at the rest."""
    xp = namespace(mask)
    return xp.where(mask, xp.cumulative_sum(as_int(mask), axis=-1) - 1, elsewhere)


def patched(x: Array, mask: Array, values: Array) -> Array:
    """Our own `x` (n, ...), with `values` in the rows of a `mask` (n,). It waits for no device."""
    if on_host(x):
        return put(x, mask, values)
    xp = namespace(x)
    marked = xp.reshape(mask, (-1,) + (1,) * (x.ndim - 1))
    return xp.where(marked, lookup(values, number_marked(mask)), x)


def least_places(x: Array, count: int) -> Array:
    """Where each row of `x` (r, c) has its `count` least values, in no particular order."""
    xp = namespace(x)
    if is_torch_array(x):
        return x.topk(count, dim=1, largest=False, sorted=False).indices
    if on_host(x):
        return np.argpartition(x, count - 1, axis=1)[:, :count]
    return as_int(xp.argsort(x, axis=1, stable=False)[:, :count])


def upper_triangle(side: int, like: Array) -> Array:
    """The places of the pairs i < j in a flattened square, row by row."""
    xp = namespace(like)
    if is_torch_array(like) and not like.is_mps:  # Unlike `nonzero`, this does not synchronise.
        rows, cols = xp.triu_indices(side, side, 1, device=like.device)
        return cols.add(rows, alpha=side)
    positions = arange(side, like)
    return as_int(xp.nonzero(xp.reshape(positions[:, None] < positions, (-1,)))[0])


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
    if is_jax_array(a):  # On a GPU, its default is TF32.
        return namespace(a).matmul(a, b, precision="highest")
    if is_cupy_array(a) and a.dtype == np.float32 and _cupy_allows_tf32():
        return cast(widen(a) @ widen(b), a.dtype)
    if not is_torch_array(a):
        return a @ b
    import torch

    settings = torch.backends.cuda if a.is_cuda else torch.backends.mkldnn
    if a.dtype == torch.float32 and settings.matmul.fp32_precision not in ("none", "ieee"):
        # The TF32 switch is global: flipping it would reach into the caller's other threads.
        return (widen(a) @ widen(b)).float()
    with torch.autocast(a.device.type, enabled=False):
        return a @ b


def _cupy_allows_tf32() -> bool:
    return os.environ.get("CUPY_TF32", "0") != "0"


def squared_norms(x: Array) -> Array:
    """Along the last axis, in the dtype of `x`."""
    # CUDA has no integer dot product.
    return np.vecdot(x, x) if on_host(x) else namespace(x).sum(x * x, axis=-1)
