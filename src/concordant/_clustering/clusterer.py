"""One way to call the built-in k-means, an estimator or the caller's function."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from .._backend.blocks import set_batches
from .._backend.job import Job
from .._backend.ops import arange, lookup_rows, number_marked
from .._backend.placement import Array, Placement, for_work, namespace
from .._backend.random import Random
from .._backend.threads import split
from .._inputs.arrays import as_array
from .._inputs.features import Features
from .._inputs.labels import NOISE_LABEL, Labels, from_codes
from .._inputs.options import check_count
from .._inputs.partitions import Partition, read_partitions
from .data import handed_over
from .estimators import fit_estimator, is_estimator, varied_parameter
from .lloyd import RESTARTS, fit_kmeans

ClusterLike: TypeAlias = Callable[[Any, Any], Any] | Any
"""None, a function `(X, param) -> labels or memberships`, or a scikit-learn style estimator."""


class Clusterer:
    """The `cluster=` of a procedure that clusters `sets` data sets with each parameter.

    With `soft`, an estimator gives memberships if it can.
    """

    def __init__(
        self,
        cluster: ClusterLike,
        param_name: str | None,
        placement: Placement,
        random: Random,
        job: Job,
        soft: bool = False,
        sets: int = 1,
    ) -> None:
        self._cluster, self._placement, self._random = cluster, placement, random
        self._job, self._soft, self._sets = job, soft, sets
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
    def counts_clusters(self) -> bool:
        """Whether the parameter is known to be a number of clusters, which any data will yield."""
        named = self.param_name.endswith(("n_clusters", "n_components"))
        return self._cluster is None or (is_estimator(self._cluster) and named)

    def check(self, params: Sequence[Any], n: int, source: str = "X") -> None:
        """Refuse, before any work, what the built-in k-means cannot do with n objects."""
        if self._cluster is None:
            for k in params:
                check_k(k, n, source)

    def batches(self, like: Features) -> list[slice]:
        """Runs of the data sets that are worth clustering together."""
        count = self._sets
        if self._cluster is not None:
            return split(count, count)
        return set_batches(count, like.n * (like.d + RESTARTS), like.values)

    def __call__(self, features: Features, param: Any, source: str = "X") -> Partition:
        """Cluster one of `batches`. `source` names it in errors."""
        if self._cluster is None:
            fit = fit_kmeans(features.values, param, self._random, self._job, planned=self._sets)
            return from_codes(fit.labels, param)
        with _blamed(f"clustering {source} with {self.param_name}={param!r}"):
            return self._read(self._ask(features, param), features.n)

    def _ask(self, features: Features, param: Any) -> Any:
        if not is_estimator(self._cluster):
            return self._cluster(handed_over(features, self._placement), param)
        X, setting = handed_over(features, Placement()), {self.param_name: param}
        return fit_estimator(self._cluster, X, setting, self._random.seed(), self._soft)

    def _read(self, answer: Any, n: int) -> Partition:
        name = "cluster's result"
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


def check_k(k: Any, n: int, source: str = "X") -> int:
    k = check_count("k", k)
    if k > n:
        raise ValueError(f"k={k} is more than the {n} objects in {source}. Ask for fewer clusters.")
    return int(k)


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


def numbered(labels: Labels) -> Array:
    """Labels (B, n) that count each row's clusters from 0, in order, with −1 for noise."""
    used = labels.sizes() > 0
    if (noise := labels.noise_code()) is not None:
        used = used & (arange(labels.size, used) != noise)
    numbers = number_marked(used, NOISE_LABEL)
    return lookup_rows(numbers, labels.codes)


def shown(partition: Partition, placement: Placement) -> Array:
    """One partition for the caller's code: labels (n,) or memberships (n, k)."""
    array = numbered(partition) if isinstance(partition, Labels) else partition.block(slice(None))
    return placement.give(array[0, ...])
