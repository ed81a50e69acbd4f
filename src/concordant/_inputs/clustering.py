"""Reading a partition and its data."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from .._backend.blocks import block_size, map_blocks
from .._backend.ops import arange, epsilon, numbers
from .._backend.placement import Array, ArrayLike, namespace
from .._backend.threads import split
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.job import Job
from .._core.options import read_metric
from .._core.scoring import Delivery, score_all
from .arrays import as_array
from .features import read_features
from .layout import check_lengths
from .partitions import extent_of, read_partitions


def read_clustering(
    X: ArrayLike,
    a: ArrayLike,
    noise: str = "cluster",
    *,
    name: str = "labels",
    hard: bool = True,
    metric: str = "euclidean",
    job: Job | None = None,
    others: Sequence[Array] = (),
) -> tuple[Clustering, Delivery]:
    """Read data (or None) and a partition of them, called `name`, onto the device of the call."""
    metric = read_metric(metric)
    data = [] if X is None else [as_array(X, "X")]
    (partition,), delivery = read_partitions({name: a}, noise, hard=hard, others=[*data, *others])
    features = None
    if data:
        features = read_features(data[0])
        check_lengths(("X", name), (features.batch, features.n, features.d), extent_of(partition))
        if metric == "precomputed":
            _check_distances(features)
        features = features.moved(delivery.placement)
        delivery = delivery._replace(batched=delivery.batched or features.batched)
    return Clustering(features, partition, job or Job(), metric=metric), delivery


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


def _check_distances(features: Features) -> None:
    matrix, n = features.dense(), features.n
    if features.d != n:
        raise ValueError(
            f'With metric="precomputed", X must be a square matrix of distances, but it is {n} by '
            f"{features.d}. Expand a condensed one with scipy.spatial.distance.squareform."
        )
    xp = namespace(matrix)
    side = max(1, math.isqrt(block_size(matrix) // features.batch))
    parts = split(n, math.ceil(n / side))

    def screen(pair: tuple[slice, slice]) -> Array:
        rows, cols = pair
        tile = matrix[:, rows, cols]
        gaps = tile - matrix[:, cols, rows].mT
        return xp.stack([xp.max(tile), -xp.min(tile), xp.max(xp.abs(gaps))])

    pairs = [(rows, cols) for i, rows in enumerate(parts) for cols in parts[i:]]
    found = xp.max(xp.stack(map_blocks(screen, pairs, matrix)), axis=0)
    objects = arange(n, matrix)
    diagonal = matrix[arange(features.batch, matrix)[:, None], objects, objects]
    largest, negative, skew, to_self = numbers(*xp.unstack(found), xp.max(xp.abs(diagonal)))
    # Distances from a matrix product are only good to the root of the precision.
    slack = 4 * math.sqrt(epsilon(matrix)) * largest
    if to_self > slack or features.origin is not None:
        fault = "its diagonal is not zero. If it holds similarities, convert them to distances"
    elif negative > slack:
        fault = "it has negative entries. If it holds similarities, convert them to distances"
    elif skew > slack:
        fault = "it is not symmetric. Pass (X + X.T) / 2"
    else:
        return
    raise ValueError(f'With metric="precomputed", X must hold distances, but {fault}.')
