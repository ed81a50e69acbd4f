"""Each metric, as the space that distances are taken in."""

from __future__ import annotations

from functools import partial

from .._backend.placement import Array
from .._backend.space import MeasuredSpace, Space
from .._backend.sparse import centred_squares, compacted
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.metrics import Distance, HostMetric
from .._core.shared import shared
from .._core.sparse_features import SparseFeatures
from .directions import ANGULAR, directions_of
from .host_space import host_space


@shared
def space_of(clustering: Clustering) -> Space:
    if clustering.metric in ANGULAR:
        return angular_space(clustering.metric, *directions_of(clustering))
    return plain_space(clustering.metric, clustering.data)


def plain_space(metric: Distance, data: Features) -> Space:
    if isinstance(metric, HostMetric):
        return host_space(metric, data)
    return (data.nonzero() if metric == "jaccard" else data).space(metric)


def angular_space(metric: Distance, directions: Features, extra: Array) -> Space:
    if metric == "correlation" and isinstance(directions, SparseFeatures):
        measure = partial(centred_squares, d=directions.d)
        return MeasuredSpace(
            [compacted(directions.matrix)], "correlation", extra, measures=[measure]
        )
    return directions.space("sqeuclidean", extra)
