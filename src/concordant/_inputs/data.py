"""The one data set that a procedure works on."""

from __future__ import annotations

from .._backend.ops import as_int
from .._backend.placement import Array, ArrayLike, Placement, namespace, place
from .._core.features import Features
from .._inputs.arrays import as_array, kind_of
from .features import as_data, read_features


def read_data(X: ArrayLike, name: str = "X") -> tuple[Features, Placement]:
    x, arrays = as_data(X, name)
    if x.ndim == 3:
        raise ValueError(
            f"{name} has shape {tuple(x.shape)}, but this takes one data set (n, d). Loop over a "
            f"batch, or flatten each object's features: {name}.reshape(len({name}), -1)."
        )
    placement = place(*arrays)
    return read_features(x, name).moved(placement), placement


def read_objects(objects: ArrayLike, name: str, n: int, placement: Placement) -> Array:
    """Indices of some of the n objects, where the work runs."""
    given = as_array(objects, name)
    if given.ndim != 1 or kind_of(given) != "int" or given.dtype == namespace(given).bool:
        raise TypeError(f"{name} must be a vector of integers. For a mask, take np.flatnonzero.")
    indices = as_int(placement.bring(given))
    if not bool(namespace(indices).all((indices >= 0) & (indices < n))):
        raise ValueError(f"{name} must lie between 0 and {n - 1}.")
    return indices
