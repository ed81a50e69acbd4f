"""The five metrics, as the space that distances are taken in."""

from __future__ import annotations

from .._backend.blocks import blocks, map_blocks
from .._backend.ops import cast, empty, put, squared_norms
from .._backend.placement import Array, Placement, has_float64, namespace, to_device_of
from .._backend.space import Space
from .._core.clustering import Clustering
from .._core.features import Features
from .._core.shared import shared


@shared
def space_of(clustering: Clustering) -> Space:
    if clustering.metric != "cosine":
        return clustering.data.space(clustering.metric)
    directions, extra = directions_of(clustering)
    return directions.space("sqeuclidean", extra)


@shared
def directions_of(clustering: Clustering) -> tuple[Features, Array]:
    """Points whose squared distances are twice the cosine distances, and their `Space.extra`."""
    data = clustering.data
    # In float32, nearly parallel rows would lose their differences.
    points, extra = _on_sphere(data if has_float64(data.array) else data.moved(Placement()))
    extra = None if extra is None else to_device_of(extra, data.array)
    return Features(to_device_of(points, data.array)), extra


def _on_sphere(features: Features) -> tuple[Array, Array]:
    """A row of zeros is at cosine distance 1 from all others, as in scikit-learn."""
    like, xp = features.array, namespace(features.array)

    def directions(objects: slice) -> tuple[Array, Array]:
        block = features.block(objects)
        block = block if features.origin is None else block + features.origin
        # Dividing by the largest entry first makes proportional rows equal, and their squares safe.
        largest = xp.max(xp.abs(block), axis=2, keepdims=True)
        is_zero = largest == 0
        block = block / xp.where(is_zero, 1.0, largest)
        block /= xp.where(is_zero, 1.0, xp.sqrt(squared_norms(block))[..., None])
        return block, is_zero[..., 0]

    # Relative to one of them, nearly parallel rows keep their digits in working precision.
    reference = directions(slice(0, 1))[0]
    points = empty((features.batch, features.n, features.d), like)

    def fill(objects: slice) -> Array:
        nonlocal points
        block, is_zero = directions(objects)
        points = put(points, (slice(None), objects, ...), cast(block - reference, like.dtype))
        return is_zero

    parts = blocks(features.n, features.batch * features.d, like)
    is_zero = xp.concat(map_blocks(fill, parts, like), axis=1)
    return points, cast(is_zero, like.dtype) if bool(xp.any(is_zero)) else None
