"""Nearest centres, for many k-means runs on each of many data sets at once."""

from __future__ import annotations

from .blocks import blocks, wants_kernel
from .ops import arange, as_int, at_least, cast, full, join, lookup_rows, matmul, total, widen
from .placement import Array, namespace, on_host, wide

# What the portable path spends on a point and a centre over one run, beside the features.
_STEPS_PER_DISTANCE = 256


class Runs:
    """R runs on each of B data sets (B, n, d). Centres are measured from `origin` (B, 1, d).

    `gaps` (B, R, n) are the squared distances to the nearest centre so far, `labels` (B, R, n)
    name that centre, and `variance` (B,) is that of the average feature.
    """

    gaps: Array
    labels: Array

    def __init__(self, values: Array) -> None:
        xp = namespace(values)
        # Only small data come here on the host, where they can afford not to cancel.
        self.values = widen(values) if on_host(values) else values
        self.origin = xp.mean(self.values, axis=1, keepdims=True)
        self._points = self.values - self.origin
        self._norms = join(
            [
                xp.sum(self._points[:, part, :] ** 2, axis=2)
                for part in self._parts(values.shape[2])
            ],
            axis=1,
        )
        self.variance = total(self._norms) / (values.shape[1] * values.shape[2])

    @staticmethod
    def shares(values: Array, centers: int) -> list[slice]:
        """Groups of the data sets, each with this many centres, for a thread to see through."""
        return [slice(0, values.shape[0])]

    def restart(self, runs: int) -> None:
        """Begin `runs` runs on each set, with no centres."""
        batch, n, _ = self.values.shape
        self.gaps = full((batch, runs, n), float("inf"), self.values, self.values.dtype)

    def points_at(self, objects: Array) -> Array:
        """The points (B, ..., d) with the given numbers (B, ...)."""
        xp = namespace(objects)
        points = lookup_rows(self.values, xp.reshape(objects, (objects.shape[0], -1))) - self.origin
        return xp.reshape(points, (*objects.shape, -1))

    def sample(self, draws: Array) -> Array:
        """Objects (B, R, T) chosen in proportion to their gaps, by uniform `draws` (B, R, T)."""
        xp = namespace(draws)
        running = xp.cumulative_sum(self.gaps, axis=2, dtype=wide(draws))
        marks = draws * running[..., -1:]
        return xp.count_nonzero(running[:, :, None, :-1] <= marks[..., None], axis=3)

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
        distances = self._distances(centers[:, :, None, :], slice(None))
        self.gaps = namespace(centers).minimum(self.gaps, distances[:, :, 0, :])

    def assign(self, centers: Array, active: Array) -> tuple[Array, Array]:
        """Label the points by `centers` (B, R, k, d); give the clusters' sums and sizes.

        The centres of runs that are not `active` (B, R) have not moved since the last call.
        """
        xp = namespace(centers)
        batch, runs, k, d = centers.shape
        sums, sizes = full((batch, runs * k, d), 0, centers), full((batch, runs, k), 0, centers)
        labels, gaps = [], []
        for part in self._parts(runs * k):
            scores = self._scores(centers, part)
            labels.append(xp.argmin(scores, axis=2))
            gaps.append(xp.min(scores, axis=2) + self._norms[:, None, part])
            one_hot = cast(labels[-1][:, :, None, :] == arange(k, centers)[:, None], centers.dtype)
            members = xp.reshape(one_hot, (batch, runs * k, -1))
            sums += widen(matmul(members, self._points[:, part, :]))
            sizes += widen(xp.sum(one_hot, axis=3))
        self.labels, self.gaps = join(labels, axis=2), at_least(join(gaps, axis=2), 0.0)
        return xp.reshape(sums, centers.shape), sizes

    def inertia(self, centers: Array) -> Array:
        """The sum (B,) of a single run's gaps, free of the matrix product's cancellation."""
        labels = as_int(self.labels[:, 0, :])
        return sum(
            total(
                (self._points[:, part, :] - lookup_rows(centers[:, 0, ...], labels[:, part])) ** 2
            )
            for part in self._parts(centers.shape[3])
        )

    def _parts(self, per_point: int) -> list[slice]:
        batch, n, _ = self.values.shape
        return blocks(n, batch * per_point, self.values)

    def _scores(self, centers: Array, part: slice) -> Array:
        """Squared distances (B, R, k, points), less the squared norms of the points."""
        xp = namespace(centers)
        flat = xp.reshape(centers, (centers.shape[0], -1, centers.shape[3]))
        scores = matmul(-2 * flat, self._points[:, part, :].mT)
        scores += xp.sum(flat * flat, axis=2, keepdims=True)
        return xp.reshape(scores, (*centers.shape[:3], -1))

    def _distances(self, centers: Array, part: slice) -> Array:
        return at_least(self._scores(centers, part) + self._norms[:, None, None, part], 0.0)


def fastest_runs(values: Array, centers: int) -> type[Runs]:
    """The kind of `Runs` for data sets (B, n, d) that will meet this many centres in all."""
    _, n, d = values.shape
    if wants_kernel(values, n * centers * (_STEPS_PER_DISTANCE + 4 * d)):
        from .cpu.centers import TiledRuns

        return TiledRuns
    return Runs
