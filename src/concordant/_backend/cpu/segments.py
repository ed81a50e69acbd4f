"""Kernel for `segment_sum`."""

from __future__ import annotations

import numpy as np

from ..ops import contiguous
from ..placement import Array
from .jit import kernel


@kernel
def _add_rows(values: Array, codes: Array, sums: Array) -> None:
    for n in range(len(sums)):
        rows, targets = values[min(n, len(values) - 1)], codes[min(n, len(codes) - 1)]
        for i in range(len(rows)):
            row, target = rows[i], sums[n, targets[i]]
            for j in range(len(row)):
                target[j] += row[j]


def add_rows(values: Array, codes: Array, size: int) -> Array:
    dtype = np.float64 if values.dtype.kind == "f" else values.dtype
    sums = np.zeros((max(len(values), len(codes)), size, values.shape[2]), dtype)
    _add_rows(contiguous(values), contiguous(codes), sums)
    return sums
