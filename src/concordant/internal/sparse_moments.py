"""Centroids and spreads of sparse data. The centroids have no more entries than the data have."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._backend.blocks import batches, blocks
from .._backend.placement import Array
from .._backend.sparse import (
    Sparse,
    Targets,
    centred,
    compacted,
    csr,
    narrow_csr,
    paired_gaps,
    pattern_of,
    per_entry,
    per_row,
    row_blocks,
    transformed,
)
from .._backend.tiles import tiles_for
from .._core.job import Job
from .._core.sparse_features import SparseFeatures
from .clusters import Clusters
from .rivals import Grid, cheapest, reach_of
from .spreads import Spreads

# A tile of the search keeps room for this many rows, whatever the number of clusters.
_LEAST_ROWS = 128
# Up to this many pairs of a cluster and a feature, a table finds their cells faster than a search.
_LONGEST_TABLE = 2**24


class _Cells(NamedTuple):
    """The centroids (k, d), and for each entry whether all of its cluster has that feature."""

    centroids: Sparse
    is_full: np.ndarray


@dataclass(eq=False)
class SparseMoments(Spreads):
    """The first two moments of each cluster of one labeling."""

    data: SparseFeatures
    clusters: Clusters

    @cached_property
    def _points(self) -> Sparse:
        return centred(compacted(self.data.matrix))

    @cached_property
    def _keys(self) -> np.ndarray:
        """Cluster · d + feature, for every cell that has an entry; or for all, if they are few."""
        (n, d), size = self._points.shape, self.clusters.size
        if size * d <= self._points.nnz:
            return np.arange(size * d)
        members = csr((np.ones(n), (self.clusters.codes[0], np.arange(n))), shape=(size, n))
        counts = members @ pattern_of(self._points)
        counts.sort_indices()
        return per_entry(np.arange(size) * d, counts) + counts.indices

    @cached_property
    def _cells_of(self) -> Callable[[np.ndarray], np.ndarray]:
        """From keys to their places among `_keys`."""
        keys, possible = self._keys, self.clusters.size * self._points.shape[1]
        if len(keys) == possible:
            return np.asarray
        if possible > _LONGEST_TABLE:
            return keys.searchsorted
        table = np.empty(possible, np.int32)
        table[keys] = np.arange(len(keys))
        return lambda wanted: table[wanted].astype(np.intp)

    def _entries(self) -> Iterator[tuple[slice, Sparse, np.ndarray]]:
        """Blocks of rows, and the cell of each of their entries."""
        for rows, block in row_blocks(self._points):
            starts = self.clusters.codes[0, rows] * block.shape[1]
            yield rows, block, self._cells_of(per_entry(starts, block) + block.indices)

    @cached_property
    def _cells(self) -> _Cells:
        keys, shape = self._keys, (self.clusters.size, self._points.shape[1])
        starts = keys.searchsorted(np.arange(shape[0] + 1) * shape[1])
        centroids = narrow_csr(np.zeros(len(keys)), keys % shape[1], starts, shape)
        means, sizes = centroids.data, per_entry(self.clusters.sizes[0], centroids)
        missing = sizes.copy()
        for _, block, cells in self._entries():
            np.add.at(means, cells, block.data)
            np.add.at(missing, cells, -1)
        means /= sizes
        is_full = missing == 0
        del missing
        # A second pass makes the mean of equal points exactly their value.
        if np.any(is_full & (sizes > 1)):
            errors = np.zeros(len(keys))
            for _, block, cells in self._entries():
                np.add.at(errors, cells, block.data - means[cells])
            errors /= sizes
            np.add(means, errors, out=means, where=is_full)
        return _Cells(centroids, is_full)

    @property
    def _centroids(self) -> Sparse:
        return self._cells.centroids

    @cached_property
    def residuals(self) -> Array:
        # Where a point has no entry, it is as far from the centroid as that is from 0. Full cells
        # cannot be such places, and would only cancel.
        means = self._centroids.data
        missable = means**2
        missable[self._cells.is_full] = 0
        totals = per_row(np.add, missable, self._centroids)
        residuals = np.empty((1, self.data.n))
        for rows, block, cells in self._entries():
            missed = totals[self.clusters.codes[0, rows]] - per_row(np.add, missable[cells], block)
            held = per_row(np.add, (block.data - means[cells]) ** 2, block)
            residuals[0, rows] = held + np.maximum(missed, 0)
        return residuals

    @cached_property
    def between(self) -> Array:
        n = self.data.n
        sizes, centroids = self.clusters.sizes[0].astype(float), self._centroids
        mean, elsewhere = sizes @ centroids / n, n - sizes @ pattern_of(centroids)
        gaps = transformed(centroids, lambda block: (block.data - mean[block.indices]) ** 2)
        return np.array([sizes @ per_row(np.add, gaps.data, gaps) + elsewhere @ mean**2])

    def squared_gaps(self, others: Array) -> Array:
        centroids, own = self._centroids, np.arange(self.clusters.size)
        return paired_gaps(centroids, own, centroids, others[0], "sqeuclidean")[None, :]

    def nearest_other(self, variances: Array, job: Job) -> Array:
        return self._search(self._points, self.clusters.codes, variances, None, job)[0]

    def rivals(self, job: Job, spreads: Array = None) -> Array:
        own = np.arange(self.clusters.size)[None, :]
        return self._search(self._centroids, own, np.zeros(own.shape), reach_of(spreads), job)[1]

    def centroid_squares(self) -> Array:
        return self._squares(self._centroids)

    def point_squares(self, objects: slice) -> Array:
        return self._squares(self._points[objects])

    @cached_property
    def _targets(self) -> list[tuple[slice, Targets]]:
        parts = batches(self.clusters.size, _LEAST_ROWS, self.data.array)
        return [(cols, Targets(self._centroids[cols])) for cols in parts]

    def _tiles(self, points: Sparse) -> Iterator[Array]:
        return (targets.squares(points)[None, ...] for _, targets in self._targets)

    def _squares(self, points: Sparse) -> Array:
        return np.concat(list(self._tiles(points)), axis=2)

    def _search(
        self, points: Sparse, own: Array, penalties: Array, reach: Array, job: Job
    ) -> tuple[Array, Array]:
        m, cols = points.shape[0], [cols for cols, _ in self._targets]
        width = max(cols[0].stop // 4, points.nnz // m)
        tiles = tiles_for(penalties, 1, "sqeuclidean", m * self.clusters.size)
        grid = Grid(tiles, blocks(m, width, own), cols, lambda rows: self._tiles(points[rows]))
        return cheapest(grid, own, self.clusters.sizes > 0, penalties, reach, job)
