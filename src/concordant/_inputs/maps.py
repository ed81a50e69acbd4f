"""Label maps, as batches of labelings. Nothing here waits for a device."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

from .._backend.blocks import blocks, map_blocks
from .._backend.ops import cast, join
from .._backend.placement import Array, ArrayLike, for_work, namespace
from .arrays import as_array, is_vector, kind_of


class Maps(NamedTuple):
    """Images of one size: their pixels' labels (B, P), and whether (0-d) any score was NaN or ∞."""

    true: Array
    pred: Array
    is_flawed: Array = None


def as_batches(true: ArrayLike, pred: ArrayLike, names: tuple[str, str]) -> list[list[Array]]:
    """The two arguments as arrays; or if they list images, as two arrays for each size."""
    if not any(isinstance(x, list | tuple) and x and is_vector(x[0]) for x in (true, pred)):
        return [list(map(as_array, (true, pred), names))]
    if len(true) != len(pred):
        raise ValueError(f"{names[0]} has {len(true)} images, but {names[1]} has {len(pred)}.")
    sizes = defaultdict(list)
    for i in range(len(true)):
        image = [x[i] if isinstance(x, list | tuple) else x[i, ...] for x in (true, pred)]
        image = list(map(as_array, image, names))
        sizes[tuple((tuple(x.shape), str(x.dtype)) for x in image)].append(image)
    return [[namespace(x[0]).stack(x) for x in zip(*images)] for images in sizes.values()]


def read_maps(true: Array, pred: Array, names: tuple[str, str]) -> Maps:
    true, pred = for_work(true), for_work(pred)
    shapes = tuple(true.shape), tuple(pred.shape)
    if true.ndim > 2 and true.shape[1] == 1 and shapes[0] != shapes[1]:
        # A channel axis, unless the prediction has that axis too, after one for its scores.
        true = true if pred.ndim > true.ndim else true[:, 0, ...]
    is_flawed = None
    if pred.ndim == true.ndim + 1 > 2 and pred.shape[2:] == true.shape[1:]:
        pred, is_flawed = _best_channels(pred) if pred.shape[1] > 1 else (pred[:, 0, ...], None)
    if true.ndim < 2 or tuple(true.shape) != tuple(pred.shape):
        raise ValueError(
            f"{names[0]} must be label maps (B, *spatial), and {names[1]} the same or scores "
            f"(B, K, *spatial), but their shapes are {shapes[0]} and {shapes[1]}. Give one image "
            "a batch axis, move a last axis of scores to second place, or resize the scores."
        )
    true, pred = (namespace(x).reshape(x, (x.shape[0], -1)) for x in (true, pred))
    return Maps(true, pred, is_flawed)


def _best_channels(scores: Array) -> tuple[Array, Array]:
    xp, is_float = namespace(scores), kind_of(scores) == "float"

    def best(images: slice) -> tuple[Array, Array]:
        part = scores[images, ...]
        part = cast(part, xp.int8) if part.dtype == xp.bool else part
        is_finite = xp.all(xp.isfinite(xp.max(part, axis=1))) if is_float else None
        return xp.argmax(part, axis=1), is_finite

    parts = blocks(scores.shape[0], math.prod(scores.shape[1:]), scores)
    labels, are_finite = zip(*map_blocks(best, parts, scores))
    return join(labels), ~xp.all(xp.stack(are_finite)) if is_float else None
