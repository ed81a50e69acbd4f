"""The argument `metric=`: its names, and the options that each takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

# These run on every backend.
_Portable: TypeAlias = Literal[
    "euclidean", "sqeuclidean", "cosine", "manhattan", "correlation", "chebyshev", "hamming",
    "jaccard", "precomputed",
]  # fmt: skip
_OnHost: TypeAlias = Literal[
    "braycurtis", "canberra", "dice", "haversine", "jensenshannon", "mahalanobis", "minkowski",
    "nan_euclidean", "rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "yule",
]  # fmt: skip
Metric: TypeAlias = _Portable | _OnHost
MetricLike: TypeAlias = Metric | Callable[..., float]
METRICS, HOST_METRICS = get_args(_Portable), get_args(_OnHost)

# scikit-learn's other names for the same distances.
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "matching": "hamming"}
# Any other name takes SciPy's weights, `w`.
_OPTIONS = {
    "minkowski": ("p", "w"),
    "seuclidean": ("V",),
    "mahalanobis": ("VI",),
    **dict.fromkeys(("haversine", "jensenshannon", "nan_euclidean", "precomputed"), ()),
}
# They steer how scikit-learn works, and change no result.
_IGNORED = ("n_jobs", "working_memory")


@dataclass(frozen=True, eq=False, repr=False)
class HostMetric:
    """A name or a function of two vectors, with its options, for SciPy's `cdist`."""

    function: str | Callable[..., float]
    options: Mapping[str, Any]

    def __repr__(self) -> str:
        # The same in every process, so that ranks can compare their settings.
        if isinstance(self.function, str):
            return repr(self.function)
        return getattr(self.function, "__name__", type(self.function).__name__)


Distance: TypeAlias = str | HostMetric
"""A `metric=` that has been read: one of `METRICS`, or else a `HostMetric`."""


def read_metric(metric: Any, /, **options: Any) -> Distance:
    if isinstance(metric, HostMetric):
        return metric
    options = {name: value for name, value in options.items() if name not in _IGNORED}
    if callable(metric):
        return HostMetric(metric, options)
    name = _ALIASES.get(metric, metric) if isinstance(metric, str) else None
    if name is None or name not in METRICS + HOST_METRICS:
        raise ValueError(
            f"metric must be one of {', '.join(map(repr, METRICS + HOST_METRICS))}, or a function "
            f"of two vectors, not {metric!r}."
        )
    if name == "euclidean" and options.pop("squared", False):
        name = "sqeuclidean"
    if strays := options.keys() - _OPTIONS.get(name, ("w",)):
        raise TypeError(
            f"Got an unexpected keyword argument {min(strays)!r}, which is not an option of "
            f"metric={metric!r} either."
        )
    return name if name in METRICS and not options else HostMetric(name, options)


def read_feature_metric(metric: Any) -> Distance:
    """For a procedure, which clusters features and so cannot take ready distances."""
    if (distance := read_metric(metric)) == "precomputed":
        raise ValueError('This takes the features as X, so metric cannot be "precomputed".')
    return distance


def allows_gaps(metric: Distance) -> bool:
    return isinstance(metric, HostMetric) and metric.function == "nan_euclidean"
