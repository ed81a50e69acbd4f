"""A sample of the data in few dimensions, on which judging a clustering has a bounded cost."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._backend.blocks import batches
from .._backend.ops import as_int, cast, join, lookup, lookup_rows, matmul, ratio, total
from .._backend.placement import Array, namespace, to_host
from .._backend.random import Random
from .._backend.tiles import Tiles
from .._core.features import Features
from ..significance.axes import eigenpairs, principal_axes

_USUAL_OBJECTS, _OBJECTS_PER_CLUSTER, _MOST_OBJECTS = 2000, 50, 20_000
_MOST_AXES = 64
_MOST_NEIGHBORS = 30


class Neighbors(NamedTuple):
    """Each object's nearest others (m, count) in order, and their squared distances."""

    objects: np.ndarray
    squares: np.ndarray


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
        points = _from_distances(sample) if sample.is_sparse else _centred(sample)
        deviation = namespace(points).sqrt(total(points[None, ...] ** 2) / self.size)
        return cast(ratio(points, deviation, 0.0), sample.array.dtype)

    @cached_property
    def dimension(self) -> float:
        return principal_axes(Features(self.points[None, ...])).dimension()

    @cached_property
    def neighbors(self) -> Neighbors:
        """About √m of them, which small clusters can still supply."""
        xp, m = namespace(self.points), self.size
        count = min(math.isqrt(m), _MOST_NEIGHBORS, m - 1)
        # A sample is too small to repay the loading of a kernel.
        points, tiles, found = (
            self.points[None, ...],
            Tiles(self.points.shape[1], "sqeuclidean"),
            [],
        )
        for part in batches(m, m, self.points):
            squares = tiles.distances(points[:, part, :], points)[0, ...]
            # The first is the object itself, or else its twin.
            nearest = as_int(xp.argsort(squares, axis=1, stable=False)[:, 1 : count + 1])
            found.append((nearest + 0, lookup_rows(squares, nearest)))
        return Neighbors(*(to_host(join(parts)) for parts in zip(*found)))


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
