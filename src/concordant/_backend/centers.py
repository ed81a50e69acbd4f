"""Nearest centres, for many k-means runs on each of many data sets at once."""

from __future__ import annotations

import math

from .blocks import blocks
from .distances import cancellation_limit, repaired
from .ops import (
    arange,
    as_int,
    at_least,
    cast,
    full,
    join,
    lookup_rows,
    matmul,
    row_sums,
    search_rows,
    squared_norms,
    total,
)
from .placement import Array, has_float64, namespace, on_host, wide, widen
from .routes import fastest
from .segments import LONGEST_NARROW_SUM
from .threads import split

_POINTS_IN_ORIGIN = 5


def fastest_runs(values: Array, centers: int) -> type[Runs]:
    """The kind of `Runs` for data sets (B, n, d) that will meet this many centres in all."""
    return fastest(Runs, values, values.shape[1] * centers, values.shape[2])


def origin_of(values: Array) -> Array:
    """A point (B, 1, d) amid each data set. Unlike the mean, it ignores an outlier."""
    step = max(1, values.shape[1] // _POINTS_IN_ORIGIN)
    ranked = namespace(values).sort(values[:, ::step, :], axis=1, stable=False)
    return widen(ranked[:, ranked.shape[1] // 2, None, :])


class Runs:
    """R runs on each of B data sets (B, n, d).

    `gaps` (B, R, n) are the squared distances to the nearest centre so far, and `labels` (B, R, n)
    name that centre. Its points number `sizes` (B, R, k), and their offsets from `origin` add up to
    `sums` (B, R, k, d). `variance` (B,) is that of the average feature.
    """

    gaps: Array
    labels: Array
    sizes: Array
    sums: Array
    # How many of Lloyd's steps are worth taking blind, before asking whether all runs have ended.
    steps_per_read = 1

    def __init__(self, values: Array) -> None:
        xp, (_, n, d) = namespace(values), values.shape
        # Only small data come here on the host, where they can afford the wider copy.
        self.values = widen(values) if on_host(values) else values
        self.origin, parts = origin_of(values), self._parts(0)
        mean = sum(xp.sum(self._offsets(part), axis=1, keepdims=True) for part in parts) / n
        self.variance = sum(total((self._offsets(part) - mean) ** 2) for part in parts) / (n * d)
        self._norms = join([squared_norms(self._offsets(part)) for part in parts], axis=1)

    @staticmethod
    def shares(values: Array, centers: int) -> list[slice]:
        """Groups of the data sets, each with this many centres, for a thread to see through."""
        return [slice(0, values.shape[0])]

    def restart(self, runs: int) -> None:
        """Begin `runs` runs on each set, with no centres."""
        batch, n, _ = self.values.shape
        self.gaps = full((batch, runs, n), math.inf, self.values)

    def points_at(self, objects: Array) -> Array:
        """The points (B, ..., d) with the given numbers (B, ...)."""
        xp = namespace(objects)
        points = lookup_rows(self.values, xp.reshape(objects, (objects.shape[0], -1)))
        return xp.reshape(points, (*objects.shape, -1))

    def sample(self, draws: Array) -> Array:
        """Objects (B, R, T) chosen in proportion to their gaps, by uniform `draws` (B, R, T)."""
        running = namespace(draws).cumulative_sum(self.gaps, axis=2, dtype=wide(draws))
        # Should the gaps all be 0, this counts past the last object.
        return search_rows(running, draws * running[..., -1:]) % running.shape[2]

    def potentials(self, candidates: Array) -> Array:
        """What the gaps would sum to (B, R, T) if each candidate (B, R, T, d) were a centre."""
        xp = namespace(candidates)
        return sum(
            xp.sum(
                xp.minimum(self._distances(candidates, part), self.gaps[:, :, None, part]), axis=3
            )
            for part in self._parts(candidates.shape[1] * candidates.shape[2])
        )

    def add(self, centers: Array) -> None:
        """Give each run one more centre (B, R, d)."""
        parts = self._parts(centers.shape[1])
        distances = join([self._distances(centers[:, :, None, :], part) for part in parts], axis=3)
        self.gaps = namespace(centers).minimum(self.gaps, distances[:, :, 0, :])

    def assign(self, centers: Array, active: Array) -> None:
        """Label the points by `centers` (B, R, k, d), and add up the clusters.

        The centres of runs that are not `active` (B, R) have not moved since the last call.
        """
        xp = namespace(centers)
        batch, runs, k, d = centers.shape
        sums, sizes = full((batch, runs * k, d), 0, centers), full((batch, runs, k), 0, centers)
        labels, gaps = [], []
        for part in self._parts(runs * k):
            distances = self._distances(centers, part)
            labels.append(xp.argmin(distances, axis=2))
            gaps.append(xp.min(distances, axis=2))
            one_hot = cast(labels[-1][:, :, None, :] == arange(k, centers)[:, None], sums.dtype)
            sums += matmul(xp.reshape(one_hot, (batch, runs * k, -1)), self._offsets(part))
            sizes += xp.sum(one_hot, axis=3)
        self.labels, self.gaps = join(labels, axis=2), join(gaps, axis=2)
        self.sums, self.sizes = xp.reshape(sums, centers.shape), sizes

    def recentred(self, centers: Array, settled: Array) -> tuple[Array, Array]:
        """The clusters' means, and the runs (B, R) whose squared shifts exceed `settled` (B,).

        The other runs keep their `centers`, and so does an empty cluster.
        """
        xp, sizes = namespace(centers), self.sizes[..., None]
        means = cast(self.sums / at_least(sizes, 1.0) + self.origin[:, None, ...], centers.dtype)
        means = xp.where(sizes > 0, means, centers)
        shifts = row_sums(xp.reshape((means - centers) ** 2, (*centers.shape[:2], -1)))
        active = shifts > settled[:, None]
        return xp.where(active[..., None, None], means, centers), active

    def inertia(self, centers: Array) -> Array:
        """The sum (B,) of a single run's gaps, free of the matrix product's rounding."""
        labels = as_int(self.labels[:, 0, :])
        return sum(
            total((self.values[:, part, :] - lookup_rows(centers[:, 0, ...], labels[:, part])) ** 2)
            for part in self._parts(0)
        )

    def _parts(self, centers: int) -> list[slice]:
        batch, n, d = self.values.shape
        parts = blocks(n, batch * (centers + d), self.values)
        if has_float64(self.values):
            return parts
        return split(n, max(len(parts), math.ceil(n / LONGEST_NARROW_SUM)))

    def _offsets(self, part: slice) -> Array:
        return self.values[:, part, :] - self.origin

    def _distances(self, centers: Array, part: slice) -> Array:
        """Squared distances (B, R, k, points), by a product in the widest float."""
        xp = namespace(centers)
        flat = xp.reshape(centers, (centers.shape[0], -1, centers.shape[3]))
        offsets, norms = flat - self.origin, self._norms[:, None, part]
        squares = matmul(-2 * offsets, self._offsets(part).mT)
        squares += squared_norms(offsets)[..., None] + norms
        squares = repaired(squares, cancellation_limit(norms), flat, self.values[:, part, :])
        return xp.reshape(squares, (*centers.shape[:3], -1))
