"""Telling a one-hot matrix from a batch of labelings."""

from __future__ import annotations

from .._backend.blocks import blocks
from .._backend.ops import cast, numbers
from .._backend.placement import Array, namespace


def count_ones(x: Array) -> int | None:
    """How many rows have a single 1 among zeros; or None, unless all the others are empty."""
    xp, ones = namespace(x), 0
    rows = xp.reshape(x, (-1, x.shape[-1]))
    # A batch of labelings nearly always gives itself away in its first few entries.
    if bool(xp.count_nonzero(rows[:1, : min(x.shape[-1], 4096)]) > 1):
        return None
    for part in blocks(rows.shape[0], rows.shape[1], x):
        block = rows[part, :]
        filled = xp.count_nonzero(block, axis=1)
        is_one = block if block.dtype == xp.bool else block == 1
        most, entries, found = numbers(xp.max(filled), xp.sum(filled), xp.count_nonzero(is_one))
        if most > 1 or entries != found:
            return None
        ones += int(found)
    return ones


def hot_columns(x: Array) -> Array:
    """The argmax (B, n) of one-hot rows of integers or booleans."""
    xp = namespace(x)
    return xp.reshape(xp.argmax(cast(x, xp.int8), axis=-1), (-1, x.shape[-2]))
