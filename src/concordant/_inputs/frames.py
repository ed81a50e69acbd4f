"""What data frames and series say beyond their values: which way they run, and in what order."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from .._backend.placement import Array, ArrayLike
from .arrays import EXACT_FLOATS, as_array, as_objects, kind_of, offers
from .one_hot import count_ones


def check_alignment(given: Mapping[str, ArrayLike]) -> None:
    """Refuse pandas objects that list the same keys in different orders."""
    indexes = [(name, x.index) for name, x in given.items() if offers(x, "iloc")]
    for name, index in indexes[1:]:
        first, keys = indexes[0]
        if len(index) != len(keys) or index.equals(keys):
            continue
        if index.nlevels == keys.nlevels and index.isin(keys).all() and keys.isin(index).all():
            raise ValueError(
                f"The indexes of {first} and {name} hold the same keys in different orders. Align "
                f"them with {name}.loc[{first}.index], or read by position with {name}.to_numpy()."
            )


def as_partition(x: ArrayLike, name: str) -> Array:
    """`as_array`, but the labelings in the columns of a data frame become a batch (B, n, 1)."""
    array = as_array(x, name)
    if not offers(x, "columns") or array.shape[1] == 1:
        return array
    if kind_of(array) == "float" and any(map(_has_fractions, (array[:1], array))):
        return array
    is_numeric = kind_of(array) != "other"
    ones = count_ones(array) if is_numeric else None
    if ones == len(array):
        return array
    by_column = f"If its columns are labelings, pass {name}.to_numpy().T[:, :, None]."
    if array.shape[1] > len(array):
        raise ValueError(
            f"{name} is a data frame with more columns than rows. If its rows are labelings, pass "
            f"{name}.to_numpy(). {by_column}"
        )
    if ones:
        raise ValueError(
            f"{name} is a data frame that is one-hot but for some empty rows. Remove those "
            f"objects, or add a column for them. {by_column}"
        )
    if is_numeric and np.ptp(totals := array.sum(axis=1)) == 0 < totals[0] < EXACT_FLOATS:
        raise ValueError(
            f"The rows of the data frame {name} all add up to {totals[0]:g}, as votes do. For "
            f"memberships, pass {name} / {totals[0]:g}. {by_column}"
        )
    if kind_of(array) == "int":
        return array.T[:, :, None]
    # The frame's common dtype may have rounded some columns, or turned numbers into text.
    return np.stack([as_objects(as_array(column, name)) for column in _columns(x)])[:, :, None]


def _has_fractions(x: np.ndarray) -> bool:
    return bool(np.any(np.floor(x) < x))


def _columns(frame: ArrayLike) -> list[ArrayLike]:
    if offers(frame, "iloc"):
        return [column.astype(object) for _, column in frame.items()]
    return [frame[column] if isinstance(column, str) else column for column in frame.columns]
