"""Labels against memberships, by sorting: O(n l log n) in place of a pass over all pairs.

The distance of two objects is ½ Σ |x − y| over the columns, and 1 minus it is Σ min(x, y). Summed
over pairs, both are linear in each column's sorted values, so sorted columns are added up first.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np

from .._backend.blocks import batches, blocks, sum_blocks
from .._backend.counting import narrowed, order_by
from .._backend.ops import arange, full, join, lookup
from .._backend.placement import Array, namespace, to_device_of, to_host, widen
from .._backend.segments import segment_sum
from .._backend.shares import as_columns, wide_sum
from .._core.labels import Labels
from .._core.memberships import Memberships
from .._core.shared import shared
from .columns import columns_of
from .order_statistics import overlap, spread

# Classes are sorted together in groups, padded to the largest by at most this factor.
_SIZE_RATIO = 1.25
# Up to this many places, padding costs less than another round of calls.
_ALWAYS_ONE_GROUP = 2048
_ABOVE_ANY_MEMBERSHIP = 2.0
_LONG_COLUMN = 2**22


def disagreements(labels: Labels, memberships: Memberships) -> tuple[Array, Array]:
    """The observed and expected mean of |d_P − d_Q|, for each row of the labels."""
    pairs = labels.n * (labels.n - 1) / 2
    sizes, by_class = _classes(labels)
    distance, closeness = _all_pairs(memberships)
    within = (_same_class_pairs(by_class, sizes, columns) for columns in _column_sets(memberships))
    distance_within, closeness_within = _added(within)
    together = namespace(sizes).sum(sizes * (sizes - 1), axis=1) // 2
    apart = labels.n * (labels.n - 1) // 2 - together
    # Pairs in one class disagree by their distance, and all other pairs by their closeness.
    observed = distance_within + namespace(sizes).where(
        apart > 0, closeness - closeness_within, 0.0
    )
    expected = widen(together) / pairs * distance + widen(apart) / pairs * closeness
    return observed / pairs, expected / pairs


def _classes(labels: Labels) -> tuple[Array, Array]:
    """The sizes (B, k) of the classes, and all rows' objects in the order of their classes."""
    xp = namespace(labels.array)
    if labels.n <= _LONG_COLUMN:
        return labels.sizes(), xp.reshape(order_by(labels.codes, labels.size), (-1,))
    runs = map(labels.run, batches(labels.n, 1, labels.array))
    sizes, codes = zip(*((run.sizes(), narrowed(run.codes, run.size)) for run in runs))
    order = narrowed(order_by(join(codes, axis=1), labels.size), max(labels.n, 2**31))
    return sum(sizes), xp.reshape(order, (-1,))


def _column_sets(memberships: Memberships) -> Iterator[Array]:
    """All columns (l, n) at once; or if they are long, one after another, to save memory."""
    if memberships.n <= _LONG_COLUMN:
        yield columns_of(memberships)[0, ...]
        return
    for cluster in range(memberships.size):
        values = memberships.values[..., cluster : cluster + 1]
        yield as_columns(values, memberships.totals, memberships.has_negatives, None)[0, ...]


def _added(sums: Iterable[tuple[Array, Array]]) -> tuple[Array, Array]:
    return reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), sums)


@shared
def _all_pairs(memberships: Memberships) -> tuple[Array, Array]:
    def sums(columns: Array) -> tuple[Array, Array]:
        ranked = _sum_of_sorted(columns)
        return spread(ranked, memberships.n) / 2, overlap(ranked, memberships.n)

    return _added(map(sums, _column_sets(memberships)))


def _same_class_pairs(by_class: Array, sizes: Array, columns: Array) -> tuple[Array, Array]:
    xp, batch = namespace(columns), sizes.shape[0]
    sums = full((1, batch, 2), 0, columns)
    for group, width in _groups_of_like_size(to_host(sizes), columns):
        row, start, size = xp.unstack(to_device_of(group, columns)[..., None])
        if group.shape[1] == 1:
            members, filled = by_class[None, int(group[1, 0]) : int(group[1, 0]) + width], None
        else:
            places = arange(width, columns)
            filled = places < size
            members = lookup(by_class, start + xp.where(filled, places, 0))
        ranked = _sum_of_sorted(columns, members, None if group[2].min() == width else filled)
        per_class = xp.stack(
            [spread(ranked, widen(size)) / 2, overlap(ranked, widen(size))], axis=1
        )
        sums = sums + segment_sum(per_class[None, ...], row.T, batch)
    return sums[0, :, 0], sums[0, :, 1]


def _groups_of_like_size(sizes: np.ndarray, like: Array) -> Iterator[tuple[np.ndarray, int]]:
    """The batch row, first place and size of each class in a group, and the largest size."""
    flat = sizes.ravel()
    classes = np.stack([np.arange(flat.size) // sizes.shape[1], np.cumsum(flat) - flat, flat])
    classes = classes[:, np.argsort(flat, kind="stable")]
    start = int(np.searchsorted(classes[2], 2))  # A class of one has no pairs.
    while start < flat.size:
        stop = int(np.searchsorted(classes[2], classes[2, start] * _SIZE_RATIO + 1, side="right"))
        if (flat.size - start) * classes[2, -1] <= _ALWAYS_ONE_GROUP:
            stop = flat.size
        for part in batches(stop - start, int(classes[2, stop - 1]), like):
            group = classes[:, start:stop][:, part]
            yield group, int(group[2, -1])
        start = stop


def _sum_of_sorted(columns: Array, members: Array = None, filled: Array = None) -> Array:
    """Sort each column, whole or within each row of `members`, and add the columns up."""
    xp = namespace(columns)
    shape = columns.shape[1:] if members is None else members.shape
    padding = full((), _ABOVE_ANY_MEMBERSHIP, columns, columns.dtype)

    def sorted_block(clusters: slice) -> Array:
        values = columns[clusters, :]
        if members is not None:
            values = lookup(values, members, axis=1)
        if filled is not None:
            values = xp.where(filled, values, padding)
        values = xp.sort(values, axis=-1, stable=False)
        return values[0, ...] if values.shape[0] == 1 else wide_sum(values)

    if columns.shape[0] == 1:
        return sorted_block(slice(0, 1))
    parts = blocks(columns.shape[0], int(np.prod(shape)), columns)
    return sum_blocks(sorted_block, parts, tuple(shape), columns)
