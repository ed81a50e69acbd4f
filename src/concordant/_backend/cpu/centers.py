"""`Runs` by kernels, and their loops over whole clusters."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import centers as portable
from ..ops import total
from ..placement import Array
from ..threads import split, thread_count
from .jit import kernel
from .nearest_centers import assign, reassign, try_centers
from .panels import aligned, empty_panels, lanes_of, pack, run_spread

_SHORT_WORK = 2**28
# What comparing and storing a distance costs, in features.
_OVERHEAD = 6
# With so many coordinates in a run's centres, skipping pays while at most this share of them move.
_MANY_COORDINATES, _FEW_MOVED = 2**11, 0.65
_PANELS_SUMMED = 16


class Runs(portable.Runs):
    """It skips finished runs and centres at rest, and re-sums only the points that moved."""

    def _prepare(self) -> Array:
        batch, n, d = self.values.shape
        self.values = np.ascontiguousarray(self.values).view()
        self.values.flags.writeable = False  # One compiled version serves every input.
        self._panels = empty_panels((batch,), n, d, self.values.dtype)
        self._scales = np.ones((batch, 0), self.values.dtype)
        if self.scales is not None:
            self._scales = np.ascontiguousarray(self.scales[..., 0])
        groups = -(-self._panels.shape[1] // _PANELS_SUMMED)
        moments = np.zeros((2, batch, groups, d))
        arrays = self.values, self._scales, self.origin, self._panels, moments
        run_spread(_pack, batch * groups, self.values.size * 32, *arrays)
        means, squares = moments.sum(axis=2) / n
        return np.maximum((squares - means**2).sum(axis=1), 0) / d

    @staticmethod
    def shares(values: Array, centers: int) -> list[slice]:
        # Short steps would spend their time waking threads; and the interpreter feeds only a few.
        batch, n, d = values.shape
        is_short = batch * n * centers * (d + _OVERHEAD) < _SHORT_WORK
        return split(batch, min(thread_count(), 4) if is_short else 1)

    def restart(self, runs: int) -> None:
        (batch, count, _, lanes), n = self._panels.shape, self.values.shape[1]
        dtype = self.values.dtype
        # While centres are added, the padding's gaps stay 0, so that it weighs nothing.
        self._gaps = aligned((batch, runs, count * lanes), dtype)
        self._labels = np.zeros(self._gaps.shape, np.int32)
        self._summed_as = np.full((batch, runs, n), -1, np.int32)
        self.sums = None
        self.gaps, self.labels = self._gaps[..., :n], self._labels[..., :n]
        self.gaps[...] = np.finfo(dtype).max

    def sample(self, draws: Array) -> Array:
        objects = np.empty(draws.shape, np.int64)
        _sample(self._gaps, self._panel_gaps, draws.copy(), objects)
        return np.minimum(objects, self.values.shape[1] - 1)

    def potentials(self, candidates: Array) -> Array:
        return np.einsum("...t->...", self._tried(candidates, keep=False))

    def add(self, centers: Array) -> None:
        self._panel_gaps = self._tried(centers, keep=True)[:, :, -1, :].copy()

    def _tried(self, centers: Array, keep: bool) -> Array:
        sums = np.empty((*centers.shape[:3], self._panels.shape[1]))
        centers = np.ascontiguousarray(centers)
        self._over_panels(try_centers, centers.size, centers, self._gaps, keep, sums)
        return sums

    def assign(self, centers: Array, active: Array) -> None:
        afresh, centers = active, np.ascontiguousarray(centers)
        if self.sums is None:
            self.sums, self.sizes = np.zeros(centers.shape), np.zeros(centers.shape[:3])
        elif centers[0, 0].size >= _MANY_COORDINATES:
            afresh = self._reassign(centers, active)
        self._centers = centers
        work = int(np.count_nonzero(afresh)) * centers[0, 0].size
        self._over_panels(assign, work, centers, afresh, self._gaps, self._labels)
        moves = self.values, self._scales, self.origin, active, self._labels, self._summed_as
        work = int(np.count_nonzero(active)) * self.values[0].size + self.gaps.size
        parts = thread_count() if active.size == 1 else 1  # A lone run's clusters are shared out.
        run_spread(_move, active.size * parts, 2 * work, parts, *moves, self.sums, self.sizes)
        np.copyto(self._summed_as, self.labels)

    def _reassign(self, centers: Array, active: Array) -> Array:
        """Label the runs in which few centres moved, and return the other `active` ones."""
        moved = np.any(centers != self._centers, axis=3)
        shares = moved.mean(axis=2)
        for b, run in np.argwhere(active & (shares > 0) & (shares <= _FEW_MOVED)):
            panels = self._panels[b]
            arrays = (x[b, run] for x in (centers, moved, self._gaps, self._labels))
            run_spread(
                reassign, len(panels), panels.size * int(moved[b, run].sum()), panels, *arrays
            )
        return active & (shares > _FEW_MOVED)

    def recentred(self, centers: Array, settled: Array) -> tuple[Array, Array]:
        means, active = np.empty(centers.shape, centers.dtype), np.empty(centers.shape[:2], bool)
        moments = self.sums, self.sizes, self.origin
        _recentre(np.ascontiguousarray(centers), *moments, settled, means, active)
        return means, active

    def inertia(self, centers: Array) -> Array:
        return total(self.gaps)

    def _over_panels(self, loop: Any, coordinates: int, *arguments: Any) -> None:
        batch, count, d, lanes = self._panels.shape
        work = coordinates // d * (d + _OVERHEAD) * count * lanes
        run_spread(loop, batch * count, work, self._panels, *arguments)


@kernel
def _pack(
    start: int,
    stop: int,
    values: Array,
    scales: Array,
    origin: Array,
    panels: Array,
    moments: Array,
) -> None:
    """Fill groups of panels, and sum each group's offsets from the origin and their squares."""
    (_, n, d), groups, lanes = values.shape, moments.shape[2], lanes_of(panels)
    for item in range(start, stop):
        b, group = item // groups, item % groups
        for place in range(group * _PANELS_SUMMED, (group + 1) * _PANELS_SUMMED):
            first = place * lanes
            if first >= n:
                break
            panel, count = panels[b, place], min(lanes, n - first)
            pack(values[b], first, panel)
            for c in range(d):
                if scales.size:
                    for j in range(count):
                        panel[c, j] *= scales[b, first + j]
                summed = squares = 0.0
                for j in range(count):
                    offset = panel[c, j] - origin[b, 0, c]
                    summed, squares = summed + offset, squares + offset * offset
                moments[0, b, group, c] += summed
                moments[1, b, group, c] += squares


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
def _sample(gaps: Array, panel_gaps: Array, draws: Array, objects: Array) -> None:
    batch, runs, trials = draws.shape
    width = gaps.shape[2] // panel_gaps.shape[2]
    for b in range(batch):
        for run in range(runs):
            whole = 0.0
            for weight in panel_gaps[b, run]:
                whole += weight
            for trial in range(trials):
                t, rest = _passing(panel_gaps[b, run], draws[b, run, trial] * whole)
                j, _ = _passing(gaps[b, run, t * width : (t + 1) * width], rest)
                objects[b, run, trial] = t * width + j


@kernel
def _move(
    start: int,
    stop: int,
    parts: int,
    values: Array,
    scales: Array,
    origin: Array,
    active: Array,
    labels: Array,
    summed_as: Array,
    sums: Array,
    sizes: Array,
) -> None:
    """Take each point whose label changed out of its old cluster's sum, and into its new one's."""
    (_, n, d), (_, runs, k) = values.shape, sizes.shape
    offset = np.empty(d)
    for item in range(start, stop):
        b, run, part = item // parts // runs, item // parts % runs, item % parts
        if not active[b, run]:
            continue
        points, base, totals, counts = values[b], origin[b, 0], sums[b, run], sizes[b, run]
        now, before = labels[b, run], summed_as[b, run]
        low, high = k * part // parts, k * (part + 1) // parts
        for i in range(n):
            new, old = now[i], before[i]
            if new == old or not (low <= new < high or low <= old < high):
                continue
            scale = scales[b, i] if scales.size else points.dtype.type(1)
            for c in range(d):  # Apart, or the compiler could regroup the terms.
                offset[c] = points[i, c] * scale - base[c]
            if low <= new < high:
                counts[new] += 1
                for c in range(d):
                    totals[new, c] += offset[c]
            if low <= old < high:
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
