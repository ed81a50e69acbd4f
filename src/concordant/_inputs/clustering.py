"""A partition and its data: the subject of every internal index."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from .._backend.blocks import batches, block_size, map_blocks
from .._backend.job import Job
from .._backend.ops import arange, epsilon, numbers
from .._backend.placement import Array, ArrayLike, Placement, namespace
from .._backend.threads import split
from .._subject import kept_objects, score_all
from .arrays import as_array
from .features import Features, read_features
from .labels import Labels
from .options import check_choice
from .partitions import Delivery, Partition, read_partitions

Metric: TypeAlias = Literal["euclidean", "sqeuclidean", "cosine", "manhattan", "precomputed"]
METRICS = ("euclidean", "sqeuclidean", "cosine", "manhattan", "precomputed")

# scikit-learn's other names for the same distances.
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}


@dataclass(eq=False)
class Clustering:
    """A batch of partitions and of data sets; a batch of one broadcasts against the other.

    `features` is None where only memberships are scored. `needs` names the statistics that some
    index will ask of the pass over distances, so that one pass gathers them all. `kept` (1, n)
    marks the objects that this one holds, if it was cut from a clustering with noise.
    """

    features: Features | None
    partition: Partition
    job: Job = field(default_factory=Job)
    needs: Collection[str] = ()
    metric: str = "euclidean"
    kept: Array = None
    memo: dict[Any, Any] = field(default_factory=dict)

    @property
    def batch(self) -> int:
        return max(self.partition.batch, self.features.batch if self.features else 1)

    @property
    def n(self) -> int:
        return self.partition.n

    @property
    def data(self) -> Features:
        """The features, for an index that cannot do without."""
        if self.features is None:
            raise ValueError("X is None, but this index needs the data. Pass X.")
        return self.features

    @property
    def coordinates(self) -> Features:
        """The features, for an index that distances alone do not define."""
        if self.metric == "precomputed":
            raise ValueError(
                'This index needs centroids, which metric="precomputed" does not give. Pass the '
                "features as X, or choose silhouette, dunn or incidence_correlation."
            )
        return self.data

    def chunks(self) -> Sequence[slice]:
        if self.partition.present is not None:  # Each row keeps other objects.
            return split(self.batch, self.batch)
        width = self.features.d if self.features else 1
        if not isinstance(self.partition, Labels):
            width += self.partition.size
        return batches(self.batch, max(self.n, self.partition.size) * width, self.partition.array)

    def rows(self, rows: slice) -> Clustering:
        if self.batch == 1:
            return self
        features = self.features and self.features.rows(rows)
        return replace(self, features=features, partition=self.partition.rows(rows), memo={})

    def subset(self, objects: Array) -> Clustering:
        features = self.features and self.features.subset(objects, self.metric == "precomputed")
        return replace(self, features=features, partition=self.partition.subset(objects), memo={})

    def on_host(self) -> Clustering:
        features = self.features and self.features.moved(Placement())
        return Clustering(features, self.partition.on_host(), self.job, self.needs, self.metric)

    @property
    def array(self) -> Array:
        return self.partition.array

    def chunk(self, rows: slice) -> tuple[Clustering, Array]:
        clustering = self.rows(rows)
        if (present := clustering.partition.present) is None:
            return clustering, None
        objects, empty = kept_objects(present)
        return replace(clustering.subset(objects), kept=present), empty


def read_metric(metric: str) -> str:
    metric = _ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    check_choice("metric", metric, METRICS)
    return metric


def read_clustering(
    X: ArrayLike,
    a: ArrayLike,
    noise: str = "cluster",
    *,
    name: str = "a",
    hard: bool = False,
    metric: str = "euclidean",
    needs: Collection[str] = (),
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
        _check_shapes(features, partition, tuple(data[0].shape), name)
        if metric == "precomputed":
            _check_distances(features)
        features = features.moved(delivery.placement)
        delivery = delivery._replace(batched=delivery.batched or features.batched)
    return Clustering(features, partition, job or Job(), needs, metric), delivery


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


def _check_shapes(
    features: Features, partition: Partition, shape: tuple[int, ...], name: str
) -> None:
    if features.n != partition.n:
        hint = f"Pass one row of X for each entry of {name}."
        if features.d == partition.n:
            hint = "X needs one row per object: transpose it."
        elif partition.batch == features.n:
            hint = f"An integer matrix is a batch with one labeling per row: transpose {name}."
        raise ValueError(
            f"X and {name} must have the same length, but X of shape {shape} has {features.n} "
            f"objects and {name} has {partition.n}. {hint}"
        )
    if features.batch != partition.batch and 1 not in (features.batch, partition.batch):
        raise ValueError(
            f"X is a batch of {features.batch} data sets, but {name} of {partition.batch} "
            "partitions. Give both the same batch size, or one of them no batch axis."
        )


def _check_distances(features: Features) -> None:
    matrix, n = features.values, features.n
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
    largest, negative, skew, to_self = numbers(
        found[0], found[1], found[2], xp.max(xp.abs(diagonal))
    )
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
