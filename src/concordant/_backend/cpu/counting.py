"""Kernels for finding, encoding and counting labels."""

from __future__ import annotations

from functools import reduce

import numpy as np

from .. import counting
from ..placement import Array
from ..threads import split, thread_count, thread_map
from .jit import kernel

_LABELS_PER_THREAD = 2**17
# Beyond this many distinct labels, hash tables outgrow the cache and the memory budget.
_MOST_HASHED = 2**19
_CELLS_IN_CACHE = 2**16
_FIRST_BITS = 13
_SAMPLE = 2048
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def _shares(length: int, labels: int) -> list[slice]:
    wanted = labels // _LABELS_PER_THREAD
    return split(length, min(wanted, thread_count()) if wanted > 1 else 1)


@kernel
def _bounds(x: Array) -> tuple[int, int]:
    low = high = x[0]
    for i in range(len(x)):
        low, high = min(low, x[i]), max(high, x[i])
    return low, high


def least_and_greatest(x: Array) -> tuple[int, int]:
    flat = x.reshape(-1)
    lows, highs = zip(*thread_map(lambda part: _bounds(flat[part]), _shares(x.size, x.size)))
    return min(lows), max(highs)


@kernel
def _count_pairs(
    rows: Array, cols: Array, offsets: tuple[int, int], tables: Array, first: int
) -> None:
    width = tables.shape[2]
    for b in range(len(tables)):
        row, col = rows[min(b, len(rows) - 1)], cols[min(b, len(cols) - 1)]
        cells = tables[b].reshape(-1)[first:]
        for i in range(len(row)):
            cells[np.uint64((row[i] - offsets[0]) * width + (col[i] - offsets[1]))] += 1


def tally_pairs(
    rows: Array, cols: Array, shape: tuple[int, int], offsets: tuple[int, int]
) -> Array:
    batch, n = max(len(rows), len(cols)), rows.shape[1]
    if batch > 1:
        tables = np.zeros((batch, *shape), np.int64)

        def count_rows(part: slice) -> None:
            sides = (x[part] if len(x) > 1 else x for x in (rows, cols))
            _count_pairs(*sides, offsets, tables[part], 0)

        thread_map(count_rows, _shares(batch, batch * n))
        return tables

    cells = shape[0] * shape[1]
    shares = _shares(n, min(n, 2 * n // cells * _LABELS_PER_THREAD))
    if cells > _CELLS_IN_CACHE and len(shares) > 1 and n < 2**32:
        return _tally_in_halves(rows, cols, shape, offsets, shares)

    def count_objects(part: slice) -> Array:
        table = np.zeros((1, *shape), np.int64)
        _count_pairs(rows[:, part], cols[:, part], offsets, table, 0)
        return table

    return reduce(np.add, thread_map(count_objects, shares))


def _tally_in_halves(
    rows: Array, cols: Array, shape: tuple[int, int], offsets: tuple[int, int], shares: list[slice]
) -> Array:
    """To stay in the cache, two threads share a table: each has half of every row, in 32 bits."""
    whole = np.zeros((1, *shape), np.int64)
    tables = [whole, *(np.zeros_like(whole) for _ in shares[2::2])]

    def count_objects(thread: int) -> None:
        part, halves = shares[thread], tables[thread // 2].view(np.uint32)
        _count_pairs(rows[:, part], cols[:, part], offsets, halves, thread % 2 * shape[1])

    def merge(part: slice) -> None:
        for table in tables:
            _add_halves(table[0, part].view(np.uint32), whole[0, part], table is not whole)

    thread_map(count_objects, range(len(shares)))
    thread_map(merge, _shares(shape[0], whole.size))
    return whole


@kernel
def _add_halves(halves: Array, table: Array, keeps: bool) -> None:
    width = table.shape[1]
    summed = np.empty(width, np.uint32)  # The two arrays may be one.
    for i in range(len(table)):
        left, right, row = halves[i, :width], halves[i, width:], table[i]
        for j in range(width):
            summed[j] = left[j] + right[j]
        for j in range(width):
            row[j] = summed[j] + (row[j] if keeps else 0)


@kernel
def _add_margins(table: Array, row_totals: Array) -> Array:
    col_totals = np.zeros(table.shape[1], np.int64)
    for i in range(len(table)):
        summed = 0
        for j in range(table.shape[1]):
            summed += table[i, j]
            col_totals[j] += table[i, j]
        row_totals[i] = summed
    return col_totals


def add_margins(tables: Array) -> tuple[Array, Array]:
    table, rows = tables[0], np.empty(tables.shape[1], np.int64)
    cols = thread_map(
        lambda part: _add_margins(table[part], rows[part]), _shares(len(table), table.size)
    )
    return rows[None, :], reduce(np.add, cols)[None, :]


@kernel
def _add_squares(counts: Array) -> int:
    squares = 0
    for i in range(len(counts)):
        squares += counts[i] * counts[i]
    return squares


def pairs_of_cells(counts: Array, row_totals: Array, col_totals: Array) -> tuple[Array, ...]:
    squares = thread_map(
        lambda part: _add_squares(counts[0, part]), _shares(counts.size, counts.size)
    )
    return counting.pairs_of_squares(np.array([sum(squares)]), row_totals, col_totals)


@kernel
def _hash_labels(x: Array, codes: Array, values: Array, bits: int, found: int) -> tuple[int, int]:
    """Number labels as they first appear. Stop early if the table would get crowded."""
    slots = np.full(1 << bits, -1, np.int32)
    mask, shift = np.uint64(len(slots) - 1), np.uint64(64 - bits)
    for code in range(found):
        slot = (np.uint64(values[code]) * _GOLDEN_RATIO) >> shift
        while slots[slot] >= 0:
            slot = (slot + np.uint64(1)) & mask
        slots[slot] = code
    for i in range(len(x)):
        slot = (np.uint64(x[i]) * _GOLDEN_RATIO) >> shift
        code = slots[slot]
        while code >= 0 and values[np.uint32(code)] != x[i]:
            slot = (slot + np.uint64(1)) & mask
            code = slots[slot]
        if code < 0:
            if found == len(values):
                return i, found
            code = slots[slot] = found
            values[found] = x[i]
            found += 1
        codes[i] = code
    return len(x), found


@kernel
def _renumber(codes: Array, numbers: Array) -> None:
    for i in range(len(codes)):
        codes[i] = numbers[np.uint64(codes[i])]


def _first_appearances(x: Array, codes: Array, known: Array) -> Array | None:
    values, done, found = known, 0, len(known)
    bits = max(_FIRST_BITS, found.bit_length() + 6)
    while done < len(x):
        if found >= _MOST_HASHED:
            return None
        values = np.append(values, np.empty((1 << (bits - 3)) - found, np.int64))
        hashed, found = _hash_labels(x[done:], codes[done:], values, bits, found)
        done, bits = done + hashed, bits + 2
    return values[:found]


def encode_integers(x: Array) -> tuple[Array, Array]:
    flat, codes = x.ravel(), np.empty(x.size, np.int32)
    shares = _shares(x.size, x.size)
    # A sample usually holds every label, and then the first numbering is the final one.
    sample = np.sort(flat[:: max(1, x.size // _SAMPLE)])
    known = sample[np.append(True, sample[1:] != sample[:-1])]
    found = thread_map(lambda part: _first_appearances(flat[part], codes[part], known), shares)
    seen = [values for values in found if values is not None]
    if len(seen) < len(shares):  # There are too many to hash.
        return counting.encode_integers(x)
    if all(len(values) == len(known) for values in seen):
        return known, codes.reshape(x.shape)
    values, numbers = np.unique_inverse(np.concatenate(seen))
    numbers_by_share = np.split(numbers, np.cumsum([len(part) for part in seen])[:-1])
    thread_map(lambda job: _renumber(codes[job[0]], job[1]), list(zip(shares, numbers_by_share)))
    return values, codes.reshape(x.shape)
