"""Scores, or differences between two models, with their error bars."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from ..significance.interval_results import ConfidenceInterval, PairedTestResult
from ._canvas import BLUE, VERMILION, axes_for, inches_for, label_axes, name_ticks


def intervals(result: ConfidenceInterval | PairedTestResult, ax: Axes | None = None) -> Axes:
    """Draw each index as a point within its interval.

    Parameters
    ----------
    result : the result of `confidence_interval` or `paired_test`
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import concordant as cc
    >>> ax = intervals(cc.confidence_interval([0, 1] * 30, [0, 1, 1] * 20, "ari", rng=0))
    >>> ax.get_xlabel()
    'Estimate, with its 95% interval'
    """
    if not isinstance(result, ConfidenceInterval | PairedTestResult):
        raise TypeError(
            "result must come from confidence_interval or paired_test, "
            f"not be a {type(result).__name__}."
        )
    columns = result._columns()
    title, places = list(columns)[1], np.arange(len(columns["index"]))
    ax = axes_for(ax, (6.4, inches_for(2 * len(places), 2.5)))
    ax.hlines(places, columns["low"], columns["high"], color=BLUE)
    ax.plot(columns[title], places, "o", color=BLUE)
    if isinstance(result, PairedTestResult):
        ax.axvline(0, color=VERMILION, linewidth=1)
    ax.set_ylim(len(places) - 0.5, -0.5)
    name_ticks(ax.yaxis, places, columns["index"])
    label_axes(ax, f"{title.capitalize()}, with its {100 * result.level:g}% interval", "Index")
    return ax
