"""Kernels for `Runs`. Distances are differences, so no group of points is too far from the rest."""

import math

import triton
import triton.language as tl

from .. import centers as portable
from ..blocks import set_batches
from ..ops import contiguous, empty, full, join, total
from ..placement import Array, namespace
from .distances import COLS, differences, padded, to_padded
from .launch import launch

_CENTERS, _FEATURES = 8, 8
_CELLS = 1024


@triton.jit
def _move(sums, sizes, columns, origin, objects, old, new, moved, width, d, FEATURES: tl.constexpr):
    """Take each point whose label changed out of its old cluster's sum, and into its new one's."""
    left = moved & (old >= 0)
    tl.atomic_add(sizes + new, 1.0, mask=moved, sem="relaxed")
    tl.atomic_add(sizes + old, -1.0, mask=left, sem="relaxed")
    for start in range(0, d, FEATURES):
        c = (start + tl.arange(0, FEATURES))[None, :]
        x = tl.load(columns + c.to(tl.int64) * width + objects[:, None], mask=c < d)
        offset = x.to(tl.float64) - tl.load(origin + c, mask=c < d)
        tl.atomic_add(sums + new[:, None] * d + c, offset, moved[:, None] & (c < d), "relaxed")
        tl.atomic_add(sums + old[:, None] * d + c, -offset, left[:, None] & (c < d), "relaxed")


@triton.jit(do_not_specialize=["runs", "k", "n", "d"])
def _assign(
    columns, centers, origin, active, gaps, labels, sums, sizes, runs, k, n, d, width,
    CENTERS: tl.constexpr, COLS: tl.constexpr, FEATURES: tl.constexpr,
):  # fmt: skip
    # The runs on one tile of points come together, so that they find it in the cache.
    across, place = width // COLS, tl.program_id(0)
    b = (place // runs // across).to(tl.int64)
    run, objects = b * runs + place % runs, place // runs % across * COLS + tl.arange(0, COLS)
    if tl.load(active + run):
        columns += b * d * width
        centers += run * k * d
        nearest, new = tl.full((COLS,), float("inf"), tl.float32), tl.zeros((COLS,), tl.int32)
        for first in range(0, k, CENTERS):
            rows = tl.minimum(first + tl.arange(0, CENTERS), k - 1)
            tile = differences(centers, rows * d, 1, columns, objects, width, d, True)
            least = tl.min(tile, axis=0)
            named = tl.min(tl.where(tile == least[None, :], rows[:, None], k - 1), axis=0)
            new, nearest = tl.where(least < nearest, named, new), tl.minimum(least, nearest)
        own, exists = run * n + objects, objects < n
        old = tl.load(labels + own, mask=exists)
        moved = exists & (new != old)
        tl.store(gaps + own, nearest, mask=exists)
        if tl.max(moved.to(tl.int32)):
            sums, sizes, origin = sums + run * k * d, sizes + run * k, origin + b * d
            _move(sums, sizes, columns, origin, objects, old, new, moved, width, d, FEATURES)
            tl.debug_barrier()  # The compiler may load `old` again, in other lanes.
            tl.store(labels + own, new, mask=moved)


@triton.jit(do_not_specialize=["runs", "k", "d"])
def _recentre(
    centers, sums, sizes, origin, settled, means, active, runs, k, d, CELLS: tl.constexpr
):
    run = tl.program_id(0).to(tl.int64)
    centers, means, sums = centers + run * k * d, means + run * k * d, sums + run * k * d
    shifts = tl.zeros((CELLS,), tl.float64)
    for start in range(0, k * d, CELLS):
        cell = start + tl.arange(0, CELLS)
        inside = cell < k * d
        size = tl.load(sizes + run * k + cell // d, mask=inside, other=0.0)
        mean = tl.load(sums + cell, mask=inside) / tl.maximum(size, 1.0)
        mean += tl.load(origin + run // runs * d + cell % d)
        center = tl.load(centers + cell, mask=inside, other=0.0)
        mean = tl.where(size > 0, mean.to(tl.float32), center)
        shifts += ((mean - center) * (mean - center)).to(tl.float64)
        tl.store(means + cell, mean, mask=inside)
    is_active = tl.sum(shifts) > tl.load(settled + run // runs)
    tl.store(active + run, is_active)
    if not is_active:
        for start in range(0, k * d, CELLS):
            cell = start + tl.arange(0, CELLS)
            tl.store(means + cell, tl.load(centers + cell, mask=cell < k * d), mask=cell < k * d)


class Runs(portable.Runs):
    """`Runs` on a card. It skips finished runs, and re-sums only the points that moved."""

    steps_per_read = 4

    def _prepare(self) -> Array:
        xp, (_, n, d) = namespace(self.values), self.values.shape
        self._columns = padded(self.values.mT, copy=self.scales is not None)
        if self.scales is not None:
            self._columns[..., :n] *= self.scales.mT
        self.origin = contiguous(self.origin)
        mean = xp.mean(self._columns[..., :n], axis=2, keepdims=True)
        return total(to_padded(mean, self._columns, n, "sqeuclidean")) / (n * d)

    def restart(self, runs: int) -> None:
        shape = self.values.shape[0], runs, self.values.shape[1]
        self.gaps = full(shape, math.inf, self.values, self.values.dtype)
        self.labels = full(shape, -1, self.values, namespace(self.values).int32)
        self.sums = None

    def assign(self, centers: Array, active: Array) -> None:
        (batch, runs, k, d), width = centers.shape, self._columns.shape[2]
        if self.sums is None:
            self.sums, self.sizes = (full(centers.shape[:axes], 0, centers) for axes in (4, 3))
            self.gaps = contiguous(self.gaps)
        launch(
            _assign, batch * runs * width // COLS, self._columns, contiguous(centers), self.origin,
            active, self.gaps, self.labels, self.sums, self.sizes,
            runs, k, self.values.shape[1], d, width, _CENTERS, COLS, _FEATURES, num_warps=1,
        )  # fmt: skip

    def recentred(self, centers: Array, settled: Array) -> tuple[Array, Array]:
        batch, runs, k, d = centers.shape
        means = empty(centers.shape, centers)
        active = empty((batch, runs), centers, namespace(centers).bool)
        arrays = contiguous(centers), self.sums, self.sizes, self.origin, settled, means, active
        launch(_recentre, batch * runs, *arrays, runs, k, d, _CELLS)
        return means, active

    def potentials(self, candidates: Array) -> Array:
        xp, (batch, runs, trials, _) = namespace(candidates), candidates.shape
        return join(
            [
                xp.sum(
                    xp.minimum(self._to_all(candidates[:, part]), self.gaps[:, part, None, :]),
                    axis=3,
                )
                for part in set_batches(runs, 2 * batch * trials * self.gaps.shape[2], candidates)
            ],
            axis=1,
        )

    def add(self, centers: Array) -> None:
        xp = namespace(centers)
        for part in set_batches(centers.shape[2], math.prod(self.gaps.shape), centers):
            distances = self._to_all(centers[:, :, part, :])
            nearest = (
                distances[:, :, 0, :] if distances.shape[2] == 1 else xp.min(distances, axis=2)
            )
            self.gaps = xp.minimum(self.gaps, nearest)

    def inertia(self, centers: Array) -> Array:
        return total(self.gaps)

    def _to_all(self, centers: Array) -> Array:
        """Squared distances (B, ..., n) from `centers` (B, ..., d)."""
        xp, (batch, n, d) = namespace(centers), self.values.shape
        tiles = to_padded(xp.reshape(centers, (batch, -1, d)).mT, self._columns, n, "sqeuclidean")
        return xp.reshape(tiles, (*centers.shape[:-1], n))
