"""Kernel for `segment_sum` and `sum_rows_by_code`."""

from __future__ import annotations

from ..placement import Array
from .jit import kernel


@kernel
def add_rows(values: Array, codes: Array, sums: Array) -> None:
    """Add `values` (B, n, c) into `sums` (B, k, c) by `codes` (B, n). A single row broadcasts."""
    for n in range(len(sums)):
        rows, targets = values[min(n, len(values) - 1)], codes[min(n, len(codes) - 1)]
        for i in range(len(rows)):
            row, target = rows[i], sums[n, targets[i]]
            for j in range(len(row)):
                target[j] += row[j]
