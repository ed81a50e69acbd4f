"""The contingency table, with matched clusters on its diagonal."""

from __future__ import annotations

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm

from .._backend.placement import ArrayLike, to_host
from .._core.options import Noise, check_choice, check_count
from ..hard.matching import match_labels
from ..hard.matrices import contingency as tabulate, contingency_matrix
from ._canvas import axes_for, inches_for, label_axes, name_ticks, part_of, points_per_unit
from ._heatmap import draw_heatmap, ink_on

_TITLES = {None: "Objects", "true": "Share of the class", "pred": "Share of the cluster"}
_FONT_SIZE = 8


def contingency(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    normalize: Literal["true", "pred"] | None = None,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
    max_labels: int = 1000,
    ax: Axes | None = None,
) -> Axes:
    """Draw how classes fall into clusters, with the pairs of `match_labels` on the diagonal.

    Unmatched classes or clusters come last. Occupied cells show their value where it fits, and
    colours follow its square root.

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,)
        Labels, or a `Contingency` alone, which may be soft.
    normalize : {"true", "pred"}, optional
        Show shares of each class, or of each cluster, in place of counts.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.
    max_labels : int
        Of more classes, so many of the largest are shown, with their clusters.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> ax = contingency(["cat", "cat", "dog"], [7, 7, 3])
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['7', '3']
    """
    if normalize is not None:
        check_choice("normalize", normalize, ("true", "pred"))
    max_labels = check_count("max_labels", max_labels)
    table = tabulate(
        labels_true,
        labels_pred,
        noise=noise,
        ignore_index=ignore_index,
        sample_weight=sample_weight,
    )
    table._delivery.refuse_batch("A plot")
    counts = contingency_matrix(table, sparse=True)
    if counts.nnz == 0:
        raise ValueError("The table has no objects to plot.")
    class_sizes, cluster_sizes = (np.ravel(counts.sum(axis=axis)) for axis in (1, 0))
    rows, cols = _diagonal(match_labels(table)._class_of, class_sizes, cluster_sizes, max_labels)
    matrix = counts[rows][:, cols].toarray()
    if normalize is not None:
        totals = class_sizes[rows, None] if normalize == "true" else cluster_sizes[cols]
        matrix = matrix / np.where(totals > 0, totals, 1)

    ax = axes_for(ax, (inches_for(len(cols), 5.0) + 1, inches_for(len(rows), 4.8)))
    # On a linear scale the few objects off the diagonal, which matter most, would not show.
    scale = PowerNorm(0.5, 0, 1.0 if normalize else float(matrix.max()))
    draw_heatmap(ax, matrix, _TITLES[normalize], scale)
    name_ticks(ax.xaxis, np.arange(len(cols)), to_host(table.clusters)[cols])
    name_ticks(ax.yaxis, np.arange(len(rows)), to_host(table.classes)[rows])
    label_axes(
        ax,
        part_of("Cluster", len(cols), len(cluster_sizes), "showing"),
        part_of("Class", len(rows), len(class_sizes), "the largest"),
    )
    _write_values(ax, matrix, scale)
    return ax


def _diagonal(
    class_of: np.ndarray, class_sizes: np.ndarray, cluster_sizes: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns to show: matched pairs in the order of their classes, then others."""
    rows = np.sort(np.argsort(-class_sizes, kind="stable")[:most])
    rows = rows[np.argsort(~np.isin(rows, class_of), kind="stable")]
    partners = np.where(np.isin(class_of, rows), class_of, len(class_sizes))
    return rows, np.lexsort((-cluster_sizes, partners))[:most]


def _write_values(ax: Axes, matrix: np.ndarray, scale: Normalize) -> None:
    pattern = "{:,}" if matrix.dtype.kind == "i" else "{:.2f}" if matrix.max() < 10 else "{:,.0f}"
    width = len(pattern.format(matrix.max())) * 0.7 * _FONT_SIZE
    if points_per_unit(ax.xaxis) < width or points_per_unit(ax.yaxis) < 1.3 * _FONT_SIZE:
        return
    inks = ink_on(matrix, scale)
    for i, j in np.argwhere(matrix):
        text = pattern.format(matrix[i, j])
        ax.text(j, i, text, color=inks[i, j], size=_FONT_SIZE, ha="center", va="center")
