"""The magnitudes of data whose squared distances a float can hold."""

from __future__ import annotations

from .._backend.placement import Array, namespace
from .._core.features import has_dwarfed_rows

_WIDEST_RANGE = 1e100


def is_ordinary(largest: float, usual: float, like: Array) -> bool:
    """Whether squares of such data, and of their last digits, are ordinary numbers."""
    bound = 2.0**24 if like.dtype == namespace(like).float32 else 2.0**100
    return largest == 0 or (1 / bound <= largest <= bound and usual >= bound**-1.5)


def check_range(magnitudes: Array, name: str) -> None:
    """Refuse rows of such `magnitudes` (B, n) that no one unit suits them all."""
    if has_dwarfed_rows(magnitudes, _WIDEST_RANGE):
        raise ValueError(
            f"Some values of {name} are over {_WIDEST_RANGE:g} times those of other rows, so no "
            "float holds all their squared distances. If they are fill values, remove their rows."
        )
