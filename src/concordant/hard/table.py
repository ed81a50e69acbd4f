"""The contingency table: the one statistic behind every hard index."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeGuard

from .._backend.blocks import batches
from .._backend.counting import cell_numbers, count, count_pairs, narrowed, table_margins
from .._backend.ops import arange, as_int, full, lookup_rows, reshape, sum_along
from .._backend.placement import Array, namespace, on_host
from .._backend.segments import segment_max, segment_sum
from .._core.job import Job
from .._core.labels import LONG_LABELS, Labels
from .._core.pair import Pair
from .._core.shared import shared

_MOST_ROOMY_CELLS = 2**21
_STORED = ("counts", "shape", "rows", "cols", "is_weighted")


@dataclass(eq=False)
class Table:
    """A batch of tables of `shape` (classes, clusters); some rows and columns may be empty.

    Dense, `counts` is (B, k, l). Sparse, it is (B, m), beside each cell's `rows` and `cols`, and
    padded with zeros. `unpermuted` is a table with the same totals, and keeps what depends
    on them. The fractions of a table that `is_weighted` are no objects, so it has no pairs; those
    of memberships are expected counts. No row's `weight` is above `most`.
    """

    counts: Array
    shape: tuple[int, int]
    rows: Array = None
    cols: Array = None
    is_weighted: bool = False
    most: float = math.inf
    unpermuted: Table | None = None
    memo: dict[Any, Any] = field(default_factory=dict)
    job: Job = field(default_factory=partial(Job, progress=False))
    needs: Collection[Hashable] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _STORED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Format 1 also stored the statistics, whose names and meanings may since have changed.
        vars(self).update(vars(Table(**{name: state[name] for name in _STORED if name in state})))

    @property
    def batch(self) -> int:
        return int(self.counts.shape[0])

    @property
    def is_sparse(self) -> bool:
        return self.rows is not None

    @property
    def is_soft(self) -> bool:
        return bool(self.counts.dtype != namespace(self.counts).int64)

    @shared
    def _margins(self) -> tuple[Array, Array]:
        return table_margins(self.counts)

    @property
    @shared
    def row_totals(self) -> Array:
        if self.is_sparse:
            return segment_sum(self.counts, self.rows, self.shape[0])
        return self._margins()[0]

    @property
    @shared
    def col_totals(self) -> Array:
        if self.is_sparse:
            return segment_sum(self.counts, self.cols, self.shape[1])
        return self._margins()[1]

    @property
    @shared
    def weight(self) -> Array:
        """The number of objects (B,), or what their weights add up to."""
        return sum_along(self.row_totals, 1)

    def col_maxima(self) -> Array:
        if self.is_sparse:
            return segment_max(self.counts, self.cols, self.shape[1])
        return namespace(self.counts).max(self.counts, axis=1)

    def flat_counts(self) -> Array:
        return reshape(self.counts, (self.batch, -1))

    def cells(self) -> tuple[Array, Array, Array]:
        """The row, column and count of each stored cell, as (B, m) arrays."""
        xp, counts = namespace(self.counts), self.flat_counts()
        rows, cols = self.rows, self.cols
        if not self.is_sparse:
            cells = arange(counts.shape[1], counts)[None, :]
            rows, cols = cells // self.shape[1], cells % self.shape[1]
        return xp.broadcast_to(rows, counts.shape), xp.broadcast_to(cols, counts.shape), counts

    def totals_by_cell(self) -> tuple[Array, Array]:
        """The totals of each cell's row and column, which broadcast against `counts`."""
        if self.is_sparse:
            return lookup_rows(self.row_totals, self.rows), lookup_rows(self.col_totals, self.cols)
        return self.row_totals[:, :, None], self.col_totals[:, None, :]

    def chunks(self) -> Sequence[slice]:
        return [slice(0, self.batch)]

    def chunk(self, rows: slice) -> tuple[Table, Array]:
        return self, self.weight == 0


def _is_dense(shape: tuple[int, int], entries: int) -> bool:
    """Whether a dense table is no bigger than the entries that it counts, give or take."""
    return shape[0] * shape[1] <= 2 * entries + 1024


def tabulate(
    rows: Array, cols: Array, shape: tuple[int, int], weights: Array = None, roomy: bool = False
) -> Table:
    """Count pairs of codes (B, n), or add up their `weights`. A single row broadcasts.

    A `roomy` sparse table has n cells, which spares asking the device how many are occupied.
    """
    if not _is_dense(shape, rows.shape[1]):
        return _sparse_table(rows, cols, shape, weights, roomy)
    if weights is None:
        return Table(count_pairs(rows, cols, shape), shape)
    sums = segment_sum(weights, cell_numbers(rows, cols, shape[1]), shape[0] * shape[1])
    return Table(reshape(sums, (-1, *shape)), shape)


def _sparse_table(
    rows: Array, cols: Array, shape: tuple[int, int], weights: Array, roomy: bool
) -> Table:
    xp = namespace(rows)
    keys = narrowed(cell_numbers(rows, cols, shape[1]), shape[0] * shape[1] + 1)
    if weights is None:
        keys = xp.sort(keys, axis=1, stable=False)
    else:
        keys, weights = xp.broadcast_arrays(keys, weights)
        order = as_int(xp.argsort(keys, axis=1, stable=False))
        keys, weights = lookup_rows(keys, order), lookup_rows(weights, order)
    cell = xp.cumulative_sum(as_int(keys[:, 1:] != keys[:, :-1]), axis=1, include_initial=True)
    cells = cell.shape[1] if roomy else int(xp.max(cell[:, -1])) + 1
    keys = segment_max(as_int(keys), cell, cells)
    counts = count(cell, cells) if weights is None else segment_sum(weights, cell, cells)
    rows = keys // shape[1]
    return Table(counts, shape, rows, cell_numbers(rows, keys, -shape[1]))


@shared
def labels_of(pair: Pair) -> tuple[Labels, Labels]:
    """Both sides as labels, taking the argmax of memberships."""
    return pair.a.hardened(), pair.b.hardened()


def has_memberships(subject: Pair | Table) -> TypeGuard[Pair]:
    """Otherwise the table says all that there is to say of the subject."""
    return isinstance(subject, Pair) and not subject.is_hard


def table_of(subject: Pair | Table) -> Table:
    return subject if isinstance(subject, Table) else _table_of_pair(subject)


@shared
def _table_of_pair(pair: Pair) -> Table:
    (a, b), like = labels_of(pair), pair.array
    shape, xp = (a.size, b.size), namespace(like)
    runs = batches(a.n, 2, like) if a.n > LONG_LABELS else []
    are_wide = all(side.stored.dtype in (xp.int64, xp.int32) for side in (a, b))
    if are_wide and pair.is_plain and _is_dense(shape, a.n):
        table = Table(count_pairs(a.stored, b.stored, shape, (a.offset, b.offset)), shape)
    elif len(runs) > 1 and _is_dense(shape, a.n // len(runs)):
        table = Table(sum(_counts_in(pair, run) for run in runs), shape)
    elif pair.sample_weight is None and not pair.is_plain and _is_dense(shape, a.n):
        # Absent objects are counted in a row of their own, which is faster than weighing all.
        rows = xp.where(pair.present, a.codes, a.size)
        table = Table(count_pairs(rows, b.codes, (a.size + 1, b.size))[:, :-1, :], shape)
    else:
        roomy = not on_host(like) and a.n <= _MOST_ROOMY_CELLS
        table = tabulate(a.codes, b.codes, shape, pair.weights, roomy)
    if pair.sample_weight is None:
        table.most = a.n
    else:
        table.is_weighted = table.is_soft
    if pair.unpermuted is not None:
        table.unpermuted = table_of(pair.unpermuted)
    return table


def _counts_in(pair: Pair, objects: slice) -> Array:
    """The dense table of a run of the objects."""
    a, b = (side.run(objects) for side in labels_of(pair))
    weights = None if pair.sample_weight is None else pair.sample_weight[:, objects]
    return table_of(Pair(a, b, sample_weight=weights)).counts


def empty_table(batch: int, like: Array) -> Table:
    return Table(full((batch, 1, 1), 0, like, namespace(like).int64), (1, 1))
