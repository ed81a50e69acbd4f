"""A labeling, and the terms that annotate its objects: a 0/1 matrix, or a second labeling."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._backend.blocks import batches
from .._backend.ops import numbers
from .._backend.placement import Array, ArrayLike, Placement, for_work, namespace, on_host, to_host
from .._core.labels import Labels
from .arrays import as_array, as_numbers, kind_of, missing_error, offers
from .frames import check_alignment
from .partitions import read_partitions


class SparseTerms(NamedTuple):
    """A SciPy CSR array (n, T) of our own, with each entry stored once."""

    matrix: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape


class Annotated(NamedTuple):
    """`labels` has no unused code, and its `present` marks the objects that count on both sides."""

    labels: Labels
    terms: Labels | SparseTerms | Array
    term_names: np.ndarray
    placement: Placement


def read_annotated(
    labels: ArrayLike, terms: ArrayLike, noise: str, term_names: Iterable[Any] | None
) -> Annotated:
    check_alignment({"labels": labels, "terms": terms})
    matrix = _read_matrix(terms)
    if matrix is None:
        if term_names is not None:
            raise ValueError(
                "terms is a vector of labels, which are their own names. Leave term_names out."
            )
        (clusters, classes), placement = _read_labelings({"labels": labels, "terms": terms}, noise)
        return Annotated(clusters, classes, classes.label_values(), placement)
    is_sparse = isinstance(matrix, SparseTerms)
    (clusters,), placement = _read_labelings(
        {"labels": labels}, noise, () if is_sparse else (matrix,)
    )
    shape = tuple(matrix.shape)
    if shape[0] != clusters.n:
        raise ValueError(
            f"labels and terms must have the same length, but labels has {clusters.n} objects and "
            f"terms has shape {shape}. "
            + ("Transpose terms." if shape[1] == clusters.n else "Pass one row per object.")
        )
    names = _read_names(
        getattr(terms, "columns", None) if term_names is None else term_names, shape
    )
    return Annotated(clusters, matrix if is_sparse else for_work(matrix), names, placement)


def _read_labelings(
    given: dict[str, ArrayLike], noise: str, others: tuple[Array, ...] = ()
) -> tuple[list[Labels], Placement]:
    partitions, delivery = read_partitions(given, noise, hard=True, others=others)
    delivery.refuse_batch("enrichment, whose arguments are (labels, terms),")
    masks = [partition.present for partition in partitions if partition.present is not None]
    present = masks[0] & masks[-1] if masks else None
    labelings = [replace(p.hardened(), present=present).compacted() for p in partitions]
    return labelings, delivery.placement


def _read_matrix(terms: ArrayLike) -> SparseTerms | Array | None:
    """The checked 0/1 matrix, or None if `terms` is a vector or a column of labels."""
    if getattr(terms, "ndim", None) == 1 and not offers(terms, "nnz"):
        return None
    if hasattr(terms, "iloc"):
        terms = _from_pandas(terms)
    if type(terms).__module__.startswith("scipy.sparse"):
        return _read_sparse(terms)
    x = as_array(terms, "terms")
    if x.ndim > 2:
        raise ValueError(
            f"terms has shape {tuple(x.shape)}, but must be a 0/1 matrix (n, T) or labels (n,)."
        )
    if x.ndim == 1:
        return None
    if kind_of(x) == "other":
        if x.shape[1] == 1 and set(x.flat) - {0, 1}:
            return None
        if any(isinstance(value, str | bytes) for value in x[0, :]):
            raise _not_binary("text")
        x = as_numbers(x, "terms")
    stray = _stray_value(as_numbers(x, "terms"))
    if stray is None:
        return x
    if x.shape[1] == 1:
        return None
    raise _not_binary(f"{stray:g}")


def _from_pandas(frame: Any) -> Any:
    """Keep sparse frames sparse, and spare nullable or mixed columns a trip through objects."""
    dtypes = set(frame.dtypes)
    if frame.empty or any(dtype.kind not in "biuf" for dtype in dtypes):
        return frame
    fills = [getattr(dtype, "fill_value", None) for dtype in dtypes]
    if all(isinstance(fill, int | float | np.generic) and fill == 0 for fill in fills):
        return frame.sparse.to_coo()
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return frame
    return frame.to_numpy(dtype=np.float32, na_value=np.nan)


def _read_sparse(terms: Any) -> SparseTerms:
    from scipy.sparse import csr_array

    if terms.ndim != 2 or 0 in terms.shape:
        raise ValueError(f"terms has shape {terms.shape}, but must be a matrix (n, T), not empty.")
    matrix = csr_array(terms, copy=True)
    matrix.sum_duplicates()
    if (
        matrix.nnz
        and (stray := _stray_value(as_numbers(matrix.data, "terms")[:, None])) is not None
    ):
        raise _not_binary(f"{stray:g}")
    return SparseTerms(matrix)


def _stray_value(x: Array) -> float | None:
    """An entry of the matrix that is neither 0 nor 1, if there is one."""
    xp = namespace(x)
    if x.dtype == xp.bool:
        return None
    if on_host(x) and x.flags.f_contiguous and x.shape[1] > 1:
        x = x.T  # A data frame's columns are contiguous, not its rows.
    for rows in batches(x.shape[0], x.shape[1], x):
        block = x[rows, :]
        strays = (block != 0) & (block != 1)
        if numbers(xp.any(strays))[0]:
            found = to_host(block[strays])
            if not np.isfinite(found).all():
                raise missing_error("terms")
            return float(found[0])
    return None


def _not_binary(found: str) -> ValueError:
    return ValueError(
        f"terms is a matrix, so it must be boolean or hold only 0 and 1, but it holds {found}. "
        "Threshold counts or scores (terms > 0), and give each category a column of its own "
        "(pandas.get_dummies)."
    )


def _read_names(names: Iterable[Any] | None, shape: tuple[int, ...]) -> np.ndarray:
    if names is None:
        return np.arange(shape[1])
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"term_names must be a list with one name per column, not {names!r}.")
    found = np.fromiter(names.tolist() if hasattr(names, "tolist") else names, dtype=object)
    if len(found) != shape[1]:
        raise ValueError(
            f"term_names has {len(found)} names, but terms has shape {shape}. "
            "Pass one name per column."
        )
    return found
