"""Rousseeuw's silhouette plot."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from .._backend.placement import ArrayLike, to_host
from .._core.metrics import MetricLike
from .._core.options import Noise
from .._inputs.partitions import read_partitions
from ..internal.silhouette import silhouette_samples
from ._bands import bands_of
from ._canvas import BLUE, SKY, VERMILION, add_legend, axes_for, inches_for, label_axes, name_ticks

# More bars than a figure has rows of pixels.
_MOST_BARS = 5000


def silhouette(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: MetricLike = "euclidean",
    noise: Noise = "cluster",
    progress: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw each object's silhouette, cluster by cluster and in falling order, with their mean.

    An object below 0 is nearer to another cluster than to its own. The cost is that of
    `silhouette_samples`, which runs on the device of `X`.

    Parameters
    ----------
    X : array of shape (n, d)
        The data, or n × n distances with ``metric="precomputed"``.
    labels : array of shape (n,) or (n, k)
        Labels, or memberships, of which the argmax is taken.
    metric : str or callable
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    progress : bool
        Whether long work may show a progress bar.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> ax = silhouette([0.0, 1.0, 10.0, 11.0], [0, 0, 1, 1])
    >>> ax.get_legend().get_texts()[0].get_text()
    'Mean 0.900'
    """
    (partition,), delivery = read_partitions({"labels": labels}, noise)
    delivery.refuse_batch("A plot")
    clusters = partition.hardened()
    scored = delivery.give(clusters.codes) if clusters.from_memberships else labels
    values = to_host(silhouette_samples(X, scored, metric=metric, noise=noise, progress=progress))
    if values.ndim > 1:
        raise ValueError("A plot shows one data set, but X is a batch. Pass one row of it.")
    if np.isnan(values).all():
        raise ValueError("The silhouette of these labels is undefined, so there is none to plot.")
    bands = bands_of(clusters, _MOST_BARS, within=-values)
    widths, sizes = values[bands.objects], np.diff(bands.edges)

    ax = axes_for(ax, (6.4, inches_for(len(sizes), 4.8)))
    steps = np.arange(len(widths) + 1) - 0.5
    parity = np.repeat(np.arange(len(sizes)) % 2, sizes)
    for turn, colour in enumerate((BLUE, SKY)):
        bars = np.where(parity == turn, widths, 0)
        ax.stairs(bars, steps, orientation="horizontal", fill=True, color=colour, linewidth=0)
    mean = np.nanmean(values)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.axvline(mean, color=VERMILION, linestyle="--", label=f"Mean {mean:.3f}")
    ax.set(xlim=(min(np.nanmin(values), 0) - 0.05, 1), ylim=(steps[-1], steps[0]))
    name_ticks(ax.yaxis, bands.centres, bands.names)
    label_axes(ax, f"Silhouette ({getattr(metric, '__name__', metric)})", "Objects by cluster")
    add_legend(ax, loc="lower right")
    return ax
