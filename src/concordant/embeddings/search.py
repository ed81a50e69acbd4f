"""The exact search for nearest neighbours.

Distances in float32 cannot order near ties, and each backend rounds them in its own way. So a few
more neighbours than asked for are found, and those that are close are measured again in float64.
A query whose last place is still in doubt is searched for again in float64.
"""

from __future__ import annotations

from dataclasses import dataclass

from .._backend.blocks import batches
from .._backend.nearest import Lists, joined, merged, nearest
from .._backend.ops import (
    arange,
    as_int,
    cast,
    epsilon,
    full,
    join,
    lookup,
    patched,
    put,
    squared_norms,
)
from .._backend.placement import Array, Placement, has_float64, namespace, to_device_of, widen
from .._backend.segments import scan
from .._backend.space import Space
from .._backend.threads import split
from .._core.features import Features
from .._core.job import Job
from .._core.metrics import Distance, HostMetric
from .._inputs.features import stacked
from ..internal.directions import ANGULAR, directions
from ..internal.host_space import fitted
from ..internal.space import angular_space, plain_space

_SPARE = 3
# How many roundings a float32 distance may be off by: a repaired product's, and a long sum's.
_ROUNDINGS, _ROUNDINGS_PER_FEATURE = 128, 1 / 8


def lists_of(
    data: Features, queries: Features | None, metric: Distance, count: int, job: Job
) -> Lists:
    """Each query's `count` nearest (B, q, count); without queries, each object's other ones."""
    batch = max(data.batch, queries.batch if queries else 1)
    found = [
        _in_one_set(data.rows(rows), queries and queries.rows(rows), metric, count, job)
        for rows in job.track(split(batch, batch), "Data sets")
    ]
    return Lists(*(join([x[None, ...] for x in arrays]) for arrays in zip(*found)))


def _in_one_set(
    data: Features, queries: Features | None, metric: Distance, count: int, job: Job
) -> Lists:
    search = _Search(
        data, queries, fitted(metric, data) if isinstance(metric, HostMetric) else metric
    )
    space, unit = search.space_of([data] if queries is None else [data, queries])
    length = search.asking.n
    shares = split(length, job.workers)
    own = shares[job.rank % len(shares)]
    lists = search.run(space, own, count + (queries is None), job)
    if queries is None:
        lists = _without_self(lists, own.start)
    if job.workers > 1:
        lists = Lists(*(_of_all_workers(x, own, length, job) for x in lists))
    distances = search.in_given_units(_rising(lists.distances), unit, space.array)
    return Lists(*(to_device_of(x, data.array) for x in (distances, lists.indices)))


@dataclass
class _Search:
    data: Features
    queries: Features | None
    metric: Distance

    @property
    def asking(self) -> Features:
        return self.data if self.queries is None else self.queries

    def space_of(self, parts: list[Features]) -> tuple[Space, float]:
        """The space of the parts' objects, one after another, and the unit of its points."""
        if self.metric in ANGULAR:
            return angular_space(self.metric, *directions(parts, self.metric == "correlation")), 1
        whole = stacked(parts)
        metric = "sqeuclidean" if self.metric == "euclidean" else self.metric
        return plain_space(metric, whole), whole.unit

    def in_given_units(self, distances: Array, unit: float, like: Array) -> Array:
        xp, metric = namespace(distances), self.metric
        if metric in ANGULAR:
            distances = distances / 2
        elif metric == "euclidean":
            distances = xp.sqrt(distances)
        elif metric == "hamming" and self.data.is_sparse:
            distances = distances / self.data.d
        if unit == 1 or metric in ("hamming", "jaccard") or isinstance(metric, HostMetric):
            return cast(distances, like.dtype)
        scale = Features(like, unit)
        return (scale.restored_squares if metric == "sqeuclidean" else scale.restored)(
            widen(distances)
        )

    def run(self, space: Space, own: slice, count: int, job: Job) -> Lists:
        """The lists of a run of the queries, with distances as the `space` has them."""
        n, first = self.data.n, 0 if self.queries is None else self.data.n
        rows = slice(first + own.start, first + own.stop)
        is_rounded = space.metric in ("sqeuclidean", "manhattan")
        if not (is_rounded and space.array.dtype == namespace(space.array).float32):
            return nearest(space, rows, n, count, job)
        found = nearest(space, rows, n, min(n, count + _SPARE), job)
        parts = []
        for part in job.track(
            batches(own.stop - own.start, found.indices.shape[1], space.array), "Ties"
        ):
            lists = Lists(*(x[part, :] for x in found))
            parts.append(self._settled(lists, own.start + part.start, space, count))
        return joined(parts)

    def _settled(self, lists: Lists, first: int, space: Space, count: int) -> Lists:
        """The first `count` in the exact order, of the lists of the queries from the `first` on."""
        xp, (length, width) = namespace(lists.indices), lists.indices.shape
        distances, queries = lists.distances, first + arange(length, lists.indices)
        doubt = distances * (epsilon(distances) * (_ROUNDINGS + _ROUNDINGS_PER_FEATURE * space.d))
        if self.metric in ANGULAR:  # Directions were rounded too. None lies over 2 from the origin.
            doubt += 4 * epsilon(distances) * xp.sqrt(distances)
        floors = distances - doubt
        is_open = (floors[:, -1] <= distances[:, count - 1]) & (width < self.data.n)
        is_close = (floors[:, 1:] <= distances[:, :-1]) & ~is_open[:, None]
        lists = self._reordered(lists, queries, is_close).first(count)
        if (unsettled := xp.nonzero(is_open)[0]).shape[0]:
            again = self._in_float64(lookup(queries, unsettled), count, space)
            lists = Lists(*(patched(x, is_open, y) for x, y in zip(lists, _like(again, lists))))
        return lists

    def _reordered(self, lists: Lists, queries: Array, is_close: Array) -> Lists:
        """With the entries on either side of each close gap measured in float64."""
        xp, width = namespace(queries), lists.indices.shape[1]
        is_touched = xp.any(is_close, axis=1)
        touched = as_int(xp.nonzero(is_touched)[0])
        if not touched.shape[0]:
            return lists
        some, is_close = Lists(*(lookup(x, touched) for x in lists)), lookup(is_close, touched)
        edge = xp.zeros_like(is_close[:, :1])
        is_doubted = xp.concat([edge, is_close], axis=1) | xp.concat([is_close, edge], axis=1)
        is_doubted = xp.reshape(is_doubted, (-1,))
        cells = as_int(xp.nonzero(is_doubted)[0])
        asking = lookup(queries, lookup(touched, cells // width))
        others = lookup(xp.reshape(some.indices, (-1,)), cells)
        parts = batches(cells.shape[0], 8 * self.data.d, cells)
        exact = join([self._between(others[part], asking[part]) for part in parts])
        distances, is_doubted, indices = (
            to_device_of(x, exact) for x in (some.distances, is_doubted, some.indices)
        )
        distances = patched(widen(namespace(exact).reshape(distances, (-1,))), is_doubted, exact)
        some = Lists(namespace(exact).reshape(distances, indices.shape), indices).in_order()
        return Lists(*(patched(x, is_touched, y) for x, y in zip(lists, _like(some, lists))))

    def _exact_space(self, others: Array, queries: Array) -> Space:
        """Some objects and then some queries in float64: on the host, if the device has none."""
        parts = [self.data.subset(others), self.asking.subset(queries)]
        parts = parts if has_float64(others) else [x.moved(Placement()) for x in parts]
        return self.space_of([x.holding(widen(x.dense())) for x in parts])[0]

    def _between(self, others: Array, queries: Array) -> Array:
        space, pairs = self._exact_space(others, queries), others.shape[0]
        xp, gaps = namespace(space.points), space.points[0, :pairs, :] - space.points[0, pairs:, :]
        if space.metric == "manhattan":
            return xp.sum(xp.abs(gaps), axis=1)
        if space.extra is None:
            return squared_norms(gaps)
        return squared_norms(gaps) + space.extra[0, :pairs] + space.extra[0, pairs:]

    def _in_float64(self, queries: Array, count: int, rounded: Space) -> Lists:
        everyone, quiet, parts = arange(self.data.n, queries), Job(progress=False), []
        for part in batches(queries.shape[0], 2 * rounded.d, queries):
            lists = None
            for cols in batches(self.data.n, 2 * rounded.d, queries):
                space, n = self._exact_space(everyone[cols], queries[part]), cols.stop - cols.start
                found = nearest(space, slice(n, space.n), n, min(n, count), quiet)
                lists = merged(lists, found._replace(indices=found.indices + cols.start), count)
            assert lists is not None
            parts.append(lists)
        return joined(parts)


def _like(lists: Lists, model: Lists) -> Lists:
    return Lists(*(cast(to_device_of(x, y), y.dtype) for x, y in zip(lists, model)))


def _without_self(lists: Lists, first: int) -> Lists:
    """Where as many equal objects come before a query as there are places, the last one goes."""
    xp, length = namespace(lists.indices), lists.indices.shape[0]
    is_self = lists.indices[:, :-1] == first + arange(length, lists.indices)[:, None]
    is_past = xp.cumulative_sum(cast(is_self, xp.int8), axis=1, dtype=xp.int8) > 0
    return Lists(*(xp.where(is_past, x[:, 1:], x[:, :-1]) for x in lists))


def _rising(distances: Array) -> Array:
    """Tied distances may differ in their last digits, which must not make a list fall."""
    xp = namespace(distances)
    if not bool(xp.any(distances[:, 1:] < distances[:, :-1])):
        return distances
    return scan(xp.maximum, distances.mT).mT


def _of_all_workers(own: Array, rows: slice, length: int, job: Job) -> Array:
    whole = full((length, own.shape[1]), 0, own, own.dtype)
    # With fewer queries than workers, the others have repeated one.
    return job.combine(put(whole, (rows, ...), own) if job.rank < length else whole)
