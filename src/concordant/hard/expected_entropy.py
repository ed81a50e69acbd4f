"""The conditional entropies that two sets of cluster sizes have by chance."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._backend.blocks import batches, blocks, map_blocks
from .._backend.ops import all_to_host, arange, at_least, join
from .._backend.placement import Array, namespace, on_host, to_device_of
from .._core.shared import shared
from .table import Table

# A cell's count leaves its window with probability under exp(−40), which is below rounding.
_TAIL_EXPONENT = 40.0
# Beyond this variance of a count, a series is as exact as the sum over its window.
_WIDEST_SUMMED_VARIANCE = 1e5
# Windows are padded to the widest of their group, by at most this factor. On a device, another
# group's launches cost more than much padding.
_WIDTH_RATIO_ON_HOST, _WIDTH_RATIO_ON_DEVICE = 1.5, 8


@shared
def expected_entropies(table: Table) -> tuple[Array, Array]:
    """The means of H(true | pred) and H(pred | true) over all permutations of the objects."""
    if table.unpermuted is not None:
        return expected_entropies(table.unpermuted)
    if table.is_soft:
        raise ValueError(
            "The expected and adjusted mutual information need whole counts, but these are soft or "
            "fractional. Use normalized_mutual_info_score, or aci_score on memberships."
        )
    totals = zip(*all_to_host([table.row_totals, table.col_totals]))
    means = join([_means(r, c, table.counts)[None, :] for r, c in totals])
    return means[:, 0], means[:, 1]


def _means(row_totals: np.ndarray, col_totals: np.ndarray, like: Array) -> Array:
    """Sum over the distinct pairs of sizes: there are at most 2n, however many the clusters."""
    n = int(row_totals.sum())
    rows, row_repeats = np.unique_counts(row_totals[row_totals > 0])
    cols, col_repeats = np.unique_counts(col_totals[col_totals > 0])
    surpluses, shared_parts = np.zeros(2), []
    for part in batches(len(rows), 8 * len(cols), rows):
        r, c = np.repeat(rows[part], len(cols)), np.tile(cols, len(rows[part]))
        weights = np.outer(row_repeats[part], col_repeats).ravel() / n
        small, large = np.minimum(r, c), np.maximum(r, c)
        # v log(large / v) = v log(small / v) + v log(large / small), and the mean of v is known.
        surplus = weights * (small / n * large) * np.log1p((large - small) / small)
        surpluses += surplus[c > r].sum(), surplus[r > c].sum()
        wide = _moments(small, large, n)[1] > _WIDEST_SUMMED_VARIANCE
        surpluses += weights[wide] @ _expanded_surprise(small[wide], large[wide], n)
        if not wide.all():
            shared_parts += _shared_parts(small[~wide], large[~wide], weights[~wide], n, like)
    return sum(shared_parts, to_device_of(surpluses, like))


def _shared_parts(
    small: np.ndarray, large: np.ndarray, weights: np.ndarray, n: int, like: Array
) -> list[Array]:
    first, width = _windows(small, large, n)
    order = np.argsort(width)
    # Each window starts at this 2 × 2 table. Its cells are subtracted as integers, and so exactly.
    tables = first, small - first, large - first, n - small - large + first
    windows, width = to_device_of(np.stack([*tables, weights])[:, order], like), width[order]

    def weighted_sum(group: slice) -> Array:
        means = _mean_surprise(windows[:4, group], int(width[group.stop - 1]))
        return namespace(like).sum(windows[4, group] * means)

    return map_blocks(weighted_sum, list(_groups(width, like)), like)


def _moments(small: np.ndarray, large: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each cell's count."""
    mean = small / n * large
    return mean, np.maximum(mean * ((n - small) / n) * (n - large) / max(n - 1, 1), 1e-30)


def _expanded_surprise(small: np.ndarray, large: np.ndarray, n: int) -> np.ndarray:
    """`_mean_surprise` by Taylor's series about the mean, with an error of under 1 / mean²."""
    mean, variance = _moments(small, large, n)
    third = variance * (1 - 2 * small / n) * (n - 2 * large) / max(n - 2, 1)
    spread = variance / (2 * mean) - third / (6 * mean**2) + variance**2 / (4 * mean**3)
    return mean * np.log1p((n - large) / large) - spread


def _windows(small: np.ndarray, large: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The first count and the number of counts that hold all of each cell's probability."""
    mean, variance = _moments(small, large, n)
    # A hypergeometric count is a sum of independent Bernoulli variables, so Bennett's inequality
    # holds. Newton's steps near its bound from Bernstein's, and stay on the safe side.
    reach = _TAIL_EXPONENT / 3 + np.sqrt(_TAIL_EXPONENT**2 / 9 + 2 * _TAIL_EXPONENT * variance)
    for _ in range(2):
        reach = (reach + _TAIL_EXPONENT) / np.log1p(reach / variance) - variance
    first = np.maximum(np.maximum(small + large - n, 0), np.floor(mean - reach).astype(np.int64))
    return first, np.minimum(small, np.ceil(mean + reach).astype(np.int64)) - first + 1


def _groups(sorted_widths: np.ndarray, like: Array) -> Iterator[slice]:
    start, ratio = 0, _WIDTH_RATIO_ON_HOST if on_host(like) else _WIDTH_RATIO_ON_DEVICE
    while start < len(sorted_widths):
        widest = sorted_widths[start] * ratio + 8
        stop = int(np.searchsorted(sorted_widths, widest, side="right"))
        for part in blocks(stop - start, 2 * int(sorted_widths[stop - 1]), like):
            yield slice(start + part.start, start + part.stop)
        start = stop


def _mean_surprise(tables: Array, width: int) -> Array:
    """E[v log(small / v)] for the hypergeometric count v of each cell."""
    xp = namespace(tables)
    first, small_only, large_only, neither = xp.unstack(tables)
    steps = arange(width + 1, tables, tables.dtype)[:, None]
    counts, left = first + steps, at_least(small_only - steps[:-1, :], 0.0)
    # Differences of lgamma would cancel, so the probabilities come from their ratios.
    rise = left * (large_only - steps[:-1, :])
    v, fall = counts[:-1, :], counts[1:, :] * (neither + steps[1:, :])
    log_ratios = xp.log(at_least(rise / fall, 1e-37))
    log_mass = xp.cumulative_sum(log_ratios[:-1, :], axis=0, include_initial=True)
    mass = xp.exp(at_least(log_mass - xp.max(log_mass, axis=0), -80.0))
    surprise = v * xp.log1p(left / at_least(v, 1.0))
    return xp.sum(mass * surprise, axis=0) / xp.sum(mass, axis=0)
