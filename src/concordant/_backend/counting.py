"""Finding, encoding and counting integer labels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from array_api_compat import is_cupy_array, is_torch_array

from .blocks import wants_kernel
from .ops import arange, as_int, cast, reshape
from .placement import Array, namespace, on_host, to_host

# What the portable path spends on one label, in the steps that `wants_kernel` counts.
_STEPS_PER_LABEL = 512
# torch.bincount synchronises, and pays for it only where many labels crowd into few bins.
_CROWDED_LABELS = 2**21


def bounds(arrays: Sequence[Array]) -> list[tuple[int, int]]:
    """The least and greatest value of each integer array, with one synchronisation."""
    resident = [x for x in arrays if not on_host(x)]
    if not resident:
        return list(map(host_bounds, arrays))
    xp = namespace(resident[0])
    ends = [x.aminmax() if is_torch_array(x) else (xp.min(x), xp.max(x)) for x in resident]
    found = (
        to_host(xp.stack([as_int(end) for pair in ends for end in pair])).reshape(-1, 2).tolist()
    )
    return [host_bounds(x) if on_host(x) else tuple(found.pop(0)) for x in arrays]


def host_bounds(x: np.ndarray) -> tuple[int, int]:
    if wants_kernel(x, x.size * _STEPS_PER_LABEL):
        from .cpu import labels

        return labels.bounds(x)
    return x.item(x.argmin()), x.item(x.argmax())  # A third of the overhead of min and max.


def encode(x: Array) -> tuple[Array, Array]:
    """The sorted distinct values of `x`, and the position among them of each element."""
    if on_host(x) and x.dtype == np.int64 and wants_kernel(x, x.size * _STEPS_PER_LABEL):
        from .cpu import labels

        if (encoded := labels.encode(x)) is not None:
            return encoded
    xp = namespace(x)
    # Every library that we know of sorts here, though the standard does not promise it.
    values, codes = xp.unique_inverse(xp.reshape(x, (-1,)))
    if not (on_host(x) or is_torch_array(x) or is_cupy_array(x)):
        order = xp.argsort(values)
        values, codes = xp.take(values, order), xp.take(xp.argsort(order), codes)
    return values, xp.reshape(as_int(codes), x.shape)


def flat_codes(codes: Array, size: int) -> Array:
    """Number the codes of a batch (B, n) so that no two rows share one, and flatten them."""
    if codes.shape[0] > 1:
        codes = codes + arange(codes.shape[0], codes)[:, None] * size
    return reshape(codes, (-1,))


def count(codes: Array, size: int) -> Array:
    """How often each of 0 … size − 1 occurs in each row of `codes`: (B, n) to (B, size)."""
    batch = codes.shape[0]
    flat, bins = flat_codes(codes, size), batch * size
    if on_host(codes):
        return np.bincount(flat, minlength=bins).reshape(batch, size)
    xp = namespace(codes)
    if is_torch_array(codes) and flat.shape[0] < max(_CROWDED_LABELS, 16 * bins):
        counts = flat.new_zeros(bins).index_add_(0, flat, flat.new_ones(1).expand_as(flat))
    elif is_torch_array(codes) or is_cupy_array(codes):
        counts = xp.bincount(flat, minlength=bins)
    else:
        starts = as_int(xp.searchsorted(xp.sort(flat, stable=False), arange(bins + 1, flat)))
        counts = starts[1:] - starts[:-1]
    return xp.reshape(counts, (batch, size))


def count_pairs(
    rows: Array, cols: Array, shape: tuple[int, int], offsets: tuple[int, int] = (0, 0)
) -> Array:
    """Dense tables (B, k, l) of pairs of integers, which are codes plus `offsets`.

    Either side may have a single row.
    """
    if wants_kernel(rows, max(rows.shape[0], cols.shape[0]) * rows.shape[1] * _STEPS_PER_LABEL):
        from .cpu import labels

        return labels.count_pairs(rows, cols, shape, offsets)
    rows, cols = as_int(rows), as_int(cols)
    if offsets != (0, 0):
        rows, cols = rows - offsets[0], cols - offsets[1]
    keys = cols.add(rows, alpha=shape[1]) if is_torch_array(rows) else rows * shape[1] + cols
    return reshape(count(keys, shape[0] * shape[1]), (-1, *shape))


def narrowed(codes: Array, size: int) -> Array:
    """The codes in the narrowest integer type that holds them, which sorts fastest."""
    xp = namespace(codes)
    return cast(codes, xp.int16 if size <= 2**15 else xp.int32 if size <= 2**31 else xp.int64)


def order_by(codes: Array, size: int) -> Array:
    """The stable order that groups each row's objects by their code."""
    return as_int(namespace(codes).argsort(narrowed(codes, size), axis=-1, stable=True))
