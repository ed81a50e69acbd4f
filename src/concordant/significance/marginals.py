"""Each feature's own distribution, as a map to and from the normal one."""

from __future__ import annotations

import numpy as np

from .._backend.blocks import batches
from .._backend.ops import arange, as_int, at_least, at_most, cast, empty, join, lookup, put
from .._backend.placement import Array, namespace, to_device_of, to_host, widen

# Quantiles are tabled at evenly spaced normal scores, which crowds them into the tails.
_CELLS, _REACH = 256, 4.5


def ranks(rows: Array, stable: bool = False) -> Array:
    """Each value's place, from 0, if its row (B, n) were sorted."""
    xp = namespace(rows)
    return as_int(xp.argsort(xp.argsort(rows, axis=1, stable=stable), axis=1, stable=False))


def normal_scores(points: Array) -> Array:
    """The normal quantile of each value's rank in its column of `points` (n, d). Ties share one."""
    from scipy.special import ndtri

    n, d = points.shape
    by_half_rank = ndtri(np.arange(1, 2 * n) / (2 * n))
    table, scores = cast(to_device_of(by_half_rank, points), points.dtype), empty((n, d), points)
    for part in batches(d, n, points):
        # Both sorts keep equal values in order, so that their order cancels.
        columns = points[:, part].mT
        half_ranks = ranks(columns, stable=True) + (n - 1) - ranks(-columns, stable=True)
        scores = put(scores, (slice(None), part), lookup(table, half_ranks).mT)
    return scores


class UnimodalQuantiles:
    """The distribution of each column of `points` (n, d), with its valleys filled in.

    Its median becomes 0, and its density never rises away from there.
    """

    def __init__(self, points: Array) -> None:
        from scipy.special import ndtr

        xp, (n, d) = namespace(points), points.shape
        levels = ndtr(np.linspace(-_REACH, _REACH, _CELLS + 1))
        below, beyond = np.divmod(levels * (n - 1), 1)
        ends = to_device_of(np.minimum([below, below + 1], n - 1).astype(np.int64), points)
        tables = []
        for part in batches(d, max(n, 2 * _CELLS), points):
            ranked = xp.sort(points[:, part].mT, axis=1, stable=False)
            low, high = widen(to_host(lookup(ranked, ends, axis=1))).swapaxes(0, 1)
            quantiles = _made_unimodal(low + beyond * (high - low), levels)
            tables.append(cast(to_device_of(quantiles.ravel(), points), points.dtype))
        self._table, self._starts = join(tables), arange(d, points) * (_CELLS + 1)

    def at(self, scores: Array) -> Array:
        """The values (..., d) that have these normal scores."""
        places = at_least((scores + _REACH) * (_CELLS / (2 * _REACH)), 0.0)
        cells = as_int(at_most(places, _CELLS - 1.0))
        places -= cast(cells, places.dtype)
        cells += self._starts
        low = lookup(self._table, cells)
        return low + places * (lookup(self._table[1:], cells) - low)


def _made_unimodal(quantiles: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The nearest quantile functions (d, levels) whose slopes rise away from the middle."""
    from scipy.optimize import isotonic_regression

    middle, steps = _CELLS // 2, np.diff(quantiles, axis=1)
    masses = np.diff(levels)[middle:]
    slopes = np.concat([steps[:, middle - 1 :: -1], steps[:, middle:]]) / masses
    steepest = slopes.max(axis=1, keepdims=True)
    # With each half lifted clear of the one before, a single regression fits them all apart.
    lifts = 2.0 * np.arange(len(slopes))[:, None]
    lifted = slopes / np.where(steepest > 0, steepest, 1.0) + lifts
    fitted = isotonic_regression(lifted.ravel(), weights=np.tile(masses, len(slopes))).x
    slopes = np.maximum(fitted.reshape(slopes.shape) - lifts, 0.0) * steepest
    left, right = np.split(np.cumulative_sum(slopes * masses, axis=1, include_initial=True), 2)
    return np.hstack([-left[:, :0:-1], right])
