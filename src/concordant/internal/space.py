"""Each metric, as the space that distances are taken in."""

from __future__ import annotations

from functools import partial

from .._backend.space import MeasuredSpace, Space
from .._backend.sparse import centred_squares, compacted
from .._core.clustering import Clustering
from .._core.metrics import HostMetric
from .._core.shared import shared
from .._core.sparse_features import SparseFeatures
from .directions import ANGULAR, directions_of
from .host_space import host_space


@shared
def space_of(clustering: Clustering) -> Space:
    metric, data = clustering.metric, clustering.data
    if isinstance(metric, HostMetric):
        return host_space(metric, data)
    if metric not in ANGULAR:
        return (data.nonzero() if metric == "jaccard" else data).space(metric)
    directions, extra = directions_of(clustering)
    if metric == "correlation" and isinstance(directions, SparseFeatures):
        measure = partial(centred_squares, d=data.d)
        return MeasuredSpace([compacted(directions.matrix)], metric, extra, measures=[measure])
    return directions.space("sqeuclidean", extra)
