"""Reading SciPy's sparse matrices as data."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np
from array_api_compat import is_torch_array

from .._backend.placement import Array, to_host
from .._backend.sparse import Sparse, csr, narrow_csr, per_entry, per_row
from .._core.features import magnitudes, unit_for
from .._core.sparse_features import SparseFeatures
from .arrays import missing_error
from .ranges import check_range, is_ordinary


def is_sparse(x: Any, name: str = "X") -> bool:
    """Whether it is SciPy's. Other libraries' sparse arrays are refused."""
    if isinstance(x, np.ndarray):
        return False
    is_tensor = is_torch_array(x) and "sparse" in str(x.layout)
    if is_tensor or type(x).__module__.startswith("cupyx.scipy.sparse"):
        conversion = (
            f"c = {name}.cpu().to_sparse_coo().coalesce(); "
            "scipy.sparse.coo_array((c.values().numpy(), c.indices().numpy()), c.shape)"
            if is_tensor
            else f"{name}.get()"
        )
        raise TypeError(f"{name} is sparse, but not SciPy's. Pass it as that: {conversion}")
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(x))


def read_sparse(x: Sparse, name: str = "X", kept: Array = None) -> SparseFeatures:
    """Check a sparse (n, d) or (n,), of which only the rows that are `kept` (n,) will count."""
    from scipy.sparse import csr_array, csr_matrix, isspmatrix

    if x.ndim > 2:
        raise ValueError(f"{name} has shape {x.shape}, but sparse data are (n, d). Loop over it.")
    if 0 in x.shape:
        raise ValueError(f"{name} is empty: it has shape {x.shape}.")
    if x.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, but its dtype is {x.dtype}.")
    matrix = _own_copy(x.reshape(-1, 1) if x.ndim == 1 else x)
    largest, usual = magnitudes(matrix.data[None, :, None]) if matrix.nnz else (0.0, 0.0)
    if not math.isfinite(largest):
        raise missing_error(name)
    features = SparseFeatures(
        matrix,
        container=csr_matrix if isspmatrix(x) else csr_array,
        given_dtype=np.float32 if x.dtype == np.float32 else np.float64,
    )
    if is_ordinary(largest, usual, matrix.data):
        return features
    if kept is not None:
        matrix.data *= per_entry(to_host(kept), matrix)
        matrix.eliminate_zeros()
    sizes = per_row(np.maximum, np.abs(matrix.data), matrix)
    check_range(sizes[None, :], name)
    return features.scaled(unit_for(sizes.max(), matrix.data))


def _own_copy(x: Sparse) -> Sparse:
    """SciPy tidies a matrix in place, so the caller's is never handed to it."""
    rows = csr(x.tocsr(copy=True))
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entries = rows.data.astype(np.float64, copy=False)
    return narrow_csr(entries, rows.indices, rows.indptr, rows.shape)
