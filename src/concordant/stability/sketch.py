"""A sample of the data in few dimensions, on which judging a clustering has a bounded cost."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from .._backend.nearest import Lists
from .._backend.ops import as_int, cast, join, lookup, matmul, ratio, squared_norms, total
from .._backend.placement import Array, namespace, to_host
from .._backend.random import Random
from .._core.features import Features
from .._core.job import Job
from ..embeddings.search import lists_of
from ..significance.axes import eigenpairs, principal_axes

_USUAL_OBJECTS, _OBJECTS_PER_CLUSTER, _MOST_OBJECTS = 2000, 50, 20_000
_MOST_AXES = 64
# The farthest few objects may lie this many times as far from the median as the next.
_ONE_OUTLIER_IN, _REACH = 50, 2
_FEW_NEIGHBORS, _MOST_NEIGHBORS = 10, 30


class Sketch:
    """Some `objects` (m,) in random order, enough for so many `clusters`.

    Their `points` (m, d) have a mean of 0 and a total variance of 1. Wide data are cut to their
    leading principal components.
    """

    def __init__(self, data: Features, clusters: int, random: Random) -> None:
        # The components of sparse data come from all the distances in the sample.
        wanted = 0 if data.is_sparse else min(clusters * _OBJECTS_PER_CLUSTER, _MOST_OBJECTS)
        self.size = min(data.n, max(wanted, _USUAL_OBJECTS))
        self.objects = as_int(random.permutations(1, data.n))[0, : self.size]
        self._data = data

    def labels(self, numbers: Array) -> np.ndarray:
        """The sample's part (K, m) of labelings (K, n), on the host."""
        return to_host(lookup(numbers, self.objects, axis=1))

    @cached_property
    def points(self) -> Array:
        sample = self._data.subset(self.objects)
        points = _drawn_in(_from_distances(sample) if sample.is_sparse else _centred(sample))
        deviation = namespace(points).sqrt(total(points[None, ...] ** 2) / self.size)
        return cast(ratio(points, deviation, 0.0), sample.array.dtype)

    @cached_property
    def features(self) -> Features:
        return Features(self.points[None, ...])

    @cached_property
    def dimension(self) -> float:
        return principal_axes(self.features).dimension()

    @property
    def n_neighbors(self) -> int:
        """About √m, which small clusters can still supply."""
        return min(math.isqrt(self.size), _MOST_NEIGHBORS, self.size - 1)

    @cached_property
    def nearest(self) -> Lists:
        """A few neighbours (m, count) of each object, and their squared distances, on the host."""
        count = min(self.n_neighbors, _FEW_NEIGHBORS)
        lists = lists_of(self.features, None, "sqeuclidean", count, Job(progress=False))
        return Lists(*(to_host(x)[0] for x in lists))


def _drawn_in(points: Array) -> Array:
    """With far outliers moved nearer, lest they alone set the scale and the dimension."""
    xp, m = namespace(points), points.shape[0]
    offsets = points - xp.sort(points, axis=0, stable=False)[m // 2, :]
    radii = xp.sqrt(squared_norms(offsets))[:, None]
    reach = _REACH * xp.sort(radii, axis=0, stable=False)[m - 1 - m // _ONE_OUTLIER_IN, :]
    offsets = xp.where(reach > 0, offsets * ratio(xp.minimum(radii, reach), radii, 1.0), offsets)
    return offsets - xp.mean(offsets, axis=0)


def _centred(sample: Features) -> Array:
    if sample.d <= _MOST_AXES:
        return (sample.block(slice(None)) - sample.mean())[0, ...]
    mean, directions, _ = principal_axes(sample)
    leading = cast(directions[: min(_MOST_AXES, directions.shape[0]), :].mT, mean.dtype)
    return join([matmul(block[0, ...] - mean, leading) for block in sample.each_block()])


def _from_distances(sample: Features) -> Array:
    """Principal components by classical scaling, which never makes sparse data dense."""
    products = sample.space("sqeuclidean").matrix()[0] / -2
    for axis in (0, 1):
        products -= products.mean(axis=axis, keepdims=True)
    squares, scores = eigenpairs(products)
    kept = min(_MOST_AXES, sample.d)
    return scores[:, :kept] * np.sqrt(squares[:kept])
