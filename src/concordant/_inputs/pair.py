"""Reading two partitions of the same objects."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .._backend.counting import host_bounds
from .._backend.placement import Array, ArrayLike, Placement
from .._core.job import Job
from .._core.pair import Pair
from .._core.scoring import Delivery, score_all
from .encoding import in_range
from .partitions import read_partitions

_INT64 = np.dtype(np.int64)
_UNBATCHED_NUMPY = Delivery(Placement(), batched=False)


def _are_few_plain_labels(a: ArrayLike, b: ArrayLike) -> bool:
    """Whether there is nothing to check, on so few labels that checks would dominate."""
    return (
        type(a) is type(b) is np.ndarray
        and a.dtype == b.dtype == _INT64
        and a.shape == b.shape == (a.size,)
        and 0 < a.size < 2**15
    )


def read_pair(
    a: ArrayLike,
    b: ArrayLike,
    noise: str,
    *,
    names: tuple[str, str] = ("a", "b"),
    hard: bool = False,
    job: Job | None = None,
) -> tuple[Pair, Delivery]:
    if noise == "cluster" and _are_few_plain_labels(a, b):
        true, pred = in_range(a[None], *host_bounds(a)), in_range(b[None], *host_bounds(b))
        if true and pred:
            return Pair(true, pred, job or Job()), _UNBATCHED_NUMPY
    (first, second), delivery = read_partitions(dict(zip(names, (a, b))), noise, hard=hard)
    return Pair(first, second, job or Job()), delivery


def score_pair(
    formula: Callable[[Pair], Array], a: ArrayLike, b: ArrayLike, noise: str, progress: bool = True
) -> Array:
    """Read two partitions, hard or soft, and return one index of them to the caller."""
    pair, delivery = read_pair(a, b, noise, job=Job(progress))
    return delivery.give(score_all(pair, [formula])[0])
