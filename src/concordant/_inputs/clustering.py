"""Reading a partition and its data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._backend.placement import Array, ArrayLike, namespace, on_host
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.job import Job
from .._core.memberships import Partition
from .._core.metrics import Distance, HostMetric, MetricLike, allows_gaps, read_metric
from .._core.scoring import Delivery, score_all
from .distances import read_distances
from .features import as_data, read_features, read_with_gaps
from .frames import check_alignment
from .layout import check_lengths
from .partitions import extent_of, read_partitions


def read_clustering(
    X: ArrayLike,
    a: ArrayLike,
    noise: str = "cluster",
    *,
    name: str = "labels",
    data_name: str = "X",
    hard: bool = True,
    metric: MetricLike | Distance = "euclidean",
    job: Job | None = None,
    others: Sequence[Array] = (),
) -> tuple[Clustering, Delivery]:
    """Read data (or None) and a partition of them, called `name`, onto the device of the call."""
    distance = read_metric(metric)
    x, data = (None, []) if X is None else as_data(X, data_name)
    check_alignment({data_name: X, name: a})
    is_condensed = x is not None and x.ndim == 1 and distance == "precomputed"
    n = None if x is None or is_condensed else x.shape[max(0, x.ndim - 2)]
    (partition,), delivery = read_partitions(
        {name: a}, noise, hard=hard, n=n, others=[*data, *others]
    )
    features = None
    if x is not None:
        features = _read_data(x, (data_name, name), partition, distance)
        is_for_scipy = isinstance(distance, HostMetric) and on_host(features.array)
        if not is_for_scipy and features.fits(delivery.placement):
            features = features.moved(delivery.placement)
        elif not on_host(partition.array):
            partition = partition.on_host()
        delivery = delivery._replace(batched=delivery.batched or features.batched)
    return Clustering(features, partition, job or Job(), metric=distance), delivery


def _read_data(
    x: Array, names: tuple[str, str], partition: Partition, metric: Distance
) -> Features:
    if metric == "precomputed":
        features = read_distances(x, partition.n)
    else:
        kept, n = partition.present, x.shape[max(0, x.ndim - 2)]
        kept = None if kept is None or n != partition.n else namespace(kept).any(kept, axis=0)
        features = (read_with_gaps if allows_gaps(metric) else read_features)(x, names[0], kept)
    check_lengths(names, (features.batch, features.n, features.d), extent_of(partition))
    return features


def score_clustering(
    formula: Callable[[Clustering], Array],
    X: ArrayLike,
    a: ArrayLike,
    noise: str,
    progress: bool = True,
    **options: Any,
) -> Array:
    """Read data and a partition, and return one index of them to the caller."""
    clustering, delivery = read_clustering(X, a, noise, job=Job(progress), **options)
    return delivery.give(score_all(clustering, [formula])[0])
