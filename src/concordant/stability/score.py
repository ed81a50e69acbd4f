"""The instability of partitions made elsewhere."""

from __future__ import annotations

import warnings

import numpy as np

from .._backend.blocks import require_room
from .._backend.placement import Array, ArrayLike
from .._core.calling import Caller
from .._core.job import Job
from .._core.memberships import Memberships
from .._core.options import Noise
from .._core.resolve import COMPARISONS, IndexLike, resolve
from .._inputs.partitions import read_partitions
from .ensemble import Ensemble, as_distance

# More labelings per object than this look like a table with one column per labeling.
_SUSPECT_RATIO = 4
# What listing and scoring the pairs takes, for each cell of a B×B matrix.
_BYTES_PER_CELL = 32


def instability_score(
    partitions: ArrayLike,
    distance: IndexLike = "adjusted_rand",
    *,
    noise: Noise = "cluster",
    progress: bool = True,
) -> Array:
    """The mean distance over all B(B − 1)/2 pairs of partitions of the same objects.

    It is 0 if they all agree; lower is more stable (von Luxburg 2010).

    Parameters
    ----------
    partitions : array of shape (B, n) or (B, n, k)
        At least two labelings, or sets of memberships: from seeds, heads, epochs or resamples.
    distance : str, callable or Index
        An index of `compare` that has a best value, such as ``"hamming"`` (after matching), or a
        function ``(a, b) -> distance``. A similarity s, where higher is better, counts as 1 − s.
    noise : {"cluster", "drop", "singletons"}
        How the label −1 is treated. With ``"drop"``, it can mark the objects that a resample
        lacks; pairs with no object in common are left out, and with no other the result is NaN.
    progress : bool
        Whether long work shows a bar.

    Examples
    --------
    >>> import concordant as cc
    >>> runs = [[0, 0, 1, 1], [1, 1, 0, 0], [0, 1, 1, 1]]
    >>> round(float(cc.instability_score(runs, "hamming")), 4)
    0.1667
    """
    (batch,), delivery = read_partitions({"partitions": partitions}, noise)
    if batch.batch < 2:
        raise ValueError(
            "partitions is read as a single partition, but instability needs at least two. Stack "
            "them as integer labels (B, n) or as memberships (B, n, k)."
        )
    transpose = "If the partitions are the columns, transpose it."
    require_room((batch.batch, batch.batch), _BYTES_PER_CELL, np.empty(0), transpose)
    if not batch.from_memberships and batch.batch > _SUSPECT_RATIO * batch.n:
        warnings.warn(
            f"partitions is read as {batch.batch} labelings of {batch.n} objects. {transpose}",
            stacklevel=2,
        )
    measure = resolve(distance, COMPARISONS)
    formula = as_distance(measure, Caller(delivery.placement))
    soft = {}
    if measure.kind != "hard" and isinstance(batch, Memberships):
        soft = {row: batch.rows(slice(row, row + 1)) for row in range(batch.batch)}
    ensemble = Ensemble(batch.hardened(), Job(progress), soft)
    (distances,) = ensemble.score([formula], measure.needs)
    return delivery.placement.give(ensemble.mean(distances)[0])
