"""`compare_segmentations`: indices of label maps, over all pixels or image by image."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, TypeAlias

from .._backend.ops import full, join, ratio
from .._backend.placement import Array, ArrayLike, namespace, place
from .._core.calling import Caller
from .._core.index import Index, Kind
from .._core.options import check_choice
from .._core.resolve import Indices, select
from .._core.scoring import nan_where, score_all
from .._inputs.arrays import missing_error
from .._inputs.maps import Maps, as_batches, read_maps
from .._inputs.pair import read_pair
from .._results import Report

Averaging: TypeAlias = Literal["pooled", "image"]

_DEFAULTS = ("clustering_accuracy", "mean_iou", "adjusted_rand")
_KINDS: tuple[Kind, ...] = ("hard",)
_NAMES = ("true", "pred")


def segmentation_indices(indices: Indices, average: str) -> dict[str, Index]:
    check_choice("average", average, ("pooled", "image"))
    return select(_DEFAULTS if indices is None else indices, _KINDS, ())


def compare_segmentations(
    true: ArrayLike,
    pred: ArrayLike,
    indices: Indices = None,
    *,
    average: Averaging = "pooled",
    ignore_index: ArrayLike = None,
) -> Report:
    """Score predicted label maps against true ones.

    Cost: O(pixels), and for indices that match, an assignment problem for each table.

    Parameters
    ----------
    true : array of shape (B, *spatial)
        Labels. Images of different sizes come as a list.
    pred : array of shape (B, *spatial) or (B, K, *spatial)
        Labels; or scores or masks, of which each pixel takes the greatest.
    indices : an index, or a list or dict of them, optional
        Hard indices, as for `compare`. By default clustering_accuracy, mean_iou and adjusted_rand.
    average : {"pooled", "image"}
        Score one table of all pixels, where a cluster means the same in every image. Or score each
        image, with its own matching, and average over the images that have pixels left.
    ignore_index : label or list of labels, optional
        Pixels with such a true label are left out. Foreground ARI is
        ``average="image", ignore_index=0``.

    Returns
    -------
    Report

    Examples
    --------
    >>> true = [[[0, 1], [0, 1]], [[0, 0], [1, 1]]]
    >>> slots = [[[4, 7], [4, 7]], [[7, 7], [4, 4]]]
    >>> compare_segmentations(true, slots, "mean_iou")
    mean_iou  0.333333
    >>> compare_segmentations(true, slots, "mean_iou", average="image")
    mean_iou  1
    """
    chosen, batches = segmentation_indices(indices, average), as_batches(true, pred, _NAMES)
    placement = place(*(x for batch in batches for x in batch))
    sizes = [read_maps(a, b, _NAMES) for a, b in batches]
    if any(maps.is_flawed is not None and bool(maps.is_flawed) for maps in sizes):
        raise missing_error("pred")
    if average == "pooled":
        sides = zip(*(maps[:2] for maps in sizes))
        sizes = [Maps(*(join([_as_one(placement.bring(x)) for x in side], 1) for side in sides))]
    caller = Caller(placement, renumbers=False)
    sums = sum(image_sums(maps, chosen, ignore_index, caller) for maps in sizes)
    return Report(zip(chosen, map(placement.give, means_of(sums))))


def _as_one(x: Array) -> Array:
    return namespace(x).reshape(x, (1, -1))


def image_sums(
    maps: Maps, indices: Mapping[str, Index], ignore_index: ArrayLike, caller: Caller
) -> Array:
    """Each index's sum over the images that have pixels left, and last, how many those are."""
    true, pred = maps.true[..., None], maps.pred[..., None]
    pair, _ = read_pair(true, pred, "cluster", ignore_index, names=_NAMES)
    xp, like = namespace(pair.array), pair.array
    formulas = [*map(caller.formula, indices.values()), lambda x: full((x.batch,), 1, like)]
    return xp.sum(xp.stack(score_all(pair, formulas, if_empty=0.0)), axis=1)


def means_of(sums: Array) -> list[Array]:
    means = ratio(sums[:-1], sums[-1], if_empty=0.0)
    means = nan_where(sums[-1] == 0, means, "ignore_index left no pixels")
    return list(namespace(means).unstack(means))
