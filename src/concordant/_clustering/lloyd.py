"""Greedy k-means++ and Lloyd's algorithm, batched over data sets and restarts."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

from .._backend.blocks import batches, map_blocks, set_batches
from .._backend.centers import Runs, fastest_runs
from .._backend.ops import as_int, cast, full, join, lookup_rows, row_sums
from .._backend.placement import Array, namespace, to_host, wide
from .._backend.random import Random
from .._core.job import Job

RESTARTS = 10
MOST_ITERATIONS = 300
# A run ends when its centres' squared shifts sum to this share of a feature's variance.
_TOLERANCE = 1e-4


class Fit(NamedTuple):
    """The best run on each data set: labels (B, n), centres (B, k, d) and inertia (B,)."""

    labels: Array
    centers: Array
    inertia: Array


def fit_kmeans(
    values: Array,
    k: int,
    random: Random,
    job: Job,
    restarts: int = RESTARTS,
    iterations: int = MOST_ITERATIONS,
    planned: int = 1,
) -> Fit:
    """Cluster each of the data sets (B, n, d), out of `planned` that the caller has in all."""
    batch, n, d = values.shape
    restarts, trials = 1 if k == 1 else restarts, 2 + int(math.log(k))
    runs_on = fastest_runs(values, max(batch, planned) * restarts * k)

    def fit(sets: Array, draws: Array, alone: bool, share: slice) -> Fit:
        watcher = job if alone else Job(progress=False)
        return _best_run(runs_on(sets[share, ...]), draws[share, ...], iterations, watcher)

    fits = []
    for part in job.track(set_batches(batch, n * d + restarts * (n + k * d), values), "Data sets"):
        sets = values[part, ...]
        # Drawn beforehand, so that the result does not depend on the number of threads.
        draws = random.uniform((sets.shape[0], restarts, k, trials))
        shares = runs_on.shares(sets, restarts * k)
        fits += map_blocks(partial(fit, sets, draws, len(shares) == 1), shares, values)
    return Fit(*map(join, zip(*fits)))


def _best_run(runs: Runs, draws: Array, iterations: int, job: Job) -> Fit:
    values, (_, restarts, k, _) = runs.values, draws.shape
    xp, (batch, n, d) = namespace(values), values.shape
    finalists, inertias = [], []
    for part in job.track(batches(restarts, batch * (n + k * d), values), "Restarts"):
        seeds = seed_centers(runs, draws[:, part, ...], job)
        centers = iterate(runs, seeds, _TOLERANCE, iterations, job)
        inertia = row_sums(runs.gaps)
        finalists.append(_least(centers, inertia))
        inertias.append(xp.min(inertia, axis=1, keepdims=True))
    best = _least(join(finalists, axis=1), join(inertias, axis=1))
    # The winner nearly always reaches a fixed point, for the price of two steps of every run.
    runs.restart(1)
    centers = iterate(runs, best, 0.0, min(iterations, 2 * restarts), job)
    return Fit(as_int(runs.labels[:, 0, :]), centers[:, 0, ...], runs.inertia(centers))


def _least(choices: Array, costs: Array) -> Array:
    """Of each row's choices (B, R, ...), the one (B, 1, ...) with the least cost (B, R)."""
    return lookup_rows(choices, namespace(costs).argmin(costs, axis=1, keepdims=True))


def seed_centers(runs: Runs, draws: Array, job: Job) -> Array:
    """Start R runs from uniform `draws` (B, R, k, T): each centre is the best of T candidates."""
    xp, (_, n, d), (batch, count, k, trials) = namespace(draws), runs.values.shape, draws.shape
    runs.restart(count)
    centers = [runs.points_at(as_int(draws[:, :, 0, 0] * n) % n)]
    for center in job.track(range(1, k), "Seeds"):
        runs.add(centers[-1])
        candidates = runs.points_at(runs.sample(draws[:, :, center, :]))
        potentials = xp.reshape(runs.potentials(candidates), (-1, trials))
        best = _least(xp.reshape(candidates, (-1, trials, d)), potentials)
        centers.append(xp.reshape(best, (batch, count, d)))
    return xp.stack(centers, axis=2)


def iterate(runs: Runs, centers: Array, tolerance: float, iterations: int, job: Job) -> Array:
    """Lloyd's steps from `centers` (B, R, k, d). It leaves `runs` labelled by the result."""
    xp = namespace(centers)
    settled = tolerance * runs.variance
    runs.assign(centers, full(centers.shape[:2], True, centers, xp.bool))
    for step in job.track(range(1, iterations + 1), "Iterations"):
        centers, active = runs.recentred(centers, settled)
        if step % runs.steps_per_read == 0:
            is_moving, has_empty = to_host(xp.stack([xp.any(active), ~xp.all(runs.sizes)]))
            if has_empty:
                centers, active = _relocate(runs, centers, active)
            if not (is_moving or (has_empty and bool(xp.any(active)))):
                break
        runs.assign(centers, active)
    return centers


def _relocate(runs: Runs, centers: Array, active: Array) -> tuple[Array, Array]:
    """Move each run's first empty cluster to the point that is farthest from its centre."""
    xp, empty = namespace(centers), runs.sizes == 0
    # With fewer distinct points than clusters, that point is only a rounding error away.
    worthwhile = (
        cast(xp.max(runs.gaps, axis=2), wide(centers)) > _TOLERANCE * runs.variance[:, None]
    )
    first = empty & (xp.cumulative_sum(as_int(empty), axis=2) == 1) & worthwhile[..., None]
    farthest = runs.points_at(as_int(xp.argmax(runs.gaps, axis=2)))
    centers = xp.where(first[..., None], farthest[:, :, None, :], centers)
    return centers, active | xp.any(first, axis=2)
