"""Kernel for distances between sparse rows, by merging their entries."""

from __future__ import annotations

import numpy as np

from ..placement import Array
from ..sparse import Sparse
from .jit import kernel


@kernel
def _merge_rows(
    a_starts: Array,
    a_columns: Array,
    a_entries: Array,
    b_starts: Array,
    b_columns: Array,
    b_entries: Array,
    takes_largest: bool,
    counts: bool,
) -> Array:
    tile = np.empty((len(a_starts) - 1, len(b_starts) - 1))
    for i in range(tile.shape[0]):
        for j in range(tile.shape[1]):
            p, p_end, q, q_end = a_starts[i], a_starts[i + 1], b_starts[j], b_starts[j + 1]
            found = 0.0
            while p < p_end or q < q_end:
                if p < p_end and q < q_end:
                    # As numbers rather than branches, which no processor could predict.
                    in_a, in_b = a_columns[p] <= b_columns[q], b_columns[q] <= a_columns[p]
                    gap = abs(a_entries[p] * in_a - b_entries[q] * in_b)
                    p, q = p + in_a, q + in_b
                elif p < p_end:
                    gap, p = abs(a_entries[p]), p + 1
                else:
                    gap, q = abs(b_entries[q]), q + 1
                if takes_largest:
                    found = max(found, gap)
                else:
                    found += (gap > 0) if counts else gap
            tile[i, j] = found
    return tile


def merged_gaps(a: Sparse, b: Sparse, metric: str) -> Array:
    parts = [(x.indptr.astype(np.int64), x.indices.astype(np.int64), x.data) for x in (a, b)]
    return _merge_rows(*parts[0], *parts[1], metric == "chebyshev", metric == "hamming")
