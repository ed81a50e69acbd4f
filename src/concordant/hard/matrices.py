"""The public tables and matrices of labelings."""

from __future__ import annotations

from typing import Any

from .._backend.blocks import require_room
from .._backend.counting import narrowed
from .._backend.ops import cast
from .._backend.placement import Array, ArrayLike, to_host, widen
from .._core.options import Noise, check_number
from .._core.pair import Pair
from .._inputs.partitions import read_partitions
from .arguments import read_table
from .contingency import Contingency, labelled
from .table import table_of


def contingency(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Contingency:
    """Count the objects of each class in each cluster.

    The table is dense, or sparse when it would have more cells than about twice the objects.
    Cost: O(n), or O(n log n) when sparse.

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels of any kind. A batch shares its axes, which hold the labels of all its rows.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.

    Examples
    --------
    >>> table = contingency(["a", "a", "b"], [0, 1, 1]) + contingency(["b"], [2])
    >>> table.to_dense()
    array([[1, 1, 0],
           [0, 1, 1]])
    """
    subject, delivery = read_table(labels_true, labels_pred, noise, ignore_index, sample_weight)
    if isinstance(subject, Pair):
        return labelled(table_of(subject), (subject.a, subject.b), delivery)
    return labels_true


def contingency_matrix(
    labels_true: ArrayLike,
    labels_pred: ArrayLike = None,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: Any = None,
    noise: Noise = "cluster",
    ignore_index: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> Array:
    """The contingency table as a matrix: a row for each class and a column for each cluster.

    Parameters
    ----------
    labels_true, labels_pred : array of shape (n,) or (B, n)
        Labels, or a `Contingency` alone.
    eps : float, optional
        Added to every cell.
    sparse : bool
        Return a SciPy CSR matrix, on the host.
    dtype : dtype, optional
        Of the input's library; int64 by default.
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means.
    ignore_index : label or list of labels, optional
        Objects with such a true label are left out.
    sample_weight : array of shape (n,), optional
        How much each object counts. A whole weight repeats it.

    Examples
    --------
    >>> contingency_matrix([0, 0, 1], [5, 7, 7])
    array([[1, 1],
           [0, 1]])
    """
    table = contingency(
        labels_true,
        labels_pred,
        noise=noise,
        ignore_index=ignore_index,
        sample_weight=sample_weight,
    )
    if not sparse:
        matrix = table.to_dense()
        if eps is not None:
            return widen(matrix) + check_number("eps", eps)
        return matrix if dtype is None else cast(matrix, dtype)
    if eps is not None or table._delivery.batched:
        raise ValueError("sparse=True takes neither eps nor a batch of labelings.")
    from scipy.sparse import csr_matrix

    rows, cols, counts = (to_host(part[0, :]) for part in table._table.cells())
    kept = counts > 0
    return csr_matrix((counts[kept], (rows[kept], cols[kept])), shape=table.shape, dtype=dtype)


def incidence_matrix(labels: ArrayLike, *, noise: Noise = "cluster") -> Array:
    """The boolean n×n matrix that is True where two objects share a cluster.

    Cost: O(n²) time and memory; a matrix that cannot fit is refused.

    Parameters
    ----------
    labels : array of shape (n,) or (B, n)
    noise : {"cluster", "drop", "singletons"}
        What the label −1 means. ``"drop"`` removes those rows and columns, so it takes no batch.

    Examples
    --------
    >>> incidence_matrix(["a", "b", "a"]).astype(int)
    array([[1, 0, 1],
           [0, 1, 0],
           [1, 0, 1]])
    """
    (partition,), delivery = read_partitions({"labels": labels}, noise, hard=True)
    codes = narrowed(partition.hardened().codes, partition.size)
    if partition.present is not None:
        if partition.batch > 1:
            raise ValueError(
                'noise="drop" would leave the matrices of a batch with different sizes. '
                "Pass one labeling at a time."
            )
        codes = codes[partition.present][None, :]
    batch, n = codes.shape
    require_room((batch, n, n), 1, codes, "No index needs this matrix; to look at it, sample.")
    return delivery.give(codes[:, :, None] == codes[:, None, :])
