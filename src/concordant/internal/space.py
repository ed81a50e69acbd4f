"""The five metrics, as the space that distances are taken in."""

from __future__ import annotations

from .._backend.blocks import blocks, map_blocks
from .._backend.ops import cast, empty, put, sum_of_squares, widen
from .._backend.placement import Array, Placement, beside, has_float64, namespace
from .._backend.space import Space
from .._inputs.clustering import Clustering
from .._inputs.features import Features
from .._subject import shared


@shared
def space_of(clustering: Clustering) -> Space:
    data = clustering.data
    if clustering.metric != "cosine":
        return Space(data.values, clustering.metric)
    # In float32, nearly parallel rows would lose their differences.
    points, extra = _on_sphere(data if has_float64(data.values) else data.moved(Placement()))
    extra = None if extra is None else beside(extra, data.values)
    return Space(beside(points, data.values), "sqeuclidean", extra)


def _on_sphere(features: Features) -> tuple[Array, Array]:
    """Twice the cosine distance is the squared distance between rows of unit length.

    A row of zeros is at cosine distance 1 from all others, as in scikit-learn.
    """
    values, xp = features.values, namespace(features.values)

    def directions(objects: slice) -> tuple[Array, Array]:
        block = widen(values[:, objects, :])
        block = block if features.origin is None else block + features.origin
        # Dividing by the largest entry first makes proportional rows equal, and their squares safe.
        largest = xp.max(xp.abs(block), axis=2, keepdims=True)
        is_zero = largest == 0
        block = block / xp.where(is_zero, 1.0, largest)
        block /= xp.where(is_zero, 1.0, xp.sqrt(sum_of_squares(block))[..., None])
        return block, is_zero[..., 0]

    # Relative to one of them, nearly parallel rows keep their digits in working precision.
    reference = directions(slice(0, 1))[0]
    points = empty(values.shape, values)

    def fill(objects: slice) -> Array:
        nonlocal points
        block, is_zero = directions(objects)
        points = put(points, (slice(None), objects, ...), cast(block - reference, values.dtype))
        return is_zero

    parts = blocks(features.n, features.batch * features.d, values)
    is_zero = xp.concat(map_blocks(fill, parts, values), axis=1)
    return points, cast(is_zero, values.dtype) if bool(xp.any(is_zero)) else None
