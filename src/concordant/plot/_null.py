"""A null distribution, and where the observed value falls in it."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes

from .._backend.placement import to_host
from ..significance.monte_carlo import MonteCarloResult
from ..significance.permutation import PermutationTestResult
from ._canvas import BLUE, VERMILION, add_legend, axes_for, label_axes

_MOST_BINS = 50
# The thinnest bar that is sure to be seen, as a share of the axis.
_THINNEST_BAR = 1 / 150


def null_distribution(
    result: PermutationTestResult | MonteCarloResult, ax: Axes | None = None
) -> Axes:
    """Draw a histogram of an index under the null hypothesis, with its observed value.

    Parameters
    ----------
    result : the result of `permutation_test` or `monte_carlo_test`, for one clustering
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import concordant as cc
    >>> labels = [0, 1] * 20
    >>> ax = null_distribution(cc.permutation_test(labels, labels, "adjusted_rand", rng=0))
    >>> ax.get_legend().get_texts()[-1].get_text()
    'Observed 1, p = 0.001'
    """
    if not isinstance(result, PermutationTestResult | MonteCarloResult):
        raise TypeError(
            "result must come from permutation_test or monte_carlo_test, "
            f"not be a {type(result).__name__}."
        )
    if result.null_distribution.ndim > 1:
        raise ValueError("A plot shows one test, but result holds a batch. Test one row of it.")
    null, observed = to_host(result.null_distribution).astype(float), float(result.statistic)
    finite = null[np.isfinite(null)]
    label = f"Null, {len(null):,} resamples"
    if len(finite) < len(null):
        label += f" ({len(null) - len(finite):,} not finite)"

    ax = axes_for(ax)
    counts, edges = np.histogram(finite, _bin_edges(finite, observed))
    ax.stairs(counts, edges, fill=True, color=BLUE, label=label)
    label = f"Observed {observed:.4g}, p = {float(result.pvalue):.3g}"
    ax.axvline(observed if math.isfinite(observed) else math.nan, color=VERMILION, label=label)
    ax.set_ylim(0, 1.25 * max(counts.max(), 1))  # Room for the legend.
    label_axes(ax, result.index, "Resamples")
    add_legend(ax, loc="upper center")
    return ax


def _bin_edges(null: np.ndarray, observed: float) -> np.ndarray:
    """Bins that stay visible when the null is a narrow spike far from the observed value."""
    low, high = (null.min(), null.max()) if len(null) else (0.0, 0.0)
    span = max(high, observed) - min(low, observed) if math.isfinite(observed) else high - low
    if span <= 1e-12 * abs(high):
        span = abs(high) or 1.0
    thinnest = span * _THINNEST_BAR
    if high - low < thinnest:
        return (low + high + np.array([-thinnest, thinnest])) / 2
    bins = min(math.isqrt(len(null)), _MOST_BINS, math.ceil((high - low) / thinnest))
    return np.linspace(low, high, bins + 1)
