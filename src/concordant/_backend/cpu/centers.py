"""Kernels for `Runs`: a tile of points stays in cache while every run's centres pass over it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import centers as portable
from ..ops import total
from ..placement import Array
from ..threads import split, thread_count, thread_map
from .jit import kernel
from .rows import ROWS, WIDTH, squared_rows

# A tile's width is a multiple of this, so that the vector loops have no remainder.
_LANES = 16
# Steps worth waking the threads for, and the most between two chances for Ctrl-C.
_THREADED_WORK = 2**21
_LONGEST_WORK = 2**31
_SHORT_WORK = 2**27
# What comparing and storing a distance costs, in features.
_OVERHEAD = 6


class Runs(portable.Runs):
    """`Runs` on the host. It skips finished runs, and re-sums only the points that moved."""

    def __init__(self, values: Array) -> None:
        batch, n, d = values.shape
        count = math.ceil(n / WIDTH)
        self.values = np.ascontiguousarray(values).view()
        self.values.flags.writeable = False  # One compiled version serves every input.
        self.origin, self.variance = portable.origin_of(values), np.empty(batch)
        self._tiles = np.zeros(
            (batch, count, d, _LANES * math.ceil(n / count / _LANES)), values.dtype
        )
        _spread(_pack, batch, values.size * 16, self.values, self.variance, self._tiles)

    @staticmethod
    def shares(values: Array, centers: int) -> list[slice]:
        # Short steps would spend their time waking threads; and the interpreter feeds only a few.
        batch, n, d = values.shape
        is_short = batch * n * centers * (d + _OVERHEAD) < _SHORT_WORK
        return split(batch, min(thread_count(), 4) if is_short else 1)

    def restart(self, runs: int) -> None:
        (batch, count, _, width), n = self._tiles.shape, self.values.shape[1]
        dtype = self.values.dtype
        # The padding's gaps stay 0, so that it weighs nothing.
        self._gaps = np.zeros((batch, runs, count * width), dtype)
        self._labels = np.zeros(self._gaps.shape, np.int32)
        self._summed_as = np.full((batch, runs, n), -1, np.int32)
        self._tile_gaps = np.empty((batch, runs, count))
        self.sums = None
        self.gaps, self.labels = self._gaps[..., :n], self._labels[..., :n]
        self.gaps[...] = np.finfo(dtype).max

    def sample(self, draws: Array) -> Array:
        objects = np.empty(draws.shape, np.int64)
        _sample(self._gaps, self._tile_gaps, draws.copy(), objects)
        return np.minimum(objects, self.values.shape[1] - 1)

    def potentials(self, candidates: Array) -> Array:
        by_tile = np.empty((*candidates.shape[:3], self._tiles.shape[1]))
        self._over_tiles(_try_centers, candidates.size, candidates, self._gaps, False, by_tile)
        return np.einsum("...t->...", by_tile)

    def add(self, centers: Array) -> None:
        centers, by_tile = centers[:, :, None, :].copy(), self._tile_gaps[:, :, None, :]
        self._over_tiles(_try_centers, centers.size, centers, self._gaps, True, by_tile)

    def assign(self, centers: Array, active: Array) -> None:
        if self.sums is None:
            self.sums, self.sizes = np.zeros(centers.shape), np.zeros(centers.shape[:3])
        running = int(np.count_nonzero(active))
        work = running * centers[0, 0].size
        self._over_tiles(_assign, work, centers, active, self._gaps, self._labels)
        moves = self.values, self.origin, active, self._labels, self._summed_as
        work = running * self.values[0].size + self.gaps.size
        _spread(_move, active.size, work, *moves, self.sums, self.sizes)

    def recentred(self, centers: Array, settled: Array) -> tuple[Array, Array]:
        means, active = np.empty(centers.shape, centers.dtype), np.empty(centers.shape[:2], bool)
        moments = self.sums, self.sizes, self.origin
        _recentre(np.ascontiguousarray(centers), *moments, settled, means, active)
        return means, active

    def inertia(self, centers: Array) -> Array:
        return total(self.gaps)

    def _over_tiles(self, loop: Any, coordinates: int, *arguments: Any) -> None:
        batch, count, d, width = self._tiles.shape
        work = coordinates // d * (d + _OVERHEAD) * count * width
        _spread(loop, batch * count, work, self._tiles, *arguments)


def _spread(loop: Any, length: int, work: int, *arguments: Any) -> None:
    """Run `loop(start, stop, *arguments)` over a range, on threads if it is worth it."""
    parts = 1 if work < _THREADED_WORK else thread_count() * math.ceil(work / _LONGEST_WORK)
    thread_map(lambda part: loop(part.start, part.stop, *arguments), split(length, parts))


@kernel
def _pack(start: int, stop: int, values: Array, variance: Array, tiles: Array) -> None:
    _, n, d = values.shape
    width = tiles.shape[3]
    mean = np.empty(d)
    for b in range(start, stop):
        points = values[b]
        for c in range(d):
            mean[c] = 0
        for i in range(n):
            for c in range(d):
                mean[c] += points[i, c]
        for c in range(d):
            mean[c] /= n
        squares = 0.0
        for first in range(0, n, _LANES):
            tile, offset = tiles[b, first // width], first % width
            for c in range(d):
                for j in range(min(_LANES, n - first)):
                    tile[c, offset + j] = points[first + j, c]
                    squares += (points[first + j, c] - mean[c]) ** 2
        variance[b] = squares / (n * d)


@kernel
def _try_centers(
    start: int, stop: int, tiles: Array, centers: Array, gaps: Array, keep: bool, sums: Array
) -> None:
    """Each tile's sum of gaps (B, R, T, tiles) with each centre added; `keep` stores the gaps."""
    _, count, d, width = tiles.shape
    _, runs, trials, _ = centers.shape
    out = np.empty(ROWS * WIDTH, tiles.dtype)
    for item in range(start, stop):
        b, t = item // count, item % count
        columns = centers[b].reshape(runs * trials, d).T
        for row in range(runs * trials):
            if row % ROWS == 0:
                squared_rows(columns, row, tiles[b, t], 0, width, out)
            run = row // trials
            distances, nearest = out[row % ROWS * WIDTH :], gaps[b, run, t * width :]
            summed = out.dtype.type(0)
            for j in range(width):
                summed += min(distances[j], nearest[j])
            sums[b, run, row % trials, t] = summed
            if keep:
                for j in range(width):
                    nearest[j] = min(distances[j], nearest[j])


@kernel
def _passing(weights: Array, mark: float) -> tuple[int, float]:
    """Where the running sum of the weights passes the mark, and how much of the mark is left."""
    last = 0
    for i in range(len(weights)):
        if weights[i] > 0:
            last = i
            if mark < weights[i]:
                break
            mark -= weights[i]
    return last, mark


@kernel
def _sample(gaps: Array, tile_gaps: Array, draws: Array, objects: Array) -> None:
    batch, runs, trials = draws.shape
    width = gaps.shape[2] // tile_gaps.shape[2]
    for b in range(batch):
        for run in range(runs):
            whole = 0.0
            for weight in tile_gaps[b, run]:
                whole += weight
            for trial in range(trials):
                t, rest = _passing(tile_gaps[b, run], draws[b, run, trial] * whole)
                j, _ = _passing(gaps[b, run, t * width : (t + 1) * width], rest)
                objects[b, run, trial] = t * width + j


@kernel
def _assign(
    start: int, stop: int, tiles: Array, centers: Array, active: Array, gaps: Array, labels: Array
) -> None:
    _, count, d, width = tiles.shape
    _, runs, k, _ = centers.shape
    out = np.empty(ROWS * WIDTH, tiles.dtype)
    # The centres of the active runs, side by side, so that no register block is part empty.
    live, columns, alive = np.empty(runs, np.int64), np.empty((runs * k, d), tiles.dtype), 0
    for item in range(start, stop):
        b, t = item // count, item % count
        if item == start or t == 0:
            alive = 0
            for run in range(runs):
                if active[b, run]:
                    for center in range(k):
                        for c in range(d):
                            columns[alive * k + center, c] = centers[b, run, center, c]
                    live[alive] = run
                    alive += 1
        used, tile, row = columns[: alive * k].T, tiles[b, t], 0
        for run in live[:alive]:
            nearest, named = gaps[b, run, t * width :], labels[b, run, t * width :]
            for center in range(k):
                if row % ROWS == 0:
                    squared_rows(used, row, tile, 0, width, out)
                distances, label = out[row % ROWS * WIDTH :], np.int32(center)
                row += 1
                if center == 0:
                    for j in range(width):
                        nearest[j], named[j] = distances[j], label
                    continue
                # Arithmetic, because a choice would be compiled to a slow masked store.
                for j in range(width):
                    named[j] = max(named[j], np.int32(label * (distances[j] < nearest[j])))
                    nearest[j] = min(distances[j], nearest[j])


@kernel
def _move(
    start: int,
    stop: int,
    values: Array,
    origin: Array,
    active: Array,
    labels: Array,
    summed_as: Array,
    sums: Array,
    sizes: Array,
) -> None:
    """Take each point whose label changed out of its old cluster's sum, and into its new one's."""
    (_, n, d), runs = values.shape, active.shape[1]
    offset = np.empty(d)
    for item in range(start, stop):
        b, run = item // runs, item % runs
        if not active[b, run]:
            continue
        points, base, totals, counts = values[b], origin[b, 0], sums[b, run], sizes[b, run]
        now, before = labels[b, run], summed_as[b, run]
        for i in range(n):
            new, old = now[i], before[i]
            if new == old:
                continue
            before[i] = new
            counts[new] += 1
            for c in range(d):  # Apart, or the compiler could regroup the terms.
                offset[c] = points[i, c] - base[c]
            for c in range(d):
                totals[new, c] += offset[c]
            if old >= 0:
                counts[old] -= 1
                for c in range(d):
                    totals[old, c] -= offset[c]


@kernel
def _recentre(
    centers: Array,
    sums: Array,
    sizes: Array,
    origin: Array,
    settled: Array,
    means: Array,
    active: Array,
) -> None:
    batch, runs, k, d = centers.shape
    for item in range(batch * runs):
        b, run = item // runs, item % runs
        old, new, shift = centers[b, run], means[b, run], 0.0
        for j in range(k):
            size = sizes[b, run, j]
            for c in range(d):
                new[j, c] = sums[b, run, j, c] / size + origin[b, 0, c] if size > 0 else old[j, c]
            for c in range(d):
                shift += (new[j, c] - old[j, c]) ** 2
        active[b, run] = shift > settled[b]
        if not active[b, run]:
            for j in range(k):
                for c in range(d):
                    new[j, c] = old[j, c]
