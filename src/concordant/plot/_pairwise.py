"""Matrices with a row and a column for each object, ordered by cluster."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from .._backend.placement import ArrayLike, on_host, to_device_of, to_host
from .._core.metrics import HostMetric, MetricLike
from .._core.options import Noise, check_count
from .._inputs.clustering import read_clustering
from .._inputs.partitions import read_partitions
from ..internal.host_space import fitted
from ..internal.space import space_of
from ..stability.result import InstabilityResult
from ._bands import Bands, bands_of
from ._canvas import axes_for, inches_for, label_axes, name_ticks, part_of, short
from ._heatmap import draw_heatmap


def similarity_matrix(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: MetricLike = "euclidean",
    noise: Noise = "cluster",
    max_objects: int = 1000,
    ax: Axes | None = None,
) -> Axes:
    """Draw the similarity of every two objects. Real clusters show as blocks on the diagonal.

    Similarity is the distance, rescaled to run from 1 for the nearest two objects shown to 0 for
    the farthest. Cost: O(n log n + max_objects² · d).

    Parameters
    ----------
    X : array of shape (n, d), or sparse matrix
        The data, or their distances, (n, n) or condensed, with ``metric="precomputed"``.
    labels : array of shape (n,) or (n, k)
        Labels, or memberships, of which the argmax is taken.
    metric : str or callable
        As in `concordant.silhouette_score`.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    max_objects : int
        Of more objects, so many are shown, taken evenly from the clusters by their sizes.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> ax = similarity_matrix([0.0, 5.0, 0.1, 5.1], ["a", "b", "a", "b"])
    >>> ax.images[0].get_array().shape
    (4, 4)
    """
    max_objects = check_count("max_objects", max_objects, 2)
    clustering, delivery = read_clustering(X, labels, noise, metric=metric, hard=False)
    delivery.refuse_batch("A plot")
    bands = bands_of(clustering.partition.hardened(), max_objects)
    sample = clustering.subset(to_device_of(bands.objects, clustering.partition.array))
    if isinstance(clustering.metric, HostMetric) and on_host(clustering.array):
        sample.metric = fitted(clustering.metric, clustering.chunk(slice(0, 1))[0].data)
    distances = to_host(space_of(sample).matrix())[0]
    # In many dimensions no distance is near 0, so the scale starts at the least one.
    least = distances.min(where=~np.eye(sample.n, dtype=bool), initial=distances.max())
    excess = np.maximum(distances - least, 0) if least < distances.max() else distances
    similarities = 1 - excess / (excess.max() or 1)
    name = metric if isinstance(metric, str) else repr(clustering.metric)
    return _draw(ax, similarities, bands, f"Similarity ({name})", "Objects by cluster")


def consensus(
    result: InstabilityResult, param: Any = None, *, max_objects: int = 1000, ax: Axes | None = None
) -> Axes:
    """Draw how often perturbed copies put two objects together. Stable clusters are solid blocks.

    Objects are ordered by the clustering of all the data, and within a cluster so that those
    which tend to stay together are neighbours. Cost: O(n log n + max_objects² · copies).

    Parameters
    ----------
    result : the result of `instability`
    param : optional
        One of `result.params`; by default `result.best`.
    max_objects : int
        Of more objects, so many are shown, taken evenly from the clusters by their sizes.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> import concordant as cc
    >>> X = np.random.default_rng(0).normal(np.repeat([0, 20], 30))
    >>> consensus(cc.instability(X, [2, 3], rng=0)).get_xlabel()
    'Objects by cluster, k = 2'
    """
    if not isinstance(result, InstabilityResult):
        raise TypeError(f"result must come from instability, not be a {type(result).__name__}.")
    max_objects = check_count("max_objects", max_objects, 2)
    param = result.best if param is None and None not in result.params else param
    (labels,), _ = read_partitions({"labels": result.labels[result._position(param), :]})
    bands = bands_of(labels.hardened(), max_objects)
    shares = to_host(result.consensus(param, bands.objects))
    order = _like_beside_like(shares, bands)
    name = f"Objects by cluster, {result.param_name} = {short(param)}"
    return _draw(ax, shares[np.ix_(order, order)], bands, "Share of copies in one cluster", name)


def _like_beside_like(shares: np.ndarray, bands: Bands) -> np.ndarray:
    """The order of a dendrogram's leaves within each band, which shows how a cluster splits."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    band = np.repeat(np.arange(len(bands.names)), np.diff(bands.edges))
    leaves = leaves_list(linkage(squareform(1 - shares, checks=False), "average"))
    return leaves[np.argsort(band[leaves], kind="stable")]


def _draw(ax: Axes | None, matrix: np.ndarray, bands: Bands, title: str, name: str) -> Axes:
    side = inches_for(len(bands.names), 5.0)
    ax = axes_for(ax, (side + 1, side))
    draw_heatmap(ax, matrix, title, Normalize(0, 1))
    for axis in (ax.xaxis, ax.yaxis):
        name_ticks(axis, bands.centres, bands.names)
        # Marks between the clusters, where lines across the image would suggest blocks.
        axis.set_ticks(bands.edges - 0.5, minor=True)
        axis.set_tick_params(which="major", length=0, pad=6)
        axis.set_tick_params(which="minor", length=4)
    label_axes(ax, name, part_of("Objects", len(matrix), bands.total, "a sample of"))
    return ax
