"""The matrix of which objects share a cluster."""

from __future__ import annotations

from .._backend.blocks import require_room
from .._backend.counting import narrowed
from .._backend.placement import Array, ArrayLike
from .._inputs.options import Noise
from .._inputs.partitions import read_partitions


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
