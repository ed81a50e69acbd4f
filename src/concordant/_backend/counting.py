"""Finding, encoding and counting integer labels."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from array_api_compat import is_cupy_array, is_torch_array

from .blocks import block_size
from .ops import arange, as_int, as_scalars, cast, full, lookup, reshape, squared_norms, sum_along
from .placement import Array, namespace, on_host
from .readings import Reading
from .routes import fastest
from .threads import split

# torch.bincount synchronises, and pays for it only where many labels crowd into few bins.
_CROWDED_LABELS = 2**21
_LABELS_PER_CELL = 4


def bounds(x: Array) -> Sequence[Array]:
    """The least and greatest value of an integer array, as 0-d arrays."""
    if on_host(x):
        return [np.int64(end) for end in host_bounds(x)]
    return x.aminmax() if is_torch_array(x) else (namespace(x).min(x), namespace(x).max(x))


def host_bounds(x: np.ndarray) -> tuple[int, int]:
    return fastest(least_and_greatest, x, x.size)(x)


def least_and_greatest(x: np.ndarray) -> tuple[int, int]:
    return x.item(x.argmin()), x.item(x.argmax())  # A third of the overhead of min and max.


def encode(x: Array) -> Reading[tuple[Array, Array]]:
    """The sorted distinct values of `x`, and the position among them of each element."""
    if on_host(x):
        return fastest(encode_integers, x, x.size if x.dtype == np.int64 else 0)(x)
    # `unique` would wait for the device by itself, and for each array in turn.
    xp, flat = namespace(x), reshape(x, (-1,))
    flat = flat.contiguous() if is_torch_array(flat) else flat  # Or its `searchsorted` warns.
    ranked = xp.sort(flat, stable=False)
    ranks = xp.cumulative_sum(as_int(ranked[1:] != ranked[:-1]), include_initial=True)
    (last,) = yield [ranks[-1]]
    values = lookup(ranked, as_int(xp.searchsorted(ranks, arange(last + 1, x))))
    return values, xp.reshape(as_int(xp.searchsorted(values, flat)), x.shape)


def encode_integers(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, codes = np.unique_inverse(x.reshape(-1))
    return values, as_int(codes).reshape(x.shape)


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
    elif is_torch_array(codes):
        counts = xp.bincount(flat, minlength=bins)
    elif is_cupy_array(codes):
        # Its `bincount` synchronises twice, and takes a table's worth of memory for each block.
        counts = full((bins,), 0, flat, xp.int64)
        xp.add.at(counts.view(xp.uint64), flat, 1)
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
    labels = max(rows.shape[0], cols.shape[0]) * rows.shape[1]
    return fastest(tally_pairs, rows, labels)(rows, cols, shape, offsets)


def tally_pairs(
    rows: Array, cols: Array, shape: tuple[int, int], offsets: tuple[int, int]
) -> Array:
    # In runs, the cells' numbers stay in the cache.
    runs = rows.shape[1] // max(block_size(rows), _LABELS_PER_CELL * shape[0] * shape[1])
    if on_host(rows) and runs > 1:
        parts = split(rows.shape[1], runs)
        return sum(tally_pairs(rows[:, part], cols[:, part], shape, offsets) for part in parts)
    rows, cols = as_int(rows), as_int(cols)
    if offsets != (0, 0):
        rows, cols = rows - offsets[0], cols - offsets[1]
    return reshape(count(cell_numbers(rows, cols, shape[1]), shape[0] * shape[1]), (-1, *shape))


def cell_numbers(rows: Array, cols: Array, width: int) -> Array:
    """The places of int64 `rows` and `cols` in a flattened table."""
    return cols.add(rows, alpha=width) if is_torch_array(rows) else rows * width + cols


def table_margins(tables: Array) -> tuple[Array, Array]:
    """The row totals (B, k) and the column totals (B, l) of `tables` (B, k, l)."""
    return fastest(add_margins, tables, _large_cells(tables))(tables)


def add_margins(tables: Array) -> tuple[Array, Array]:
    return sum_along(tables, 2), sum_along(tables, 1)


def _large_cells(counts: Array) -> int:
    """The cells that a kernel may take. The host's are for one table of whole counts."""
    suits = not on_host(counts) or (len(counts) == 1 and counts.dtype == np.int64)
    return math.prod(counts.shape) if suits else 0


def table_pairs(counts: Array, row_totals: Array, col_totals: Array) -> tuple[Array, ...]:
    """The pairs that share both, a row only, a column only and neither, from `counts` (B, m).

    Each is (B,), or a scalar for a single table on the host.
    """
    return fastest(pairs_of_cells, counts, _large_cells(counts))(counts, row_totals, col_totals)


def pairs_of_cells(counts: Array, row_totals: Array, col_totals: Array) -> tuple[Array, ...]:
    return pairs_of_squares(squared_norms(counts), row_totals, col_totals)


def pairs_of_squares(squares: Array, row_totals: Array, col_totals: Array) -> tuple[Array, ...]:
    margins = squared_norms(row_totals), squared_norms(col_totals), sum_along(row_totals, 1)
    both, in_true, in_pred, n = as_scalars([squares, *margins])
    return from_ordered_pairs(both, in_true, in_pred, every=n * n, with_self=n)


def from_ordered_pairs(
    both: Array, in_true: Array, in_pred: Array, every: Array, with_self: Array = 0
) -> tuple[Array, ...]:
    """From the ordered pairs together in both, in the first and in the second, and all of them.

    Each of the four includes `with_self` pairs of an object with itself.
    """
    twice = both - with_self, in_true - both, in_pred - both, every - in_true - in_pred + both
    whole = both.dtype == namespace(both).int64
    return tuple([x // 2 if whole else x / 2 for x in twice])


def narrowed(codes: Array, size: int) -> Array:
    """The codes in the narrowest integer type that holds them, which sorts fastest."""
    xp = namespace(codes)
    return cast(codes, xp.int16 if size <= 2**15 else xp.int32 if size <= 2**31 else xp.int64)


def order_by(codes: Array, size: int) -> Array:
    """The stable order that groups each row's objects by their code."""
    return as_int(namespace(codes).argsort(narrowed(codes, size), axis=-1, stable=True))
