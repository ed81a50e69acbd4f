"""Greedy k-means++: each centre is the best of a few candidates, drawn by their squared distance.

That is a pass over the data for every centre. Many centres are chosen in rounds instead, each on
a pool of points that is drawn by the same distances, so that no small, far cluster is overlooked.
"""

from __future__ import annotations

import math

from .._backend.blocks import blocks
from .._backend.centers import Runs, weighted_choice
from .._backend.ops import arange, as_int, cast, epsilon, full, join, lookup_rows
from .._backend.placement import Array, namespace
from .._backend.tiles import tiles_for
from .._core.job import Job

# With fewer centres, or coordinates (a point's overhead is a few more), the passes are cheaper.
_MANY_CENTERS, _MANY_COORDINATES, _OVERHEAD = 33, 2**19, 6
_POOL_PER_CENTER, _LEAST_POOL, _MOST_POOL, _MOST_POOL_COORDINATES = 8, 4096, 2**15, 2**25
# Twice the usual trials make up for judging them on a sample.
_CANDIDATES, _LONGEST_ROUND, _TRIALS = 256, 32, 16
# Once the new centres leave less than this of its gaps, a pool no longer stands for the data.
_STALE = 0.4


def pool_size(n: int, d: int, k: int) -> int:
    """How many points a round looks at; 0 if each centre looks at all."""
    if k < _MANY_CENTERS or n * (d + _OVERHEAD) < _MANY_COORDINATES:
        return 0
    most = min(_MOST_POOL, _MOST_POOL_COORDINATES // d)
    return min(n, max(_LEAST_POOL, min(_POOL_PER_CENTER * k, most)))


def trials_for(k: int) -> int:
    return 2 + int(math.log(k))


def room_per_run(n: int, d: int, k: int) -> int:
    """The elements that one run holds."""
    return n + k * d + pool_size(n, d, k) * (d + _CANDIDATES)


def least(choices: Array, costs: Array) -> Array:
    """Of each row's choices (B, R, ...), the one (B, 1, ...) with the least cost (B, R)."""
    return lookup_rows(choices, namespace(costs).argmin(costs, axis=1, keepdims=True))


def seed_centers(runs: Runs, draws: Array, job: Job) -> Array:
    """Start R runs from uniform `draws` (B, R, k, trials)."""
    (_, n, d), (_, count, k, _) = runs.values.shape, draws.shape
    pool, found = pool_size(n, d, k), 1
    runs.restart(count)
    centers = [runs.points_at(as_int(draws[:, :, :1, 0] * n) % n)]
    for center in job.track(range(1, k), "Seeds"):
        if center == found:
            runs.add(centers[-1])
            own = draws[:, :, center : min(center + _LONGEST_ROUND, k), :]
            centers.append(
                _from_pool(runs, own, pool) if pool else _from_all(runs, own[:, :, 0, :])
            )
            found += centers[-1].shape[2]
    return join(centers, axis=2)


def _from_all(runs: Runs, draws: Array) -> Array:
    """One more centre (B, R, 1, d) for each run."""
    xp, (batch, count, trials) = namespace(draws), draws.shape
    candidates = runs.points_at(runs.sample(draws))
    potentials = xp.reshape(runs.potentials(candidates), (-1, trials))
    best = least(xp.reshape(candidates, (batch * count, trials, -1)), potentials)
    return xp.reshape(best, (batch, count, 1, -1))


def _from_pool(runs: Runs, draws: Array, size: int) -> Array:
    """More centres (B, R, m, d): one for each of the `draws` (B, R, M, T), while the pool lasts.

    A point is in the pool in proportion to its gap, so each counts by the share of it that is left.
    """
    xp, (batch, count, _, _) = namespace(draws), draws.shape
    marks = _evenly(_CANDIDATES, draws[:, :, :1, 0]), _evenly(size, draws[:, :, :1, 1])
    objects = weighted_choice(runs.gaps, xp.concat(marks, axis=2))
    gaps, points, objects, draws = (
        xp.reshape(x, (batch * count, *x.shape[2:]))
        for x in (runs.gaps, runs.points_at(objects), objects, draws)
    )
    shares = _shares_left(points, cast(lookup_rows(gaps, objects), points.dtype))
    chosen = lookup_rows(points, _greedy(shares, draws))
    return xp.reshape(chosen, (batch, count, -1, points.shape[2]))


def _evenly(count: int, draws: Array) -> Array:
    """So many uniform draws for each one (..., 1). Evenly spaced, they miss less than at random."""
    return (cast(arange(count, draws), draws.dtype) + draws) / count


def _shares_left(points: Array, gaps: Array) -> Array:
    """What each candidate would leave (runs, candidates, points) of each point's gap, uncapped."""
    xp, (runs, size, d) = namespace(points), points.shape
    tiles = tiles_for(points, d, "sqeuclidean", runs * size * _CANDIDATES)
    # A point that has no gap has nothing to gain, and no share may overflow.
    has_gap = gaps > xp.max(gaps, axis=1, keepdims=True) * epsilon(gaps) ** 2
    gaps, unchanged = xp.where(has_gap, gaps, xp.inf), cast(~has_gap, gaps.dtype)

    def shares(part: slice) -> Array:
        tile = tiles.distances(points[:, :_CANDIDATES, :], points[:, part, :])
        tile /= gaps[:, None, part]
        tile += unchanged[:, None, part]
        return tile

    return join(tiles.map(shares, blocks(size, runs * _CANDIDATES, points), points), axis=2)


def _greedy(shares: Array, draws: Array) -> Array:
    """The candidates (runs, m) that are chosen in turn. They are also the first of the points."""
    xp, (runs, _, size) = namespace(shares), shares.shape
    left, chosen = full((runs, 1, size), 1.0, shares, shares.dtype), []
    for marks in xp.unstack(_evenly(_TRIALS, draws[..., 2:3]), axis=1):
        trials = weighted_choice(left[:, 0, :_CANDIDATES], marks)
        outcomes = xp.minimum(lookup_rows(shares, trials), left)
        potentials = xp.sum(outcomes, axis=2)
        best = xp.argmin(potentials, axis=1, keepdims=True)
        left = lookup_rows(outcomes, best)
        chosen.append(lookup_rows(trials, best))
        if bool(xp.min(potentials) < _STALE * size):
            break
    return join(chosen, axis=1)
