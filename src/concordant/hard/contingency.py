"""`Contingency`: a table with the user's labels on its axes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._backend.blocks import require_room
from .._backend.ops import as_int, join, lookup, number_marked, reshape
from .._backend.placement import (
    Array,
    ArrayLike,
    namespace,
    on_host,
    place,
    to_device_of,
    to_host,
    widen,
)
from .._backend.segments import segment_sum
from .._core.labels import NOISE_LABEL, Labels
from .._core.memberships import Partition
from .._core.scoring import Delivery
from .._inputs.arrays import as_array, as_objects, kind_of, offers
from .._inputs.counts import read_counts
from .._inputs.encoding import encode_labels
from .._tables import Columns, Tabular, as_frame
from .table import Table, empty_table, tabulate

_MOST_SHOWN = 12


class Axis(NamedTuple):
    """The labels along one side of a table, on the host; noise singletons come after them."""

    named: np.ndarray
    singletons: int = 0

    @property
    def size(self) -> int:
        return len(self.named) + self.singletons

    def values(self) -> np.ndarray:
        noise = np.full(self.singletons, NOISE_LABEL)
        return np.append(self.named, noise) if self.singletons else self.named

    def merged(self, other: Axis) -> tuple[Axis, list[np.ndarray]]:
        """The union of two axes, and the place in it of each one's entries."""
        alike = self.named.dtype.kind == other.named.dtype.kind
        both = np.concatenate([x if alike else as_objects(x) for x in (self.named, other.named)])
        places = both[:0].astype(np.int64)
        if len(both):
            union = encode_labels([both[None, :]], ["labels"])[0].compacted()
            both, places = union.label_values(), union.codes[0]
        merged = Axis(both, self.singletons + other.singletons)
        noise = np.split(np.arange(len(both), merged.size), [self.singletons])
        return merged, list(map(np.append, np.split(places, [len(self.named)]), noise))


class Contingency(Tabular):
    """How many objects of each class fall in each cluster.

    Made by `contingency`, `soft_contingency` or `Contingency.from_counts`. Every hard index
    accepts one in place of its two labelings, and ``t1 + t2`` merges two by label value, so
    the sum of the tables of mini-batches is the table of all the data.
    """

    def __init__(self, table: Table, axes: tuple[Axis, Axis], delivery: Delivery) -> None:
        self._table, self._axes, self._delivery = table, axes, delivery

    @classmethod
    def from_counts(
        cls, matrix: ArrayLike, classes: ArrayLike = None, clusters: ArrayLike = None
    ) -> Contingency:
        """Wrap a matrix of counts, with a row for each class and a column for each cluster.

        Parameters
        ----------
        matrix : array of shape (k, l) or (B, k, l), or a SciPy sparse matrix
            Non-negative. Up to 9e15 in all. Indices that count pairs or permute objects (the
            Rand family, AMI) refuse fractional counts.
        classes, clusters : array, optional
            The distinct labels of the rows and columns. By default 0, 1, 2, …, or the index and
            columns of a pandas data frame.

        Examples
        --------
        >>> from concordant import rand_score
        >>> float(rand_score(Contingency.from_counts([[2, 0], [0, 3]])))
        1.0
        """
        if offers(matrix, "iloc") and matrix.ndim == 2:
            classes = matrix.index if classes is None else classes
            clusters = matrix.columns if clusters is None else clusters
        table, delivery = _read_counts(matrix)
        rows, cols = map(_read_axis, (classes, clusters), table.shape, ("classes", "clusters"))
        return cls(table, (rows, cols), delivery)

    @property
    def classes(self) -> Array:
        """The label of each row. Labels that are not numbers stay in NumPy."""
        return self._delivery.placement.give(self._axes[0].values())

    @property
    def clusters(self) -> Array:
        """The label of each column."""
        return self._delivery.placement.give(self._axes[1].values())

    @property
    def shape(self) -> tuple[int, ...]:
        """(classes, clusters), after the batch axis if there is one."""
        shape = self._axes[0].size, self._axes[1].size
        return (self._table.batch, *shape) if self._delivery.batched else shape

    @property
    def is_sparse(self) -> bool:
        """Whether only the occupied cells are stored."""
        return self._table.is_sparse

    def to_dense(self) -> Array:
        """The counts as an array of `shape`. One that cannot fit in memory is refused."""
        table, xp = self._table, namespace(self._table.counts)
        require_room(self.shape, 8, table.counts, "Indices take the Contingency as it is.")
        if table.is_sparse:
            keys = table.rows * table.shape[1] + table.cols
            flat = segment_sum(table.counts, keys, table.shape[0] * table.shape[1])
            counts = xp.reshape(flat, (-1, *table.shape))
        else:
            counts = xp.astype(table.counts, table.counts.dtype, copy=True)
        return self._delivery.give(counts[:, : self.shape[-2], : self.shape[-1]])

    def to_frame(self) -> Any:
        """The counts as a pandas DataFrame, with the classes as its index."""
        self._delivery.refuse_batch("A data frame")
        return as_frame(to_host(self.to_dense()), *(axis.values() for axis in self._axes))

    def _shown(self) -> tuple[Columns, list[str]]:
        """A corner of the table, which may be too large to make dense."""
        note = f"Contingency(shape={self.shape}, {'sparse' if self.is_sparse else 'dense'})"
        if self._delivery.batched or 0 in self.shape:
            return [], [note]
        classes, clusters = (axis.values()[:_MOST_SHOWN] for axis in self._axes)
        rows, cols, counts = (to_host(part[0, :]) for part in self._table.cells())
        corner = np.zeros((len(classes), len(clusters)), counts.dtype)
        inside = (rows < len(classes)) & (cols < len(clusters))
        np.add.at(corner, (rows[inside], cols[inside]), counts[inside])
        return [("", classes), *zip(clusters, corner.T)], [note]

    def __add__(self, other: Contingency) -> Contingency:
        if not isinstance(other, Contingency):
            return NotImplemented
        if self.shape[:-2] != other.shape[:-2]:
            raise ValueError(
                f"Tables of shapes {self.shape} and {other.shape} have different batch axes, "
                "so they cannot be merged."
            )
        if 0 in self.shape or 0 in other.shape:
            return other if 0 in self.shape else self
        homes = [t._delivery.placement.home for t in (self, other)]
        placement = place(*(home for home in homes if home is not None))
        (classes, row_places), (clusters, col_places) = map(Axis.merged, self._axes, other._axes)
        parts = []
        for part, row_place, col_place in zip((self, other), row_places, col_places):
            rows, cols, counts = map(placement.bring, part._table.cells())
            rows = lookup(to_device_of(row_place, rows), rows)
            cols = lookup(to_device_of(col_place, cols), cols)
            soft = self._table.is_soft or other._table.is_soft
            parts.append((rows, cols, widen(counts) if soft else counts))
        rows, cols, counts = (join(part, axis=1) for part in zip(*parts))
        table = tabulate(rows, cols, (classes.size, clusters.size), counts)
        table.is_weighted = self._table.is_weighted or other._table.is_weighted
        return Contingency(table, (classes, clusters), Delivery(placement, self._delivery.batched))

    def __radd__(self, other: int) -> Contingency:
        return self if isinstance(other, int) and other == 0 else NotImplemented  # For sum().


def _read_counts(matrix: ArrayLike) -> tuple[Table, Delivery]:
    cells = matrix.tocoo() if offers(matrix, "tocoo") else None
    given = as_array(matrix if cells is None else cells.data[None, :], "matrix")
    if given.ndim not in (2, 3):
        raise ValueError(f"matrix must have shape (k, l) or (B, k, l), not {tuple(given.shape)}.")
    counts = read_counts(given, "matrix")
    if cells is None:
        table = Table(reshape(counts, (-1, *given.shape[-2:])), tuple(given.shape[-2:]))
    else:
        rows, cols = (as_int(index)[None, :] for index in (cells.row, cells.col))
        table = tabulate(rows, cols, cells.shape, counts)
    table.is_weighted = table.is_soft
    return table, Delivery(place(given), given.ndim == 3)


def _read_axis(labels: ArrayLike, size: int, name: str) -> Axis:
    if labels is None:
        return Axis(np.arange(size))
    values = to_host(as_array(labels, name))
    if values.shape != (size,) or encode_labels([values[None]], [name])[0].compacted().size < size:
        raise ValueError(f"{name} must be {size} distinct labels, to fit the matrix.")
    return Axis(values.copy() if kind_of(values) != "float" else values.astype(np.int64))


def _axis_of(side: Partition, codes: Array) -> Axis:
    named = to_host(side.values_of(codes) if isinstance(side, Labels) else codes)
    return Axis(named, codes.shape[0] - len(named))


def labelled(table: Table, sides: tuple[Partition, Partition], delivery: Delivery) -> Contingency:
    """A table with its labels, less those that no object has. Memberships keep every column."""
    xp, is_weighted = namespace(table.counts), table.is_weighted
    used = [
        xp.any(totals > 0, axis=0) | side.from_memberships
        for totals, side in zip((table.row_totals, table.col_totals), sides)
    ]
    rows, cols = (as_int(xp.nonzero(mask)[0]) for mask in used)
    a, b = sides
    shape = rows.shape[0], cols.shape[0]
    if 0 in shape:
        table = empty_table(table.batch, rows)
    elif table.is_sparse and (shape != table.shape or not on_host(rows)):
        row_numbers, col_numbers = map(number_marked, used)
        # Padding may land on an occupied cell here, which adding up makes harmless, and removes.
        cells = lookup(row_numbers, table.rows), lookup(col_numbers, table.cols)
        table = tabulate(*cells, shape, table.counts)
    elif shape != table.shape:
        table = Table(lookup(lookup(table.counts, rows, axis=1), cols, axis=2), shape)
    table.is_weighted = is_weighted
    return Contingency(table, (_axis_of(a, rows), _axis_of(b, cols)), delivery)
