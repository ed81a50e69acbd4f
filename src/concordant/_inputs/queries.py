"""Reading data to be searched, and the queries to search them for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .._backend.ops import lookup
from .._backend.placement import Array, ArrayLike, Placement, on_host, place, to_device_of
from .._backend.sparse import csr
from .._core.features import Features
from .._core.labels import Labels
from .._core.metrics import Distance, HostMetric, allows_gaps
from .._core.options import check_count
from .._core.scoring import Delivery
from .clustering import read_clustering
from .distances import read_distances
from .features import as_data, read_features, read_with_gaps
from .sparse import read_sparse

Labelled: TypeAlias = tuple[Any, Array]
"""Features, or None for the queries that the data themselves are; and their classes (B, n)."""


def check_neighbor_count(count: Any, n: int, leaves_self_out: bool) -> int:
    if check_count("n_neighbors", count) > n - leaves_self_out:
        others = f", so each has {n - 1} others" if leaves_self_out else ""
        raise ValueError(f"n_neighbors is {count}, but X has {n} objects{others}. Ask for fewer.")
    return int(count)


def read_searched(
    X: ArrayLike, queries: ArrayLike, metric: Distance
) -> tuple[Features, Features | None, Delivery]:
    given = {"X": X} if queries is None else {"X": X, "queries": queries}
    arrays = {name: as_data(x, name) for name, x in given.items()}
    placement = place(*(array for _, own in arrays.values() for array in own))
    if metric != "precomputed":
        read = read_with_gaps if allows_gaps(metric) else read_features
        parts = [read(x, name) for name, (x, _) in arrays.items()]
    elif queries is None:
        x = arrays["X"][0]
        parts = [read_distances(x, (1 + math.isqrt(1 + 8 * x.shape[0])) // 2)]
    else:
        raise ValueError(
            'metric="precomputed" gives no distances to other queries. Pass the features of both.'
        )
    is_for_scipy = isinstance(metric, HostMetric) and all(on_host(x.array) for x in parts)
    data, *asking = _together(parts, Placement() if is_for_scipy else placement)
    return data, next(iter(asking), None), Delivery(placement, any(x.batched for x in parts))


def _together(parts: Sequence[Features], placement: Placement) -> list[Features]:
    """The data and any queries, on one device, and sparse if either is."""
    data, asking = parts[0], parts[-1]
    if data.d != asking.d:
        raise ValueError(
            f"X has {data.d} features, but queries has {asking.d}. Both need one row for each "
            "point: for a single one, pass [point]."
        )
    is_sparse = data.is_sparse or asking.is_sparse
    if data.batch != asking.batch and (is_sparse or min(data.batch, asking.batch) > 1):
        raise ValueError(f"X is a batch of {data.batch}, but queries is one of {asking.batch}.")
    placement = placement if all(x.fits(placement) for x in parts) else Placement()
    parts = [x.moved(placement) for x in parts]
    return [read_sparse(csr(x.in_given_units())) if is_sparse > x.is_sparse else x for x in parts]


def read_labelled(
    X: ArrayLike, labels: ArrayLike, queries: ArrayLike, query_labels: ArrayLike
) -> tuple[Labelled, Labelled, Delivery]:
    """Data and queries with their classes, in codes that the two share. −1 is a class X lacks."""
    if (queries is None) != (query_labels is None):
        raise ValueError("queries and query_labels go together. Pass both, or neither.")
    others = [] if queries is None else as_data(queries, "queries")[1]
    known, delivery = read_clustering(X, labels, others=others)
    classes = known.partition.hardened()
    if queries is None:
        return (known.data, classes.codes), (None, classes.codes), delivery
    home = [] if delivery.placement.home is None else [delivery.placement.home]
    asked, own = read_clustering(
        queries, query_labels, name="query_labels", data_name="queries", others=home
    )
    if known.batch != asked.batch and min(known.batch, asked.batch) > 1:
        raise ValueError(f"X is a batch of {known.batch}, but queries is one of {asked.batch}.")
    data, asking = _together([known.data, asked.data], own.placement)
    voters, truth = (
        to_device_of(codes, data.array)
        for codes in (classes.codes, _in_codes_of(classes, asked.partition.hardened()))
    )
    return (data, voters), (asking, truth), own._replace(batched=own.batched or delivery.batched)


def _in_codes_of(classes: Labels, asked: Labels) -> Array:
    known, values = classes.label_values().tolist(), asked.label_values().tolist()
    if isinstance(known[0], str | bytes) != isinstance(values[0], str | bytes):
        raise ValueError(
            f"labels has classes such as {known[0]!r}, but query_labels such as {values[0]!r}. "
            "Name the classes alike in both."
        )
    code_of = {label: code for code, label in enumerate(known)}
    codes = np.array([code_of.get(label, -1) for label in values])
    return lookup(to_device_of(codes, asked.codes), asked.codes)
