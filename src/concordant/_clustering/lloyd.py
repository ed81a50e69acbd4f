"""Lloyd's algorithm, batched over data sets and restarts."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from .._backend.blocks import batches, map_blocks, set_batches
from .._backend.centers import Runs, fastest_runs
from .._backend.ops import as_int, cast, full, join, row_sums
from .._backend.placement import Array, namespace, to_host, wide
from .._backend.random import Random
from .._core.job import Job
from .seeding import least, pool_size, room_per_run, seed_centers, trials_for

RESTARTS = 10
MOST_ITERATIONS = 300
# A run ends when its centres' squared shifts sum to this share of a feature's variance.
_TOLERANCE = 1e-4
# The winner nearly always reaches a fixed point, for the price of this many steps of every run.
_LAST_STEPS = 2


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
    *,
    scales: Array = None,
    starts: Array = None,
) -> Fit:
    """Cluster each of the data sets (B, n, d), out of `planned` that the caller has in all.

    With the `scales` of `Runs` it is spherical. With `starts` (B, k, d), those are the only run.
    """
    batch, n, d = values.shape
    restarts = 1 if k == 1 or starts is not None else restarts
    runs_on = _route(values, max(batch, planned) * k, restarts)

    def fit(part: slice, draws: Array, alone: bool, share: slice) -> Fit:
        rows = slice(part.start + share.start, part.start + share.stop)
        runs = runs_on(values[rows, ...], None if scales is None else scales[rows, ...])
        watcher = job if alone else Job(progress=False)
        if restarts > 1:
            return _best_run(runs, draws[share, ...], iterations, watcher)
        if starts is None:
            seeds = seed_centers(runs, draws[share, ...], watcher)
        else:
            runs.restart(1)
            seeds = cast(starts[rows, None, ...], runs.values.dtype)
        return _only_run(runs, seeds, iterations, watcher)

    fits, parts = [], set_batches(batch, n * d + restarts * room_per_run(n, d, k), values)
    for part in job.track(parts, "Data sets"):
        # Drawn beforehand, so that the result does not depend on the number of threads.
        draws = random.uniform((part.stop - part.start, restarts, k, trials_for(k)))
        shares = runs_on.shares(values[part, ...], restarts * k)
        if pool_size(n, d, k):  # Its rounds end together, so the groups would change the result.
            shares = [slice(0, shares[-1].stop)]
        fits += map_blocks(partial(fit, part, draws, len(shares) == 1), shares, values)
    return Fit(*map(join, zip(*fits)))


def nearest_centers(values: Array, centers: Array, scales: Array = None) -> Array:
    """Label data sets (B, n, d) by their `centers` (B, k, d), as a fit would: (B, n)."""
    (batch, n, d), k, labels = values.shape, centers.shape[1], []
    runs_on = _route(values, batch * k)
    for part in set_batches(batch, n * d + k * d, values):
        runs = runs_on(values[part, ...], None if scales is None else scales[part, ...])
        own = cast(centers[part, None, ...], runs.values.dtype)
        runs.restart(1)
        runs.assign(own, full(own.shape[:2], True, own, namespace(own).bool))
        labels.append(as_int(runs.labels[:, 0, :]))
    return join(labels)


def _route(values: Array, centers: int, restarts: int = 1) -> type[Runs]:
    # It decides the rounding, so a single run and a prediction take that of the default.
    return fastest_runs(values, centers * max(restarts, RESTARTS))


def _best_run(runs: Runs, draws: Array, iterations: int, job: Job) -> Fit:
    values, (_, restarts, k, _) = runs.values, draws.shape
    xp, (batch, n, d) = namespace(values), values.shape
    finalists, inertias = [], []
    for part in job.track(batches(restarts, batch * room_per_run(n, d, k), values), "Restarts"):
        seeds = seed_centers(runs, draws[:, part, ...], job)
        centers = iterate(runs, seeds, _TOLERANCE, iterations, job)
        inertia = row_sums(runs.gaps)
        finalists.append(least(centers, inertia))
        inertias.append(xp.min(inertia, axis=1, keepdims=True))
    best = least(join(finalists, axis=1), join(inertias, axis=1))
    runs.restart(1)
    return _finished(runs, best, min(iterations, _LAST_STEPS * restarts), job)


def _only_run(runs: Runs, centers: Array, iterations: int, job: Job) -> Fit:
    if iterations > _LAST_STEPS:
        centers = iterate(runs, centers, _TOLERANCE, iterations - _LAST_STEPS, job)
    return _finished(runs, centers, min(iterations, _LAST_STEPS), job)


def _finished(runs: Runs, centers: Array, iterations: int, job: Job) -> Fit:
    centers = iterate(runs, centers, 0.0, iterations, job)
    return Fit(as_int(runs.labels[:, 0, :]), centers[:, 0, ...], runs.inertia(centers))


def iterate(runs: Runs, centers: Array, tolerance: float, iterations: int, job: Job) -> Array:
    """Lloyd's steps from `centers` (B, R, k, d). It leaves `runs` labelled by the result."""
    xp = namespace(centers)
    settled = tolerance * runs.variance
    step_from = runs.recentred if runs.scales is None else runs.redirected
    runs.assign(centers, full(centers.shape[:2], True, centers, xp.bool))
    for step in job.track(range(1, iterations + 1), "Iterations"):
        centers, active = step_from(centers, settled)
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
