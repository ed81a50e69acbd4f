"""Rows of a SciPy CSR array of float64 with sorted indices, and the distances between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from .blocks import block_size
from .distances import cancellation_limit, jaccard_from
from .routes import fastest

Sparse: TypeAlias = Any

# With one entry in so many, a dense factor makes the faster product.
_DENSE_SHARE = 8


def csr(*parts: Any, **options: Any) -> Sparse:
    from scipy.sparse import csr_array  # It takes longer to import than most scores take.

    return csr_array(*parts, **options)


def narrow_csr(
    entries: np.ndarray, columns: np.ndarray, starts: np.ndarray, shape: tuple[int, int]
) -> Sparse:
    """With indices no wider than they need be, which scikit-learn's estimators insist on."""
    index = np.int32 if max(len(entries), *shape) < 2**31 else np.int64
    return csr((entries, *(x.astype(index, copy=False) for x in (columns, starts))), shape=shape)


def with_entries(matrix: Sparse, entries: np.ndarray) -> Sparse:
    """Other values in the same places. The two share their indices."""
    return csr((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


def pattern_of(matrix: Sparse) -> Sparse:
    return with_entries(matrix, np.ones(matrix.nnz))


def lengths_of(matrix: Sparse) -> np.ndarray:
    return np.diff(matrix.indptr)


def per_entry(by_row: np.ndarray, matrix: Sparse) -> np.ndarray:
    return np.repeat(by_row, lengths_of(matrix))


def per_row(reduce: np.ufunc, entries: np.ndarray, matrix: Sparse) -> np.ndarray:
    """Reduce values that lie as the entries of `matrix` do. An empty row gets 0."""
    filled, reduced = np.flatnonzero(lengths_of(matrix)), np.zeros(matrix.shape[0])
    reduced[filled] = reduce.reduceat(entries, matrix.indptr[filled])
    return reduced


def runs(lengths: np.ndarray) -> list[slice]:
    """Runs of rows with these numbers of entries, each of about a block of entries."""
    ends, size = np.cumsum(lengths + 1), block_size(lengths)
    cuts = {0, len(lengths), *np.searchsorted(ends, np.arange(size, ends[-1], size)).tolist()}
    return [slice(start, stop) for start, stop in pairwise(sorted(cuts))]


def row_blocks(matrix: Sparse) -> Iterator[tuple[slice, Sparse]]:
    return ((rows, matrix[rows]) for rows in runs(lengths_of(matrix)))


def transformed(matrix: Sparse, transform: Callable[[Sparse], np.ndarray]) -> Sparse:
    """With the entries that `transform` gives each block of rows."""
    entries = np.empty(matrix.nnz)
    for rows, block in row_blocks(matrix):
        entries[matrix.indptr[rows.start] : matrix.indptr[rows.stop]] = transform(block)
    return with_entries(matrix, entries)


def compacted(matrix: Sparse) -> Sparse:
    """Without its empty columns, if there are more columns than entries, as after hashing."""
    if matrix.shape[1] <= matrix.nnz:
        return matrix
    used, columns = np.unique(matrix.indices, return_inverse=True)
    return csr((matrix.data, columns, matrix.indptr), shape=(matrix.shape[0], max(1, len(used))))


def centred(matrix: Sparse) -> Sparse:
    """With the columns that have no zeros moved up to 0, so that their products do not cancel."""
    n, d = matrix.shape
    counts = np.zeros(d, np.int64)
    np.add.at(counts, matrix.indices, 1)
    if not (full := np.flatnonzero(counts == n)).size:
        return matrix
    columns, shift = matrix[:, full], np.zeros(d)
    shift[full] = np.clip(0, columns.min(axis=0).toarray(), columns.max(axis=0).toarray())
    return transformed(matrix, lambda block: block.data - shift[block.indices])


def paired_gaps(a: Sparse, i: np.ndarray, b: Sparse, j: np.ndarray, metric: str) -> np.ndarray:
    """The distance from each row `i` of `a` to its row `j` of `b`, by their differences."""
    term: Any = {"sqeuclidean": np.square, "hamming": np.ones_like}.get(metric, np.abs)
    reduce = np.maximum if metric == "chebyshev" else np.add
    found = np.empty(len(i))
    for part in runs(lengths_of(a)[i] + lengths_of(b)[j]):
        gaps = a[i[part]] - b[j[part]]  # It stores no zeros.
        found[part] = per_row(reduce, term(gaps.data), gaps)
    return found


def merged_gaps(a: Sparse, b: Sparse, metric: str) -> np.ndarray:
    """All distances (r, c) under "manhattan", "chebyshev" or "hamming"."""
    shape = a.shape[0], b.shape[0]
    i, j = np.indices(shape).reshape(2, -1)
    return paired_gaps(a, i, b, j, metric).reshape(shape)


class Targets:
    """Sparse points, made ready for products with many others."""

    def __init__(self, points: Sparse) -> None:
        self.points = points
        is_dense = points.nnz * _DENSE_SHARE >= points.shape[0] * points.shape[1]
        self._columns = points.T.toarray(order="C") if is_dense else points.T.tocsr()

    @cached_property
    def _norms(self) -> np.ndarray:
        return per_row(np.add, self.points.data**2, self.points)

    def products(self, others: Sparse) -> np.ndarray:
        products = others @ self._columns
        return products if isinstance(products, np.ndarray) else products.toarray()

    def squares(self, others: Sparse) -> np.ndarray:
        """Squared distances (others, points), taken afresh wherever the product cancelled."""
        norms = per_row(np.add, others.data**2, others)[:, None]
        squares = self.products(others)
        squares *= -2
        squares += norms
        squares += self._norms
        i, j = np.nonzero(squares < cancellation_limit(norms))
        if i.size:
            squares[i, j] = paired_gaps(others, i, self.points, j, "sqeuclidean")
        return squares


def sparse_distances(a: Sparse, b: Sparse, metric: str, pairs: int) -> np.ndarray:
    """Distances (r, c) under a metric of `Tiles`, in a pass over so many pairs."""
    if metric == "jaccard":
        shared = Targets(pattern_of(b)).products(pattern_of(a))
        return jaccard_from(shared, lengths_of(a)[:, None] + lengths_of(b))
    if metric in ("euclidean", "sqeuclidean"):
        squares = Targets(b).squares(a)
        return np.sqrt(squares, out=squares) if metric == "euclidean" else squares
    return fastest(merged_gaps, a.data, pairs, a.nnz // a.shape[0])(a, b, metric)


def centred_squares(a: Sparse, b: Sparse, d: int) -> np.ndarray:
    """Squared distances (r, c) of rows of `d` features, as if each had lost its own mean."""
    squares = Targets(b).squares(a)
    squares -= (per_row(np.add, a.data, a)[:, None] - per_row(np.add, b.data, b)) ** 2 / d
    return np.maximum(squares, 0, out=squares)
