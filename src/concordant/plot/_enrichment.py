"""The most enriched terms, as a heat map."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from .._backend.placement import to_host
from .._core.options import check_count, check_number
from ..significance.enrichment import EnrichmentResult
from ._canvas import axes_for, inches_for, label_axes, name_ticks, part_of, short
from ._heatmap import draw_heatmap, ink_on

# The range of −log10 q at the darkest colour. Unbounded, one extreme cell would bleach all others.
_DARKEST = 3.0, 20.0
_TERMS_BY_DEFAULT = 30, 100
_INCHES_PER_CHARACTER = 0.07


def enrichment(
    result: EnrichmentResult,
    *,
    max_terms: int | None = None,
    alpha: float = 0.05,
    ax: Axes | None = None,
) -> Axes:
    """Draw −log10 q for each cluster and the most enriched terms, with a dot where q < alpha.

    Each term is listed under the cluster in which it is most enriched. Where terms must be left
    out, significant ones come first, and the clusters take turns to choose among them.

    Parameters
    ----------
    result : the result of `concordant.enrichment`
    max_terms : int, optional
        By default as many as there are clusters, but at least 30 and at most 100.
    alpha : float
        The false discovery rate at which cells are marked.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import concordant as cc
    >>> ax = enrichment(cc.enrichment([0, 0, 1, 1], ["fish", "fish", "bird", "bird"]))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['fish', 'bird']
    """
    if not isinstance(result, EnrichmentResult):
        raise TypeError(f"result must come from enrichment, not be a {type(result).__name__}.")
    if not 0 < check_number("alpha", alpha) < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha}.")
    log_q, clusters = to_host(result.log_qvalues), to_host(result.clusters)
    if max_terms is None:
        max_terms = int(np.clip(len(clusters), *_TERMS_BY_DEFAULT))
    is_significant = log_q < math.log(alpha)
    max_terms = check_count("max_terms", max_terms)
    shown = _top_terms(to_host(result.log_pvalues), is_significant, max_terms)
    scores, names = log_q[:, shown].T / -math.log(10), to_host(result.terms)[shown]

    margin = _INCHES_PER_CHARACTER * max(len(short(name)) for name in names)
    ax = axes_for(ax, (inches_for(len(clusters), 5.0) + margin + 1, inches_for(len(shown), 4.0)))
    scale = Normalize(0, float(np.clip(np.nan_to_num(scores).max(), *_DARKEST)))
    draw_heatmap(ax, scores, f"−log10 q   (dot: q < {alpha:g})", scale)
    rows, cols = np.nonzero(is_significant[:, shown].T)
    ax.scatter(cols, rows, s=9, c=ink_on(scores[rows, cols], scale), linewidths=0)
    name_ticks(ax.xaxis, np.arange(len(clusters)), clusters)
    name_ticks(ax.yaxis, np.arange(len(shown)), names)
    label_axes(ax, "Cluster", part_of("Term", len(shown), log_q.shape[1], "the top"))
    return ax


def _top_terms(log_pvalues: np.ndarray, is_significant: np.ndarray, most: int) -> np.ndarray:
    homes, best = log_pvalues.argmin(axis=0), log_pvalues.min(axis=0)
    listed = np.lexsort((best, homes))
    turns = np.arange(len(listed)) - np.searchsorted(homes[listed], homes[listed])
    chosen = np.lexsort((best[listed], turns, ~is_significant[homes[listed], listed]))[:most]
    return listed[np.sort(chosen)]
