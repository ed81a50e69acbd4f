"""How many objects of each cluster carry each term."""

from __future__ import annotations

import numpy as np

from .._backend.blocks import batches, map_blocks
from .._backend.counting import count_pairs
from .._backend.ops import as_int, cast, join
from .._backend.placement import Array, namespace, to_device_of, to_host
from .._backend.segments import segment_sum
from .._core.labels import Labels
from .._inputs.terms import SparseTerms

# Tiles this tall read well in either memory order.
_TILE_ROWS = 1024


def count_terms(labels: Labels, terms: Labels | SparseTerms | Array) -> Array:
    """The int64 table (k, T), over the objects that are present."""
    k, codes = labels.size, labels.codes
    if labels.present is not None:  # Absent objects go to an extra row, which is cut off.
        codes = namespace(codes).where(labels.present, codes, k)
    if isinstance(terms, Labels):
        return count_pairs(codes, terms.codes, (k + 1, terms.size))[0, :k, :]
    if isinstance(terms, SparseTerms):
        return to_device_of(_count_sparse(to_host(codes)[0], k + 1, terms)[:k], codes)
    return _count_dense(codes, k + 1, terms)[:k, :]


def _count_sparse(codes: np.ndarray, size: int, terms: SparseTerms) -> np.ndarray:
    from scipy.sparse import csr_array

    n = len(codes)
    # 32-bit, or SciPy would make a 64-bit copy of the terms' indices and values.
    places = codes.astype(np.int32), np.arange(n, dtype=np.int32)
    members = csr_array((np.ones(n, np.int32), places), shape=(size, n))
    return (members @ terms.matrix.astype(np.int32, copy=False)).toarray().astype(np.int64)


def _count_dense(codes: Array, size: int, terms: Array) -> Array:
    xp, (n, width) = namespace(codes), terms.shape

    def count_columns(columns: slice) -> Array:
        counts = 0
        for rows in batches(n, columns.stop - columns.start, codes):
            tile = cast(to_device_of(terms[rows, columns], codes), xp.int32)
            counts += as_int(segment_sum(tile[None, ...], codes[:, rows], size)[0, ...])
        return counts

    # Each tile yields a row per cluster, so it should hold several objects of each.
    strips = batches(width, min(n, max(_TILE_ROWS, 8 * size)), codes)
    return join(map_blocks(count_columns, strips, codes), axis=1)
