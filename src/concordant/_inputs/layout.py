"""What the shape of an argument says. None of this reads a value, so none waits for a device."""

from __future__ import annotations

from collections.abc import Sequence

from .._backend.placement import Array
from .arrays import kind_of


def objects_in(x: Array, name: str) -> int | None:
    """How many objects a partition has. A matrix of labels alone does not say."""
    if x.ndim > 3:
        raise ValueError(
            f"{name} has shape {tuple(x.shape)}, but labels are (n,) or (B, n), and memberships "
            "(n, k) or (B, n, k). For label maps, use compare_segmentations or "
            "SegmentationScores. Flatten other leading axes into one."
        )
    if x.ndim == 2 and x.shape[1] > 1 and kind_of(x) != "float":
        return None
    return int(x.shape[-2] if x.ndim > 1 else x.shape[0])


def data_sets(x: Array, name: str) -> Array:
    """Data (n,), (n, d) or (B, n, d), with at least the axis of the features."""
    if x.ndim > 3:
        raise ValueError(
            f"{name} has shape {tuple(x.shape)}, but data are (n,), (n, d) or a batch (B, n, d). "
            f"Flatten each object's features: {name}.reshape(len({name}), -1)."
        )
    return x[:, None] if x.ndim == 1 else x


def check_lengths(names: Sequence[str], a: tuple[int, ...], b: tuple[int, ...]) -> None:
    """Refuse two arguments unless their (batch, objects, columns) go together."""
    both = " and ".join(names)
    if a[1] != b[1]:
        hint = "Pass one entry or row per object in each."
        if a[1] in (b[0], b[2]) or b[1] in (a[0], a[2]):
            hint = "Only a batch of labelings has a column per object: transpose the matrix."
        raise ValueError(
            f"{both} must have the same length, but they describe {a[1]} and {b[1]} objects. {hint}"
        )
    if a[0] != b[0] and 1 not in (a[0], b[0]):
        raise ValueError(
            f"{both} are batches of {a[0]} and {b[0]}. Give both the same batch size, or one of "
            "them no batch axis."
        )
