"""Products PᵀQ of two partitions, taken block by block. Labels are never expanded to one-hot."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .._backend.blocks import batches, require_room
from .._backend.ops import full, matmul
from .._backend.placement import Array
from .._backend.segments import segment_sum
from .._core.labels import Labels
from .._core.memberships import Partition

Transform = Callable[[Array], Array]


def unchanged(rows: Array) -> Array:
    return rows


def object_blocks(*sides: Partition) -> list[slice]:
    widths = [1 if isinstance(side, Labels) else side.size for side in sides]
    return batches(sides[0].n, 4 * max(side.batch for side in sides) * max(widths), sides[0].array)


def product(
    a: Partition,
    b: Partition,
    of_a: Transform = unchanged,
    of_b: Transform = unchanged,
    clusters: slice | None = None,
) -> Array:
    """PᵀQ as (B, k, l), after transforming the rows of whichever sides are soft (one must be).

    `clusters` picks some columns of a soft Q.
    """
    if isinstance(b, Labels):
        return product(b, a, of_b, of_a).mT
    clusters = clusters or slice(0, b.size)
    shape = max(a.batch, b.batch), a.size, clusters.stop - clusters.start
    require_room(shape, 8, a.array, "Compare the argmax labels instead.")
    sums = full(shape, 0, a.array)
    for objects in object_blocks(a, b):
        rows = of_b(b.block(objects))
        if isinstance(a, Labels):
            sums += segment_sum(rows[..., clusters], a.codes[:, objects], a.size)
        else:
            sums += matmul((rows if a is b else of_a(a.block(objects))).mT, rows[..., clusters])
    return sums


def product_strips(
    a: Partition, b: Partition, of_a: Transform, of_b: Transform
) -> Iterator[tuple[slice, Array]]:
    """`product` with a soft Q, a few columns at a time: for sums over a table too large to hold."""
    for clusters in batches(b.size, max(a.batch, b.batch) * a.size // 4, a.array):
        yield clusters, product(a, b, of_a, of_b, clusters)
