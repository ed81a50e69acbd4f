"""A sparse data set, which is never made dense whole."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._backend.placement import Array, Placement, to_host
from .._backend.space import MeasuredSpace, Space
from .._backend.sparse import Sparse, centred, compacted, csr, sparse_distances, with_entries
from .features import Features


@dataclass(eq=False)
class SparseFeatures(Features):
    """One data set on the host: a CSR array (n, d) of float64, with sorted indices.

    The caller's code gets it as a `container` of `given_dtype`.
    """

    container: Any = None
    given_dtype: Any = np.float64

    is_sparse = True

    @property
    def matrix(self) -> Sparse:
        return self._values

    @property
    def array(self) -> Array:
        return self.matrix.data

    @property
    def batch(self) -> int:
        return 1

    @property
    def n(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def d(self) -> int:
        return int(self.matrix.shape[1])

    def dense(self) -> Array:
        raise TypeError(
            "X is sparse, but the built-in k-means needs dense data. Reduce X first, as "
            "sklearn.decomposition.TruncatedSVD does, or cluster it with an estimator that takes "
            "sparse data, such as sklearn.cluster.KMeans(), which procedures take as cluster=."
        )

    def block(self, objects: slice) -> Array:
        return self.matrix[objects].toarray()[None, ...]

    def samples(self, objects: Array) -> Features:
        return self.subset(objects[0, :])

    def reference(self) -> Array:
        return np.broadcast_to(0.0, (1, 1, self.d))

    def nonzero(self) -> Features:
        return self  # Its Jaccard distances look only at where the entries are.

    def space(self, metric: str, extra: Array = None) -> Space:
        points = compacted(self.matrix)
        points = centred(points) if metric in ("euclidean", "sqeuclidean") else points
        measure = partial(sparse_distances, metric=metric, pairs=self.n**2)
        return MeasuredSpace([points], metric, extra, measures=[measure])

    def subset(self, objects: Array, square: bool = False) -> Features:
        return self.holding(self.matrix[to_host(objects)])

    def adopted(self, others: Iterable[Features]) -> Features:
        (other,) = others
        matrix = csr(other.in_given_units())
        return self.holding(with_entries(matrix, matrix.data.astype(float) / self.unit))

    def in_given_units(self) -> Sparse:
        matrix = self.matrix
        return matrix if self.unit == 1 else with_entries(matrix, matrix.data * self.unit)

    def as_given(self) -> Array:
        """An array of one object, which `Placement.give` unwraps once the batch axis is gone."""
        batch = np.empty(1, object)
        batch[0] = self.container(self.in_given_units(), dtype=self.given_dtype, copy=True)
        return batch

    def fits(self, placement: Placement) -> bool:
        return False

    def moved(self, placement: Placement) -> Features:
        return self

    def scaled(self, unit: float) -> SparseFeatures:
        matrix = with_entries(self.matrix, self.matrix.data / unit)
        return replace(self, _values=matrix, unit=self.unit * unit)
