"""For each primitive that has a Triton kernel, a tiny use of it, which returns what to compare."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._core.job import Job
from ..bins import Bins
from ..ops import cast, full, row_sums
from ..placement import Array, to_device_of
from ..space import Space
from ..tile_statistics import Block
from ..tiles import Tiles

# More than a tile each way, and not whole tiles.
_N, _D, _K = 144, 5, 3


class Inputs:
    """The same arrays every time, held as `like` is."""

    def __init__(self, like: Array) -> None:
        self.like, self._rng = like, np.random.default_rng(0)

    def floats(self, *shape: int) -> Array:
        """Multiples of 1/64 below 1, whose differences and short sums are exact."""
        return cast(self.held(self._rng.integers(1, 64, shape) / 64), self.like.dtype)

    def codes(self) -> Array:
        return self.held(np.arange(_N)[None, :] * _K // _N)

    def held(self, x: np.ndarray) -> Array:
        return to_device_of(x, self.like)


def _tally(count: Any, given: Inputs) -> Sequence[Array]:
    rows = cast(given.codes() - 1, given.like.dtype)
    return [count(rows, given.held(np.arange(2 * _N).reshape(2, _N) % _D + 2), (_K, _D), (-1, 2))]


def _pairs(count: Any, given: Inputs) -> Sequence[Array]:
    table = np.arange(2 * _K * _D).reshape(2, _K, _D)
    return count(*map(given.held, (table.reshape(2, -1), table.sum(2), table.sum(1))))


def _wide_sum(add: Any, given: Inputs) -> Sequence[Array]:
    return [add(given.floats(_D, _N))]


def _deviations(add: Any, given: Inputs) -> Sequence[Array]:
    return [add(given.floats(1, _N, _D), given.codes(), given.floats(1, _K, _D))]


def _residuals(square: Any, given: Inputs) -> Sequence[Array]:
    points, anchors = given.floats(1, _N, _D), given.floats(1, _K, _D)
    return [square(points, given.codes(), anchors, full(anchors.shape, 0.25, anchors))]


def _screening(screen: Any, given: Inputs) -> Sequence[Array]:
    totals, *extremes = screen(given.floats(1, _N, _D))
    return totals, np.array(extremes, float)


def _columns(fill: Any, given: Inputs) -> Sequence[Array]:
    values = given.floats(1, _N, _D)
    return [fill(values, row_sums(values), True, full((1, 1, _D), 0.25, values))]


def _lloyd_step(make: Any, given: Inputs) -> Sequence[Array]:
    # Far apart, so that no point is nearly as close to a second centre.
    points = given.floats(1, _N, _D) + cast(4 * given.codes(), given.like.dtype)[..., None]
    runs, centers = make(points), points[:, None, :: _N // _K, :]
    runs.restart(1)
    runs.add(centers[:, :, :1, :])
    potentials = runs.potentials(centers)
    runs.assign(centers, given.held(np.ones((1, 1), bool)))
    return potentials, runs.labels, runs.gaps, *runs.recentred(centers, runs.variance * 1e-4)


def _pair_pass(make: Any, given: Inputs, is_binned: bool) -> Sequence[Array]:
    strips = make(given.floats(_D, _N), given.floats(1, _K, _N), Bins(8.0) if is_binned else None)
    sums, counts = strips(slice(0, 12))
    if not is_binned:
        return [sums]
    # In float32, a distance may fall in the next bin, which moves this by at most a millionth.
    places = given.held(np.linspace(0, 1, counts.shape[1]))
    return sums, row_sums(counts), row_sums(counts * places) / row_sums(counts)


def _manhattan(distances: Any, given: Inputs) -> Sequence[Array]:
    return [distances(given.floats(1, _D, _K), given.floats(1, _D, _N))]


def _gradients(pull: Any, given: Inputs) -> Sequence[Array]:
    return pull(given.floats(_D, 16), given.floats(_D, _N), given.floats(16, _N))


def _tiles(make: Any, given: Inputs, metric: str) -> Sequence[Array]:
    return [make(_D, metric).distances(given.floats(1, _K, _D), given.floats(1, _N, _D))]


def _statistics(
    make: Any, given: Inputs, metric: str, d: int, needs: tuple[str, ...]
) -> Sequence[Array]:
    space = Space(given.floats(1, _N, d), metric)
    whole = Block(slice(0, _N), given.codes(), given.held(np.full((1, _K), _N / _K)))
    found = make(space, needs, Tiles(d, metric)).within(whole, slice(0, 8))
    return [found[name] / (_N if name in ("sum", "inside") else 1) for name in sorted(found)]


def _nearest(find: Any, given: Inputs, metric: str, d: int, slots: int) -> Sequence[Array]:
    # Each pair is at another distance, which no rounding of a product reorders.
    places = given.held(np.arange(float(_N))[None, :, None] ** 1.5 / _N * np.ones(d))
    space = Space(cast(places, given.like.dtype), metric)
    found = find(space, slice(_N - 2, _N), _N - 1, slots // 2 + 1, Job(progress=False))
    return found.indices, found.distances / d


TRIALS: dict[str, Callable[..., Sequence[Array]]] = {
    "tally_pairs": _tally,
    "pairs_of_cells": _pairs,
    "sum_rows_widely": _wide_sum,
    "sum_deviations": _deviations,
    "square_residuals": _residuals,
    "screen_rows": _screening,
    "share_columns": _columns,
    "Runs": _lloyd_step,
    "Strips": _pair_pass,
    "manhattan_columns": _manhattan,
    "tile_gradients": _gradients,
    "Tiles": _tiles,
    "find_nearest": _nearest,
    "Tiler": _statistics,
}
