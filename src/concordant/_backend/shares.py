"""Passes over whole matrices of memberships (B, n, k)."""

from __future__ import annotations

from typing import NamedTuple

from .blocks import blocks, map_blocks
from .ops import at_least, cast, empty, join, numbers, put, reshape, row_sums
from .placement import Array, namespace, on_host, wide, widen, working
from .routes import fastest

_ROWS_SCREENED_FOR_ONE_HOT = 64


class Screening(NamedTuple):
    """The rows' `totals` (B, n) with their `low` and `high`, and the `least` entry.

    `is_crisp` says that rows with a positive total are one-hot. With a NaN or an infinity among
    the entries, `low` + `high` is not finite, and the rest means nothing.
    """

    totals: Array
    least: float
    low: float
    high: float
    is_crisp: bool


def screened(values: Array) -> Screening:
    batch, n, k = values.shape
    return fastest(screen_rows, values, batch * n, k)(values)


def as_columns(values: Array, totals: Array, clip: bool, centre: Array = None) -> Array:
    """The shares (B, k, n) in working precision, or half their offsets from a `centre`."""
    if getattr(values, "requires_grad", False):
        from .autograd import ShareColumns

        return ShareColumns.apply(values, totals, clip, centre)
    batch, n, k = values.shape
    return fastest(share_columns, values, batch * n, k)(values, totals, clip, centre)


def greatest_columns(values: Array) -> Array:
    """The place (B, n) of each row's greatest entry."""
    xp, (batch, n, k) = namespace(values), values.shape
    parts = blocks(n, batch * k, values) if on_host(values) else [slice(None)]
    return join(map_blocks(lambda part: xp.argmax(values[:, part, :], axis=-1), parts, values), 1)


def wide_sum(values: Array) -> Array:
    """The sum along the first axis, in the widest float."""
    flat = reshape(values, (values.shape[0], -1))
    add = fastest(sum_rows_widely, flat, flat.shape[1], flat.shape[0])
    return reshape(add(flat), tuple(values.shape[1:]))


def sum_rows_widely(values: Array) -> Array:
    return namespace(values).sum(values, axis=0, dtype=wide(values))


def shares_of(values: Array, totals: Array, clip: bool) -> Array:
    """Rows that sum to 1, in the widest float. `clip` raises negative entries to 0."""
    shares = widen(values) / totals[..., None]
    return at_least(shares, 0.0) if clip else shares


def screen_rows(values: Array) -> Screening:
    xp, (batch, n, k) = namespace(values), values.shape

    def screen(objects: slice) -> tuple[Array, Array]:
        block = values[:, objects, :]
        return row_sums(block), xp.min(block)

    parts = blocks(n, batch * k, values)
    sums, minima = zip(*map_blocks(screen, parts, values))
    totals, head = join(sums, axis=1), values[:, : min(n, _ROWS_SCREENED_FOR_ONE_HOT), :]
    least, low, high, nonzero = numbers(
        xp.min(xp.stack(minima)), xp.min(totals), xp.max(totals), xp.count_nonzero(head)
    )
    is_crisp = nonzero <= batch * head.shape[1] and (
        int(sum(xp.count_nonzero(values[:, part, :]) for part in parts)) <= batch * n
    )
    return Screening(totals, least, low, high, is_crisp)


def share_columns(values: Array, totals: Array, clip: bool, centre: Array) -> Array:
    batch, n, k = values.shape
    columns = empty((batch, k, n), values, working(values))

    def fill(objects: slice) -> None:
        nonlocal columns
        shares = shares_of(values[:, objects, :], totals[:, objects], clip)
        block = cast(shares if centre is None else (shares - centre) * 0.5, columns.dtype)
        columns = put(columns, (..., objects), block.mT)

    map_blocks(fill, blocks(n, batch * k, values), values)
    return columns
