"""One way to call the built-in k-means, an estimator or the caller's function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

from .._backend.blocks import set_batches
from .._backend.placement import Array, Placement, for_work, namespace
from .._backend.random import Random
from .._backend.threads import split
from .._core.calling import Caller
from .._core.features import Features
from .._core.index import Index
from .._core.job import Job
from .._core.labels import from_codes
from .._core.memberships import Partition
from .._inputs.arrays import as_array
from .._inputs.partitions import read_partitions
from .estimators import fit_estimator, is_estimator, varied_parameter
from .kmeans import KMeansResult, kmeans
from .settings import Settings, check_k

ClusterLike: TypeAlias = Callable[[Any, Any], Any] | Any
"""None or a `partial` of `kmeans`, a function `(X, param) -> labels or memberships`, or a
scikit-learn style estimator."""


def _built_in(cluster: ClusterLike) -> Settings | None:
    """The settings of our k-means, if that is meant and it can be batched."""
    if cluster is None or cluster is kmeans:
        return Settings.checked()
    if not (isinstance(cluster, partial) and cluster.func is kmeans) or cluster.args:
        return None
    is_batched = cluster.keywords.keys() <= {"n_init", "max_iter", "metric"}
    return Settings.checked(**cluster.keywords) if is_batched else None


class Clusterer:
    """The `cluster=` of a procedure that clusters `sets` data sets with each parameter.

    An estimator gives memberships if it can, and one of the `indices` uses them.
    """

    def __init__(
        self,
        cluster: ClusterLike,
        param_name: str | None,
        placement: Placement,
        random: Random,
        job: Job,
        indices: Iterable[Index],
        sets: int = 1,
    ) -> None:
        self._kmeans = _built_in(cluster)
        cluster = None if self._kmeans else cluster
        self._cluster: Any = cluster
        self._placement, self._random = placement, random
        self._job, self._sets = job, sets
        self._soft = any(index.uses_memberships for index in indices)
        # The caller's own indices get an estimator's labels, which is what most of them take.
        self.caller = Caller(placement, hardens=is_estimator(cluster))
        if cluster is None:
            if param_name not in (None, "k", "n_clusters"):
                raise ValueError(
                    f"The built-in k-means has no parameter {param_name!r}. Pass the estimator "
                    "that has as cluster=."
                )
            self.param_name = "k"
        elif is_estimator(cluster):
            self.param_name = varied_parameter(cluster, param_name)
        elif callable(cluster):
            self.param_name = param_name or "param"
        else:
            raise TypeError(
                "cluster must be None, a function (X, param) -> labels or memberships, or a "
                f"scikit-learn style estimator, not {cluster!r}."
            )

    @property
    def is_built_in(self) -> bool:
        return self._cluster is None

    @property
    def counts_clusters(self) -> bool:
        """Whether the parameter is known to be a number of clusters, which any data will yield."""
        named = self.param_name.endswith(("n_clusters", "n_components"))
        return self._cluster is None or (is_estimator(self._cluster) and named)

    def check(
        self, params: Sequence[Any], data: Features, n: int | None = None, source: str = "X"
    ) -> None:
        """Refuse, before any work, what cannot be done with the data, or with n of its objects."""
        if self._kmeans:
            self._kmeans.points(data)
        for k in params if self.counts_clusters else ():
            # An estimator may give other values a meaning, as it does None.
            if self._cluster is None or (isinstance(k, Integral) and int(k) > 1):
                check_k(k, n or data.n, source, self.param_name)

    def batches(self, like: Features) -> list[slice]:
        """Runs of the data sets that are worth clustering together."""
        count = self._sets
        if self._kmeans is None:
            return split(count, count)
        return set_batches(count, like.n * (like.d + self._kmeans.restarts), like.array)

    def __call__(self, features: Features, param: Any, source: str = "X") -> Partition:
        """Cluster one of `batches`. `source` names it in errors."""
        if self._kmeans:
            fit = self._kmeans.fit(
                features, param, self._random, self._job, self._sets, name=source
            )
            return from_codes(fit.labels, param)
        with _blamed(f"clustering {source} with {self.param_name}={param!r}"):
            return self._read(self._ask(features, param), features.n)

    def _ask(self, features: Features, param: Any) -> Any:
        X = features.as_given()[0, ...]
        if not is_estimator(self._cluster):
            return self._cluster(self._placement.give(X), param)
        X, setting = Placement().give(X), {self.param_name: param}
        return fit_estimator(self._cluster, X, setting, self._random.seed(), self._soft)

    def _read(self, answer: Any, n: int) -> Partition:
        name = "cluster's result"
        answer = answer.labels if isinstance(answer, KMeansResult) else answer
        if isinstance(answer, tuple) and len(answer) != n:
            raise TypeError(f"{name} is a tuple. Return the labels or the memberships alone.")
        array = for_work(as_array(answer, name))
        if array.shape[0] != n or array.ndim > 2:
            raise _shape_error(array, n)
        # The caller may write the next answer into the same array.
        (partition,), _ = read_partitions({name: namespace(array).asarray(array, copy=True)})
        if partition.batch > 1:
            raise _shape_error(array, n)
        return partition.moved(self._placement)


def _shape_error(array: Array, n: int) -> ValueError:
    return ValueError(
        f"cluster returned an array of shape {tuple(array.shape)}, but {n} objects need labels "
        f"({n},) or floating memberships ({n}, k)."
    )


@contextmanager
def _blamed(activity: str) -> Iterator[None]:
    """Say what was going on in any exception, which keeps its type and traceback."""
    try:
        yield
    except Exception as error:
        if len(error.args) == 1 and str(error) == error.args[0]:
            error.args = (f"While {activity}: {error}",)
        if activity not in str(error):
            error.add_note(f"Raised while {activity}.")
        raise
