"""Kernel for `segment_sum`."""

from __future__ import annotations

from ..placement import Array
from .jit import kernel


@kernel
def add_rows(values: Array, codes: Array, sums: Array) -> None:
    for i in range(len(codes)):
        row, target = values[i], sums[codes[i]]
        for j in range(len(row)):
            target[j] += row[j]
