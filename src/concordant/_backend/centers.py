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
    ratio,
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


def weighted_choice(weights: Array, draws: Array) -> Array:
    """Places (..., T) in proportion to `weights` (..., n), by uniform `draws` (..., T)."""
    running = namespace(draws).cumulative_sum(weights, axis=-1, dtype=wide(draws))
    # Should the weights all be 0, this counts past the last place.
    return search_rows(running, draws * running[..., -1:]) % running.shape[-1]


class Runs:
    """R runs on each of B data sets (B, n, d).

    `gaps` (B, R, n) are the squared distances to the nearest centre so far, and `labels` (B, R, n)
    name that centre. Its points number `sizes` (B, R, k), and their offsets from `origin` add up to
    `sums` (B, R, k, d). `variance` (B,) is that of the average feature. `scales` (B, n, 1), if
    given, bring the points onto the unit sphere.
    """

    gaps: Array
    labels: Array
    sizes: Array
    sums: Array
    # How many of Lloyd's steps are worth taking blind, before asking whether all runs have ended.
    steps_per_read = 1

    def __init__(self, values: Array, scales: Array = None) -> None:
        self.values, self.scales, self.origin = values, scales, origin_of(values)
        if scales is not None:
            self.origin = namespace(values).zeros_like(self.origin)
        self.variance = self._prepare()

    def _prepare(self) -> Array:
        """Lay the points out for the steps to come, and return their variance."""
        xp, (_, n, d), parts = namespace(self.values), self.values.shape, self._parts(0)
        # Only small data come here on the host, where they can afford the wider copy.
        self.values = widen(self.values) if on_host(self.values) else self.values
        mean = sum(xp.sum(self._offsets(part), axis=1, keepdims=True) for part in parts) / n
        self._norms = join([squared_norms(self._offsets(part)) for part in parts], axis=1)
        return sum(total((self._offsets(part) - mean) ** 2) for part in parts) / (n * d)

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
        flat = xp.reshape(objects, (objects.shape[0], -1))
        points = lookup_rows(self.values, flat)
        points = points if self.scales is None else points * lookup_rows(self.scales, flat)
        return xp.reshape(points, (*objects.shape, -1))

    def sample(self, draws: Array) -> Array:
        """Objects (B, R, T) chosen in proportion to their gaps, by uniform `draws` (B, R, T)."""
        return weighted_choice(self.gaps, draws)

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
        """Give each run more centres (B, R, m, d)."""
        xp, parts = namespace(centers), self._parts(centers.shape[1] * centers.shape[2])
        nearest = [xp.min(self._distances(centers, part), axis=2) for part in parts]
        self.gaps = xp.minimum(self.gaps, join(nearest, axis=2))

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
        sizes = self.sizes[..., None]
        means = self.sums / at_least(sizes, 1.0) + self.origin[:, None, ...]
        return _stepped(centers, means, sizes > 0, settled)

    def redirected(self, centers: Array, settled: Array) -> tuple[Array, Array]:
        """`recentred` on the sphere. Points that add up to 0 keep their centre."""
        lengths = namespace(centers).sqrt(squared_norms(self.sums))[..., None]
        has_direction = (lengths > 0) & (self.sizes[..., None] > 0)
        return _stepped(centers, ratio(self.sums, lengths, 0.0), has_direction, settled)

    def inertia(self, centers: Array) -> Array:
        """The sum (B,) of a single run's gaps, free of the matrix product's rounding."""
        labels = as_int(self.labels[:, 0, :])
        return sum(
            total((self._points(part) - lookup_rows(centers[:, 0, ...], labels[:, part])) ** 2)
            for part in self._parts(0)
        )

    def _parts(self, centers: int) -> list[slice]:
        batch, n, d = self.values.shape
        parts = blocks(n, batch * (centers + d), self.values)
        if has_float64(self.values):
            return parts
        return split(n, max(len(parts), math.ceil(n / LONGEST_NARROW_SUM)))

    def _points(self, part: slice) -> Array:
        points = self.values[:, part, :]
        return points if self.scales is None else points * self.scales[:, part, :]

    def _offsets(self, part: slice) -> Array:
        return self._points(part) - self.origin

    def _distances(self, centers: Array, part: slice) -> Array:
        """Squared distances (B, R, k, points), by a product in the widest float."""
        xp = namespace(centers)
        flat = xp.reshape(centers, (centers.shape[0], -1, centers.shape[3]))
        offsets, norms = flat - self.origin, self._norms[:, None, part]
        squares = matmul(-2 * offsets, self._offsets(part).mT)
        squares += squared_norms(offsets)[..., None] + norms
        squares = repaired(squares, cancellation_limit(norms), flat, self._points(part))
        return xp.reshape(squares, (*centers.shape[:3], -1))


def _stepped(centers: Array, means: Array, exist: Array, settled: Array) -> tuple[Array, Array]:
    xp = namespace(centers)
    means = xp.where(exist, cast(means, centers.dtype), centers)
    shifts = row_sums(xp.reshape((means - centers) ** 2, (*centers.shape[:2], -1)))
    active = shifts > settled[:, None]
    return xp.where(active[..., None, None], means, centers), active
