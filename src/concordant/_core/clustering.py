"""A partition and its data: the subject of every internal index."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._backend.blocks import batches
from .._backend.placement import Array, Placement
from .._backend.threads import split
from .features import Features
from .job import Job
from .labels import Labels
from .memberships import Partition
from .metrics import Distance, allows_gaps
from .scoring import kept_objects
from .shared import shared


@dataclass(eq=False)
class Clustering:
    """A batch of partitions and of data sets; a batch of one broadcasts against the other.

    `features` is None where only memberships are scored. `needs` names the statistics that some
    index will ask of the pass over distances, so that one pass gathers them all. `kept` (1, n)
    marks the objects that this one holds, if it was cut from a clustering with noise. `centres`
    are the caller's own, if they gave any.
    """

    features: Features | None
    partition: Partition
    job: Job = field(default_factory=Job)
    needs: Collection[Hashable] = ()
    metric: Distance = "euclidean"
    kept: Array = None
    centres: Features | None = None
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
    def has_coordinates(self) -> bool:
        return self.metric != "precomputed" and not (self.features and self.features.has_gaps)

    @property
    def coordinates(self) -> Features:
        """The features, for an index that distances alone do not define."""
        if self.metric == "precomputed":
            raise ValueError(
                'This index needs centroids, which metric="precomputed" does not give. Pass the '
                "features as X, or choose silhouette, dunn or incidence_correlation."
            )
        if self.data.has_gaps:
            raise ValueError(
                'X contains NaN, which only the distances of metric="nan_euclidean" allow. Give '
                "those entries a value, or choose silhouette, dunn or incidence_correlation."
            )
        return self.data

    def chunks(self) -> Sequence[slice]:
        is_sparse = self.features is not None and self.features.is_sparse
        # With `present`, each row keeps other objects.
        if is_sparse or self.partition.present is not None:
            return split(self.batch, self.batch)
        width = self.features.d if self.features else 1
        if not isinstance(self.partition, Labels):
            width += self.partition.size
        return batches(self.batch, max(self.n, self.partition.size) * width, self.partition.array)

    def rows(self, rows: slice) -> Clustering:
        if self.batch == 1:
            return self
        features, centres = (x and x.rows(rows) for x in (self.features, self.centres))
        partition = self.partition.rows(rows)
        return replace(self, features=features, partition=partition, centres=centres, memo={})

    @shared
    def under(self, metric: Distance) -> Clustering:
        """The same clustering, for an index that has a metric of its own."""
        if self.metric == "precomputed":
            raise ValueError(f"X holds precomputed distances, so {metric=} cannot be used.")
        if metric == self.metric:
            return self
        features = self.features if allows_gaps(metric) else self.features and self.coordinates
        return replace(self, features=features, metric=metric, memo={})

    def arguments(self, show: Callable[[Partition], Array]) -> tuple[Array, Array]:
        """What the caller's function gets, with a batch axis."""
        return self.data.as_given(), show(self.partition)

    def subset(self, objects: Array) -> Clustering:
        features = self.features and self.features.subset(objects, self.metric == "precomputed")
        return replace(self, features=features, partition=self.partition.subset(objects), memo={})

    def on_host(self) -> Clustering:
        features = self.features and self.features.moved(Placement())
        return replace(self, features=features, partition=self.partition.on_host(), memo={})

    @property
    def array(self) -> Array:
        return self.partition.array

    def chunk(self, rows: slice) -> tuple[Clustering, Array]:
        clustering = self.rows(rows)
        if (present := clustering.partition.present) is None:
            return clustering, None
        objects, empty = kept_objects(present)
        return replace(clustering.subset(objects), kept=present), empty
