"""The space of a metric that runs on the host only, and what such metrics need of the data."""

from __future__ import annotations

from functools import partial

import numpy as np

from .._backend.blocks import require_room
from .._backend.host_metrics import host_distances
from .._backend.placement import on_host
from .._backend.space import MeasuredSpace, Space
from .._backend.threads import split
from .._core.features import Features
from .._core.metrics import HostMetric

# A correlation matrix this ill-conditioned has an inverse of rounding errors.
_SINGULAR = 1e-13


def host_space(metric: HostMetric, data: Features) -> Space:
    if not on_host(data.array):
        raise ValueError(
            f"metric={metric!r} runs through SciPy, but the data are on {data.array.device}. "
            "Move X and the partition to the CPU."
        )
    sets = [data.rows(rows) for rows in split(data.batch, data.batch)]
    options = [fitted(metric, one).options for one in sets]
    return MeasuredSpace(
        [one.in_given_units() for one in sets],
        repr(metric),
        measures=[partial(host_distances, metric=metric.function, options=x) for x in options],
        threaded=isinstance(metric.function, str),
    )


def fitted(metric: HostMetric, data: Features) -> HostMetric:
    """With the options that depend on all the data, which SciPy would take from each tile."""
    if metric.function == "haversine" and data.d != 2:
        raise ValueError(
            f'metric="haversine" needs two features, latitude and longitude in radians, but X has '
            f"{data.d}."
        )
    if metric.function == "seuclidean" and metric.options.get("V") is None:
        return HostMetric("seuclidean", {"V": data.restored_squares(_variances(metric, data))})
    if metric.function == "mahalanobis" and metric.options.get("VI") is None:
        return HostMetric("mahalanobis", {"VI": _inverse_covariance(metric, data)})
    return metric


def _variances(metric: HostMetric, data: Features) -> np.ndarray:
    first = data.block(slice(0, 1))  # Relative to it, a constant feature is exactly 0.
    mean = sum((block - first).sum(axis=1) for block in data.each_block()) / data.n
    squares = sum(((block - first - mean) ** 2).sum(axis=(0, 1)) for block in data.each_block())
    if not np.all(squares):
        raise ValueError(
            f"metric={metric!r} divides by each feature's spread, but feature "
            f"{np.argmin(squares)} of X is constant. Remove the constant features."
        )
    return np.asarray(squares / (data.n - 1))


def _inverse_covariance(metric: HostMetric, data: Features) -> np.ndarray:
    remedy = "Reduce X to independent features first, as PCA does."
    if data.d < data.n:
        require_room((data.d, data.d), 32, data.array, remedy)
        mean, scales = data.mean(), np.sqrt(_variances(metric, data))
        scores = ((block - mean)[0] / scales for block in data.each_block())
        values, axes = np.linalg.eigh(sum(x.T @ x for x in scores) / (data.n - 1))
        if values[0] > _SINGULAR * values[-1]:
            axes = axes / (scales * data.unit)[:, None]
            return np.asarray(axes / values @ axes.T)
    raise ValueError(f"metric={metric!r} inverts the covariance of X, which is singular. {remedy}")
